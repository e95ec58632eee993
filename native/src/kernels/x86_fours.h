// Four 32-bit numbers, one for each turn of a leg, as both x86 tree kernels work on them.
#pragma once

#include <immintrin.h>

#include "tree_loops.h"

namespace lutlm {
namespace {

struct X86Fours {
  using Four = __m128i;

  static Four four_of(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    return _mm_setr_epi32(a, b, c, d);
  }
  static Four widened_bytes(const uint8_t* at) {
    return _mm_cvtepu8_epi32(_mm_cvtsi32_si128(unaligned<int32_t>(at)));
  }
  static Four entries_of(Four products, Four multipliers, Four offsets, Four sides) {
    const Four scaled = _mm_add_epi32(_mm_mullo_epi32(products, multipliers), offsets);
    const Four logits = _mm_max_epi32(
        _mm_min_epi32(_mm_srai_epi32(scaled, kMultiplierBits), _mm_set1_epi32(kLargestLogit)),
        _mm_set1_epi32(-kLargestLogit));
    return _mm_add_epi32(_mm_add_epi32(logits, logits), sides);
  }
};

}  // namespace
}  // namespace lutlm
