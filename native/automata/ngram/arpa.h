// The entries of an ARPA file, in bulk. All that is unusual is left to `formats/arpa_reader.py`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/memory.h"
#include "text/word_index.h"

namespace lutlm {

class EntryParser {
 public:
  EntryParser(const WordIndex& index, size_t order) : index_(index), order_(order) {}

  // Adds the line's entry if it is an ordinary one, and otherwise nothing.
  bool add(std::string_view line);

  std::vector<int32_t> words;
  std::vector<float> weights;  // a probability and a back-off for each entry

 private:
  const WordIndex& index_;
  size_t order_;
  std::string padded_;
  std::vector<std::string_view> fields_;
};

// `words` has a row for each entry. `backoffs` may be empty.
std::string format_entries(const WordIndex& index, View<int32_t> words, View<float> log_probs,
                           View<float> backoffs);

}  // namespace lutlm
