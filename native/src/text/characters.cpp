#include "text/characters.h"

#include "support/checks.h"

namespace lutlm {

View<int32_t> code_points(const Arrays& arrays, std::string_view name, size_t columns) {
  const View<int32_t> rows = arrays.get<int32_t>(name, {kAnySize, columns});
  require(all_within<int32_t>(rows, 0, kLastCodePoint), "a table of characters is out of range");
  return rows;
}

CharacterSet::CharacterSet(View<int32_t> ranges) {
  for (size_t at = 0; at < ranges.size; at++)
    edges_.push_back(static_cast<char32_t>(ranges[at] + at % 2));
  require(std::is_sorted(edges_.begin(), edges_.end()), "ranges of characters are out of order");
  for (size_t at = 0; at < edges_.size(); at += 2)
    for (char32_t each = edges_[at]; each < std::min(edges_[at + 1], kFirstSearched); each++)
      low_.set(each);
}

bool CharacterSet::search(char32_t character) const {
  return (std::upper_bound(edges_.begin(), edges_.end(), character) - edges_.begin()) % 2;
}

CharacterIndex::CharacterIndex(View<int32_t> rows, size_t columns) {
  low_.fill(kAbsent);
  for (size_t at = 0; at < rows.size; at += columns) {
    const char32_t character = rows[at];
    require(!at || characters_.back() < character, "a table of characters is out of order");
    if (character < kFirstSearched) low_[character] = static_cast<int32_t>(characters_.size());
    characters_.push_back(character);
  }
}

int32_t CharacterIndex::search(char32_t character) const {
  const auto found = std::lower_bound(characters_.begin(), characters_.end(), character);
  if (found == characters_.end() || *found != character) return kAbsent;
  return static_cast<int32_t>(found - characters_.begin());
}

Changes::Changes(const Arrays& arrays) : index_(code_points(arrays, "from", 1), 1) {
  const std::vector<std::string_view> results = arrays.strings("to");
  require(results.size() == code_points(arrays, "from", 1).size, "a character lacks its change");
  for (const std::string_view result : results) {
    results_ += decoded(result);
    require(results_.size() - starts_.back() <= kLongestChange, "a character becomes too many");
    starts_.push_back(results_.size());
  }
}

}  // namespace lutlm
