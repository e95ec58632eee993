// Suggests whole words for a text that is being typed, as `LanguageModel.complete` describes.
#pragma once

#include <optional>
#include <set>

#include "completion/pieces.h"
#include "completion/word_list.h"

namespace lutlm {

using Suggestions = std::vector<std::pair<String, double>>;  // words and probabilities

class Completer {
 public:
  // It may go on from an `earlier` one, whose vocabulary starts its own. All three must outlive it.
  Completer(const Tokenizer& tokenizer, const Spellings& spellings,
            const Completer* earlier = nullptr);
  Completer(const Completer&) = delete;

  // The engine's tokens are the tokenizer's. It `forgets` if what lies far back matters little.
  Suggestions complete(const Engine& engine, bool forgets, StringView text, size_t count) const;
  // Only where a word may be several tokens.
  const Pieces& pieces() const { return pieces_.value(); }

 private:
  // Where the word goes.
  struct Place {
    StringView before, typed;
    bool starts_sentence;
  };
  using Families = std::set<WordList::Family>;

  std::vector<Place> places_in(StringView text) const;
  Suggestions from_words(const Engine& engine, bool forgets, Place place, size_t count) const;
  double add_likeliest(const Ranker& rank, const std::vector<int32_t>& tokens, size_t count,
                       double least, Families& families) const;
  Suggestions from_pieces(const Engine& engine, bool forgets, Place place, size_t count) const;

  const Tokenizer& tokenizer_;
  const Casing casing_;
  const Spellings::Table spellings_;
  std::optional<WordList> words_;  // there is this or the next
  std::optional<Pieces> pieces_;
};

}  // namespace lutlm
