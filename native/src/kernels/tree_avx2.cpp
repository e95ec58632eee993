// AVX2. vpmaddubsw needs unsigned outputs, from 0 to 225. Their products with weights are added
// in 16 bits: those of one slice, or of all if the weights are light.
#include "x86_fours.h"

namespace lutlm {
namespace {

constexpr int kOutputZero = 15 * kMiddleState;

struct Avx2Set : X86Fours {
  using Bytes = __m256i;

  static Bytes load(const void* at) { return _mm256_load_si256(static_cast<const Bytes*>(at)); }
  static Bytes all(int byte) { return _mm256_set1_epi8(static_cast<char>(byte)); }
  static Bytes low(Bytes bytes) { return _mm256_and_si256(bytes, all(15)); }
  static Bytes high(Bytes bytes) { return low(_mm256_srli_epi16(bytes, 4)); }
  static Bytes nibbles(const uint8_t* at, int half) {
    return half ? high(load(at)) : low(load(at));
  }
  static void store_cells(uint8_t* at, Bytes states, Bytes gates) {
    _mm256_storeu_si256(reinterpret_cast<Bytes*>(at),
                        _mm256_or_si256(_mm256_slli_epi16(states, 4), gates));
  }

  static Bytes blended(Bytes states, Bytes values, Bytes keeps) {
    const Bytes rest = _mm256_xor_si256(keeps, all(15)), fifteenth = _mm256_set1_epi16(2185);
    const Bytes first = _mm256_maddubs_epi16(_mm256_unpacklo_epi8(states, values),
                                             _mm256_unpacklo_epi8(keeps, rest));
    const Bytes second = _mm256_maddubs_epi16(_mm256_unpackhi_epi8(states, values),
                                              _mm256_unpackhi_epi8(keeps, rest));
    return _mm256_packus_epi16(_mm256_mulhrs_epi16(first, fifteenth),
                               _mm256_mulhrs_epi16(second, fifteenth));
  }

  // Bytes are multiplied as halves of words. With kOutputZero, the lower half borrows nothing.
  static Bytes output(Bytes states, Bytes gates) {
    const Bytes centred = _mm256_sub_epi8(states, all(kMiddleState));
    const Bytes even =
        _mm256_maddubs_epi16(_mm256_and_si256(gates, _mm256_set1_epi16(0x000F)), centred);
    const Bytes odd =
        _mm256_maddubs_epi16(_mm256_and_si256(gates, _mm256_set1_epi16(0x0F00)), centred);
    return _mm256_add_epi16(_mm256_add_epi16(even, all(kOutputZero)), _mm256_slli_epi16(odd, 8));
  }

  static __m256i products(const Bytes* outputs, const int8_t* weights) {
    return _mm256_add_epi16(_mm256_maddubs_epi16(outputs[0], load(weights)),
                            _mm256_maddubs_epi16(outputs[1], load(weights + 32)));
  }
  static __m256i add_products(__m256i sums, const Bytes* outputs, const int8_t* weights) {
    return _mm256_add_epi16(sums, products(outputs, weights));
  }
  static __m256i widened(__m256i sums) { return _mm256_madd_epi16(sums, _mm256_set1_epi16(1)); }
  static __m256i add(__m256i a, __m256i b) { return _mm256_add_epi32(a, b); }

  // Unpacking and adding is quicker than vphaddd.
  static __m256i paired(__m256i a, __m256i b) {
    return _mm256_add_epi32(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
  }
  static __m128i totals(__m256i a, __m256i b, __m256i c, __m256i d) {
    a = paired(a, b), c = paired(c, d);
    const __m256i eight =
        _mm256_add_epi32(_mm256_unpacklo_epi64(a, c), _mm256_unpackhi_epi64(a, c));
    return _mm_add_epi32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256(eight, 1));
  }
};

}  // namespace

const TreeKernel kAvx2TreeKernel{kOutputZero, tree_walk<Avx2Set>, tree_entries<Avx2Set>};

}  // namespace lutlm
