// NEON on 64-bit Arm. It is compiled twice: for any such CPU, and for those with sdot, which adds
// four rows' products into 32 bits at once. Levels are below 128, so they are valid signed bytes.
// tbl and tbx reach 64 bytes of a table.
#include <arm_neon.h>

#include "tiles.h"

namespace lutlm {
namespace {

#ifdef LUTLM_NEON_DOT
#define LUTLM_NEON_KERNEL kNeonDotKernel
#define LUTLM_NEON_TREE_KERNEL kNeonDotTreeKernel
constexpr char kName[] = "neon-dot";
LUTLM_INLINE int32x4_t add_dot(int32x4_t sums, int8x16_t weights, int8x16_t four) {
  return vdotq_s32(sums, weights, four);
}
#else
#define LUTLM_NEON_KERNEL kNeonKernel
#define LUTLM_NEON_TREE_KERNEL kNeonTreeKernel
constexpr char kName[] = "neon";
LUTLM_INLINE int32x4_t add_dot(int32x4_t sums, int8x16_t weights, int8x16_t four) {
  const int16x8_t first = vmull_s8(vget_low_s8(weights), vget_low_s8(four));
  return vpadalq_s16(sums, vpaddq_s16(first, vmull_high_s8(weights, four)));
}
#endif

template <int N>
LUTLM_INLINE void products(const Blocks& blocks, int number, const uint8_t* const* inputs,
                           int32x4_t (&sums)[N][4]) {
  const BlockRow row(blocks, number);
  for (int n = 0; n < N; n++)
    for (int quarter = 0; quarter < 4; quarter++) sums[n][quarter] = vdupq_n_s32(0);
  for (ptrdiff_t block = 0; block < blocks.blocks_per_row; block++) {
    const int8x16x4_t weights = vld1q_s8_x4(row.weights(block));
    row.prefetch(block);
    for (int n = 0; n < N; n++) {
      const int8x16_t four =
          vreinterpretq_s8_s32(vdupq_n_s32(four_bytes(inputs[n] + row.column(block))));
      for (int quarter = 0; quarter < 4; quarter++)
        sums[n][quarter] = add_dot(sums[n][quarter], weights.val[quarter], four);
    }
  }
}

LUTLM_INLINE float32x4_t add_exp2(float32x4_t total, float32x4_t logits) {
  const float32x4_t rounder = vdupq_n_f32(kExp2Rounder);
  const float32x4_t x =
      vminq_f32(vmaxq_f32(logits, vdupq_n_f32(kLowestLogit)), vdupq_n_f32(kHighestLogit));
  const float32x4_t rounded = vaddq_f32(x, rounder);
  const float32x4_t fraction = vsubq_f32(x, vsubq_f32(rounded, rounder));
  float32x4_t power = vdupq_n_f32(kExp2Terms[0]);
  for (int i = 1; i < 6; i++) power = vfmaq_f32(vdupq_n_f32(kExp2Terms[i]), power, fraction);
  const float32x4_t whole = vreinterpretq_f32_s32(vshlq_n_s32(vreinterpretq_s32_f32(rounded), 23));
  return vfmaq_f32(total, power, whole);
}

struct Neon {
  static constexpr int kTile = 4;  // 16 of the 32 registers hold sums

  template <int N>
  static void sum_tile(const SparseSum stage, uint8_t* const* frames) {
    const uint8_t* inputs[N];
    for (int n = 0; n < N; n++) inputs[n] = frames[n] + stage.source;
    for (int row = 0; row < stage.blocks.block_rows; row++) {
      int32x4_t sums[N][4];
      products<N>(stage.blocks, row, inputs, sums);
      const int at = row * kBlockRows;
      const int32x4x4_t bias = vld1q_s32_x4(stage.bias + at);
      for (int n = 0; n < N; n++) {
        int16x4_t words[4];
        for (int quarter = 0; quarter < 4; quarter++)
          words[quarter] = vqmovn_s32(vaddq_s32(sums[n][quarter], bias.val[quarter]));
        for (int half = 0; half < 2; half++) {
          int8_t* part = reinterpret_cast<int8_t*>(frames[n]) + at + 8 * half;
          const int16x8_t rescaled =
              vqrdmulhq_s16(vcombine_s16(words[2 * half], words[2 * half + 1]),
                            vld1q_s16(stage.multipliers + at + 8 * half));
          vst1_s8(part + stage.target,
                  vqmovn_s16(vqaddq_s16(rescaled, vmovl_s8(vld1_s8(part + stage.addend)))));
        }
      }
    }
  }

