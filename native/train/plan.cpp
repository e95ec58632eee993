#include "train/plan.h"

#include <algorithm>

namespace lutlm {
namespace {

// Threads wait for each other less often in longer windows, but a window's rows and weights must
// stay in the second-level cache between the passes.
constexpr size_t kShortestWindow = 28, kShortestWithTwoSlices = 64;
constexpr size_t kPathsAhead = 8, kTokensPerNodeDecay = 8;

}  // namespace

std::vector<uint32_t> cut_windows(View<int32_t> ids, int32_t end, int slices) {
  const size_t shortest = slices == 2 ? kShortestWithTwoSlices : kShortestWindow;
  std::vector<uint32_t> offsets{0};
  for (size_t at = 0; at < ids.size; offsets.push_back(static_cast<uint32_t>(at))) {
    const size_t stop = std::min(ids.size, at + kLongestWindow);
    at = std::min(stop, at + shortest);
    while (at < stop && ids[at - 1] != end &&
           (ids[at - 1] != kRunsOn || stop - at > kLongestWindow / 2))
      at++;
  }
  return offsets;
}

void Plan::make(const Network& network, View<int32_t> ids, View<uint32_t> offsets, float rate_scale,
                Random random) {
  const size_t first = offsets[0], count = offsets[offsets.size - 1] - first;
  const auto plain = [&](int32_t id) { return id == kRunsOn ? network.end : id; };
  int32_t context = network.end;
  for (size_t at = first - std::min<size_t>(first, kLongestRun); at < first; at++)
    context = network.contexts.next(context, plain(ids[at]));
  targets.resize(count);
  std::transform(&ids[first], &ids[first] + count, targets.begin(), plain);
  std::vector<int32_t> starts(count + 1, context);  // each token's context, and then its first row
  for (size_t at = 0; at < count; at += Contexts::kMostToMatch) {
    const size_t size = std::min(count - at, Contexts::kMostToMatch);
    network.contexts.match(starts[at], {&targets[at], size}, &starts[at + 1]);
  }
  // Each loop fetches what the next will read.
  for (size_t at = 0; at < count; at++) prefetch(&network.first_rows[starts[at]]);
  size_t turn_count = 0;
  for (size_t at = 0; at < count; at++) {
    prefetch(&network.rows[starts[at] = network.first_rows[starts[at]]]);
    turn_count += network.paths.of(targets[at]).size;
  }
  for (size_t at = 0; at < count; at++)
    prefetch(&network.rows[std::max(0, network.rows[starts[at]].parent)]);

  windows.clear(), shrunk_rows.clear(), shrunk_nodes.clear();
  inputs.assign(count + kInputsAhead, Input{}), turns.resize(turn_count + 2 * kNodesAhead);
  rows.resize(std::max(rows.size(), count * kLongestChain + 2 * kRowsAhead));
  row_rates.resize(rows.size());
  const float shrinks = rate_scale * (1 << 15) / kShrinkShare;
  uint32_t turn = 0, visit = 0, at = 0;
  uint16_t mask = 0;
  for (size_t window = 0; window + 1 < offsets.size; window++) {
    windows.push_back({at, turn});
    for (uint32_t place = 0; first + at < offsets[window + 1]; at++, place++) {
      const uint32_t* later =
          network.paths.of(targets[std::min<size_t>(at + kPathsAhead, count - 1)]).data;
      prefetch(later), prefetch(later + Paths::kSlack - 1);
      const int32_t read = first + at ? ids[first + at - 1] : network.end;
      if (!place || plain(read) == network.end) mask = random.bits() % kMasks;
      inputs[at].first_row = visit, inputs[at].mask = mask,
      inputs[at].is_first = read == network.end;

      int32_t row = starts[at];
      while (rate_scale > 0 && random.uniform() < network.rows[row].cut)
        row = network.rows[row].parent;
      const float draw = random.uniform();
      for (; row >= 0; row = network.rows[row].parent, visit++) {
        rows[visit] = visit_of(row, place);
        row_rates[visit] = network.rows[row].rate;
        if (draw < shrinks * network.rows[row].decay) shrunk_rows.push_back(row);
      }
      const View<uint32_t> path = network.paths.of(targets[at]);
      for (size_t part = 0; part < path.size; part += Paths::kSlack) {
        uint32_t taken[Paths::kSlack];
        std::memcpy(taken, path.data + part, sizeof taken);
        Visit* next = &turns[turn + part];
        for (size_t i = 0; i < Paths::kSlack; i++) next[i] = visit_of(taken[i], place);
      }
      turn += static_cast<uint32_t>(path.size);
      if (at % kTokensPerNodeDecay) continue;
      for (const uint32_t taken : path)
        if (draw < kTokensPerNodeDecay * shrinks * network.nodes[taken / 2].decay)
          shrunk_nodes.push_back(taken / 2);
    }
  }
  windows.push_back({at, turn});
  inputs[at].first_row = visit;
}

}  // namespace lutlm
