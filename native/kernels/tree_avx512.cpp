// AVX-512 with VNNI: a slice is one register, and vpdpbusd adds its products into 32 bits.
#include <immintrin.h>

#include "tree_loops.h"

namespace lutlm {
namespace {

struct Avx512Slice {
  static __m512i load(const void* at) { return _mm512_load_si512(at); }
  static __m512i low(__m512i bytes) { return _mm512_and_si512(bytes, _mm512_set1_epi8(15)); }
  static __m512i high(__m512i bytes) { return low(_mm512_srli_epi16(bytes, 4)); }
  static __m512i nibbles(const uint8_t* at) {
    const __m512i twice = _mm512_broadcast_i64x4(_mm256_load_si256(reinterpret_cast<const __m256i*>(at)));
    return low(_mm512_srlv_epi64(twice, _mm512_set_epi64(4, 4, 4, 4, 0, 0, 0, 0)));
  }

  LUTLM_INLINE static void blend(const uint8_t* row, uint8_t restart, const uint8_t* cells, uint8_t* next) {
    const __m512i values = nibbles(row), keeps = nibbles(row + 32);
    const __m512i states = _mm512_mask_blend_epi8(-uint64_t{restart != 0}, high(load(cells)), _mm512_set1_epi8(kMiddleState));
    const __m512i rest = _mm512_xor_si512(keeps, _mm512_set1_epi8(15));
    const __m512i fifteenth = _mm512_set1_epi16(2185);
    const __m512i first = _mm512_maddubs_epi16(_mm512_unpacklo_epi8(states, values),
                                               _mm512_unpacklo_epi8(keeps, rest));
    const __m512i second = _mm512_maddubs_epi16(_mm512_unpackhi_epi8(states, values),
                                                _mm512_unpackhi_epi8(keeps, rest));
    const __m512i blended = _mm512_packus_epi16(_mm512_mulhrs_epi16(first, fifteenth),
                                                _mm512_mulhrs_epi16(second, fifteenth));
    _mm512_store_si512(next, _mm512_or_si512(_mm512_slli_epi16(blended, 4), nibbles(row + 64)));
  }

  static __m512i no_sums() { return _mm512_setzero_si512(); }

  // There is no product of bytes, so the even and the odd ones are multiplied as halves of words.
  LUTLM_INLINE static __m512i add_outputs(__m512i sums, const uint8_t* at, int8_t* outputs) {
    const __m512i cells = load(at), states = _mm512_sub_epi8(high(cells), _mm512_set1_epi8(kMiddleState));
    const __m512i even = _mm512_mullo_epi16(states, low(cells));
    const __m512i odd = _mm512_mullo_epi16(_mm512_srli_epi16(states, 8), _mm512_and_si512(cells, _mm512_set1_epi16(0x0F00)));
    const __m512i products = _mm512_mask_blend_epi8(0xAAAAAAAAAAAAAAAA, even, odd);
    _mm512_store_si512(outputs, products);
    return _mm512_dpbusd_epi32(sums, _mm512_set1_epi8(1), products);
  }

  static __m512i add_bytes(__m512i sums, const uint8_t* weights, const int8_t* outputs) {
    return _mm512_dpbusd_epi32(sums, load(weights), load(outputs));
  }

  static __m512i add_nibbles(__m512i sums, const uint8_t* weights, const int8_t* outputs) {
    return _mm512_dpbusd_epi32(sums, nibbles(weights), load(outputs));
  }

  static __m128i quartered(__m512i sums) {
    const __m256i half = _mm256_add_epi32(_mm512_castsi512_si256(sums), _mm512_extracti64x4_epi64(sums, 1));
    return _mm_add_epi32(_mm256_castsi256_si128(half), _mm256_extracti128_si256(half, 1));
  }
  static __m512i paired(__m512i a, __m512i b) {
    return _mm512_add_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
  }

  static int32_t total(__m512i sums) {
    __m128i four = quartered(sums);
    four = _mm_add_epi32(four, _mm_shuffle_epi32(four, 0x4E));
    return _mm_cvtsi128_si32(_mm_add_epi32(four, _mm_shuffle_epi32(four, 0xB1)));
  }

  static void store_totals(int32_t* totals, __m512i a, __m512i b, __m512i c, __m512i d) {
    a = paired(a, b), c = paired(c, d);
    const __m512i sixteen = _mm512_add_epi32(_mm512_unpacklo_epi64(a, c), _mm512_unpackhi_epi64(a, c));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(totals), quartered(sixteen));
  }
};

}  // namespace

const TreeKernel kAvx512TreeKernel = tree_kernel<Avx512Slice>();

}  // namespace lutlm
