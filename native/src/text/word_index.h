// Splits lines into words and finds their ids, as `WordTokenizer` defines in Python.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/memory.h"

namespace lutlm {

// Lines of UTF-8, each followed by enough spaces that reading eight bytes at a time is safe.
class Text {
 public:
  static constexpr size_t kPadding = 8;

  void add_line(std::string_view line) {
    if (bytes_.empty()) bytes_.reserve(line.size() + kPadding);
    bytes_.append(line);
    stops_.push_back(bytes_.size());
    bytes_.append(kPadding, ' ');
  }
  size_t lines() const { return stops_.size(); }
  size_t bytes() const { return bytes_.size(); }
  std::string_view line(size_t number) const {
    const size_t first = number ? stops_[number - 1] + kPadding : 0;
    return {bytes_.data() + first, stops_[number] - first};
  }

 private:
  std::string bytes_;
  std::vector<size_t> stops_;
};

class WordIndex {
 public:
  // If any of the words stands for another by its hash, all are told apart by their hashes.
  WordIndex(const std::vector<std::string_view>& words, int32_t end, int32_t unknown);

  // All the lines' ids, each line closed by the end token, and the offset just past each line.
  void encode(const Text& text, std::vector<int32_t>& ids, std::vector<int64_t>& stops) const;
  // The same, with the text of each word that gets the unknown token's id.
  void encode_noting(const Text& text, std::vector<int32_t>& ids, std::vector<int64_t>& stops,
                     std::vector<std::string_view>& unknown) const;
  // The same, but a new word is added, after the begin marker, with the next id.
  void encode_adding(const Text& text, std::vector<int32_t>& ids, std::vector<int64_t>& stops);

  // The begin marker follows the first words. A word has a NUL after it.
  size_t size() const { return starts_.size() - 1; }
  std::string_view word(int32_t id) const {
    return {&bytes_[starts_[id]], starts_[id + 1] - starts_[id] - 1};
  }
  int32_t id_of(std::string_view word) const;
  bool repeats_a_word() const { return repeats_; }

 private:
  // Most words fit in `head`, so finding one touches a single cache line.
  struct Slot {
    uint64_t head;
    uint32_t length;  // 0 if the slot is free
    int32_t id;
  };

  struct Key {
    const char* first;
    size_t size;
    uint64_t head, hash;
    uint32_t length;  // as its slot has it

    std::string_view word() const { return {first, size}; }
  };

  // Of a word that is not empty.
  template <bool IsPadded>
  Key key_of(std::string_view word) const;
  // The word's slot, or the free one where it would go.
  size_t find(const Key& key) const;
  void append(std::string_view word);
  void fill_slots();
  template <typename LookUp>
  void split(const Text& text, std::vector<int32_t>& ids, std::vector<int64_t>& stops,
             LookUp look_up) const;

  std::string bytes_;
  std::vector<size_t> starts_{0};
  Aligned<Slot> slots_;
  size_t slot_count_;
  int shift_;
  int32_t begin_, end_, unknown_, empty_;  // the last is the id of ""
  bool by_hash_, repeats_ = false;
};

}  // namespace lutlm
