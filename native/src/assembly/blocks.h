// Packs sums and the output tree into the blocks that the kernels multiply by.
#pragma once

#include "assembly/program.h"
#include "assembly/stages.h"

namespace lutlm {

// `highest_level` is that of the signal that is read. The program owns what these make.
// Wires run as blocks: a vector's worth of products with zeros is quicker than a gather.
Blocks blocks_of(const stages::Sum& sum, int highest_level, Program& program);
void add_output_tree(const stages::OutputTree& tree, int highest_level, Program& program);

}  // namespace lutlm
