// The loops of the `blend` and `binary_tree` stages. They are all integer, so every kernel gives
// the same bits. As with `kernel.h`, only plain data may stand here.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lutlm {

constexpr int kSlice = 64;  // machines; their nibbles fill 32 bytes, the first 32 in the low halves
constexpr int kMostSlices = 256;
constexpr int kNibbleBytes = kSlice / 2;
constexpr int kSliceRowBytes = 3 * kNibbleBytes;  // values, keeps and gates
constexpr int kMiddleState = 7;
constexpr int kLogitSteps = 64, kLargestLogit = 16 * kLogitSteps, kMultiplierBits = 16;
constexpr int kDeepest = 128;
constexpr int kTurnsAtOnce = 4;  // a turn is 2 * node + side

// A logit is (product * multiplier + offset) >> kMultiplierBits, in 32 bits that wrap.
struct NodeScale {
  uint32_t multiplier, offset;
};

// Four turns of a path, and all that is needed to score them but their weights, in one cache line.
// Paths are cut into legs from the leaf up, and share those nearer to the root.
struct alignas(64) Leg {
  uint32_t multipliers[kTurnsAtOnce], offsets[kTurnsAtOnce];
  uint32_t weights[kTurnsAtOnce];  // where each node's start, in kWeightUnit bytes
  uint8_t sides[kTurnsAtOnce];
  uint32_t before;  // the leg that leads to this one, or 0
  int64_t rest;     // of a token's last leg: what its score needs besides that of its legs
};
constexpr size_t kWeightUnit = 8;

// AVX2 adds a node's products in sixteen sums of 16 bits: machine m goes to sum m / 2 % 16. None
// can overflow if its positive weights add up to this at most, and so do its negative ones.
constexpr int kShortSums = 16, kHeaviestSum = 145;
constexpr int kMostLightSlices = 4;  // a wider model's sums are widened slice by slice

struct TreeTables {
  const int8_t* weights;  // (node, machine), from -32 to 31, and aligned
  const NodeScale* scales;
  const Leg* legs;
  const int32_t* scores;  // at each entry, which is 2 * logit + side; any four add up in 32 bits
  int slices;
  bool is_light;  // it has no more than kMostLightSlices, and no node passes kHeaviestSum
};

// One token: first it is predicted, and then it is read.
struct TreeStep {
  const Leg* leg;  // its last
  const uint8_t* row;
  int64_t score;  // which the kernel writes
  bool restarts;  // the row is read from the middle state
};

// A cell is 16 * state + gate, and its output is (state - 7) * gate.
struct TreeKernel {
  // What the kernel adds to every output before its products. The offsets must take it away again.
  int output_zero;
  // One stream. `following` may be `cells`.
  void (*walk)(const TreeTables&, TreeStep* steps, int count, const uint8_t* cells,
               uint8_t* following);
  // The entry of each turn. Their count is a multiple of kTurnsAtOnce.
  void (*entries)(const TreeTables&, const uint32_t* turns, int count, const uint8_t* cells,
                  int32_t* entries);
};

extern const TreeKernel kPlainTreeKernel;
extern const TreeKernel kAvx2TreeKernel;
extern const TreeKernel kAvx512TreeKernel;
extern const TreeKernel kNeonTreeKernel;
extern const TreeKernel kNeonDotTreeKernel;
extern const TreeKernel kWasmTreeKernel;

}  // namespace lutlm
