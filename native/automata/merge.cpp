#include "automata/merge.h"

#include <cmath>
#include <map>
#include <numeric>
#include <queue>
#include <tuple>
#include <utility>

#include "support/checks.h"
#include "support/interrupt_check.h"

namespace lutlm {
namespace {

constexpr int32_t kNone = -1;
// A test looks only at the most visited nodes under a candidate: the rest say little, slowly.
constexpr size_t kNodesTested = 32;

struct Edge {
  int32_t token, target;  // the closing token has no target
  int64_t count;
};

struct Node {
  std::vector<Edge> edges;  // sorted by token
  int64_t visits = 0;
  int32_t state = kNone;  // its number, once it is kept

  auto place(int32_t token) {
    return std::partition_point(edges.begin(), edges.end(),
                                [&](const Edge& edge) { return edge.token < token; });
  }
  Edge* find(int32_t token) {
    const auto edge = place(token);
    return edge != edges.end() && edge->token == token ? &*edge : nullptr;
  }
};

// ln(x (x + 1) ... (x + count - 1))
double log_rising(double x, int64_t count) {
  if (count > 8) return std::lgamma(x + count) - std::lgamma(x);
  double product = 1;
  while (count--) product *= x + count;
  return std::log(product);
}

class Merger {
 public:
  Merger(View<int32_t> ids, View<double> prior)
      : prior_(prior), prior_total_(std::accumulate(prior.begin(), prior.end(), 0.0)), nodes_(1) {
    const int32_t end = static_cast<int32_t>(prior.size) - 1;
    int32_t at = 0;
    for (const int32_t token : ids) {
      Node& node = nodes_[at];
      node.visits++;
      Edge* edge = node.find(token);
      const bool grows = !edge && token != end;
      if (!edge) {
        const int32_t target = grows ? static_cast<int32_t>(nodes_.size()) : kNone;
        edge = &*node.edges.insert(node.place(token), {token, target, 0});
      }
      edge->count++;
      at = token == end ? 0 : edge->target;
      if (grows) nodes_.emplace_back();
    }
  }

  void run(double threshold, size_t most_states) {
    InterruptCheck interrupts;
    keep(0);
    while (!candidates_.empty()) {
      interrupts.check();
      const auto [count, negative_parent, negative_token] = candidates_.top();
      candidates_.pop();
      Edge& edge = *nodes_[kept_[-negative_parent]].find(-negative_token);
      if (edge.count != count || nodes_[edge.target].state != kNone) continue;  // out of date
      const int32_t candidate = edge.target;
      const int32_t partner =
          best_partner(candidate, edge.token, kept_.size() < most_states ? threshold : HUGE_VAL);
      if (partner == kNone) {
        keep(candidate);
      } else {
        edge.target = partner;
        fold(partner, candidate);
      }
      arrivals_[-negative_token][nodes_[partner == kNone ? candidate : partner].state]++;
    }
  }

  std::vector<int64_t> transitions() const {
    std::vector<int64_t> table(kept_.size() * prior_.size, kNone);
    for (size_t state = 0; state < kept_.size(); state++)
      for (const Edge& edge : nodes_[kept_[state]].edges)
        if (edge.target != kNone)
          table[state * prior_.size + edge.token] = nodes_[edge.target].state;
    return table;
  }

 private:
  struct Tested {
    int32_t node, parent, token;  // `parent` is a place in `tested_`
    double log_alone;             // the likelihood of its counts under the prior alone
  };

  void keep(int32_t node) {
    nodes_[node].state = static_cast<int32_t>(kept_.size());
    kept_.push_back(node);
    for (const Edge& edge : nodes_[node].edges) offer(nodes_[node], edge);
  }

  // The most visited candidate comes first, and of equals the one under the earliest state.
  void offer(const Node& parent, const Edge& edge) {
    if (parent.state != kNone && edge.target != kNone && nodes_[edge.target].state == kNone)
      candidates_.emplace(edge.count, -parent.state, -edge.token);
  }

