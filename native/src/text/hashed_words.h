// Words that a model knows only by their hashes, as a KenLM file without strings does.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace lutlm {

// Austin Appleby's MurmurHash64A, with seed 0.
uint64_t murmur_hash(std::string_view word);

// The token that stands for such a word: `<#`, its hash in 16 hexadecimal digits, and `>`.
class HashedWord {
 public:
  explicit HashedWord(uint64_t hash);
  std::string_view token() const { return {bytes_.data(), bytes_.size()}; }

  static bool looks_like(std::string_view token) {
    return token.size() == kBytes && token[0] == '<' && token[1] == '#' && token.back() == '>';
  }

 private:
  static constexpr size_t kBytes = 19;
  std::array<char, kBytes> bytes_;
};

}  // namespace lutlm
