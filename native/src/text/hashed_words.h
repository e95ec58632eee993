// Words that a model knows only by their hashes, as a KenLM file without strings does.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lutlm {

// Austin Appleby's MurmurHash64A, with seed 0.
uint64_t murmur_hash(std::string_view word);

// The token that stands for such a word: `<hash `, 16 hexadecimal digits, and `>`. No text is cut
// into a token with that space.
std::string hashed_token(uint64_t hash);
bool is_hashed_token(std::string_view token);
// The hash of the word that a token is, or stands for.
uint64_t hash_of_token(std::string_view token);

}  // namespace lutlm
