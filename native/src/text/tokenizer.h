// From lines of text to ids, by a model's unit and folding. `text/tokenizing/tokenizers.py` defines
// the units.
#pragma once

#include <functional>

#include "text/folding.h"
#include "text/subwords.h"
#include "text/vocabulary.h"
#include "text/words.h"

namespace lutlm {

enum class Unit { kWord, kChar, kSubword, kText };

struct Encoded {
  std::vector<int32_t> ids;          // each line's, and then the end token
  std::vector<int64_t> stops;        // the offset just past each line
  std::vector<std::string> unknown;  // if it is asked for: the text of each unknown token
};

class Tokenizer {
 public:
  // A host that has its own library for subwords may lend it.
  Tokenizer(std::string_view unit, const Arrays& arrays, std::unique_ptr<Subwords> lent = nullptr);

  Unit unit() const { return unit_; }
  const char* unit_name() const;
  // Whether a word may be several tokens.
  bool cuts_words() const { return unit_ == Unit::kChar || unit_ == Unit::kSubword; }
  const Vocabulary& vocabulary() const { return vocabulary_; }
  const Folding& folding() const { return folding_; }
  const WordFinder& finder() const { return finder_; }

  Encoded encode(const Text& text, bool notes_unknown = false) const;
  Encoded encode(std::string_view line, bool notes_unknown = false) const;
  // The line's tokens, without the markers that open and close it.
  std::vector<std::string> split(StringView line) const;
  std::string bytes_of(std::string_view token) const;

 private:
  void cut(StringView folded, const std::function<void(std::string_view)>& take) const;

  Unit unit_;
  Vocabulary vocabulary_;
  Folding folding_;
  WordFinder finder_;
  std::unique_ptr<Subwords> subwords_;
};

}  // namespace lutlm
