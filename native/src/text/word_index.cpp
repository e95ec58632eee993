#include "text/word_index.h"

#include <algorithm>
#include <utility>

#include "support/checks.h"
#include "support/pulse.h"

namespace lutlm {
namespace {

constexpr size_t kWordsPerPart = 64, kWordsAhead = 16;
constexpr uint64_t kEachByte = 0x0101010101010101;
constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

// Up to eight bytes from the start of a word that is not empty, and zeros after them. The first is
// the lowest: the build refuses big-endian CPUs.
template <bool IsPadded>
uint64_t head_of(const char* word, size_t length) {
  if (IsPadded || length >= 8)
    return unaligned<uint64_t>(word) & (~uint64_t{0} >> (64 - 8 * std::min<size_t>(length, 8)));
  const auto placed = [word](auto part, size_t at) {
    return uint64_t{unaligned<decltype(part)>(word + at)} << 8 * at;
  };
  if (length >= 4) return placed(uint32_t{}, 0) | placed(uint32_t{}, length - 4);
  return placed(uint8_t{}, 0) | placed(uint8_t{}, length / 2) | placed(uint8_t{}, length - 1);
}

// Tests eight bytes at once, since a loop over single bytes mispredicts once in every word.
const char* next_space(const char* at) {
  while (true) {
    const uint64_t bytes = unaligned<uint64_t>(at);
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

template <bool IsPadded>
inline uint64_t hash_of(std::string_view word, uint64_t head) {
  uint64_t hash = head * kGoldenRatio;
  for (size_t at = 8; at < word.size(); at += 8)
    hash =
        (hash ^ hash >> 32 ^ head_of<IsPadded>(word.data() + at, word.size() - at)) * kGoldenRatio;
  return hash;
}

}  // namespace

WordIndex::WordIndex(const std::vector<std::string_view>& words, int32_t end, int32_t unknown)
    : begin_(static_cast<int32_t>(words.size())), end_(end), unknown_(unknown), empty_(unknown) {
  starts_.reserve(words.size() + 2);
  for (const std::string_view word : words) append(word);
  append("<s>");
  fill_slots();
}

void WordIndex::append(std::string_view word) {
  require(size() < INT32_MAX && word.size() < UINT32_MAX, "there are too many words");
  bytes_.append(word).push_back('\0');
  starts_.push_back(bytes_.size());
}

inline size_t WordIndex::find(std::string_view word, uint64_t head, uint64_t hash) const {
  for (size_t at = hash >> shift_;; at = (at + 1) & (slot_count_ - 1)) {
    const Slot& slot = slots_[at];
    const bool alike = slot.head == head && slot.length == word.size();
    if ((alike && (word.size() <= 8 || this->word(slot.id) == word)) || !slot.length) return at;
  }
}

void WordIndex::fill_slots() {
  int bits = 4;
  while ((size_t{1} << bits) < 2 * size()) bits++;
  shift_ = 64 - bits;
  slots_ = allocate_large<Slot>(slot_count_ = size_t{1} << bits);
  std::uninitialized_fill_n(slots_.get(), slot_count_, Slot{0, 0, unknown_});
  size_t distinct = 0;
  for (int32_t id = 0; id < static_cast<int32_t>(size()); id++) {
    if (const size_t later = id + kWordsAhead; later < size()) {
      const std::string_view next = word(static_cast<int32_t>(later));
      if (!next.empty())
        prefetch(&slots_[hash_of<false>(next, head_of<false>(next.data(), next.size())) >> shift_]);
    }
    const std::string_view own = word(id);
    if (own.empty()) {
      distinct += std::exchange(empty_, id) == unknown_;
      continue;
    }
    const uint64_t head = head_of<false>(own.data(), own.size());
    Slot& slot = slots_[find(own, head, hash_of<false>(own, head))];
    distinct += !slot.length;
    slot = {head, static_cast<uint32_t>(own.size()), id};
  }
  repeats_ = distinct < size();
}

int32_t WordIndex::id_of(std::string_view word) const {
  if (word.empty()) return empty_;
  const uint64_t head = head_of<false>(word.data(), word.size());
  return slots_[find(word, head, hash_of<false>(word, head))].id;
}

// Words are cut some at a time and then looked up, so that their slots are fetched side by side.
template <typename LookUp>
void WordIndex::split(const Text& text, std::vector<int32_t>& ids, std::vector<int64_t>& stops,
                      LookUp look_up) const {
  ids.reserve(text.bytes() / 4 + 8);
  struct Word {
    const char* first;
    size_t size;
    uint64_t head, hash;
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
        word.head = head_of<true>(word.first, word.size);
        word.hash = hash_of<true>({word.first, word.size}, word.head);
        LUTLM_TOUCH(&slots_[word.hash >> shift_]);
      }
      for (const Word* word = words; word != words + count; word++)
        if (const int32_t id = look_up({word->first, word->size}, word->head, word->hash);
            id != begin_)
          ids.push_back(id);
    }
    if (ids.size() == first || ids.back() != end_) ids.push_back(end_);
    stops.push_back(static_cast<int64_t>(ids.size()));
  }
}

void WordIndex::encode(const Text& text, std::vector<int32_t>& ids,
                       std::vector<int64_t>& stops) const {
  split(text, ids, stops, [this](std::string_view word, uint64_t head, uint64_t hash) {
    return slots_[find(word, head, hash)].id;
  });
}

void WordIndex::encode_noting(const Text& text, std::vector<int32_t>& ids,
                              std::vector<int64_t>& stops,
                              std::vector<std::string_view>& unknown) const {
  split(text, ids, stops, [&](std::string_view word, uint64_t head, uint64_t hash) {
    const int32_t id = slots_[find(word, head, hash)].id;
    if (id == unknown_) unknown.push_back(word);
    return id;
  });
}

void WordIndex::encode_adding(const Text& text, std::vector<int32_t>& ids,
                              std::vector<int64_t>& stops) {
  split(text, ids, stops, [this](std::string_view word, uint64_t head, uint64_t hash) {
    Slot& slot = slots_[find(word, head, hash)];
    if (slot.length) return slot.id;
    const auto id = static_cast<int32_t>(size());
    append(word);
    slot = {head, static_cast<uint32_t>(word.size()), id};
    if (2 * size() > slot_count_) fill_slots();
    return id;
  });
}

}  // namespace lutlm
