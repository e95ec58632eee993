#include "train/passes.h"

#include "kernels/kernel.h"
#include "train/lanes.h"
#include "train/step_sizes.h"

namespace lutlm {
namespace {

constexpr int kRowSize = kParts * kSlice;
constexpr int kLine = 32;            // numbers in a cache line
constexpr int16_t kOne = INT16_MAX;  // of a fraction
constexpr int16_t kFifteenth = kOne / 15;

inline void fetch(const int16_t* numbers, int count) {
  for (int i = 0; i < count; i += kLine) LUTLM_PREFETCH_FAR(numbers + i);
}

// sign(x) * (1 - t^4) with t = 1 - |x| / 4, whose slope is t^3. It is close to x / sqrt(1 + x^2).
struct Squashed {
  Lanes value, slope;

  explicit Squashed(Lanes sum) {
    const Lanes rest = subtract(all(kOne), higher(sum, subtract(all(0), sum)));
    const Lanes square = scaled(rest, rest);
    slope = scaled(square, rest);
    value = signed_as(subtract(all(kOne), scaled(square, square)), sum);
  }
  Lanes in_sevenths() const { return scaled(value, all(7)); }
  // Of (1 + value) / 2.
  Lanes in_fifteenths() const {
    return scaled(add(scaled(value, all(1 << 14)), all(1 << 14)), all(15));
  }
};

LUTLM_INLINE void sum_rows(const int16_t* deltas, const Visit* row, const Visit* stop,
                           int16_t* sums) {
  constexpr int kVectors = kLanes > 16 ? 6 : 12;  // as many as there are registers for
  for (int first = 0; first < kRowSize; first += kVectors * kLanes) {
    Lanes totals[kVectors];
    LUTLM_UNROLL for (Lanes& each : totals) each = all(0);
    for (const Visit* each = row; each != stop; each++) {
      const int16_t* delta = deltas + size_t{index_of(*each)} * kRowSize + first;
      LUTLM_UNROLL for (int i = 0; i < kVectors; i++) totals[i] =
          add(totals[i], load(delta + i * kLanes));
    }
    LUTLM_UNROLL for (int i = 0; i < kVectors; i++) store(sums + first + i * kLanes, totals[i]);
  }
}

void forward(const Slices& slices, const Input* inputs, int count, const Visit* rows,
             const int16_t* masks, int16_t* states, Activation* at, bool fetches) {
  for (const Input* input = inputs; input != inputs + count; input++) {
    const Lanes carried = all(input->is_first ? 0 : -1);
    for (int slice = 0; slice < slices.count; slice++)
      sum_rows(slices.deltas + slice * slices.delta_stride, rows + input[0].first_row,
               rows + input[1].first_row, reinterpret_cast<int16_t*>(at[slice].slopes));
    for (int slice = 0; slice < slices.count; slice++, at++) {
      if (fetches) {
        const size_t later = index_of(rows[input[kInputsAhead].first_row]);
        fetch(slices.deltas + slice * slices.delta_stride + later * kRowSize, kRowSize);
      }
      for (int i = 0; i < kSlice; i += kLanes) {
        const int machine = slice * kSlice + i;
        const Lanes mask = load(masks + input->mask + machine);
        const Squashed values(load(at->slopes[0] + i)), keeps(load(at->slopes[1] + i));
        const Lanes value = values.in_sevenths();
        const Lanes keep = times(keeps.in_fifteenths(), all(kFifteenth));
        const Lanes gap = subtract(both(load(states + machine), carried), value);
        const Lanes state = add(value, scaled(gap, keep));
        store(states + machine, state);
        store(at->keep + i, keep);
        store(at->slopes[0] + i, scaled(values.slope, subtract(all(kOne), keep)));
        store(at->slopes[1] + i, scaled(keeps.slope, times(gap, all(kOne / 14))));

        const Squashed gates(load(at->slopes[2] + i));
        const Lanes gate = both(gates.in_fifteenths(), mask);
        store(at->slopes[2] + i, scaled(gates.slope, times(both(state, mask), all(kOne / 14))));
        store(at->gate + i, times(gate, all(kFifteenth)));
        store(at->output + i, times(gate, state));
        store(at->output_gradient + i, all(0));
      }
    }
  }
}

// Gives `loop` the number of slices, as a constant where it is a usual one.
template <int Value>
struct Constant {
  constexpr operator int() const { return Value; }
};
template <typename Loop>
inline void with_count(const Slices& slices, Loop loop) {
  if (slices.count == 1) return loop(Constant<1>{});
  if (slices.count == 2) return loop(Constant<2>{});
  loop(slices.count);
}

inline size_t node_of(Visit turn) { return index_of(turn) / 2; }

void products(const Slices& slices, const Visit* turns, int count, const Activation* activations,
              uint32_t* totals) {
  // Copies, which the stores below then cannot be thought to change.
  with_count(slices,
             [=, all_weights = slices.weights, stride = slices.weight_stride](auto slice_count) {
               const auto product = [&](Visit turn) {
                 const int16_t* weights = all_weights + node_of(turn) * kSlice;
                 const Activation* at = activations + place_of(turn) * slice_count;
                 Sums sums = no_sums();
                 for (int slice = 0; slice < slice_count; slice++, at++, weights += stride)
                   for (int i = 0; i < kSlice; i += kLanes)
                     sums = add_products(sums, load(weights + i), load(at->output + i));
                 return sums;
               };
               for (int n = 0; n < count; n += 4)
                 store_totals(totals + n, product(turns[n]), product(turns[n + 1]),
                              product(turns[n + 2]), product(turns[n + 3]));
             });
}

void update_nodes(const Slices& slices, const Visit* turns, const NodeSteps& steps, int count,
                  Activation* activations) {
  with_count(slices, [=, &steps, all_weights = slices.weights,
                      stride = slices.weight_stride](auto slice_count) {
    for (int n = 0; n < count; n++) {
      const Lanes error = all_of(steps.errors[n]), factor = all_of(steps.factors[n]);
      const Lanes dither = all_of(steps.dithers[n]), unit = all_of(steps.units[n]);
      int16_t* weights = all_weights + node_of(turns[n]) * kSlice;
      const int16_t* later = all_weights + node_of(turns[n + kNodesAhead]) * kSlice;
      Activation* at = activations + place_of(turns[n]) * slice_count;
      for (int slice = 0; slice < slice_count; slice++, at++, weights += stride, later += stride) {
        fetch(later, kSlice);
        for (int i = 0; i < kSlice; i += kLanes) {
          const Lanes weight = load(weights + i);
          store(at->output_gradient + i, add(load(at->output_gradient + i), scaled(weight, error)));
          const Lanes output = times(load(at->output + i), all(kOutputGain));
          const Lanes step = add(scaled(output, factor), dither);
          store(weights + i, subtract(weight, scaled(step, unit)));
        }
      }
    }
  });
}

void backward(const Slices& slices, const Input* inputs, int count, Activation* activations,
              uint64_t* squares) {
  for (int place = 0; place < count; place++) squares[place] = 0;
  for (int slice = 0, slice_count = slices.count; slice < slice_count; slice++) {
    Lanes from_later[kSlice / kLanes];
    LUTLM_UNROLL for (Lanes& each : from_later) each = all(0);
    for (int place = count; place-- > 0;) {
      Activation& at = activations[place * slice_count + slice];
      const Lanes carried = all(inputs[place].is_first ? 0 : -1);
      Sums sums = no_sums();
      LUTLM_UNROLL for (int i = 0; i < kSlice; i += kLanes) {
        const Lanes of_output = load(at.output_gradient + i);
        const Lanes of_state = add(from_later[i / kLanes], scaled(of_output, load(at.gate + i)));
        from_later[i / kLanes] = both(scaled(of_state, load(at.keep + i)), carried);
        for (int part = 0; part < kParts; part++) {
          Lanes gradient = scaled(part < 2 ? of_state : of_output, load(at.slopes[part] + i));
          gradient = lower(higher(gradient, all(-kLargestGradient)), all(kLargestGradient));
          store(at.slopes[part] + i, gradient);
          sums = add_products(sums, gradient, gradient);
        }
      }
      squares[place] += total(sums);
    }
  }
}

void update_rows(const Slices& slices, const Visit* rows, const RowSteps& steps, int count,
                 const Activation* activations) {
  with_count(slices, [=, &steps, deltas = slices.deltas,
                      stride = slices.delta_stride](auto slice_count) {
    for (int n = 0; n < count; n++) {
      const Lanes whole = all_of(steps.wholes[n]), fraction = all_of(steps.fractions[n]);
      const Lanes dither = all_of(steps.dithers[n]), unit = all_of(steps.units[n]);
      int16_t* delta = deltas + size_t{index_of(rows[n])} * kRowSize;
      const int16_t* later = deltas + size_t{index_of(rows[n + kRowsAhead])} * kRowSize;
      const Activation* at = activations + place_of(rows[n]) * slice_count;
      for (int slice = 0; slice < slice_count; slice++, at++, delta += stride, later += stride) {
        fetch(later, kRowSize);
        LUTLM_UNROLL for (int i = 0; i < kRowSize; i += kLanes) {
          const Lanes gradient = load(reinterpret_cast<const int16_t*>(at->slopes) + i);
          const Lanes step = add(times(gradient, whole), scaled(gradient, fraction));
          store(delta + i, subtract(load(delta + i), scaled(add(step, dither), unit)));
        }
      }
    }
  });
}

void add_outputs(int slices, const int32_t* targets, int count, const Activation* at,
                 int64_t* all_sums, size_t stride) {
  constexpr int kAhead = 4;
  for (int place = 0; place < count; place++) {
    for (int slice = 0; slice < slices; slice++, at++) {
      int64_t* own = all_sums + slice * stride;
      if (place + kAhead < count)
        fetch(reinterpret_cast<int16_t*>(own + size_t{kSlice} * targets[place + kAhead]),
              4 * kSlice);
      int64_t* sums = own + size_t{kSlice} * targets[place];
      for (const int16_t output : at->output) *sums++ += output;
    }
  }
}

void shrink(int16_t* numbers, int count, int16_t share) {
  for (int i = 0; i < count; i += kLanes)
    store(numbers + i, subtract(load(numbers + i), scaled(load(numbers + i), all(share))));
}

void fold(const int16_t* deltas, const Visit* rows, int count, int16_t* codes) {
  sum_rows(deltas, rows, rows + count, codes);
  for (int i = 0; i < kRowSize; i += kLanes) {
    const Squashed sums(load(codes + i));
    store(codes + i, i < kSlice ? add(sums.in_sevenths(), all(7)) : sums.in_fifteenths());
  }
}

}  // namespace

const Passes LUTLM_PASSES{forward,          products,    choose_node_steps, update_nodes, backward,
                          choose_row_steps, update_rows, add_outputs,       shrink,       fold};

}  // namespace lutlm
