// Sets and tables of characters, in the forms that `text/tokenizing/unicode_tables.py` stores.
#pragma once

#include <array>
#include <bitset>
#include <vector>

#include "container/arrays.h"
#include "text/utf8.h"

namespace lutlm {

// Characters below this, which include most alphabets, are found without a search.
constexpr char32_t kFirstSearched = 0x800;
constexpr size_t kLongestChange = 32;  // NFKC makes 18 characters of one

// Rows of code points, checked.
View<int32_t> code_points(const Arrays& arrays, std::string_view name, size_t columns);

class CharacterSet {
 public:
  // The first and last of each range, in order.
  explicit CharacterSet(View<int32_t> ranges);
  CharacterSet(const Arrays& arrays, std::string_view name)
      : CharacterSet(code_points(arrays, name, 2)) {}

  bool has(char32_t character) const {
    return character < kFirstSearched ? low_[character] : search(character);
  }

 private:
  bool search(char32_t character) const;

  std::bitset<kFirstSearched> low_;
  std::vector<char32_t> edges_;  // where each range starts, and where it stops
};

// Finds the row of a table that starts with a character.
class CharacterIndex {
 public:
  static constexpr int32_t kAbsent = -1;

  // The rows must be in order.
  CharacterIndex(View<int32_t> rows, size_t columns);
  int32_t row_of(char32_t character) const {
    return character < kFirstSearched ? low_[character] : search(character);
  }

 private:
  int32_t search(char32_t character) const;

  std::array<int32_t, kFirstSearched> low_;
  std::vector<char32_t> characters_;
};

// What some characters become, from the arrays `from` and `to`.
class Changes {
 public:
  explicit Changes(const Arrays& arrays);
  // Appends what the character becomes, which may be itself.
  void apply(char32_t character, String& result) const {
    const int32_t row = index_.row_of(character);
    if (row == CharacterIndex::kAbsent) return result.push_back(character);
    result.append(results_, starts_[row], starts_[row + 1] - starts_[row]);
  }

 private:
  CharacterIndex index_;
  String results_;
  std::vector<size_t> starts_{0};
};

}  // namespace lutlm
