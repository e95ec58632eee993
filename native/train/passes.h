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
constexpr int kOutputStep = 64;   // an output is state * gate * this
constexpr int kOutputOne = 7 * 15 * kOutputStep;
// With these two, a row's step cannot leave 16 bits.
constexpr int kLargestGradient = 2047, kLargestRowFactor = 15;
// Visits ahead of the one being updated whose memory is fetched, and so must be readable.
constexpr int kNodesAhead = 448, kRowsAhead = 160;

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

// One token's use of a row, or of a turn in the tree.
struct Visit {
  uint32_t index;
  uint32_t place;  // of the token in its window
};

// A token that is read.
struct Input {
  uint32_t first_row;  // among the visits; the next input's is its end
  uint16_t mask;       // where its dropout mask starts
  bool is_first;       // the machines start afresh
};

// Rounding to the nearest would drop the many small steps and keep the few large ones, which cost
// a fifth in perplexity. So a small step has `fine_bits` more, and `dither` rounds it at random.
constexpr int kFineBits = 4;
struct NodeStep {
  int16_t error, factor, dither, fine_bits;
};
struct RowStep {
  int16_t whole, fraction, dither, fine_bits;
};

struct Passes {
  // `states` is (slice, machine), and `activations` (place, slice).
  void (*forward)(const Slices&, const Input*, int count, const Visit* rows, const int16_t* masks,
                  int16_t* states, Activation* activations);
  // Each turn's weights times its token's outputs, modulo 2^32.
  void (*products)(const Slices&, const Visit* turns, int count, const Activation*, uint32_t* sums);
  void (*update_nodes)(const Slices&, const Visit* turns, const NodeStep*, int count, Activation*);
  // Writes the sum of the squares of each token's gradients.
  void (*backward)(const Slices&, const Input*, int count, Activation*, uint64_t* squares);
  void (*update_rows)(const Slices&, const Visit* rows, const RowStep*, int count,
                      const Activation*);
  // Takes `share` / 2^15 of each of `count` numbers away.
  void (*shrink)(int16_t* numbers, int count, int16_t share);
  // The nibbles of one slice's sum of rows: value + 7, keep and gate.
  void (*fold)(const int16_t* deltas, const Visit* rows, int count, int16_t* codes);
};

extern const Passes kPlainPasses, kAvx2Passes, kNeonPasses;

}  // namespace lutlm
