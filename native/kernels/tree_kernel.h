// The loops of the `blend` and `binary_tree` stages. They are all integer, so every kernel gives
// the same bits. As with `kernel.h`, only plain data may stand here.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lutlm {

constexpr int kSlice = 64;  // machines; their nibbles fill 32 bytes, the first 32 in the low halves
constexpr int kNibbleBytes = kSlice / 2;
constexpr int kSliceRowBytes = 3 * kNibbleBytes;  // values, keeps and gates
constexpr int kMiddleState = 7;
// A visit is a turn in the tree, 2 * node + side, and above that the place of its outputs.
constexpr int kTurnBits = 25;
constexpr uint32_t kTurnMask = (1u << kTurnBits) - 1;
// Entries past the last that a kernel may read, to fetch ahead, and which must be valid.
constexpr int kRowsToFetch = 6, kVisitsToFetch = 16;

// The weights of some nodes, each with an offset that makes it from 0 to 127.
struct NodeWeights {
  const uint8_t* bytes;
  uint32_t first_node;
  int slices;
};

// Cells and outputs are (place, machine), and aligned. A cell is 16 * state + gate.
struct TreeKernel {
  // From the cells at place 0, writes those after each row. A restart is 0xFF, and otherwise 0.
  void (*blend)(const uint8_t* const* rows, const uint8_t* restarts, int count, int slices,
                uint8_t* cells);
  // (state - 7) * gate for each cell, and the total at each place.
  void (*outputs)(const uint8_t* cells, int count, int slices, int8_t* outputs, int32_t* totals);
  // Each visit's weights times its outputs. `count` may be rounded up to a multiple of 4.
  using Products = void (*)(NodeWeights, const uint32_t* visits, int count, const int8_t* outputs,
                            int32_t* sums);
  Products byte_products, nibble_products;
};

extern const TreeKernel kPlainTreeKernel;
extern const TreeKernel kAvx2TreeKernel;
extern const TreeKernel kAvx512TreeKernel;
extern const TreeKernel kNeonTreeKernel;
extern const TreeKernel kNeonDotTreeKernel;

}  // namespace lutlm
