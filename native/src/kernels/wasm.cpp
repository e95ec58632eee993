// WebAssembly's SIMD. Its only dot product is of 16-bit pairs, so weights are widened as they are
// loaded. It has no fused multiply-add, so a logit may differ from another kernel's in its last
// bit.
#include <wasm_simd128.h>

#include "tiles.h"

namespace lutlm {
namespace {

// Four rows to a vector.
template <int N>
LUTLM_INLINE void products(const Blocks& blocks, int number, const uint8_t* const* inputs,
                           v128_t (&sums)[N][4]) {
  const BlockRow row(blocks, number);
  for (int n = 0; n < N; n++) {
    v128_t halves[8] = {};  // two rows to a vector
    for (ptrdiff_t block = 0; block < blocks.blocks_per_row; block++) {
      const v128_t four =
          wasm_u16x8_extend_low_u8x16(wasm_v128_load32_splat(inputs[n] + row.column(block)));
      LUTLM_UNROLL for (int i = 0; i < 8; i++) {
        const v128_t weights = wasm_i16x8_load8x8(row.weights(block) + 8 * i);
        halves[i] = wasm_i32x4_add(halves[i], wasm_i32x4_dot_i16x8(weights, four));
      }
    }
    for (int quarter = 0; quarter < 4; quarter++) {
      const v128_t a = halves[2 * quarter], b = halves[2 * quarter + 1];
      sums[n][quarter] = wasm_i32x4_add(wasm_i32x4_shuffle(a, b, 0, 2, 4, 6),
                                        wasm_i32x4_shuffle(a, b, 1, 3, 5, 7));
    }
  }
}

LUTLM_INLINE v128_t multiply_add(v128_t a, v128_t b, v128_t addend) {
  return wasm_f32x4_add(wasm_f32x4_mul(a, b), addend);
}

LUTLM_INLINE v128_t add_exp2(v128_t total, v128_t logits) {
  const v128_t rounder = wasm_f32x4_splat(kExp2Rounder);
  const v128_t x = wasm_f32x4_pmin(wasm_f32x4_pmax(logits, wasm_f32x4_splat(kLowestLogit)),
                                   wasm_f32x4_splat(kHighestLogit));
  const v128_t rounded = wasm_f32x4_add(x, rounder);
  const v128_t fraction = wasm_f32x4_sub(x, wasm_f32x4_sub(rounded, rounder));
  v128_t power = wasm_f32x4_splat(kExp2Terms[0]);
  for (int i = 1; i < 6; i++)
    power = multiply_add(power, fraction, wasm_f32x4_splat(kExp2Terms[i]));
  return multiply_add(power, wasm_i32x4_shl(rounded, 23), total);
}

struct Wasm {
  static constexpr int kTile = 1;  // the host may have only 16 registers

  template <int N>
  static void sum_tile(const SparseSum stage, uint8_t* const* frames) {
    const uint8_t* input = frames[0] + stage.source;
    for (int row = 0; row < stage.blocks.block_rows; row++) {
      v128_t sums[N][4], halves[2];
      products<N>(stage.blocks, row, &input, sums);
      for (int half = 0; half < 2; half++) {
        const int at = row * kBlockRows + 8 * half;
        const v128_t narrow = wasm_i16x8_narrow_i32x4(
            wasm_i32x4_add(sums[0][2 * half], wasm_v128_load(stage.bias + at)),
            wasm_i32x4_add(sums[0][2 * half + 1], wasm_v128_load(stage.bias + at + 4)));
        halves[half] = wasm_i16x8_add_sat(
            wasm_i16x8_q15mulr_sat(narrow, wasm_v128_load(stage.multipliers + at)),
            wasm_i16x8_load8x8(frames[0] + stage.addend + at));
      }
      wasm_v128_store(frames[0] + stage.target + row * kBlockRows,
                      wasm_i8x16_narrow_i16x8(halves[0], halves[1]));
    }
  }

  template <int N>
  static void softmax_tile(const Softmax node, const uint8_t* const* inputs, float* logits,
                           float* sums) {
    v128_t total = wasm_f32x4_splat(0);
    for (int row = 0; row < node.blocks.block_rows; row++) {
      v128_t whole[N][4];
      products<N>(node.blocks, row, inputs, whole);
      for (int quarter = 0; quarter < 4; quarter++) {
        const int at = row * kBlockRows + 4 * quarter;
        v128_t four =
            multiply_add(wasm_f32x4_convert_i32x4(whole[0][quarter]),
                         wasm_v128_load(node.scales + at), wasm_v128_load(node.biases + at));
        if (node.addend_scale != 0) {
          const v128_t addends = wasm_i32x4_extend_low_i16x8(
              wasm_i16x8_extend_low_i8x16(wasm_v128_load32_zero(inputs[0] + node.addend + at)));
          four = multiply_add(wasm_f32x4_convert_i32x4(addends),
                              wasm_f32x4_splat(node.addend_scale), four);
        }
        wasm_v128_store(logits + at, four);
        total = add_exp2(total, four);
      }
    }
    *sums = wasm_f32x4_extract_lane(total, 0) + wasm_f32x4_extract_lane(total, 1) +
            wasm_f32x4_extract_lane(total, 2) + wasm_f32x4_extract_lane(total, 3);
  }
};

// The compiler makes vectors of the plain loops where it can.
void quantise(const Quantiser& stage, Frames frames) { kPlainKernel.quantise(stage, frames); }
void table(const Table& stage, Frames frames) { kPlainKernel.table(stage, frames); }
void gating(const Gating& stage, Frames frames) { kPlainKernel.gating(stage, frames); }

}  // namespace

const Kernel kWasmKernel = {
    "wasm",        tiled_sparse_sum<Wasm>, quantise,        table, gating, tiled_softmax<Wasm>,
    vector_powers, vector_copy<v128_t>,    &kWasmTreeKernel};

}  // namespace lutlm
