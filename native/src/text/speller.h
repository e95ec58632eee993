// Pays for spelling a word that the vocabulary lacks. `text/speller.py` defines the answer.
#pragma once

#include <vector>

#include "container/arrays.h"

namespace lutlm {

class Speller {
 public:
  // From the arrays under `speller/`. With none it knows no letter.
  explicit Speller(const Arrays& arrays);

  double log10_prob(std::string_view word) const;

 private:
  // In eighths of a bit. The key is the longest n-gram that ends at a symbol.
  int cost_of(int32_t key, int length) const;

  std::vector<int32_t> alphabet_, keys_{1, 2};
  std::vector<uint8_t> costs_{8, 8}, backoffs_{0, 0};
  bool spells_marker_ = false;
};

}  // namespace lutlm
