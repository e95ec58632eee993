// A vocabulary's tokens, sorted by the words that they begin with.
#pragma once

#include "completion/casing.h"
#include "completion/spellings.h"

namespace lutlm {

// With the word unit, a token may have punctuation after its word, and some before: its lead.
// Tokens are of one family if they differ only in case, and in what follows the word.
class WordList {
 public:
  struct Family {
    String lead, caseless;

    bool operator<(const Family& other) const {
      return lead != other.lead ? lead < other.lead : caseless < other.caseless;
    }
  };

  // A list that goes on from an `earlier` one sorts only the tokens that have been added.
  // The tokenizer, the casing and that list must outlive it.
  WordList(const Tokenizer& tokenizer, const Casing& casing, const Spellings::Table& spellings,
           const WordList* earlier);

  // These two are for tokens that the list gives.
  String word_of(int32_t token) const;
  Family family_of(int32_t token) const;
  void add_members(const Family& family, std::vector<int32_t>& tokens) const;
  // The tokens whose words start so, in any case but for the first letter's.
  std::vector<int32_t> starting_with(StringView lead, StringView letters, bool capital) const;

 private:
  // Adds those whose keys are from the first to below the second.
  void add_between(const std::string& first, const std::string& stop,
                   std::vector<int32_t>& tokens) const;

  const Tokenizer& tokenizer_;
  const Casing& casing_;
  const WordList* earlier_;
  std::vector<std::string> keys_;
  std::vector<int32_t> tokens_;
};

// Whether folding leaves only 0 of a number.
inline bool hides_digits(const Tokenizer& tokenizer) { return tokenizer.folding()(U"1") != U"1"; }

}  // namespace lutlm
