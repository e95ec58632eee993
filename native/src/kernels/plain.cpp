// The kernel for any CPU, with no intrinsics.
#include <algorithm>
#include <cmath>

#include "kernel.h"

namespace lutlm {
namespace {

void add_products(const Blocks& blocks, ptrdiff_t row, const uint8_t* input, int32_t* sums) {
  for (int block = 0; block < blocks.blocks_per_row; block++) {
    const ptrdiff_t number = row * blocks.blocks_per_row + block;
    const int8_t* weights = blocks.weights + number * kBlockBytes;
    const uint8_t* four = input + blocks.columns[number];
    for (int r = 0; r < kBlockRows; r++)
      for (int c = 0; c < kBlockColumns; c++) sums[r] += weights[r * kBlockColumns + c] * four[c];
  }
}

void sparse_sum(const SparseSum& stage, Frames frames) {
  for (int lane = 0; lane < frames.count; lane++) {
    uint8_t* frame = frames.first + lane * frames.stride;
    for (int row = 0; row < stage.blocks.block_rows; row++) {
      int32_t sums[kBlockRows] = {};
      add_products(stage.blocks, row, frame + stage.source, sums);
      for (int r = 0; r < kBlockRows; r++) {
        const int at = row * kBlockRows + r;
        const int32_t sum = std::clamp(sums[r] + stage.bias[at], -32768, 32767);
        const int32_t rescaled = (sum * stage.multipliers[at] + 16384) >> 15;
        const int32_t addend = static_cast<int8_t>(frame[stage.addend + at]);
        frame[stage.target + at] = static_cast<uint8_t>(std::clamp(rescaled + addend, -128, 127));
      }
    }
  }
}

void quantise(const Quantiser& stage, Frames frames) {
  const int width = stage.width;
  for (int lane = 0; lane < frames.count; lane++) {
    uint8_t* frame = frames.first + lane * frames.stride;
    const int8_t* sums = reinterpret_cast<const int8_t*>(frame + stage.source);
    uint8_t* symbols = frame + stage.target;
    std::fill_n(symbols, width, 0);
    for (int t = 0; t < stage.threshold_count; t++) {
      const int8_t threshold = stage.thresholds[t];
      for (int i = 0; i < width; i++) symbols[i] += sums[i] > threshold;
    }
  }
}

void table(const Table& stage, Frames frames) {
  for (int lane = 0; lane < frames.count; lane++) {
    uint8_t* frame = frames.first + lane * frames.stride;
    uint8_t *cells = frame + stage.cells, *outputs = frame + stage.target;
    const uint8_t *gates = frame + stage.gate, *values = frame + stage.value;
    for (int bank = 0, i = 0; i < stage.width; bank++) {
      const uint8_t* transitions = stage.transitions + bank * stage.gates * kGateBytes;
      const int8_t* levels = stage.levels + bank * kCodes;
      for (const int stop = i + stage.bank_size; i < stop; i++) {
        const int gate = gates[i] & (stage.gates - 1), value = values[i] & 0x0F;
        const uint8_t cell = transitions[gate * kGateBytes + (cells[i] & 0xF0) + value];
        cells[i] = cell;
        outputs[i] = static_cast<uint8_t>(levels[cell & 0x0F]);
      }
    }
  }
}

void softmax(const Softmax& node, const uint8_t* const* inputs, int count, float* logits,
             float* sums) {
  for (int n = 0; n < count; n++) {
    double total = 0;
    for (int row = 0; row < node.blocks.block_rows; row++) {
      int32_t products[kBlockRows] = {};
      add_products(node.blocks, row, inputs[n], products);
      for (int r = 0; r < kBlockRows; r++) {
        const int at = row * kBlockRows + r;
        // Rounded where the vector kernels' fused multiply-adds round.
        auto logit = static_cast<float>(double{node.scales[at]} * products[r] + node.biases[at]);
        if (node.addend_scale != 0) {
          const auto addend = static_cast<int8_t>(inputs[n][node.addend + at]);
          logit = static_cast<float>(double{node.addend_scale} * addend + logit);
        }
        total += std::exp2(std::clamp(logit, kLowestLogit, kHighestLogit));
        *logits++ = logit;
      }
    }
    sums[n] = static_cast<float>(total);
  }
}

void gating(const Gating& stage, Frames frames) {
  for (int lane = 0; lane < frames.count; lane++) {
    uint8_t* frame = frames[lane];
    for (int i = 0; i < stage.width; i++) {
      const int gate = frame[stage.gate + i] & (stage.gates - 1);
      frame[stage.target + i] = stage.levels[gate * kCodes + (frame[stage.source + i] & 0x0F)];
    }
  }
}

void powers(const float* logits, size_t count, float* results) {
  for (size_t at = 0; at < count; at++)
    results[at] =
        logits[at] >= kLowestLogit && logits[at] <= kHighestLogit ? std::exp2(logits[at]) : 0;
}

void copy(uint8_t* to, const uint8_t* from, size_t bytes) { std::copy_n(from, bytes, to); }

}  // namespace

const Kernel kPlainKernel = {"plain", sparse_sum, quantise,         table, gating, softmax,
                             powers,  copy,       &kPlainTreeKernel};

}  // namespace lutlm
