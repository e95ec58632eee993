// The model as it is trained, and how fast each part of it learns.
#pragma once

#include <vector>

#include "assembly/contexts.h"
#include "train/passes.h"
#include "train/paths.h"

namespace lutlm {

constexpr int32_t kRunsOn = -2;  // in a text's ids: an end token after which the state runs on

// A context's row is the sum of the deltas along a chain: its own, its parent's, and so on.
struct RowRule {
  int32_t parent;  // an earlier row, or -1
  float rate;
  float cut;    // the chance that a visit passes over this row, and starts at its parent
  float decay;  // the share that a visit takes away, at the full rate
};

struct NodeRule {
  float rate, decay;
};

struct Network {
  Contexts contexts;
  std::vector<int32_t> first_rows;  // of each context's chain
  std::vector<RowRule> rows;
  Paths paths;
  std::vector<NodeRule> nodes;
  int slices;
  int32_t end;
  float dropout;
};

// The caller's arrays. `passes.h` has the shapes of the first two.
struct Parameters {
  int16_t *deltas, *weights;
  float* biases;   // (node)
  float* moments;  // (row, 2): the mean square of its gradients, and the visits in that mean
};

}  // namespace lutlm
