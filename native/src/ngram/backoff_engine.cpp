#include "ngram/backoff_engine.h"

#include <numeric>

#include "support/checks.h"

namespace lutlm {

void BackoffEngine::make_start(size_t order, size_t state_bytes) {
  order_ = order;
  start_.resize(state_bytes);
  follow(empty_context().data(), static_cast<int32_t>(token_count_), start_.data());
}

double BackoffEngine::step(const uint8_t* state, int32_t token, uint8_t* next) const {
  const double score = is_dead(state) ? kImpossible : follow(state, token, next).log10_prob;
  if (token == end_) {
    std::copy(start_.begin(), start_.end(), next);
  } else if (score == kImpossible) {
    std::fill_n(next, start_.size(), uint8_t{0xFF});
    std::memcpy(next, &kDead, sizeof kDead);
  }
  return score;
}

void BackoffEngine::read(State& state, View<int32_t> tokens) const {
  for (size_t at = tokens.size - std::min(tokens.size, order_); at < tokens.size; at++) {
    follow(state.data(), tokens[at], state.data());
    if (tokens[at] == end_) state = start_;
  }
}

double BackoffEngine::sum(View<double> scores) const {
  return std::accumulate(scores.begin(), scores.end(), 0.0);
}

// The searches of a whole chunk overlap, but leave no state.
double BackoffEngine::score(const uint8_t* state, View<int32_t> tokens, uint8_t* next) const {
  if (next || is_dead(state)) return Engine::score(state, tokens, next);
  double few[kChunk];
  std::vector<double> many(tokens.size > kChunk ? tokens.size : 0);
  double* scores = many.empty() ? few : many.data();
  score_tokens(state, tokens, scores, nullptr);
  return sum({scores, tokens.size});
}

std::vector<double> BackoffEngine::score_many(View<int32_t> tokens, View<int64_t> stops,
                                              Totals totals) const {
  std::vector<double> scores(tokens.size), lines;
  score_tokens(start_.data(), tokens, scores.data(), nullptr);
  if (totals == Totals::kByToken) return scores;
  size_t first = 0;
  for (const auto stop : stops) {
    lines.push_back(sum({&scores[first], static_cast<size_t>(stop) - first}));
    first = static_cast<size_t>(stop);
  }
  return lines;
}

}  // namespace lutlm
