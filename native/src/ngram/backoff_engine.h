// What back-off models share, whatever holds their n-grams.
#pragma once

#include <algorithm>
#include <cmath>

#include "engine.h"

namespace lutlm {

// A context's band says how much the model knows there: 0 if it is empty, and else by its length
// and by what it leaves to shorter ones. Mixtures store a weight for each, so they never change.
constexpr int kBands = 17;
// Enough searches at once that each one's memory has arrived by its next turn.
constexpr size_t kChunk = 256;

// A state is a list of 32-bit numbers, which are all -1 for the empty context. After an impossible
// token, all are impossible until the end token.
class BackoffEngine : public Engine {
 public:
  struct Match {
    double log10_prob;
    size_t length;
  };

  // As KenLM steps: the markers and impossible words are like any other.
  virtual Match follow(const uint8_t* state, int32_t word, uint8_t* next) const = 0;
  // Each token's score in a run of sentences, each closed by the end token, and the band of its
  // context unless `bands` is null.
  virtual void score_tokens(const uint8_t* state, View<int32_t> tokens, double* scores,
                            uint8_t* bands) const = 0;

  double step(const uint8_t* state, int32_t token, uint8_t* next) const override;
  double score(const uint8_t* state, View<int32_t> tokens, uint8_t* next) const override;
  std::vector<double> score_many(View<int32_t> tokens, View<int64_t> stops,
                                 Totals totals) const override;
  void read(State& state, View<int32_t> tokens) const override;
  State empty_context() const override { return State(start_.size(), 0xFF); }
  size_t band_count() const override { return kBands; }

  static bool is_empty(const uint8_t* state) { return unaligned<int32_t>(state) == -1; }

 protected:
  explicit BackoffEngine(const Vocabulary& vocabulary) : Engine(vocabulary, false) {}
  // Call it once `follow` works.
  void make_start(size_t order, size_t state_bytes);
  virtual double sum(View<double> scores) const;

  static bool is_dead(const uint8_t* state) { return unaligned<int32_t>(state) == kDead; }
  static uint8_t band_of(size_t length, float backoff) {
    const int firmness = (backoff < -0.1f) + (backoff < -0.3f) + (backoff < -0.6f);
    return static_cast<uint8_t>(1 + 4 * std::min<size_t>(length - 1, 3) + firmness);
  }
  static double power_of_ten(double exponent) { return std::exp2(exponent * 3.3219280948873623); }

 private:
  static constexpr int32_t kDead = -2;  // as a state's first number
  size_t order_ = 0;
};

}  // namespace lutlm
