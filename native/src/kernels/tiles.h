// Shared by the vector kernels, and unnamed so that each compiles its own copy.
#pragma once

#include <cstring>

#include "kernel.h"

namespace lutlm {
namespace {

// 2^f on [-1/2, 1/2], highest power first; the relative error is under 2e-7, and its mean is 0
// so that it does not build up along a line.
constexpr float kExp2Terms[] = {0.00131795509f, 0.00966887828f, 0.0555106811f,
                                0.240223005f,   0.693146646f,   1.0f};
// Adding this rounds a logit and leaves its whole part, with a float's bias, in the low bits.
constexpr float kExp2Rounder = 12582912.0f + 127.0f;

template <int N>
struct TileSize {
  static constexpr int value = N;
};

// Calls `tile(size, first)` over `count` lanes, in the largest tiles that fit. The lanes of a
// tile share each load of the weights.
template <int Largest, typename Tile>
LUTLM_INLINE void for_each_tile(int count, Tile tile, int first = 0) {
  for (; first + Largest <= count; first += Largest) tile(TileSize<Largest>{}, first);
  if constexpr (Largest > 1) for_each_tile<Largest / 2>(count, tile, first);
}

LUTLM_INLINE int32_t four_bytes(const uint8_t* at) { return unaligned<int32_t>(at); }

// One row of blocks.
struct BlockRow {
  const int8_t* first;
  const int16_t* columns;

  LUTLM_INLINE BlockRow(const Blocks& blocks, ptrdiff_t row)
      : first(blocks.weights + row * blocks.blocks_per_row * kBlockBytes),
        columns(blocks.columns + row * blocks.blocks_per_row) {}
  LUTLM_INLINE const int8_t* weights(ptrdiff_t block) const { return first + block * kBlockBytes; }
  LUTLM_INLINE ptrdiff_t column(ptrdiff_t block) const { return columns[block]; }
  // A rare class's weights are seldom in cache, and too short a run for the CPU to foresee.
  LUTLM_INLINE void prefetch(ptrdiff_t block) const { LUTLM_PREFETCH(weights(block) + 2048); }
};

// Builds a Kernel's entries from an instruction set's tiles, `sum_tile<N>` and `softmax_tile<N>`.
template <typename Isa>
void tiled_sparse_sum(const SparseSum& stage, Frames frames) {
  for_each_tile<Isa::kTile>(frames.count, [&](auto size, int first) {
    uint8_t* tile[size.value];
    for (int n = 0; n < size.value; n++) tile[n] = frames.first + (first + n) * frames.stride;
    Isa::template sum_tile<size.value>(stage, tile);
  });
}

template <typename Isa>
void tiled_softmax(const Softmax& node, const uint8_t* const* inputs, int count, float* logits,
                   float* sums) {
  const ptrdiff_t rows = node.blocks.block_rows * kBlockRows;
  for_each_tile<Isa::kTile>(count, [&](auto size, int first) {
    Isa::template softmax_tile<size.value>(node, inputs + first, logits + first * rows,
                                           sums + first);
  });
}

// With no branch, so that the compiler makes vectors of it for any instruction set.
void vector_powers(const float* logits, size_t count, float* powers) {
  for (size_t at = 0; at < count; at++) {
    const float x = logits[at], rounded = x + kExp2Rounder, fraction = x - (rounded - kExp2Rounder);
    float power = kExp2Terms[0];
    LUTLM_UNROLL for (int i = 1; i < 6; i++) power = power * fraction + kExp2Terms[i];
    const uint32_t in_range = 0u - ((x >= kLowestLogit) & (x <= kHighestLogit));
    const uint32_t whole = unaligned<uint32_t>(&rounded) << 23 & in_range;
    power *= unaligned<float>(&whole);
    const uint32_t result = unaligned<uint32_t>(&power) & in_range;
    powers[at] = unaligned<float>(&result);
  }
}

template <typename Vector>
void vector_copy(uint8_t* to, const uint8_t* from, size_t bytes) {
  for (size_t at = 0; at < bytes; at += sizeof(Vector)) {
    LUTLM_HOLD(from);  // or the loop becomes a call to memcpy, which costs as much as the copying
    const Vector vector = unaligned<Vector>(from + at);
    std::memcpy(to + at, &vector, sizeof vector);
  }
}

}  // namespace
}  // namespace lutlm
