// The loops that the vector kernels share. `Slice` has an instruction set's work on 64 machines.
#pragma once

#include "kernel.h"

namespace lutlm {
namespace {

LUTLM_INLINE void fetch(const uint8_t* bytes, size_t count) {
  for (size_t at = 0; at < count; at += kVectorBytes) __builtin_prefetch(bytes + at);
}

// `Slices` is the presets' number, for which the loops are unrolled, or 0 for any other.
template <typename Slice, int Slices>
struct TreeLoops {
  static void blend(const uint8_t* const* rows, const uint8_t* restarts, int count, int given,
                    uint8_t* cells) {
    const int slices = Slices ? Slices : given;
    for (int place = 0; place < count; place++) {
      const uint8_t *row = rows[place], restart = restarts[place];
      fetch(rows[place + kRowsToFetch], slices * kSliceRowBytes);
      for (int slice = 0; slice < slices; slice++, row += kSliceRowBytes, cells += kSlice)
        Slice::blend(row, restart, cells, cells + slices * kSlice);
    }
  }

  static void outputs(const uint8_t* cells, int count, int given, int8_t* outputs, int32_t* totals) {
    const int slices = Slices ? Slices : given;
    for (int place = 0; place < count; place++) {
      auto sums = Slice::no_sums();
      for (int slice = 0; slice < slices; slice++, cells += kSlice, outputs += kSlice)
        sums = Slice::add_outputs(sums, cells, outputs);
      totals[place] = Slice::total(sums);
    }
  }

  template <int SliceBytes>
  static void products(NodeWeights weights, const uint32_t* visits, int count,
                       const int8_t* outputs, int32_t* totals) {
    const size_t slices = Slices ? Slices : weights.slices;
    const auto weights_of = [&](uint32_t visit) {
      return weights.bytes + ((visit & kTurnMask) / 2 - weights.first_node) * slices * SliceBytes;
    };
    const auto product = [&](const uint32_t* visit) {
      const uint8_t* bytes = weights_of(*visit);
      const int8_t* read = outputs + (*visit >> kTurnBits) * slices * kSlice;
      // Those with a byte for each weight are few and often used, so they are at hand already.
      if (SliceBytes == kNibbleBytes) fetch(weights_of(visit[kVisitsToFetch]), slices * SliceBytes);
      auto sums = Slice::no_sums();
      for (size_t slice = 0; slice < slices; slice++, bytes += SliceBytes, read += kSlice)
        sums = SliceBytes == kSlice ? Slice::add_bytes(sums, bytes, read)
                                    : Slice::add_nibbles(sums, bytes, read);
      return sums;
    };
    for (const uint32_t* stop = visits + count; visits < stop; visits += 4, totals += 4)
      Slice::store_totals(totals, product(visits), product(visits + 1), product(visits + 2),
                          product(visits + 3));
  }
};

template <typename Slice, typename Call>
LUTLM_INLINE void with_loops(int slices, Call call) {
  if (slices == 2) return call(TreeLoops<Slice, 2>{});
  if (slices == 4) return call(TreeLoops<Slice, 4>{});
  call(TreeLoops<Slice, 0>{});
}

template <typename Slice, int SliceBytes>
void tree_products(NodeWeights weights, const uint32_t* visits, int count, const int8_t* outputs,
                   int32_t* sums) {
  with_loops<Slice>(weights.slices, [&](auto loops) {
    loops.template products<SliceBytes>(weights, visits, count, outputs, sums);
  });
}

template <typename Slice>
constexpr TreeKernel tree_kernel() {
  return {
      [](const uint8_t* const* rows, const uint8_t* restarts, int count, int slices, uint8_t* cells) {
        with_loops<Slice>(slices, [&](auto loops) { loops.blend(rows, restarts, count, slices, cells); });
      },
      [](const uint8_t* cells, int count, int slices, int8_t* outputs, int32_t* totals) {
        with_loops<Slice>(slices, [&](auto loops) { loops.outputs(cells, count, slices, outputs, totals); });
      },
      tree_products<Slice, kSlice>, tree_products<Slice, kNibbleBytes>};
}

}  // namespace
}  // namespace lutlm
