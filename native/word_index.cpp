#include "word_index.h"

#include <algorithm>
#include <cstring>

#include "checks.h"
#include "pulse.h"

namespace lutlm {
namespace {

constexpr size_t kWordsPerPart = 64;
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

inline uint64_t hash_of(std::string_view word) {
  uint64_t hash = head_of(word.data(), word.size()) * kGoldenRatio;
  for (size_t at = 8; at < word.size(); at += 8)
    hash = (hash ^ hash >> 32 ^ head_of(word.data() + at, word.size() - at)) * kGoldenRatio;
  return hash;
}

}  // namespace

WordIndex::WordIndex(const std::vector<std::string_view>& words, int32_t end, int32_t unknown)
    : begin_(static_cast<int32_t>(words.size())), end_(end), unknown_(unknown) {
  for (const std::string_view word : words) words_.add_line(word);
  words_.add_line("<s>");
  fill_slots();
}

inline size_t WordIndex::find(std::string_view word, uint64_t hash) const {
  const uint64_t head = head_of(word.data(), word.size());
  for (size_t at = hash >> shift_;; at = (at + 1) & (slots_.size() - 1)) {
    const Slot& slot = slots_[at];
    const bool alike = slot.head == head && slot.length == word.size();
    if ((alike && (word.size() <= 8 || words_.line(slot.id) == word)) || !slot.length) return at;
  }
}

void WordIndex::fill_slots() {
  int bits = 4;
  while ((size_t{1} << bits) < 2 * words_.lines()) bits++;
  shift_ = 64 - bits;
  slots_.assign(size_t{1} << bits, Slot{0, 0, unknown_});
  for (size_t id = 0; id < words_.lines(); id++) {
    const std::string_view word = words_.line(id);
    if (!word.empty())
      slots_[find(word, hash_of(word))] = {head_of(word.data(), word.size()),
                                           static_cast<uint32_t>(word.size()),
                                           static_cast<int32_t>(id)};
  }
}

int32_t WordIndex::id_of(std::string_view word) const {
  return slots_[find(word, hash_of(word))].id;
}

// Words are cut some at a time and then looked up, so that their slots are fetched side by side.
template <typename LookUp>
void WordIndex::split(const Text& text, std::vector<int32_t>& ids, std::vector<int64_t>& stops,
                      LookUp look_up) const {
  ids.reserve(text.bytes() / 4);
  struct Word {
    const char* first;
    size_t size;
    uint64_t hash;
  } words[kWordsPerPart];
  Pulse pulse;
  for (size_t number = 0; number < text.lines(); number++) {
    const std::string_view line = text.line(number);
    const size_t first = ids.size();
    for (const char *at = line.data(), *stop = at + line.size(); at < stop; pulse.beat()) {
      size_t count = 0;
      for (; at < stop && count < kWordsPerPart; at++) {
        if (is_space(*at)) continue;
        Word& word = words[count++];
        word.first = at;
        word.size = (at = next_space(at)) - word.first;
        prefetch(&slots_[(word.hash = hash_of({word.first, word.size})) >> shift_]);
      }
      for (const Word* word = words; word != words + count; word++)
        if (const int32_t id = look_up({word->first, word->size}, word->hash); id != begin_)
          ids.push_back(id);
    }
    if (ids.size() == first || ids.back() != end_) ids.push_back(end_);
    stops.push_back(static_cast<int64_t>(ids.size()));
  }
}

void WordIndex::encode(const Text& text, std::vector<int32_t>& ids,
                       std::vector<int64_t>& stops) const {
  split(text, ids, stops,
        [this](std::string_view word, uint64_t hash) { return slots_[find(word, hash)].id; });
}

void WordIndex::encode_noting(const Text& text, std::vector<int32_t>& ids,
                              std::vector<int64_t>& stops,
                              std::vector<std::string_view>& unknown) const {
  split(text, ids, stops, [&](std::string_view word, uint64_t hash) {
    const int32_t id = slots_[find(word, hash)].id;
    if (id == unknown_) unknown.push_back(word);
    return id;
  });
}

void WordIndex::encode_adding(const Text& text, std::vector<int32_t>& ids,
                              std::vector<int64_t>& stops) {
  split(text, ids, stops, [this](std::string_view word, uint64_t hash) {
    Slot& slot = slots_[find(word, hash)];
    if (slot.length) return slot.id;
    require(size() < INT32_MAX && word.size() < UINT32_MAX, "there are too many words");
    const auto id = static_cast<int32_t>(size());
    slot = {head_of(word.data(), word.size()), static_cast<uint32_t>(word.size()), id};
    words_.add_line(word);
    if (2 * size() > slots_.size()) fill_slots();
    return id;
  });
}

}  // namespace lutlm
