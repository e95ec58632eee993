// The loops that the vector kernels share. `Set` has an instruction set's own operations.
//
// A token's outputs stay in registers while its path is scored four nodes at a time. Lists of
// nodes that span tokens mispredict no branch, but take nearly twice the instructions.
#pragma once

#include "kernel.h"

namespace lutlm {
namespace {

constexpr int kPathsAhead = 12, kRowsAhead = 8, kNodesAhead = 5;  // tokens

using Four = int32_t __attribute__((vector_size(16)));
using UnsignedFour = uint32_t __attribute__((vector_size(16)));
using TwoScales = uint64_t __attribute__((vector_size(16)));

template <typename T>
LUTLM_INLINE T unaligned(const void* at) {
  T value;
  __builtin_memcpy(&value, at, sizeof value);
  return value;
}

LUTLM_INLINE void fetch(const void* bytes, size_t count) {
  for (size_t at = 0; at < count; at += kVectorBytes)
    __builtin_prefetch(static_cast<const char*>(bytes) + at);
}

// `Slices` is a preset's number, for which the loops are unrolled, or 0 for any other.
template <typename Set, int Slices>
class TreeLoops {
 public:
  static void walk(const TreeTables& shared, TreeStep* steps, int count, const uint8_t* cells,
                   uint8_t* following) {
    const TreeTables tables = shared;
    const int slices = Slices ? Slices : tables.slices, vectors = slices * kPerSlice;
    Bytes states[kMostVectors], outputs[kMostVectors];
    read(cells, vectors, states, outputs);
    for (int at = 0; at < count; at++) {
      TreeStep& step = steps[at];
      if (at + kPathsAhead < count) fetch_path(steps[at + kPathsAhead]);
      if (at + kRowsAhead < count) fetch(steps[at + kRowsAhead].row, slices * kSliceRowBytes);
      if (at + kNodesAhead < count) fetch_last_nodes(tables, steps[at + kNodesAhead]);

      int64_t score = step.score;
      for (const uint32_t* turns = step.turns; turns != step.turns_end; turns += kTurnsAtOnce) {
        const Four found = four_entries(tables, turns, outputs);
        const int32_t* scores = tables.scores;
        score += scores[found[0]] + scores[found[1]] + scores[found[2]] + scores[found[3]];
      }
      step.score = score;

      if (step.restarts) {
        LUTLM_UNROLL for (int i = 0; i < vectors; i++) states[i] = Set::all(kMiddleState);
      }
      const uint8_t* row = step.row;
      LUTLM_UNROLL for (int i = 0; i < vectors; i++) {
        states[i] = Set::blended(states[i], code(row, i, 0), code(row, i, 1));
        outputs[i] = Set::output(states[i], code(row, i, 2));
      }
    }
    LUTLM_UNROLL for (int i = 0; i < vectors; i++) Set::store_cells(
        following + i * sizeof(Bytes), states[i], code(steps[count - 1].row, i, 2));
  }

  static void entries(const TreeTables& shared, const uint32_t* turns, int count,
                      const uint8_t* cells, int32_t* entries) {
    const TreeTables tables = shared;
    Bytes states[kMostVectors], outputs[kMostVectors];
    read(cells, (Slices ? Slices : tables.slices) * kPerSlice, states, outputs);
    for (int at = 0; at < count; at += kTurnsAtOnce) {
      const Four found = four_entries(tables, turns + at, outputs);
      __builtin_memcpy(entries + at, &found, sizeof found);
    }
  }

 private:
  using Bytes = typename Set::Bytes;
  static constexpr int kPerSlice = kSlice / sizeof(Bytes);
  static constexpr int kMostVectors = (Slices ? Slices : kMostSlices) * kPerSlice;

  LUTLM_INLINE static void read(const uint8_t* cells, int vectors, Bytes* states, Bytes* outputs) {
    LUTLM_UNROLL for (int i = 0; i < vectors; i++) {
      const Bytes both = unaligned<Bytes>(cells + i * sizeof(Bytes));
      outputs[i] = Set::output(states[i] = Set::high(both), Set::low(both));
    }
  }

