// The reference for the other tree kernels, for any CPU.
#include "kernel.h"

namespace lutlm {
namespace {

void unpack(const uint8_t* bytes, uint8_t* nibbles) {
  for (int i = 0; i < kNibbleBytes; i++)
    nibbles[i] = bytes[i] & 15, nibbles[kNibbleBytes + i] = bytes[i] >> 4;
}

void blend(const uint8_t* const* rows, const uint8_t* restarts, int count, int slices,
           uint8_t* cells) {
  for (int place = 0; place < count; place++) {
    for (int slice = 0; slice < slices; slice++, cells += kSlice) {
      uint8_t parts[3][kSlice], *following = cells + slices * kSlice;
      for (int part = 0; part < 3; part++)
        unpack(rows[place] + slice * kSliceRowBytes + part * kNibbleBytes, parts[part]);
      const auto& [values, keeps, gates] = parts;
      const bool restart = restarts[place];
      for (int i = 0; i < kSlice; i++) {
        const uint8_t state = restart ? kMiddleState : cells[i] >> 4;
        const auto total = static_cast<uint8_t>(keeps[i] * state + (15 - keeps[i]) * values[i] + 7);
        following[i] = static_cast<uint8_t>(total / 15 * 16 + gates[i]);
      }
    }
  }
}

void outputs(const uint8_t* cells, int count, int slices, int8_t* outputs, int32_t* totals) {
  const int width = slices * kSlice;
  for (int place = 0; place < count; place++, cells += width, outputs += width) {
    int32_t total = 0;
    for (int i = 0; i < width; i++)
      total += outputs[i] = static_cast<int8_t>(((cells[i] >> 4) - kMiddleState) * (cells[i] & 15));
    totals[place] = total;
  }
}

template <int SliceBytes>
void products(NodeWeights weights, const uint32_t* visits, int count, const int8_t* outputs,
              int32_t* sums) {
  for (int n = 0; n < count; n++) {
    const size_t node = (visits[n] & kTurnMask) / 2 - weights.first_node;
    const uint8_t* bytes = weights.bytes + node * weights.slices * SliceBytes;
    const int8_t* read = outputs + size_t{visits[n] >> kTurnBits} * weights.slices * kSlice;
    int32_t sum = 0;
    for (int slice = 0; slice < weights.slices; slice++, bytes += SliceBytes, read += kSlice) {
      uint8_t nibbles[kSlice];
      if (SliceBytes == kNibbleBytes) unpack(bytes, nibbles);
      const uint8_t* whole = SliceBytes == kSlice ? bytes : nibbles;
      for (int i = 0; i < kSlice; i++) sum += whole[i] * read[i];
    }
    sums[n] = sum;
  }
}

}  // namespace

const TreeKernel kPlainTreeKernel{blend, outputs, products<kSlice>, products<kNibbleBytes>};

}  // namespace lutlm
