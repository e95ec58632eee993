// The SHA extensions take two rounds at once, on a state held as (f, e, b, a) and (h, g, d, c).
#include <immintrin.h>

#include "container/sha256.h"
#include "kernels/kernel.h"

namespace lutlm {

void sha256_blocks_by_cpu(uint32_t* state, const char* bytes, size_t blocks) {
  const __m128i big_endian = _mm_setr_epi8(3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12);
  __m128i abef = _mm_set_epi32(state[0], state[1], state[4], state[5]);
  __m128i cdgh = _mm_set_epi32(state[2], state[3], state[6], state[7]);
  for (; blocks--; bytes += kShaBlockBytes) {
    LUTLM_PREFETCH(bytes + 16 * kShaBlockBytes);
    const __m128i abef_before = abef, cdgh_before = cdgh;
    __m128i words[4];  // the last sixteen of the schedule
    LUTLM_UNROLL for (int step = 0; step < 16; step++) {
      __m128i& four = words[step % 4];
      if (step < 4) {
        four = _mm_shuffle_epi8(unaligned<__m128i>(bytes + 16 * step), big_endian);
      } else {
        const __m128i last = words[(step + 3) % 4];
        four = _mm_add_epi32(_mm_sha256msg1_epu32(four, words[(step + 1) % 4]),
                             _mm_alignr_epi8(last, words[(step + 2) % 4], 4));
        four = _mm_sha256msg2_epu32(four, last);
      }
      const __m128i keyed = _mm_add_epi32(four, unaligned<__m128i>(kShaRoundConstants + 4 * step));
      cdgh = _mm_sha256rnds2_epu32(cdgh, abef, keyed);
      abef = _mm_sha256rnds2_epu32(abef, cdgh, _mm_unpackhi_epi64(keyed, keyed));
    }
    abef = _mm_add_epi32(abef, abef_before), cdgh = _mm_add_epi32(cdgh, cdgh_before);
  }
  const __m128i abcd = _mm_shuffle_epi32(_mm_unpackhi_epi64(cdgh, abef), 0x1B);
  const __m128i efgh = _mm_shuffle_epi32(_mm_unpacklo_epi64(cdgh, abef), 0x1B);
  std::memcpy(state, &abcd, sizeof abcd), std::memcpy(state + 4, &efgh, sizeof efgh);
}

}  // namespace lutlm
