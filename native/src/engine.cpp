#include "engine.h"

#include <cmath>
#include <numeric>

#include "support/checks.h"
#include "support/interrupt_check.h"

namespace lutlm {
namespace {

std::vector<double> distribution_of(const Engine& engine, const uint8_t* state) {
  std::vector<double> probabilities(engine.token_count());
  engine.distribution(state, probabilities.data());
  return probabilities;
}

}  // namespace

Ranking likeliest(const double* probabilities, size_t count, View<int32_t> among) {
  using Entry = std::pair<double, size_t>;  // the negated probability, and the place
  std::vector<Entry> best;                  // a heap, with the worst on top
  for (size_t at = 0; at < among.size && count; at++) {
    const Entry entry{-probabilities[among[at]], at};
    if (best.size() == count) {
      if (!(entry < best.front())) continue;
      std::pop_heap(best.begin(), best.end());
      best.pop_back();
    }
    best.push_back(entry);
    std::push_heap(best.begin(), best.end());
  }
  std::sort_heap(best.begin(), best.end());
  Ranking ranking;
  for (const auto& [negated, at] : best) ranking.emplace_back(among[at], -negated);
  return ranking;
}

void Engine::step_many(View<int32_t> tokens, const uint8_t* const* states, uint8_t* const* next,
                       double* scores) const {
  for (size_t at = 0; at < tokens.size; at++) scores[at] = step(states[at], tokens[at], next[at]);
}

double Engine::score(const uint8_t* state, View<int32_t> tokens, uint8_t* next) const {
  State between(state, state + start_.size());
  double total = 0;
  InterruptCheck interrupts;
  for (const int32_t token : tokens)
    total += step(between.data(), token, between.data()), interrupts.check();
  if (next) std::copy(between.begin(), between.end(), next);
  return total;
}

std::vector<double> Engine::score_many(View<int32_t> tokens, View<int64_t> stops,
                                       Totals totals) const {
  const bool by_token = totals == Totals::kByToken;
  std::vector<double> scores(by_token ? tokens.size : stops.size);
  InterruptCheck interrupts;
  for (size_t line = 0, at = 0; line < stops.size; line++)
    for (State state = start_; at < static_cast<size_t>(stops[line]); at++, interrupts.check())
      scores[by_token ? at : line] += step(state.data(), tokens[at], state.data());
  return scores;
}

void Engine::read(State& state, View<int32_t> tokens) const {
  std::vector<int32_t> inside;
  std::remove_copy(tokens.begin(), tokens.end(), std::back_inserter(inside), kOutside);
  score(state.data(), view_of(inside), state.data());
}

State Engine::empty_context() const {
  State state = start_;
  if (unknown_ != kOutside) step(state.data(), unknown_, state.data());
  return state;
}

Ranking Engine::top(const uint8_t* state, size_t count) const {
  std::vector<int32_t> all(token_count_);
  std::iota(all.begin(), all.end(), 0);
  return likeliest(distribution_of(*this, state).data(), count, view_of(all));
}

Ranker Engine::ranker(const uint8_t* state) const {
  return [all = distribution_of(*this, state)](size_t count, View<int32_t> among, double) {
    return likeliest(all.data(), count, among);
  };
}

int32_t Engine::draw(const uint8_t* state, double temperature, double uniform) const {
  std::vector<double> totals = distribution_of(*this, state);
  const double highest = *std::max_element(totals.begin(), totals.end());
  if (!(highest > 0)) return kOutside;
  double total = 0;
  for (double& each : totals)
    each = total += temperature == 1 ? each / highest : std::pow(each / highest, 1 / temperature);
  const auto passed = std::upper_bound(totals.begin(), totals.end() - 1, uniform * total);
  return static_cast<int32_t>(passed - totals.begin());
}

}  // namespace lutlm
