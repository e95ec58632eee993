// A whole KenLM binary: its header, the layout that it names, and its words.
#pragma once

#include <string>
#include <variant>

#include "kenlm/packed_trie.h"
#include "kenlm/probing.h"

namespace lutlm::kenlm {

// It borrows the file, and reads no n-gram above the unigrams until it is asked for one.
class Binary {
 public:
  explicit Binary(std::string_view file) : Binary(Sections(file)) {}

  const Header& header() const { return header_; }
  const std::variant<Probing, PackedTrie>& search() const { return search_; }
  // What follows the n-grams: the words' strings, or else anything, such as the rest of a scorer.
  std::string_view rest() const { return rest_; }

  // The model's tokens, packed as in a `.lutlm` file. They are the words in the order of their ids,
  // without `<s>`, and then `</s>` if the file lacks it.
  std::string vocabulary() const;
  size_t token_count() const { return hashes_.size() - (begin_ != 0) + !has_end_; }
  // `<s>` is the token after the last. A marker that the file lacks is `<unk>`, whose id is 0.
  uint32_t word_of(int32_t token) const {
    const auto number = static_cast<uint32_t>(token);
    if (number == token_count()) return begin_;
    const uint32_t word = number + (begin_ && number >= begin_);
    return word < hashes_.size() ? word : 0;
  }
  int32_t token_of(uint32_t word) const {
    if (!begin_ || word < begin_) return static_cast<int32_t>(word);
    return static_cast<int32_t>(word == begin_ ? token_count() : word - 1);
  }

 private:
  explicit Binary(Sections sections);
  uint32_t id_of(std::string_view word) const;

  const Header header_;
  const std::variant<Probing, PackedTrie> search_;
  const std::string_view rest_;
  const std::vector<uint64_t> hashes_;
  const uint32_t begin_;
  const bool has_end_;
};

}  // namespace lutlm::kenlm
