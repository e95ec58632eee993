// The loops of a gradient step, in 16-bit fixed point: half the memory and twice the lanes of
// floats, and sums that come out the same in any order, so on any number of threads.
//
// `passes.cpp` is compiled once for each instruction set, so only plain data may stand here.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/tree_kernel.h"

namespace lutlm {

constexpr int kParts = 3;         // of a row: value, keep and gate
constexpr int kWeightOne = 8192;  // deltas and node weights run from -4 to 4
// An output is state * gate. A finer unit would let products wrap at logits that a repetitive
// passage can reach, and a wrapped logit's gradient leads further astray.
constexpr int kOutputOne = 7 * 15;
constexpr int kOutputGain = 64;  // so that a node's step, a fraction of the output, keeps its bits
// With these two, a row's step cannot leave 16 bits.
constexpr int kLargestGradient = 2047, kLargestRowFactor = 15;
// Visits ahead of the one being updated whose memory is fetched, and so must be readable.
constexpr int kNodesAhead = 448, kRowsAhead = 160, kInputsAhead = 6;

// A thread's slices. `deltas` is (slice, row, part, machine) and `weights` (slice, node, machine).
struct Slices {
  int16_t *deltas, *weights;
  size_t delta_stride, weight_stride;
  int count;
};

// What the backward pass needs of one token in one slice.
struct alignas(64) Activation {
  int16_t slopes[kParts][kSlice];  // which become the gradients of the row's sums
  int16_t keep[kSlice], gate[kSlice], output[kSlice], output_gradient[kSlice];
};

// One token's use of a row, or of a turn in the tree: its index, and the token's place in its
// window.
using Visit = uint32_t;
constexpr int kPlaceBits = 7;
constexpr size_t kMostIndices = size_t{1} << (32 - kPlaceBits);
static constexpr Visit visit_of(uint32_t index, uint32_t place) {
  return index << kPlaceBits | place;
}
static constexpr uint32_t index_of(Visit visit) { return visit >> kPlaceBits; }
static constexpr uint32_t place_of(Visit visit) { return visit % (1 << kPlaceBits); }

constexpr int kLongestWindow = 1 << kPlaceBits;  // gradients stop at its edges; the state runs on
constexpr int kLongestChain = 16;
// Of a window. With the odd part, no two arrays of this size share a cache set.
constexpr int kMostTurns = kLongestWindow * kDeepest + 80;
constexpr int kMostRows = kLongestWindow * kLongestChain + 80;

// A token that is read.
struct Input {
  uint32_t first_row;  // among the visits; the next input's is its end
  uint16_t mask;       // where its dropout mask starts
  bool is_first;       // the machines start afresh
};

struct NodeState {
  float bias, rate;
};

// The mean square of a row's gradients, and the visits in that mean.
struct Moment {
  float mean, visits;
};

// For each logit against the turn that was taken.
constexpr int kOutcomeSteps = 32, kLastOutcome = 12 * kOutcomeSteps, kLossSteps = 1 << 13;
struct Outcome {
  int32_t loss;
  float slope;
};

// A number of 16 bits in both halves, from which a vector is filled in one instruction.
using Twice = uint32_t;

// Rounding to the nearest would drop the many small steps and keep the few large ones, which cost
// a fifth in perplexity. So a small step has a finer unit, and a dither rounds it at random.
struct alignas(64) NodeSteps {
  uint32_t products[kMostTurns];  // these two are given, and the rest follow from them
  NodeState nodes[kMostTurns];
  int32_t places[kMostTurns];
  Outcome outcomes[kMostTurns];
  Twice errors[kMostTurns], factors[kMostTurns], dithers[kMostTurns], units[kMostTurns];
  float of_biases[kMostTurns];
};
struct alignas(64) RowSteps {
  Twice wholes[kMostRows], fractions[kMostRows], dithers[kMostRows], units[kMostRows];
};

struct Passes {
  // `states` is (slice, machine), and `activations` (place, slice). It `fetches` later rows if no
  // `update_rows` will.
  void (*forward)(const Slices&, const Input*, int count, const Visit* rows, const int16_t* masks,
                  int16_t* states, Activation* activations, bool fetches);
  // Each turn's weights times its token's outputs, for whole fours of turns.
  void (*products)(const Slices&, const Visit* turns, int count, const Activation*, uint32_t* sums);
  // Returns the loss, in kLossSteps to a nat. `outcomes` has 2 * kLastOutcome + 1.
  int32_t (*choose_node_steps)(const Visit* turns, int count, const Outcome* outcomes,
                               float to_logit, float rate_scale, int chance, NodeSteps&);
  void (*update_nodes)(const Slices&, const Visit* turns, const NodeSteps&, int count, Activation*);
  // Writes the sum of the squares of each token's gradients.
  void (*backward)(const Slices&, const Input*, int count, Activation*, uint64_t* squares);
  // `squares` has each token's mean square gradient.
  void (*choose_row_steps)(const Visit* rows, const float* rates, int count, const float* squares,
                           Moment*, float rate_scale, int chance, RowSteps&);
  void (*update_rows)(const Slices&, const Visit* rows, const RowSteps&, int count,
                      const Activation*);
  // Adds each token's outputs to its target's `sums`, which are (slice, token, machine).
  void (*add_outputs)(int slices, const int32_t* targets, int count, const Activation*,
                      int64_t* sums, size_t sums_stride);
  // Takes `share` / 2^15 of each of `count` numbers away.
  void (*shrink)(int16_t* numbers, int count, int16_t share);
  // The nibbles of one slice's sum of rows: value + 7, keep and gate.
  void (*fold)(const int16_t* deltas, const Visit* rows, int count, int16_t* codes);
};

extern const Passes kPlainPasses, kAvx2Passes, kAvx512Passes, kNeonPasses;

}  // namespace lutlm
