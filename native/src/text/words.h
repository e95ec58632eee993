// Finds the words and the punctuation in text as it is written. `text/tokenizing/words.py` defines
// them.
#pragma once

#include "text/characters.h"

namespace lutlm {

struct Span {
  size_t first, stop;

  StringView in(StringView text) const { return text.substr(first, stop - first); }
};

class WordFinder {
 public:
  // From the arrays under `characters/`.
  explicit WordFinder(const Arrays& tables);
  // By the library's own version of Unicode, for a model that has no such tables.
  WordFinder();

  bool is_letter(char32_t character) const { return letters_.has(character); }
  bool is_space(char32_t character) const { return spaces_.has(character); }
  bool is_joiner(StringView text) const { return text.size() == 1 && joiners_.has(text[0]); }

  // Where the token that starts here stops. It is `at` itself for a space.
  size_t token_stop(StringView text, size_t at) const;
  std::vector<Span> words_in(StringView text) const;

 private:
  size_t word_stop(StringView text, size_t at) const;

  CharacterSet letters_, digits_, marks_, joiners_, spaces_;
};

}  // namespace lutlm
