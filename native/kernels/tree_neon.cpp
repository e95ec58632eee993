// NEON on 64-bit Arm, compiled with sdot and without. Weights are below 128, so they are valid
// signed bytes, and two products of one with an output fit in 16 bits.
#include <arm_neon.h>

#include "tree_loops.h"

namespace lutlm {
namespace {

struct NeonSlice {
  static uint8x16_t low(uint8x16_t bytes) { return vandq_u8(bytes, vdupq_n_u8(15)); }
  // The 16 machines from `first` on.
  LUTLM_INLINE static uint8x16_t nibbles(const uint8_t* at, int first) {
    const uint8x16_t both = vld1q_u8(at + first % kNibbleBytes);
    return first < kNibbleBytes ? low(both) : vshrq_n_u8(both, 4);
  }

  static int32x4_t add_dot(int32x4_t sums, uint8x16_t weights, int8x16_t outputs) {
    const int8x16_t signed_weights = vreinterpretq_s8_u8(weights);
#ifdef LUTLM_NEON_DOT
    return vdotq_s32(sums, signed_weights, outputs);
#else
    const int16x8_t first = vmull_s8(vget_low_s8(signed_weights), vget_low_s8(outputs));
    return vpadalq_s16(sums, vmlal_high_s8(first, signed_weights, outputs));
#endif
  }

  LUTLM_INLINE static void blend(const uint8_t* row, uint8_t restart, const uint8_t* cells, uint8_t* next) {
    LUTLM_UNROLL for (int i = 0; i < kSlice; i += 16) {
      const uint8x16_t keeps = nibbles(row + kNibbleBytes, i);
      const uint8x16_t states = vbslq_u8(vdupq_n_u8(restart), vdupq_n_u8(kMiddleState), vshrq_n_u8(vld1q_u8(cells + i), 4));
      uint8x16_t total = vmlaq_u8(vdupq_n_u8(8), keeps, states);
      total = vmlaq_u8(total, veorq_u8(keeps, vdupq_n_u8(15)), nibbles(row, i));
      // With t = x + 8, the high nibble of t + t / 16 is x / 15 rounded, for every x up to 225.
      total = vsraq_n_u8(total, total, 4);
      vst1q_u8(next + i, vbslq_u8(vdupq_n_u8(15), nibbles(row + 2 * kNibbleBytes, i), total));
    }
  }

  static int32x4_t no_sums() { return vdupq_n_s32(0); }

  LUTLM_INLINE static int32x4_t add_outputs(int32x4_t sums, const uint8_t* at, int8_t* outputs) {
    LUTLM_UNROLL for (int i = 0; i < kSlice; i += 16) {
      const uint8x16_t cells = vld1q_u8(at + i);
      const uint8x16_t states = vsubq_u8(vshrq_n_u8(cells, 4), vdupq_n_u8(kMiddleState));
      const int8x16_t products = vreinterpretq_s8_u8(vmulq_u8(states, low(cells)));
      vst1q_s8(outputs + i, products);
      sums = vpadalq_s16(sums, vpaddlq_s8(products));
    }
    return sums;
  }

  LUTLM_INLINE static int32x4_t add_bytes(int32x4_t sums, const uint8_t* weights, const int8_t* outputs) {
    LUTLM_UNROLL for (int i = 0; i < kSlice; i += 16)
      sums = add_dot(sums, vld1q_u8(weights + i), vld1q_s8(outputs + i));
    return sums;
  }

  LUTLM_INLINE static int32x4_t add_nibbles(int32x4_t sums, const uint8_t* weights, const int8_t* outputs) {
    LUTLM_UNROLL for (int i = 0; i < kSlice; i += 16)
      sums = add_dot(sums, nibbles(weights, i), vld1q_s8(outputs + i));
    return sums;
  }

  static int32_t total(int32x4_t sums) { return vaddvq_s32(sums); }

  static void store_totals(int32_t* totals, int32x4_t a, int32x4_t b, int32x4_t c, int32x4_t d) {
    vst1q_s32(totals, vpaddq_s32(vpaddq_s32(a, b), vpaddq_s32(c, d)));
  }
};

}  // namespace

#ifdef LUTLM_NEON_DOT
const TreeKernel kNeonDotTreeKernel = tree_kernel<NeonSlice>();
#else
const TreeKernel kNeonTreeKernel = tree_kernel<NeonSlice>();
#endif

}  // namespace lutlm
