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

LUTLM_INLINE int32_t four_bytes(const uint8_t* at) {
  int32_t bytes;
  std::memcpy(&bytes, at, sizeof bytes);
  return bytes;
}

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
  LUTLM_INLINE void prefetch(ptrdiff_t block) const { __builtin_prefetch(weights(block) + 2048); }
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

// In the compiler's own vectors, which serve for any instruction set.
template <int Bytes>
void vector_powers(const float* logits, size_t count, float* powers) {
  typedef float Floats __attribute__((vector_size(Bytes)));
  typedef uint32_t Bits __attribute__((vector_size(Bytes)));
  for (size_t at = 0; at < count; at += Bytes / sizeof(float)) {
    Floats x;
    std::memcpy(&x, logits + at, Bytes);
    const Floats rounded = x + kExp2Rounder, fraction = x - (rounded - kExp2Rounder);
    Floats power = fraction * kExp2Terms[0] + kExp2Terms[1];
    for (int i = 2; i < 6; i++) power = power * fraction + kExp2Terms[i];
    const Bits in_range = Bits((x >= kLowestLogit) & (x <= kHighestLogit));
    const Bits result = Bits(power * Floats((Bits(rounded) << 23) & in_range)) & in_range;
    std::memcpy(powers + at, &result, Bytes);
  }
}

template <int Bytes>
void vector_copy(uint8_t* to, const uint8_t* from, size_t bytes) {
  typedef uint8_t Vector __attribute__((vector_size(Bytes), aligned(1)));
  for (size_t at = 0; at < bytes; at += Bytes) {
    *reinterpret_cast<Vector*>(to + at) = *reinterpret_cast<const Vector*>(from + at);
    asm("");  // or the loop becomes a call to memcpy, which costs as much as the copying
  }
}

}  // namespace
}  // namespace lutlm
