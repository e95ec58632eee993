// How far each visit moves its node or its row. `passes.cpp` includes this, so that its loops run
// on each instruction set's vectors. They are kept apart from the look-ups, which cannot.
#pragma once

#include <math.h>
#include <string.h>

#include "train/passes.h"

namespace lutlm {
namespace {

constexpr int kMostFineBits = 10;
constexpr float kMomentVisits = 200;
constexpr float kBiasRate = 0.3f;  // of the weights'

// Written so that NaN gives the lowest.
inline float held(float value, float lowest, float highest) {
  value = value > lowest ? value : lowest;
  return value < highest ? value : highest;
}

inline Twice twice(int32_t number) {
  const auto bits = static_cast<uint32_t>(number);
  return bits << 16 | (bits & 0xFFFF);
}

// How far a factor can be shifted up and stay below 2^whole_bits. Its step gains so many bits,
// without which the small steps at the end of a long run would lose most of theirs.
inline int fine_bits(float factor, int whole_bits) {
  uint32_t stored;
  memcpy(&stored, &factor, sizeof stored);
  const int spare = whole_bits + 126 - static_cast<int>(stored >> 23 & 0xFF);
  return spare < 0 ? 0 : spare < kMostFineBits ? spare : kMostFineBits;
}
// Rounds a step at random. Rounding to the nearest loses small ones, and raises perplexity by a
// fifth.
inline Twice dither_of(uint32_t chance, uint32_t visit, int bits) {
  const uint32_t draw = (chance * 40503 + visit) * 0x9E3779B9 >> 16;
  return twice(static_cast<int32_t>(draw >> (16 - bits)) - (1 << bits >> 1));
}
inline Twice unit_of(int bits) { return twice((1 << (15 - bits)) - (bits == 0)); }

int32_t choose_node_steps(const Visit* __restrict turns, int count, const Outcome* __restrict table,
                          float to_logit, float rate_scale, int chance,
                          NodeSteps& __restrict steps) {
  for (int n = 0; n < count; n++) {
    const float logit = static_cast<int32_t>(steps.products[n]) * to_logit + steps.nodes[n].bias;
    const float against = index_of(turns[n]) % 2 ? -logit : logit;
    steps.places[n] = static_cast<int32_t>(
        held(against * kOutcomeSteps + (kLastOutcome + 0.5f), 0, 2 * kLastOutcome));
  }
  int32_t loss = 0;
  for (int n = 0; n < count; n++) steps.outcomes[n] = table[steps.places[n]];

  const float to_factor = float{1 << 15} * kWeightOne / (kOutputOne * kOutputGain);
  for (int n = 0; n < count; n++) {
    const float slope = steps.outcomes[n].slope, error = index_of(turns[n]) % 2 ? -slope : slope;
    const float factor = error * held(rate_scale * to_factor * steps.nodes[n].rate, 0, INT16_MAX);
    const int bits = fine_bits(factor, 15);
    steps.errors[n] = twice(static_cast<int32_t>(error * INT16_MAX));
    steps.factors[n] = twice(static_cast<int32_t>(factor * (1 << bits)));
    steps.dithers[n] = dither_of(chance, n, bits), steps.units[n] = unit_of(bits);
    steps.of_biases[n] = factor * (kBiasRate / to_factor);
    loss += steps.outcomes[n].loss;
  }
  return loss;
}

// Each is divided by the root of its row's mean square gradient.
void choose_row_steps(const Visit* __restrict rows, const float* __restrict rates, int count,
                      const float* __restrict squares, Moment* __restrict moments, float rate_scale,
                      int chance, RowSteps& __restrict steps) {
  float means[kMostRows];
  for (int n = 0; n < count; n++) {
    Moment& moment = moments[index_of(rows[n])];
    const float visits = moment.visits = held(moment.visits + 1, 1, kMomentVisits);
    means[n] = moment.mean += (squares[place_of(rows[n])] - moment.mean) / visits;
  }
  for (int n = 0; n < count; n++) {
    const float factor = rate_scale * rates[n] * kWeightOne / sqrtf(means[n] + 1);
    const int bits = fine_bits(factor, 3);
    const auto fixed =
        static_cast<int32_t>(held(factor, 0, kLargestRowFactor) * (1 << (15 + bits)));
    steps.wholes[n] = twice(fixed >> 15), steps.fractions[n] = twice(fixed & INT16_MAX);
    steps.dithers[n] = dither_of(~chance, n, bits), steps.units[n] = unit_of(bits);
  }
}

}  // namespace
}  // namespace lutlm
