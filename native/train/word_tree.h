// Grows the binary tree of the tokens, so that those with like features share most of their paths.
#pragma once

#include <cstdint>
#include <vector>

#include "support/memory.h"

namespace lutlm {

// `features` has a row for each of the `weights`, which are above 0. Each side of a node keeps at
// least `balance` of its weight, where it can. The result is the `children` that `Paths` takes,
// with the nodes in order from the heaviest, and is the same for any number of threads.
std::vector<int32_t> grow_tree(View<float> features, View<float> weights, float balance,
                               int threads);

}  // namespace lutlm