  // Of `node`'s counts, under a Dirichlet prior that has also seen `other`'s.
  double log_likelihood(const Node& node, Node& other) const {
    double total = -log_rising(prior_total_ + other.visits, node.visits);
    for (const Edge& edge : node.edges) {
      const Edge* seen = other.find(edge.token);
      total += log_rising(prior_[edge.token] + (seen ? seen->count : 0), edge.count);
    }
    return total;
  }

  void choose_tested(int32_t candidate) {
    Node nothing;
    std::priority_queue<std::tuple<int64_t, int32_t, int32_t, int32_t>> queue;
    queue.emplace(0, candidate, kNone, kNone);
    tested_.clear();
    while (!queue.empty() && tested_.size() < kNodesTested) {
      const auto [count, node, parent, token] = queue.top();
      queue.pop();
      for (const Edge& edge : nodes_[node].edges)
        if (edge.target != kNone)
          queue.emplace(edge.count, edge.target, static_cast<int32_t>(tested_.size()), edge.token);
      tested_.push_back({node, parent, token, log_likelihood(nodes_[node], nothing)});
    }
  }

  // The log Bayes factor for merging, or kImpossible if the evidence against passes `threshold`.
  double evidence(int32_t partner, double threshold) {
    int32_t matches[kNodesTested];
    double total = 0;
    for (size_t at = 0; at < tested_.size(); at++) {
      const Tested& tested = tested_[at];
      matches[at] = at ? kNone : partner;
      if (at && matches[tested.parent] != kNone)
        if (const Edge* edge = nodes_[matches[tested.parent]].find(tested.token))
          matches[at] = edge->target;
      if (matches[at] == kNone) continue;
      const double own =
          log_likelihood(nodes_[tested.node], nodes_[matches[at]]) - tested.log_alone;
      total += own;
      if (own < -threshold || total < -threshold) return kImpossible;
    }
    return total;
  }

  // With little evidence, a token is likeliest to lead where it has led from other states.
  int32_t best_partner(int32_t candidate, int32_t token, double threshold) {
    choose_tested(candidate);
    int32_t best = kNone;
    double most = kImpossible;
    std::vector<double> log_odds(kept_.size());
    for (const auto [state, arcs] : arrivals_[token])
      log_odds[state] = std::log1p(static_cast<double>(arcs) * kept_.size());
    for (size_t state = 0; state < kept_.size(); state++) {
      const double found = evidence(kept_[state], threshold) + log_odds[state];
      if (found > most) best = kept_[state], most = found;
    }
    return best;
  }

  // A stack of its own, since a string may be a million symbols long.
  void fold(int32_t into, int32_t from) {
    std::vector<std::pair<int32_t, int32_t>> stack{{into, from}};
    while (!stack.empty()) {
      Node &node = nodes_[stack.back().first], &other = nodes_[stack.back().second];
      stack.pop_back();
      node.visits += other.visits;
      for (const Edge& added : std::exchange(other.edges, {})) {
        Edge* edge = node.find(added.token);
        if (edge) {
          edge->count += added.count;
          if (added.target != kNone) stack.emplace_back(edge->target, added.target);
        } else {
          edge = &*node.edges.insert(node.place(added.token), added);
        }
        offer(node, *edge);
      }
    }
  }

  View<double> prior_;
  double prior_total_;
  std::vector<Node> nodes_;
  std::vector<int32_t> kept_;
  std::vector<Tested> tested_;
  std::map<int32_t, std::map<int32_t, int32_t>> arrivals_;  // arcs, by token and then target
  std::priority_queue<std::tuple<int64_t, int32_t, int32_t>> candidates_;
};

}  // namespace

std::vector<int64_t> merge_states(View<int32_t> ids, View<double> prior, double threshold,
                                  size_t most_states) {
  require(ids.size < INT32_MAX && prior.size < INT32_MAX, "there are too many tokens");
  require_range(ids, 0, prior.size);
  for (const double count : prior) require(count > 0, "a pseudo-count is not above 0");
  Merger merger(ids, prior);
  merger.run(threshold, most_states);
  return merger.transitions();
}

}  // namespace lutlm
