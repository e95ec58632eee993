#include "word_index.h"

#include <algorithm>
#include <cstring>

#include "pulse.h"

namespace lutlm {
namespace {

constexpr size_t kWordsPerBeat = 1 << 16;
constexpr uint64_t kEachByte = 0x0101010101010101;
constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

// The first byte is the lowest: the build refuses big-endian CPUs.
uint64_t eight_bytes(const char* at) {
  uint64_t bytes;
  std::memcpy(&bytes, at, sizeof bytes);
  return bytes;
}

// Up to eight bytes from the start of a word that is not empty, and zeros after them.
uint64_t head_of(const char* word, size_t length) {
  return eight_bytes(word) & (~uint64_t{0} >> (64 - 8 * std::min<size_t>(length, 8)));
}

// Tests eight bytes at once, since a loop over single bytes mispredicts once in every word.
const char* next_space(const char* at) {
  while (true) {
    const uint64_t bytes = eight_bytes(at);
    // The lowest bit set here marks the first byte of 0x20 or less.
    const uint64_t marks = (bytes - 0x21 * kEachByte) & ~bytes & (0x80 * kEachByte);
    if (!marks) {
      at += 8;
      continue;
    }
    const uint64_t bytes_before = ((marks - 1) & ~marks) >> 7 & kEachByte;
    at += (bytes_before * kEachByte) >> 56;
    if (is_space(*at)) return at;
    at++;
  }
}

}  // namespace

WordIndex::WordIndex(const std::vector<std::string_view>& words, int32_t end, int32_t unknown)
    : begin_(static_cast<int32_t>(words.size())), end_(end) {
  for (const std::string_view word : words) words_.add_line(word);
  words_.add_line("<s>");
  int bits = 4;
  while ((size_t{1} << bits) < 2 * words_.lines()) bits++;
  shift_ = 64 - bits;
  slots_.assign(size_t{1} << bits, Slot{0, 0, unknown});
  for (int32_t id = 0; id <= begin_; id++) {
    const std::string_view word = words_.line(id);
    if (!word.empty())
      slots_[find(word)] = {head_of(word.data(), word.size()), static_cast<uint32_t>(word.size()),
                            id};
  }
}

inline size_t WordIndex::find(std::string_view word) const {
  const uint64_t head = head_of(word.data(), word.size());
  uint64_t hash = head * kGoldenRatio;
  for (size_t at = 8; at < word.size(); at += 8)
    hash = (hash ^ hash >> 32 ^ head_of(word.data() + at, word.size() - at)) * kGoldenRatio;
  for (size_t at = hash >> shift_;; at = (at + 1) & (slots_.size() - 1)) {
    const Slot& slot = slots_[at];
    const bool alike = slot.head == head && slot.length == word.size();
    if ((alike && (word.size() <= 8 || words_.line(slot.id) == word)) || !slot.length) return at;
  }
}

int32_t WordIndex::id_of(std::string_view word) const { return slots_[find(word)].id; }

void WordIndex::encode(const Text& text, std::vector<int32_t>& ids,
                       std::vector<int64_t>& stops) const {
  ids.reserve(text.bytes() / 4);
  Pulse pulse;
  for (size_t number = 0; number < text.lines(); number++) {
    const std::string_view line = text.line(number);
    const size_t first = ids.size();
    for (const char *at = line.data(), *stop = at + line.size(); at < stop; at++) {
      if (is_space(*at)) continue;
      const char* word = at;
      at = next_space(word);
      const int32_t id = id_of({word, static_cast<size_t>(at - word)});
      if (id != begin_) ids.push_back(id);
      if (ids.size() % kWordsPerBeat == 0) pulse.beat(kWordsPerBeat);
    }
    if (ids.size() == first || ids.back() != end_) ids.push_back(end_);
    stops.push_back(static_cast<int64_t>(ids.size()));
  }
}

}  // namespace lutlm
