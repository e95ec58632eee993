#include "text/word_index.h"

#include <algorithm>
#include <utility>

#include "support/checks.h"
#include "support/interrupt_check.h"
#include "text/hashed_words.h"
#include "text/spaces.h"

namespace lutlm {
namespace {

constexpr size_t kWordsPerPart = 64, kWordsAhead = 16;
constexpr uint64_t kEachByte = 0x0101010101010101;
constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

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
    if (is_ascii_space(*at)) return at;
    at++;
  }
}

}  // namespace

WordIndex::WordIndex(const std::vector<std::string_view>& words, int32_t end, int32_t unknown)
    : begin_(static_cast<int32_t>(words.size())),
      end_(end),
      unknown_(unknown),
      empty_(unknown),
      by_hash_(std::any_of(words.begin(), words.end(), is_hashed_token)) {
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

template <bool IsPadded>
LUTLM_INLINE WordIndex::Key WordIndex::key_of(std::string_view word) const {
  if (LUTLM_UNLIKELY(by_hash_)) {
    const uint64_t hash = hash_of_token(word);
    return {word.data(), word.size(), hash, hash, sizeof hash};
  }
  const uint64_t head = head_of<IsPadded>(word.data(), word.size());
  uint64_t hash = head * kGoldenRatio;
  for (size_t at = 8; at < word.size(); at += 8)
    hash =
        (hash ^ hash >> 32 ^ head_of<IsPadded>(word.data() + at, word.size() - at)) * kGoldenRatio;
  return {word.data(), word.size(), head, hash,
          static_cast<uint32_t>(std::min<size_t>(word.size(), UINT32_MAX))};
}

inline size_t WordIndex::find(const Key& key) const {
  for (size_t at = key.hash >> shift_;; at = (at + 1) & (slot_count_ - 1)) {
    const Slot& slot = slots_[at];
    const bool alike = slot.head == key.head && slot.length == key.length;
    if ((alike && (key.length <= 8 || word(slot.id) == key.word())) || !slot.length) return at;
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
      if (!next.empty()) prefetch(&slots_[key_of<false>(next).hash >> shift_]);
    }
    const std::string_view own = word(id);
    if (own.empty()) {
      distinct += std::exchange(empty_, id) == unknown_;
      continue;
    }
    const Key key = key_of<false>(own);
    Slot& slot = slots_[find(key)];
    distinct += !slot.length;
    slot = {key.head, key.length, id};
  }
  repeats_ = distinct < size();
}

int32_t WordIndex::id_of(std::string_view word) const {
  if (word.empty()) return empty_;
  return slots_[find(key_of<false>(word))].id;
}

// Words are cut some at a time and then looked up, so that their slots are fetched side by side.
template <typename LookUp>
void WordIndex::split(const Text& text, std::vector<int32_t>& ids, std::vector<int64_t>& stops,
                      LookUp look_up) const {
  ids.reserve(text.bytes() / 4 + 8);
  Key words[kWordsPerPart];
  InterruptCheck interrupts;
  for (size_t number = 0; number < text.lines(); number++) {
    const std::string_view line = text.line(number);
    const size_t first = ids.size();
    for (const char *at = line.data(), *stop = at + line.size(); at < stop; interrupts.check()) {
      size_t count = 0;
      for (; at < stop && count < kWordsPerPart; at++) {
        if (is_ascii_space(*at)) continue;
        const char* opening = std::exchange(at, next_space(at));
        const Key& word = words[count++] = key_of<true>({opening, size_t(at - opening)});
        LUTLM_TOUCH(&slots_[word.hash >> shift_]);
      }
      for (const Key* word = words; word != words + count; word++)
        if (const int32_t id = look_up(*word); id != begin_) ids.push_back(id);
    }
    if (ids.size() == first || ids.back() != end_) ids.push_back(end_);
    stops.push_back(static_cast<int64_t>(ids.size()));
  }
}

void WordIndex::encode(const Text& text, std::vector<int32_t>& ids,
                       std::vector<int64_t>& stops) const {
  split(text, ids, stops, [this](const Key& key) { return slots_[find(key)].id; });
}

void WordIndex::encode_noting(const Text& text, std::vector<int32_t>& ids,
                              std::vector<int64_t>& stops,
                              std::vector<std::string_view>& unknown) const {
  split(text, ids, stops, [&](const Key& key) {
    const int32_t id = slots_[find(key)].id;
    if (id == unknown_) unknown.push_back(key.word());
    return id;
  });
}

void WordIndex::encode_adding(const Text& text, std::vector<int32_t>& ids,
                              std::vector<int64_t>& stops) {
  split(text, ids, stops, [this](const Key& key) {
    Slot& slot = slots_[find(key)];
    if (slot.length) return slot.id;
    const auto id = static_cast<int32_t>(size());
    append(key.word());
    slot = {key.head, key.length, id};
    if (2 * size() > slot_count_) fill_slots();
    return id;
  });
}

}  // namespace lutlm
