#include "text/hashed_words.h"

#include <charconv>

#include "support/memory.h"
#include "text/utf8.h"

namespace lutlm {
namespace {

constexpr std::string_view kOpening = "<hash ", kHexadecimal = "0123456789abcdef";
constexpr size_t kDigits = 16;

}  // namespace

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

std::string hashed_token(uint64_t hash) {
  std::string token(kOpening);
  for (size_t at = kDigits; at--;) token += kHexadecimal[hash >> 4 * at & 15];
  return token + '>';
}

bool is_hashed_token(std::string_view token) {
  return token.size() == kOpening.size() + kDigits + 1 && starts_with(token, kOpening) &&
         token.find_first_not_of(kHexadecimal, kOpening.size()) == token.size() - 1 &&
         token.back() == '>';
}

uint64_t hash_of_token(std::string_view token) {
  if (!is_hashed_token(token)) return murmur_hash(token);
  uint64_t hash = 0;
  std::from_chars(&token[kOpening.size()], &token.back(), hash, 16);
  return hash;
}

}  // namespace lutlm
