// What punctuation tells of where sentences and words start.
#pragma once

#include "text/words.h"

namespace lutlm {

// Whether the word after this punctuation and white space surely starts a sentence. Training
// uses the same rule, in `text/tokenizing/words.py`.
bool parts_sentences(StringView gap, const WordFinder& finder);
// Whether it ends in quotes or brackets that the next word follows without a space.
bool opens_word(StringView text, const WordFinder& finder);
// At the spaces after whatever may end one.
std::vector<StringView> split_sentences(StringView line, const WordFinder& finder);

}  // namespace lutlm
