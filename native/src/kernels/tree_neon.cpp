// NEON on 64-bit Arm, compiled with sdot and without. Its outputs are signed, and eight of their
// products with weights fit in 16 bits.
#include <arm_neon.h>

#include "tree_loops.h"

namespace lutlm {
namespace {

struct NeonSet {
  using Bytes = uint8x16_t;
  using Four = int32x4_t;

  static Bytes all(int byte) { return vdupq_n_u8(static_cast<uint8_t>(byte)); }
  static Bytes low(Bytes bytes) { return vandq_u8(bytes, all(15)); }
  static Bytes high(Bytes bytes) { return vshrq_n_u8(bytes, 4); }
  static Bytes nibbles(const uint8_t* at, int quarter) {
    const Bytes both = vld1q_u8(at + quarter % 2 * 16);
    return quarter < 2 ? low(both) : high(both);
  }
  static void store_cells(uint8_t* at, Bytes states, Bytes gates) {
    vst1q_u8(at, vsliq_n_u8(gates, states, 4));
  }

  // With t = x + 8, the high nibble of t + t / 16 is x / 15 rounded, for every x up to 225.
  static Bytes blended(Bytes states, Bytes values, Bytes keeps) {
    const Bytes total = vmlaq_u8(vmlaq_u8(all(8), keeps, states), veorq_u8(keeps, all(15)), values);
    return high(vsraq_n_u8(total, total, 4));
  }

  static Bytes output(Bytes states, Bytes gates) {
    return vmulq_u8(vsubq_u8(states, all(kMiddleState)), gates);
  }

  static int32x4_t add_products(int32x4_t sums, const Bytes* outputs, const int8_t* weights) {
#ifdef LUTLM_NEON_DOT
    LUTLM_UNROLL for (int i = 0; i < 4; i++) sums =
        vdotq_s32(sums, vreinterpretq_s8_u8(outputs[i]), vld1q_s8(weights + 16 * i));
    return sums;
#else
    int16x8_t eights = vdupq_n_s16(0);
    LUTLM_UNROLL for (int i = 0; i < 4; i++) {
      const int8x16_t a = vreinterpretq_s8_u8(outputs[i]), b = vld1q_s8(weights + 16 * i);
      eights = vmlal_high_s8(vmlal_s8(eights, vget_low_s8(a), vget_low_s8(b)), a, b);
    }
    return vpadalq_s16(sums, eights);
#endif
  }
  static int32x4_t products(const Bytes* outputs, const int8_t* weights) {
    return add_products(vdupq_n_s32(0), outputs, weights);
  }

  static int32x4_t widened(int32x4_t sums) { return sums; }
  static int32x4_t add(int32x4_t a, int32x4_t b) { return vaddq_s32(a, b); }

  static int32x4_t totals(int32x4_t a, int32x4_t b, int32x4_t c, int32x4_t d) {
    return vpaddq_s32(vpaddq_s32(a, b), vpaddq_s32(c, d));
  }

  static Four four_of(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    const uint32_t all[] = {a, b, c, d};
    return unaligned<Four>(all);
  }
  static Four widened_bytes(const uint8_t* at) {
    const uint8x8_t bytes = vreinterpret_u8_u32(vdup_n_u32(unaligned<uint32_t>(at)));
    return vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(vmovl_u8(bytes))));
  }
  static Four entries_of(Four products, Four multipliers, Four offsets, Four sides) {
    const Four scaled = vshrq_n_s32(vmlaq_s32(offsets, products, multipliers), kMultiplierBits);
    const Four logits =
        vmaxq_s32(vminq_s32(scaled, vdupq_n_s32(kLargestLogit)), vdupq_n_s32(-kLargestLogit));
    return vaddq_s32(vaddq_s32(logits, logits), sides);
  }
};

}  // namespace

#ifdef LUTLM_NEON_DOT
const TreeKernel kNeonDotTreeKernel{0, tree_walk<NeonSet>, tree_entries<NeonSet>};
#else
const TreeKernel kNeonTreeKernel{0, tree_walk<NeonSet>, tree_entries<NeonSet>};
#endif

}  // namespace lutlm
