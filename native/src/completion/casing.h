// Letter case, and how a word is spelt after the letters that have been typed of it.
#pragma once

#include <array>

#include "text/tokenizer.h"

namespace lutlm {

bool has_capital(StringView word);

class Casing {
 public:
  // The tokenizer must outlive it.
  explicit Casing(const Tokenizer& tokenizer);

  // These two keep the length.
  String lower(StringView text) const;
  String caseless(StringView text) const;
  String capital(StringView word) const;
  // With the other apostrophe, and then in other cases. Some may be the word itself.
  std::array<String, 5> variants(StringView word) const;

  // `typed` is, but for its case and what folding removes, the start of the word. With `is_usual`,
  // that is how the word is spelt, so one that lacks a typed accent gives nothing.
  String respell(StringView word, StringView typed, bool starts_sentence, bool is_usual) const;

 private:
  // With the first letter changed.
  String other_case(StringView word) const;
  // How much of the word has been typed, if the letters are its own; otherwise 0.
  size_t typed_size(StringView word, StringView typed) const;

  const Folding& fold_;
  bool is_turkish_;  // it pairs its letters otherwise, and shows itself by how often i has no dot
};

}  // namespace lutlm
