// What a kernel is given and must do. `assembly/compiled/stepper.py` defines the answers.
//
// Each kernel file is compiled for its own instruction set. The linker keeps any one copy of an
// inline function, so those files use only plain data from here and keep all else unnamed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "hints.h"
#include "tree_kernel.h"

namespace lutlm {

constexpr int kBlockRows = 16;
constexpr int kBlockColumns = 4;
constexpr int kBlockBytes = kBlockRows * kBlockColumns;
constexpr int kVectorBytes = 64;
constexpr int kCodes = 16;
constexpr int kFewGates = 4, kManyGates = 16;  // a table has room for one or the other
constexpr int kGateBytes = kCodes * kCodes;    // one gate symbol's part of a bank's table
constexpr int kMaxLanes = 8;  // streams that one call steps, or inputs that it scores

// A kernel may clamp logits to this range, in bits, before it takes their powers.
constexpr float kLowestLogit = -120.0f;
constexpr float kHighestLogit = 100.0f;

template <typename T>
static LUTLM_INLINE T unaligned(const void* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

// Each stream has a frame, which holds all its signals. Stages name signals by their offsets.
// Part of it is the caller's state, so a kernel holds each index inside its table.
struct Frames {
  uint8_t* first;
  size_t stride;
  int count;

  // Always inlined, so that no kernel's copy of it is left for the linker to choose.
  LUTLM_INLINE uint8_t* operator[](int lane) const { return first + lane * stride; }
};

// Rows of blocks. A block is 16 rows of 4 weights, one after another.
struct Blocks {
  const int8_t* weights;
  const int16_t* columns;  // each block's first column
  int block_rows;
  int blocks_per_row;
  bool is_dense;   // every row of blocks has the same columns
  int narrow_run;  // how many blocks may be added up in 16 bits, two columns to a lane
};

struct SparseSum {
  int target, source, addend;
  Blocks blocks;
  const int32_t* bias;
  const int16_t* multipliers;
};

struct Quantiser {
  int target, width, source;
  const int8_t* thresholds;
  int threshold_count;
  const uint8_t* symbols;  // the same as a table, with an entry for each byte
};

struct Table {
  int target, width, cells, gate, value;
  int bank_size, gates;
  const uint8_t* transitions;
  const int8_t* levels;
  // Null, unless every machine outputs its state and the table has this form, which a kernel may
  // use in its place: next = value + sign(state - value) * gaps[bank][gate][|state - value|].
  const uint8_t* gaps;
};

struct Gating {
  int target, width, source, gate;
  int gates;
  const uint8_t* levels;  // [gate][source's level]
};

// The children of one node of the output tree, padded to whole blocks.
struct Softmax {
  Blocks blocks;
  const float* scales;
  const float* biases;
  // If `addend_scale` is not 0, each logit also gets that times an int8 from here in the input.
  int addend;
  float addend_scale;
};

struct Kernel {
  const char* name;
  void (*sparse_sum)(const SparseSum&, Frames);
  void (*quantise)(const Quantiser&, Frames);
  // Only the plain kernel need take a table that has many gates and no `gaps`.
  void (*table)(const Table&, Frames);
  void (*gating)(const Gating&, Frames);
  // Writes each input's row of logits, and the sum of 2 to the power of each clamped logit.
  // An input's results must not depend on which others come with it.
  void (*softmax)(const Softmax&, const uint8_t* const* inputs, int count, float* logits,
                  float* sums);
  // 2 to the power of each logit in whole blocks, or 0 for one that would be clamped.
  void (*powers)(const float* logits, size_t count, float* powers);
  // Whole vectors. A wide load of what narrower stores have just written would have to wait.
  void (*copy)(uint8_t* to, const uint8_t* from, size_t bytes);
  const TreeKernel* tree;
};

extern const Kernel kPlainKernel;
extern const Kernel kAvx2Kernel;
extern const Kernel kAvx512Kernel;
extern const Kernel kNeonKernel;
extern const Kernel kNeonDotKernel;
extern const Kernel kWasmKernel;

}  // namespace lutlm
