// Unicode's normal forms (annex 15), by a model's own tables.
#pragma once

#include <optional>

#include "text/characters.h"

namespace lutlm {

// What two characters compose into.
class Compositions {
 public:
  // Rows of a first character, a second and their whole. Hangul needs none.
  explicit Compositions(View<int32_t> rows);
  // It is 0 if they do not compose.
  char32_t whole_of(char32_t first, char32_t second) const;

 private:
  std::vector<std::pair<uint64_t, char32_t>> wholes_;  // by both characters
  char32_t lowest_second_;
};

class NormalForm {
 public:
  // It composes if there is a table of `pairs`.
  explicit NormalForm(const Arrays& tables);
  String operator()(StringView text) const;

 private:
  int32_t rank_of(char32_t character) const;
  String decomposed(StringView text) const;
  String composed(StringView text) const;

  Changes parts_;
  CharacterIndex marks_;
  std::vector<int32_t> ranks_;  // their combining classes
  std::optional<Compositions> compositions_;
};

}  // namespace lutlm
