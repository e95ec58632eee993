// The loops that the vector kernels share. `Set` has an instruction set's own operations.
//
// A token's outputs stay in registers while its path is scored a leg at a time. Lists of
// nodes that span tokens mispredict no branch, but take nearly twice the instructions.
#pragma once

#include "kernel.h"

namespace lutlm {
namespace {

constexpr int kLegsAhead = 8, kRowsAhead = 5, kNodesAhead = 3;  // tokens
constexpr int kLegsHeld = 96;

LUTLM_INLINE void fetch(const void* bytes, size_t count) {
  for (size_t at = 0; at < count; at += kVectorBytes)
    LUTLM_PREFETCH(static_cast<const char*>(bytes) + at);
}

// Intel's cores take an extra step for each load whose address is the sum of two registers.
LUTLM_INLINE const int8_t* unindexed(const int8_t* address) {
  LUTLM_HOLD(address);
  return address;
}

struct alignas(16) Held {
  int32_t numbers[kTurnsAtOnce];  // the products, and then their entries
  const Leg* leg;
  int64_t total;  // of the scores up to here
};

template <typename Four>
LUTLM_INLINE void store_four(int32_t* at, Four four) {
  std::memcpy(at, &four, sizeof four);
}

// Each of these steps waits for the last. Among the products, they would hold those up too.
template <typename Set>
void add_scores(const int32_t* scores, Held* held, int count, TreeStep* step, TreeStep* stop) {
  using Four = typename Set::Four;
  for (Held* each = held; each != held + count; each++) {
    const Leg& leg = *each->leg;
    store_four(each->numbers,
               Set::entries_of(unaligned<Four>(each->numbers), unaligned<Four>(leg.multipliers),
                               unaligned<Four>(leg.offsets), Set::widened_bytes(leg.sides)));
  }
  int64_t total = 0;
  for (Held* each = held; each != held + count; each++) {
    const int32_t* found = each->numbers;
    each->total = total +=
        scores[found[0]] + scores[found[1]] + scores[found[2]] + scores[found[3]];
  }
  for (int64_t before = 0; step != stop; step++) {
    const int64_t through = step->score ? held[step->score - 1].total : 0;
    step->score = through - before + step->leg->rest;
    before = through;
  }
}

// `Slices` is a number for which the loops are unrolled and the weights light, or 0 for any other.
template <typename Set, int Slices>
class TreeLoops {
 public:
  static void walk(const TreeTables& shared, TreeStep* steps, int count, const uint8_t* cells,
                   uint8_t* following) {
    const TreeTables tables = shared;
    const int slices = Slices ? Slices : tables.slices, vectors = slices * kPerSlice;
    Bytes states[kMostVectors];
    Outputs outputs[kMostVectors];
    read(cells, vectors, states, outputs);
    Held held[kLegsHeld + kDeepest / kTurnsAtOnce];
    for (TreeStep *step = steps, *stop = steps + count; step != stop;) {
      TreeStep* first = step;
      int legs = 0;
      for (; step != stop && legs <= kLegsHeld; step++) {
        if (stop - step > kLegsAhead) {
          LUTLM_PREFETCH(step[kLegsAhead].leg);
          fetch(step[kRowsAhead].row, slices * kSliceRowBytes);
        }
        for (const Leg* leg = step->leg; leg != tables.legs; leg = &tables.legs[leg->before]) {
          const auto at = [&](int n) { return tables.weights + kWeightUnit * leg->weights[n]; };
          held[legs].leg = leg;
          store_four(held[legs++].numbers, four_products(at, slices, outputs));
        }
        step->score = legs;  // until `add_scores`
        if (stop - step > kNodesAhead) fetch_nodes(tables, *step[kNodesAhead].leg, slices);
        if (step->restarts) {
          LUTLM_UNROLL for (int i = 0; i < vectors; i++) states[i] = Set::all(kMiddleState);
        }
        const uint8_t* row = step->row;
        LUTLM_UNROLL for (int i = 0; i < vectors; i++) {
          const uint8_t* codes = row + i / kPerSlice * kSliceRowBytes;
          const auto part = [&](int n) {
            return Set::nibbles(codes + n * kNibbleBytes, i % kPerSlice);
          };
          states[i] = Set::blended(states[i], part(0), part(1));
          outputs[i] = Set::output(states[i], part(2));
        }
      }
      add_scores<Set>(tables.scores, held, legs, first, step);
    }
    const uint8_t* gates = steps[count - 1].row + 2 * kNibbleBytes;
    LUTLM_UNROLL for (int i = 0; i < vectors; i++)
        Set::store_cells(following + i * sizeof(Bytes), states[i],
                         Set::nibbles(gates + i / kPerSlice * kSliceRowBytes, i % kPerSlice));
  }

