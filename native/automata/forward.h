// The forward algorithm in natural logarithms. `step` in automata/probabilistic.py and
// automata/backoff.py is its readable twin.
#pragma once

#include <cstdint>
#include <vector>

#include "support/memory.h"

namespace lutlm {

class Forward {
 public:
  // A state's arcs are sorted by symbol. Where it has none for a symbol, its fallback (if not -1)
  // is asked. Final weights do not fall back. Whatever a state gives is divided by its total.
  Forward(int32_t end, View<int64_t> offsets, View<int64_t> symbols, View<int64_t> targets,
          View<double> log_weights, View<double> log_initial, View<double> log_final,
          View<int64_t> fallbacks, View<double> log_fallback_weights, View<double> log_totals);

  // An id of -1 is impossible. `end` closes a sentence, and may do so inside a line.
  // Each token's own score goes into `by_token`, unless that is null.
  void score_lines(View<int32_t> ids, View<int64_t> stops, double* scores, double* by_token) const;

 private:
  struct Arc {
    int32_t symbol, target;
    double log_weight;
  };
  struct State {
    int64_t first_arc, stop_arc, fallback;
    double log_fallback_weight, log_total, log_final;
  };
  struct Path {
    int32_t state;
    double log_weight;
  };

  void extend(Path path, int32_t symbol, std::vector<Path>& paths) const;

  int32_t end_;
  std::vector<Arc> arcs_;
  std::vector<State> states_;
  std::vector<Path> starts_;
};

}  // namespace lutlm
