#include "automata/forward.h"

#include <cmath>

#include "support/checks.h"
#include "support/interrupt_check.h"

namespace lutlm {
namespace {

double log_add(double a, double b) {
  if (a < b) std::swap(a, b);
  return b == kImpossible ? a : a + std::log1p(std::exp(b - a));
}

}  // namespace

Forward::Forward(int32_t end, View<int64_t> offsets, View<int64_t> symbols, View<int64_t> targets,
                 View<double> log_weights, View<double> log_initial, View<double> log_final,
                 View<int64_t> fallbacks, View<double> log_fallback_weights,
                 View<double> log_totals)
    : end_(end) {
  const size_t states = log_initial.size;
  for (const size_t size : {offsets.size - 1, log_final.size, fallbacks.size,
                            log_fallback_weights.size, log_totals.size})
    require(size == states && states <= INT32_MAX, "the states' arrays differ in size");
  require(symbols.size == targets.size && symbols.size == log_weights.size,
          "the arcs' arrays differ in size");
  require_offsets(offsets, symbols.size);
  require_range(targets, 0, states);
  require_range(fallbacks, -1, states);

  arcs_.reserve(symbols.size);
  for (size_t arc = 0; arc < symbols.size; arc++)
    arcs_.push_back(
        {static_cast<int32_t>(symbols[arc]), static_cast<int32_t>(targets[arc]), log_weights[arc]});
  for (size_t at = 0; at < states; at++) {
    states_.push_back({offsets[at], offsets[at + 1], fallbacks[at], log_fallback_weights[at],
                       log_totals[at], log_final[at] - log_totals[at]});
    if (log_initial[at] > kImpossible)
      starts_.push_back({static_cast<int32_t>(at), log_initial[at]});
  }
}

void Forward::extend(Path path, int32_t symbol, std::vector<Path>& paths) const {
  double log_weight = path.log_weight - states_[path.state].log_total;
  for (int64_t at = path.state; at >= 0; at = states_[at].fallback) {
    const auto stop = arcs_.begin() + states_[at].stop_arc;
    auto arc = std::partition_point(arcs_.begin() + states_[at].first_arc, stop,
                                    [&](const Arc& other) { return other.symbol < symbol; });
    if (arc != stop && arc->symbol == symbol) {
      for (; arc != stop && arc->symbol == symbol; ++arc)
        paths.push_back({arc->target, log_weight + arc->log_weight});
      return;
    }
    log_weight += states_[at].log_fallback_weight;
  }
}

void Forward::score_lines(View<int32_t> ids, View<int64_t> stops, double* scores,
                          double* by_token) const {
  std::vector<Path> paths, longer;
  InterruptCheck interrupts;
  int64_t at = 0;
  double before = 0;  // the sentence's score so far
  const auto note = [&](double after) {
    by_token[at] = after == kImpossible ? after : after - before;
    before = ids[at] == end_ ? 0 : after;
  };
  for (size_t line = 0; line < stops.size; line++) {
    paths = starts_;
    scores[line] = 0;
    for (; at < stops[line]; at++) {
      interrupts.check(1 + paths.size());
      if (ids[at] == end_) {
        double sentence = kImpossible;
        for (const Path path : paths)
          sentence = log_add(sentence, path.log_weight + states_[path.state].log_final);
        scores[line] += sentence;
        if (by_token) note(sentence);
        paths = starts_;
        continue;
      }
      longer.clear();
      for (const Path path : paths) extend(path, ids[at], longer);
      std::sort(longer.begin(), longer.end(), [](Path a, Path b) { return a.state < b.state; });
      paths.clear();
      for (const Path path : longer) {
        if (paths.empty() || paths.back().state != path.state)
          paths.push_back(path);
        else
          paths.back().log_weight = log_add(paths.back().log_weight, path.log_weight);
      }
      if (by_token) {
        double prefix = kImpossible;
        for (const Path path : paths) prefix = log_add(prefix, path.log_weight);
        note(prefix);
      }
    }
  }
}

}  // namespace lutlm
