// SHA-256, as in FIPS 180-4. It bounds how soon a model opens, so it uses the CPU's instructions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace lutlm {

// Of the parts joined, in hexadecimal. All but the last must be whole blocks.
std::string sha256(std::initializer_list<std::string_view> parts);

constexpr size_t kShaBlockBytes = 64;
extern const uint32_t kShaRoundConstants[64];
// It is in the file for this architecture, and may be called only if the CPU has the instructions.
void sha256_blocks_by_cpu(uint32_t* state, const char* bytes, size_t blocks);

}  // namespace lutlm
