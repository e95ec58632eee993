// The header of a KenLM binary file (format version 5), and the sections that follow it.
//
// The file has no checksum and stores no offsets: each section starts where the last one ends, at
// any alignment. Whatever is wrong with its layout throws std::invalid_argument.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace lutlm::kenlm {

// Whether a file starts as KenLM's do, whole or not.
bool is_binary(std::string_view file);

// For a fault that only a search finds, since a large file is not read through when it opens.
[[noreturn]] void refuse_damage();

// Hands out the sections in order, and never more than the file has.
class Sections {
 public:
  explicit Sections(std::string_view file) : file_(file) {}

  const char* take(uint64_t count, size_t bytes_each = 1);
  size_t offset() const { return offset_; }
  std::string_view rest() const { return file_.substr(offset_); }

 private:
  std::string_view file_;
  size_t offset_ = 0;
};

struct Header {
  // In the order of the numbers that a file gives them.
  enum Type { kProbing, kRestProbing, kTrie, kQuantisedTrie, kArrayTrie, kQuantisedArrayTrie };

  explicit Header(Sections& sections);
  size_t order() const { return counts.size(); }

  Type type;
  float multiplier;  // of a hash table's entries, to give its buckets
  bool has_strings;
  std::vector<uint64_t> counts;  // of each order's n-grams
};

// What a search has found of an n-gram, and where it looks for those that are a word longer. Both
// layouts grow an n-gram leftwards from its last word.
struct Ngram {
  float log_prob, backoff;
  bool extends;    // false if it is known that no longer n-gram ends with this one
  uint64_t place;  // its key in a hash table, or its record in a trie
  uint64_t first, stop;
};

}  // namespace lutlm::kenlm