  template <int N>
  static void softmax_tile(const Softmax node, const uint8_t* const* inputs, float* logits,
                           float* sums) {
    const ptrdiff_t rows = node.blocks.block_rows * kBlockRows;
    float32x4_t totals[N];
    for (int n = 0; n < N; n++) totals[n] = vdupq_n_f32(0);
    for (int row = 0; row < node.blocks.block_rows; row++) {
      int32x4_t whole[N][4];
      products<N>(node.blocks, row, inputs, whole);
      for (int quarter = 0; quarter < 4; quarter++) {
        const int at = row * kBlockRows + 4 * quarter;
        const float32x4_t scales = vld1q_f32(node.scales + at),
                          biases = vld1q_f32(node.biases + at);
        for (int n = 0; n < N; n++) {
          float32x4_t four = vfmaq_f32(biases, vcvtq_f32_s32(whole[n][quarter]), scales);
          if (node.addend_scale != 0) {
            const int8x8_t bytes =
                vreinterpret_s8_s32(vdup_n_s32(four_bytes(inputs[n] + node.addend + at)));
            const int32x4_t addends = vmovl_s16(vget_low_s16(vmovl_s8(bytes)));
            four = vfmaq_n_f32(four, vcvtq_f32_s32(addends), node.addend_scale);
          }
          vst1q_f32(logits + n * rows + at, four);
          totals[n] = add_exp2(totals[n], four);
        }
      }
    }
    for (int n = 0; n < N; n++) sums[n] = vaddvq_f32(totals[n]);
  }
};

void quantise(const Quantiser& shared, Frames frames) {
  const Quantiser stage = shared;  // a copy, which the byte stores cannot alias
  for (int lane = 0; lane < frames.count; lane++) {
    uint8_t* frame = frames.first + lane * frames.stride;
    for (int at = 0; at < stage.width; at += kVectorBytes) {
      const int8x16x4_t sums = vld1q_s8_x4(reinterpret_cast<int8_t*>(frame + stage.source + at));
      uint8x16x4_t symbols = {};
      for (int t = 0; t < stage.threshold_count; t++) {
        const int8x16_t threshold = vdupq_n_s8(stage.thresholds[t]);
        for (int quarter = 0; quarter < 4; quarter++)
          symbols.val[quarter] =
              vsubq_u8(symbols.val[quarter], vcgtq_s8(sums.val[quarter], threshold));
      }
      vst1q_u8_x4(frame + stage.target + at, symbols);
    }
  }
}

// tbx leaves a lane alone when its index is past the 64 bytes, so four in turn cover 256.
LUTLM_INLINE uint8x16_t look_up(const uint8_t* transitions, uint8x16_t cells, uint8x16_t gates,
                                uint8x16_t values) {
  uint8x16_t index = vorrq_u8(vandq_u8(cells, vdupq_n_u8(0xF0)), values);
  uint8x16_t found[4] = {};
  for (int first = 0; first < kGateBytes; first += 64) {
    for (int gate = 0; gate < 4; gate++)
      found[gate] =
          vqtbx4q_u8(found[gate], vld1q_u8_x4(transitions + gate * kGateBytes + first), index);
    index = vsubq_u8(index, vdupq_n_u8(64));
  }
  const uint8x16_t odd = vtstq_u8(gates, vdupq_n_u8(1)), high = vtstq_u8(gates, vdupq_n_u8(2));
  return vbslq_u8(high, vbslq_u8(odd, found[3], found[2]), vbslq_u8(odd, found[1], found[0]));
}

// In a table with a row of 16 bytes for each gate symbol.
LUTLM_INLINE uint8x16_t by_gate(const uint8_t* table, int rows, uint8x16_t gates,
                                uint8x16_t columns) {
  uint8x16_t index = vsliq_n_u8(columns, gates, 4), found = {};
  for (int first = 0; first < rows * kCodes; first += 64) {
    found = vqtbx4q_u8(found, vld1q_u8_x4(table + first), index);
    index = vsubq_u8(index, vdupq_n_u8(64));
  }
  return found;
}

LUTLM_INLINE uint8x16_t close_gaps(const uint8_t* gaps, int rows, uint8x16_t cells,
                                   uint8x16_t gates, uint8x16_t values) {
  const uint8x16_t states = vshrq_n_u8(cells, 4);
  const uint8x16_t gap = by_gate(gaps, rows, gates, vabdq_u8(states, values));
  const uint8x16_t next =
      vbslq_u8(vcgtq_u8(states, values), vaddq_u8(values, gap), vsubq_u8(values, gap));
  return vsliq_n_u8(next, next, 4);
}

void table(const Table& shared, Frames frames) {
  const Table stage = shared;
  for (int at = 0; at < stage.width; at += 16) {
    const int bank = at / stage.bank_size;
    const uint8x16_t levels = vreinterpretq_u8_s8(vld1q_s8(stage.levels + bank * kCodes));
    for (int lane = 0; lane < frames.count; lane++) {
      uint8_t* part = frames.first + lane * frames.stride + at;
      const uint8x16_t before = vld1q_u8(part + stage.cells);
      const uint8x16_t gates = vld1q_u8(part + stage.gate), values = vld1q_u8(part + stage.value);
      const uint8x16_t cells =
          stage.gaps
              ? close_gaps(stage.gaps + bank * stage.gates * kCodes, stage.gates, before, gates,
                           values)
              : look_up(stage.transitions + bank * kFewGates * kGateBytes, before, gates, values);
      vst1q_u8(part + stage.cells, cells);
      vst1q_u8(part + stage.target, vqtbl1q_u8(levels, vandq_u8(cells, vdupq_n_u8(15))));
    }
  }
}

void gating(const Gating& shared, Frames frames) {
  const Gating stage = shared;
  for (int lane = 0; lane < frames.count; lane++) {
    for (uint8_t *part = frames[lane], *stop = part + stage.width; part < stop; part += 16)
      vst1q_u8(part + stage.target, by_gate(stage.levels, stage.gates, vld1q_u8(part + stage.gate),
                                            vld1q_u8(part + stage.source)));
  }
}

}  // namespace

const Kernel LUTLM_NEON_KERNEL = {kName,
                                  tiled_sparse_sum<Neon>,
                                  quantise,
                                  table,
                                  gating,
                                  tiled_softmax<Neon>,
                                  vector_powers,
                                  vector_copy<uint8x16_t>,
                                  &LUTLM_NEON_TREE_KERNEL};

}  // namespace lutlm
