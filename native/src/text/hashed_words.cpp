#include "text/hashed_words.h"

#include "support/memory.h"

namespace lutlm {

uint64_t murmur_hash(std::string_view word) {
  constexpr uint64_t kFactor = 0xC6A4A7935BD1E995;
  const auto folded = [](uint64_t bits) { return bits ^ bits >> 47; };
  uint64_t hash = word.size() * kFactor;
  for (; word.size() >= sizeof hash; word.remove_prefix(sizeof hash))
    hash = (hash ^ folded(unaligned<uint64_t>(word.data()) * kFactor) * kFactor) * kFactor;
  for (size_t at = 0; at < word.size(); at++)
    hash ^= uint64_t{static_cast<uint8_t>(word[at])} << 8 * at;
  if (!word.empty()) hash *= kFactor;
  return folded(folded(hash) * kFactor);
}

HashedWord::HashedWord(uint64_t hash) : bytes_{'<', '#'} {
  for (size_t at = kBytes - 2; at >= 2; at--, hash >>= 4)
    bytes_[at] = "0123456789abcdef"[hash & 15];
  bytes_.back() = '>';
}

}  // namespace lutlm