  static void entries(const TreeTables& shared, const uint32_t* turns, int count,
                      const uint8_t* cells, int32_t* entries) {
    const TreeTables tables = shared;
    const int slices = Slices ? Slices : tables.slices;
    Bytes states[kMostVectors];
    Outputs outputs[kMostVectors];
    read(cells, slices * kPerSlice, states, outputs);
    for (const uint32_t* stop = turns + count; turns != stop; turns += kTurnsAtOnce) {
      const auto at = [&](int n) {
        return tables.weights + size_t{turns[n] / 2} * slices * kSlice;
      };
      const auto each = [&](auto of) {
        return Set::four_of(of(turns[0]), of(turns[1]), of(turns[2]), of(turns[3]));
      };
      const auto multipliers =
          each([&](uint32_t turn) { return tables.scales[turn / 2].multiplier; });
      const auto offsets = each([&](uint32_t turn) { return tables.scales[turn / 2].offset; });
      const auto sides = each([](uint32_t turn) { return turn % 2; });
      store_four(entries,
                 Set::entries_of(four_products(at, slices, outputs), multipliers, offsets, sides));
      entries += kTurnsAtOnce;
    }
  }

 private:
  using Bytes = typename Set::Bytes;
  using Outputs = decltype(Set::output(Bytes{}, Bytes{}));
  static constexpr int kPerSlice = kSlice / sizeof(Bytes);
  static constexpr int kMostVectors = (Slices ? Slices : kMostSlices) * kPerSlice;

  LUTLM_INLINE static void read(const uint8_t* cells, int vectors, Bytes* states,
                                Outputs* outputs) {
    LUTLM_UNROLL for (int i = 0; i < vectors; i++) {
      const Bytes both = unaligned<Bytes>(cells + i * sizeof(Bytes));
      outputs[i] = Set::output(states[i] = Set::high(both), Set::low(both));
    }
  }

  // The deepest are the likeliest to have left the cache.
  LUTLM_INLINE static void fetch_nodes(const TreeTables& tables, const Leg& leg, int slices) {
    LUTLM_PREFETCH(&tables.legs[leg.before]);
    LUTLM_UNROLL for (int n = 0; n < kTurnsAtOnce; n++)
        fetch(unindexed(tables.weights + kWeightUnit * leg.weights[n]), slices * kSlice);
  }

  LUTLM_INLINE static auto product(const int8_t* weights, int slices, const Outputs* outputs) {
    auto sums = Set::products(outputs, weights = unindexed(weights));
    if constexpr (Slices != 0) {
      LUTLM_UNROLL for (int slice = 1; slice < Slices; slice++) sums =
          Set::add_products(sums, outputs + slice * kPerSlice, weights + slice * kSlice);
    }
    auto wide = Set::widened(sums);
    for (int slice = 1; !Slices && slice < slices; slice++)
      wide = Set::add(
          wide, Set::widened(Set::products(outputs + slice * kPerSlice, weights + slice * kSlice)));
    return wide;
  }

  template <typename Weights>
  LUTLM_INLINE static typename Set::Four four_products(Weights at, int slices,
                                                       const Outputs* outputs) {
    const auto a = product(at(0), slices, outputs), b = product(at(1), slices, outputs);
    const auto c = product(at(2), slices, outputs), d = product(at(3), slices, outputs);
    return Set::totals(a, b, c, d);
  }
};

template <typename Set, int Slices = kMostLightSlices, typename Job>
void with_loops(const TreeTables& tables, Job job) {
  if constexpr (Slices == 1) {
    job(TreeLoops<Set, 0>{});
  } else if (tables.is_light && tables.slices == Slices) {
    job(TreeLoops<Set, Slices>{});
  } else {
    with_loops<Set, Slices - 1>(tables, job);
  }
}

template <typename Set>
void tree_walk(const TreeTables& tables, TreeStep* steps, int count, const uint8_t* cells,
               uint8_t* following) {
  with_loops<Set>(tables, [&](auto loops) { loops.walk(tables, steps, count, cells, following); });
}

template <typename Set>
void tree_entries(const TreeTables& tables, const uint32_t* turns, int count, const uint8_t* cells,
                  int32_t* found) {
  with_loops<Set>(tables, [&](auto loops) { loops.entries(tables, turns, count, cells, found); });
}

}  // namespace
}  // namespace lutlm
