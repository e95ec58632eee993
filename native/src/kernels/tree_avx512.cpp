// AVX-512 with VNNI: a slice is one register, and vpdpbusd adds its products into 32 bits. That
// needs unsigned outputs.
#include "x86_fours.h"

namespace lutlm {
namespace {

constexpr int kOutputZero = 15 * kMiddleState;

struct Avx512Set : X86Fours {
  using Bytes = __m512i;

  static Bytes all(int byte) { return _mm512_set1_epi8(static_cast<char>(byte)); }
  static Bytes low(Bytes bytes) { return _mm512_and_si512(bytes, all(15)); }
  static Bytes high(Bytes bytes) { return low(_mm512_srli_epi16(bytes, 4)); }
  static Bytes nibbles(const uint8_t* at, int) {
    const Bytes twice =
        _mm512_broadcast_i64x4(_mm256_load_si256(reinterpret_cast<const __m256i*>(at)));
    return low(_mm512_srlv_epi64(twice, _mm512_set_epi64(4, 4, 4, 4, 0, 0, 0, 0)));
  }
  static void store_cells(uint8_t* at, Bytes states, Bytes gates) {
    _mm512_storeu_si512(at, _mm512_or_si512(_mm512_slli_epi16(states, 4), gates));
  }

  static Bytes blended(Bytes states, Bytes values, Bytes keeps) {
    const Bytes rest = _mm512_xor_si512(keeps, all(15)), fifteenth = _mm512_set1_epi16(2185);
    const Bytes first = _mm512_maddubs_epi16(_mm512_unpacklo_epi8(states, values),
                                             _mm512_unpacklo_epi8(keeps, rest));
    const Bytes second = _mm512_maddubs_epi16(_mm512_unpackhi_epi8(states, values),
                                              _mm512_unpackhi_epi8(keeps, rest));
    return _mm512_packus_epi16(_mm512_mulhrs_epi16(first, fifteenth),
                               _mm512_mulhrs_epi16(second, fifteenth));
  }

  // state * gate + 7 * (15 - gate). Bytes are multiplied as halves of words, and none overflows.
  static Bytes output(Bytes states, Bytes gates) {
    const Bytes even =
        _mm512_maddubs_epi16(_mm512_and_si512(states, _mm512_set1_epi16(0x000F)), gates);
    const Bytes odd = _mm512_mullo_epi16(_mm512_srli_epi16(states, 8),
                                         _mm512_and_si512(gates, _mm512_set1_epi16(0x0F00)));
    const Bytes rest =
        _mm512_mullo_epi16(_mm512_xor_si512(gates, all(15)), _mm512_set1_epi16(kMiddleState));
    return _mm512_add_epi8(_mm512_or_si512(even, odd), rest);
  }

  static __m512i add_products(__m512i sums, const Bytes* outputs, const int8_t* weights) {
    return _mm512_dpbusd_epi32(sums, *outputs, _mm512_load_si512(weights));
  }
  static __m512i products(const Bytes* outputs, const int8_t* weights) {
    return add_products(_mm512_setzero_si512(), outputs, weights);
  }

  static __m512i widened(__m512i sums) { return sums; }
  static __m512i add(__m512i a, __m512i b) { return _mm512_add_epi32(a, b); }

  static __m512i paired(__m512i a, __m512i b) {
    return _mm512_add_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
  }
  static __m128i totals(__m512i a, __m512i b, __m512i c, __m512i d) {
    a = paired(a, b), c = paired(c, d);
    const __m512i sixteen =
        _mm512_add_epi32(_mm512_unpacklo_epi64(a, c), _mm512_unpackhi_epi64(a, c));
    const __m256i eight =
        _mm256_add_epi32(_mm512_castsi512_si256(sixteen), _mm512_extracti64x4_epi64(sixteen, 1));
    return _mm_add_epi32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256(eight, 1));
  }
};

}  // namespace

const TreeKernel kAvx512TreeKernel{kOutputZero, tree_walk<Avx512Set>, tree_entries<Avx512Set>};

}  // namespace lutlm
