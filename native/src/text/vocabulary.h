// The tokens that a model predicts, and their ids.
#pragma once

#include "container/arrays.h"
#include "text/word_index.h"

namespace lutlm {

constexpr std::string_view kBegin = "<s>", kEnd = "</s>", kUnknown = "<unk>";
// The id of an unknown token where there is no `<unk>`. Its probability is 0.
constexpr int32_t kOutside = -1;

class Vocabulary {
 public:
  // From the array `vocabulary`.
  explicit Vocabulary(const Arrays& arrays) : Vocabulary(arrays.strings("vocabulary")) {}

  size_t size() const { return index_.size() - 1; }
  int32_t begin() const { return static_cast<int32_t>(size()); }  // which is never predicted
  int32_t end() const { return end_; }
  int32_t unknown() const { return unknown_; }

  // It has a NUL after it.
  std::string_view token(int32_t id) const { return index_.word(id); }
  int32_t id_of(std::string_view token) const { return index_.id_of(token); }
  bool has(std::string_view token) const {
    const int32_t id = id_of(token);
    return id != kOutside && id != begin() && (id != unknown_ || token == kUnknown);
  }
  const WordIndex& index() const { return index_; }

 private:
  explicit Vocabulary(const std::vector<std::string_view>& tokens);

  int32_t end_, unknown_;
  WordIndex index_;
};

}  // namespace lutlm
