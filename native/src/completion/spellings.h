// How the words that folding changed are usually written.
#pragma once

#include <unordered_map>

#include "container/arrays.h"
#include "support/checks.h"

namespace lutlm {

class Spellings {
 public:
  using Table = std::unordered_map<std::string_view, std::string_view>;

  // From the arrays under `habits/`.
  explicit Spellings(const Arrays& arrays)
      : folded_(arrays.has("folded") ? arrays.bytes("folded") : ""),
        written_(arrays.has("written") ? arrays.bytes("written") : "") {
    require(count_strings(folded_) == count_strings(written_), "a word lacks its spelling");
  }

  // It is made only for completion, so that opening need not wait for it. It points into this.
  Table table() const {
    const std::vector<std::string_view> written = unpack_strings(written_);
    Table table(written.size());
    auto spelling = written.begin();
    for (const std::string_view word : unpack_strings(folded_)) table[word] = *spelling++;
    return table;
  }

 private:
  std::string folded_, written_;
};

}  // namespace lutlm
