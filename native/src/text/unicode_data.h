// The facts about characters that completion needs and a model's file may lack. No score depends
// on them. `make_unicode_data.py` writes their definitions.
#pragma once

#include <cstdint>

#include "support/memory.h"

namespace lutlm::unicode {

// The first and last of each range.
extern const View<int32_t> kLetters, kDigits, kMarks, kJoiners, kSpaces;
// Rows of a first character, a second and their whole.
extern const View<int32_t> kCompositions;

// From `first` to `last`, every `step`-th character becomes itself plus `offset`, and then any
// `more` that are not 0.
struct CaseChange {
  char32_t first, last, step;
  int32_t offset;
  char32_t more[2];
};
extern const View<CaseChange> kLowerCase, kUpperCase, kTitleCase;

}  // namespace lutlm::unicode
