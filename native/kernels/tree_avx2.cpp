// AVX2. vpmaddubsw adds two products in 16 bits, which hold them: a weight is at most 127, and an
// output at most 120 in size. Those of nibbles are small enough to be added again before widening.
#include <immintrin.h>

#include "tree_loops.h"

namespace lutlm {
namespace {

struct Avx2Slice {
  static __m256i load(const void* at) { return _mm256_load_si256(static_cast<const __m256i*>(at)); }
  static void store(void* at, __m256i a) { _mm256_store_si256(static_cast<__m256i*>(at), a); }
  static __m256i low(__m256i bytes) { return bytes & _mm256_set1_epi8(15); }
  static __m256i high(__m256i bytes) { return low(_mm256_srli_epi16(bytes, 4)); }
  static __m256i widened(__m256i sums, __m256i pairs) {
    return _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
  }

  static __m256i blended(__m256i states, __m256i values, __m256i keeps, __m256i gates) {
    const __m256i rest = keeps ^ _mm256_set1_epi8(15), fifteenth = _mm256_set1_epi16(2185);
    const __m256i first = _mm256_maddubs_epi16(_mm256_unpacklo_epi8(states, values),
                                               _mm256_unpacklo_epi8(keeps, rest));
    const __m256i second = _mm256_maddubs_epi16(_mm256_unpackhi_epi8(states, values),
                                                _mm256_unpackhi_epi8(keeps, rest));
    states = _mm256_packus_epi16(_mm256_mulhrs_epi16(first, fifteenth),
                                 _mm256_mulhrs_epi16(second, fifteenth));
    return _mm256_slli_epi16(states, 4) | gates;
  }

  LUTLM_INLINE static void blend(const uint8_t* row, uint8_t restart, const uint8_t* cells, uint8_t* next) {
    const __m256i values = load(row), keeps = load(row + 32), gates = load(row + 64);
    const auto states = [&](const uint8_t* at) {
      return _mm256_blendv_epi8(high(load(at)), _mm256_set1_epi8(kMiddleState), _mm256_set1_epi8(restart));
    };
    store(next, blended(states(cells), low(values), low(keeps), low(gates)));
    store(next + 32, blended(states(cells + 32), high(values), high(keeps), high(gates)));
  }

  // There is no product of bytes, so the even and the odd ones are multiplied as halves of words.
  static __m256i output(__m256i cells) {
    const __m256i states = _mm256_sub_epi8(high(cells), _mm256_set1_epi8(kMiddleState));
    const __m256i even = _mm256_mullo_epi16(states, cells & _mm256_set1_epi16(0x000F));
    const __m256i odd = _mm256_mullo_epi16(_mm256_srli_epi16(states, 8), cells & _mm256_set1_epi16(0x0F00));
    return (even & _mm256_set1_epi16(0x00FF)) | odd;
  }

  static __m256i no_sums() { return _mm256_setzero_si256(); }

  LUTLM_INLINE static __m256i add_outputs(__m256i sums, const uint8_t* cells, int8_t* outputs) {
    const __m256i first = output(load(cells)), second = output(load(cells + 32));
    const __m256i ones = _mm256_set1_epi8(1);
    store(outputs, first), store(outputs + 32, second);
    return widened(sums, _mm256_add_epi16(_mm256_maddubs_epi16(ones, first), _mm256_maddubs_epi16(ones, second)));
  }

  static __m256i add_bytes(__m256i sums, const uint8_t* weights, const int8_t* outputs) {
    sums = widened(sums, _mm256_maddubs_epi16(load(weights), load(outputs)));
    return widened(sums, _mm256_maddubs_epi16(load(weights + 32), load(outputs + 32)));
  }

  static __m256i add_nibbles(__m256i sums, const uint8_t* weights, const int8_t* outputs) {
    const __m256i both = load(weights);
    return widened(sums, _mm256_add_epi16(_mm256_maddubs_epi16(low(both), load(outputs)),
                                          _mm256_maddubs_epi16(high(both), load(outputs + 32))));
  }

  static __m128i halved(__m256i sums) {
    return _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
  }
  // Unpacking and adding is quicker than vphaddd.
  static __m256i paired(__m256i a, __m256i b) {
    return _mm256_add_epi32(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
  }

  static int32_t total(__m256i sums) {
    __m128i four = halved(sums);
    four = _mm_add_epi32(four, _mm_shuffle_epi32(four, 0x4E));
    return _mm_cvtsi128_si32(_mm_add_epi32(four, _mm_shuffle_epi32(four, 0xB1)));
  }

  static void store_totals(int32_t* totals, __m256i a, __m256i b, __m256i c, __m256i d) {
    a = paired(a, b), c = paired(c, d);
    const __m256i eight = _mm256_add_epi32(_mm256_unpacklo_epi64(a, c), _mm256_unpackhi_epi64(a, c));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(totals), halved(eight));
  }
};

}  // namespace

const TreeKernel kAvx2TreeKernel = tree_kernel<Avx2Slice>();

}  // namespace lutlm
