// Probabilities from a kernel's logits and sums.
#pragma once

#include <algorithm>
#include <cmath>

#include "assembly/program.h"
#include "support/checks.h"

namespace lutlm {

// 2^bits / divisor. A product of softmaxes then needs one logarithm in all, not one for each.
struct Probability {
  double bits = 0;
  double divisor = 1;

  void multiply(Probability other) {
    bits += other.bits;
    divisor *= other.divisor;
    if (divisor > 1e100 || divisor < 1e-100) *this = {log2(), 1};
  }
  double log2() const { return bits - std::log2(divisor); }
  double log10() const { return log2() * kLog10Of2; }
};

// What each of a node's 2^logit must be multiplied by. The kernels subtract no maximum, so their
// sum is trusted only where the clamping cannot have changed it, as in any trained model.
inline Probability normaliser(const Node& node, const float* logits, float sum) {
  static_assert(kLowestLogit == -120 && kHighestLogit == 100);
  if (sum > 0x1p-60f && sum < 0x1p99f) return {0, sum};
  const double highest = *std::max_element(logits, logits + node.children);
  double total = 0;
  for (int row = 0; row < node.children; row++) total += std::exp2(logits[row] - highest);
  return {-highest, total};
}

inline Probability child_probability(const Node& node, const float* logits, float sum, int row) {
  Probability probability = normaliser(node, logits, sum);
  probability.bits += logits[row];
  return probability;
}

}  // namespace lutlm
