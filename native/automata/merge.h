// Learning a deterministic automaton's shape by state merging. automata/learning/merging.py
// explains it.
#pragma once

#include <cstdint>
#include <vector>

#include "support/memory.h"

namespace lutlm {

// `prior` has a pseudo-count for each token, and the last token closes each string in `ids`.
// The result has a row of targets for each state, with -1 for a token never seen there.
std::vector<int64_t> merge_states(View<int32_t> ids, View<double> prior, double threshold,
                                  size_t most_states);

}  // namespace lutlm
