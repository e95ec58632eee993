#include "container/sha256.h"

#include <algorithm>
#include <cstring>

#include "support/cpu.h"

namespace lutlm {

const uint32_t kShaRoundConstants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

namespace {

uint32_t rotated(uint32_t word, int bits) { return word >> bits | word << (32 - bits); }

void add_block(uint32_t* state, const char* bytes) {
  uint32_t words[64];
  for (int at = 0; at < 16; at++) {
    const auto* four = reinterpret_cast<const uint8_t*>(bytes) + 4 * at;
    words[at] = uint32_t{four[0]} << 24 | four[1] << 16 | four[2] << 8 | four[3];
  }
  for (int at = 16; at < 64; at++) {
    const uint32_t early = words[at - 15], late = words[at - 2];
    words[at] = words[at - 16] + (rotated(early, 7) ^ rotated(early, 18) ^ early >> 3) +
                words[at - 7] + (rotated(late, 17) ^ rotated(late, 19) ^ late >> 10);
  }
  uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
  uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
  for (int at = 0; at < 64; at++) {
    const uint32_t first = h + (rotated(e, 6) ^ rotated(e, 11) ^ rotated(e, 25)) +
                           (g ^ (e & (f ^ g))) + kShaRoundConstants[at] + words[at];
    const uint32_t second =
        (rotated(a, 2) ^ rotated(a, 13) ^ rotated(a, 22)) + ((a & b) | (c & (a | b)));
    h = g, g = f, f = e, e = d + first, d = c, c = b, b = a, a = first + second;
  }
  for (const uint32_t word : {a, b, c, d, e, f, g, h}) *state++ += word;
}

void add_blocks(uint32_t* state, const char* bytes, size_t blocks) {
#if defined(LUTLM_X86_KERNELS) || defined(LUTLM_ARM_KERNELS)
  if (this_cpu().sha256) return sha256_blocks_by_cpu(state, bytes, blocks);
#endif
  for (; blocks--; bytes += kShaBlockBytes) add_block(state, bytes);
}

}  // namespace

std::string sha256(std::initializer_list<std::string_view> parts) {
  uint32_t state[] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                      0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
  uint64_t bits = 0;
  std::string tail;
  for (const std::string_view part : parts) {
    add_blocks(state, part.data(), part.size() / kShaBlockBytes);
    tail = part.substr(part.size() / kShaBlockBytes * kShaBlockBytes);
    bits += uint64_t{8} * part.size();
  }
  tail += '\x80';
  while ((tail.size() + sizeof bits) % kShaBlockBytes) tail += '\0';
  for (int shift = 56; shift >= 0; shift -= 8) tail += static_cast<char>(bits >> shift);
  add_blocks(state, tail.data(), tail.size() / kShaBlockBytes);

  std::string digits;
  for (const uint32_t word : state)
    for (int shift = 28; shift >= 0; shift -= 4) digits += "0123456789abcdef"[word >> shift & 15];
  return digits;
}

}  // namespace lutlm