  LUTLM_INLINE static Bytes code(const uint8_t* row, int vector, int part) {
    return Set::nibbles(row + vector / kPerSlice * kSliceRowBytes + part * kNibbleBytes,
                        vector % kPerSlice);
  }

  LUTLM_INLINE static const int8_t* weights_of(const TreeTables& tables, size_t turn) {
    return tables.weights + (turn & ~size_t{1}) * (Slices ? Slices : tables.slices) * (kSlice / 2);
  }
  LUTLM_INLINE static const void* scale_of(const TreeTables& tables, size_t turn) {
    return &tables.scales->multiplier + (turn & ~size_t{1});
  }

  LUTLM_INLINE static void fetch_path(const TreeStep& step) {
    __builtin_prefetch(step.turns);
    __builtin_prefetch(step.turns_end - 1);
  }

  // The deepest are the likeliest to have left the cache.
  LUTLM_INLINE static void fetch_last_nodes(const TreeTables& tables, const TreeStep& step) {
    LUTLM_UNROLL for (int back = 1; back <= kTurnsAtOnce; back++) {
      fetch(weights_of(tables, step.turns_end[-back]), (Slices ? Slices : tables.slices) * kSlice);
      __builtin_prefetch(scale_of(tables, step.turns_end[-back]));
    }
  }

  LUTLM_INLINE static auto product(const TreeTables& tables, size_t turn, const Bytes* outputs) {
    const int8_t* weights = weights_of(tables, turn);
    auto sums = Set::products(outputs, weights);
    LUTLM_UNROLL for (int slice = 1; slice < (Slices ? Slices : tables.slices); slice++) sums =
        Set::add_products(sums, outputs + slice * kPerSlice, weights + slice * kSlice);
    return sums;
  }

  LUTLM_INLINE static Four four_entries(const TreeTables& tables, const uint32_t* turns,
                                        const Bytes* outputs) {
    const auto totals = UnsignedFour(
        Set::totals(product(tables, turns[0], outputs), product(tables, turns[1], outputs),
                    product(tables, turns[2], outputs), product(tables, turns[3], outputs)));
    const auto scale = [&](int at) { return unaligned<uint64_t>(scale_of(tables, turns[at])); };
    const auto a = UnsignedFour(TwoScales{scale(0), scale(1)}),
               b = UnsignedFour(TwoScales{scale(2), scale(3)});
    const UnsignedFour multipliers{a[0], a[2], b[0], b[2]}, offsets{a[1], a[3], b[1], b[3]};
    Four logits = Four(totals * multipliers + offsets) >> kMultiplierBits;
    const Four highest = Four{} + kLargestLogit, lowest = -highest;
    logits = logits > highest ? highest : logits;
    logits = logits < lowest ? lowest : logits;
    return logits + logits + (unaligned<Four>(turns) & 1);
  }
};

template <typename Set>
void tree_walk(const TreeTables& tables, TreeStep* steps, int count, const uint8_t* cells,
               uint8_t* following) {
  const auto walk = tables.slices == 2   ? TreeLoops<Set, 2>::walk
                    : tables.slices == 4 ? TreeLoops<Set, 4>::walk
                                         : TreeLoops<Set, 0>::walk;
  walk(tables, steps, count, cells, following);
}

template <typename Set>
void tree_entries(const TreeTables& tables, const uint32_t* turns, int count, const uint8_t* cells,
                  int32_t* found) {
  const auto entries = tables.slices == 2   ? TreeLoops<Set, 2>::entries
                       : tables.slices == 4 ? TreeLoops<Set, 4>::entries
                                            : TreeLoops<Set, 0>::entries;
  entries(tables, turns, count, cells, found);
}

}  // namespace
}  // namespace lutlm
