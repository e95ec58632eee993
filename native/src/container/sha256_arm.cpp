// Arm's SHA-2 instructions take four rounds at once.
#include <arm_neon.h>

#include "container/sha256.h"
#include "kernels/kernel.h"

namespace lutlm {

void sha256_blocks_by_cpu(uint32_t* state, const char* bytes, size_t blocks) {
  uint32x4_t abcd = vld1q_u32(state), efgh = vld1q_u32(state + 4);
  for (; blocks--; bytes += kShaBlockBytes) {
    const uint32x4_t abcd_before = abcd, efgh_before = efgh;
    uint32x4_t words[4];  // the last sixteen of the schedule
    LUTLM_UNROLL for (int step = 0; step < 16; step++) {
      uint32x4_t& four = words[step % 4];
      four = step < 4 ? vreinterpretq_u32_u8(vrev32q_u8(unaligned<uint8x16_t>(bytes + 16 * step)))
                      : vsha256su1q_u32(vsha256su0q_u32(four, words[(step + 1) % 4]),
                                        words[(step + 2) % 4], words[(step + 3) % 4]);
      const uint32x4_t keyed = vaddq_u32(four, vld1q_u32(kShaRoundConstants + 4 * step));
      const uint32x4_t next = vsha256hq_u32(abcd, efgh, keyed);
      efgh = vsha256h2q_u32(efgh, abcd, keyed);
      abcd = next;
    }
    abcd = vaddq_u32(abcd, abcd_before), efgh = vaddq_u32(efgh, efgh_before);
  }
  vst1q_u32(state, abcd), vst1q_u32(state + 4, efgh);
}

}  // namespace lutlm
