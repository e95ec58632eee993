// Hopcroft's partition refinement, for deterministic automata with missing arcs.
#pragma once

#include <cstdint>
#include <vector>

#include "support/memory.h"

namespace lutlm {

// Splits the states' blocks until, for each label, a block's states all go to one block or all have
// no arc. Blocks come out numbered from 0 with no gaps.
std::vector<int64_t> refine(View<int64_t> blocks, View<int64_t> sources, View<int64_t> labels,
                            View<int64_t> targets);

}  // namespace lutlm
