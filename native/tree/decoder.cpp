#include "tree/decoder.h"

#include <array>
#include <cmath>
#include <numeric>
#include <queue>
#include <tuple>

#include "checks.h"

namespace lutlm {
namespace {

constexpr int kLogitSteps = 64, kLargestLogit = 16 * kLogitSteps, kMultiplierBits = 24;
constexpr int kZeros[] = {64, 8};  // the stored weight that stands for 0, in each tier
constexpr size_t kNodesPerPart = 256;

// For each logit, and then each side.
struct Sigmoids {
  static constexpr int kSize = 2 * (2 * kLargestLogit + 1);
  std::array<int32_t, kSize> scores;
  std::array<double, kSize> shares;

  Sigmoids() {
    for (int at = 0; at < kSize; at++) {
      const double against = (at % 2 ? -1.0 : 1.0) * (at / 2 - kLargestLogit) / kLogitSteps;
      const double log10 = -std::log1p(std::exp(against)) / std::log(10.0);
      scores[at] = static_cast<int32_t>(std::llround(log10 / Decoder::kScoreUnit));
      shares[at] = std::pow(10.0, scores[at] * Decoder::kScoreUnit);
    }
  }
};

const Sigmoids& sigmoids() {
  static const Sigmoids tables;
  return tables;
}

// In whole chunks, since a loop of the path's own length would be mispredicted for every token.
inline uint32_t* append(uint32_t* visits, const uint32_t* turns, size_t count, uint32_t place) {
  size_t at = 0;
  do {
    uint32_t chunk[Paths::kSlack];
    std::memcpy(chunk, turns + at, sizeof chunk);
    for (size_t i = 0; i < Paths::kSlack; i++) visits[at + i] = chunk[i] | place << kTurnBits;
  } while ((at += Paths::kSlack) < count);
  return visits + count;
}

}  // namespace

inline size_t Decoder::entry(uint32_t turn, int32_t product) const {
  const Scale scale = scales_[turn / 2];
  const int64_t scaled = int64_t{product} * scale.multiplier + (1 << (kMultiplierBits - 1));
  int64_t place = (scaled >> kMultiplierBits) + scale.bias;
  if (static_cast<uint64_t>(place) > 2 * kLargestLogit) place = place < 0 ? 0 : 2 * kLargestLogit;
  return 2 * place + turn % 2;
}

Decoder::Decoder(const DecoderArrays& arrays, int slices, const TreeKernel& kernel)
    : kernel_(kernel),
      paths_(arrays.children),
      children_(arrays.children.begin(), arrays.children.end()) {
  const View<uint8_t> bytes = arrays.byte_weights, nibbles = arrays.nibble_weights;
  const size_t width = size_t{kSlice} * slices, nodes = paths_.nodes();
  require(bytes.size % width == 0 && nibbles.size % (width / 2) == 0 &&
              (bytes.size + 2 * nibbles.size) / width <= nodes &&
              arrays.multipliers.size == nodes && arrays.biases.size == nodes,
          "the tree's arrays differ in size");
  require_range(bytes, 0, 128);
  stops_[kBytes] = static_cast<uint32_t>(bytes.size / width);
  stops_[kNibbles] = static_cast<uint32_t>((bytes.size + 2 * nibbles.size) / width);
  storage_ = allocate_large<uint8_t>(bytes.size + nibbles.size);
  std::copy(nibbles.begin(), nibbles.end(), std::copy(bytes.begin(), bytes.end(), storage_.get()));
  weights_[kBytes] = {storage_.get(), 0, slices};
  weights_[kNibbles] = {storage_.get() + bytes.size, stops_[kBytes], slices};
  for (size_t node = 0; node < nodes; node++)
    scales_.push_back({arrays.multipliers[node], arrays.biases[node] + kLargestLogit});

  for (size_t token = 0; token < tokens(); token++) {
    const View<uint32_t> path = paths_.of(static_cast<int32_t>(token));
    Head& head = heads_.emplace_back(Head{path.data, 0, 0, 0});
    for (const uint32_t turn : path) {  // whose nodes ascend, so the tiers come in order
      if (turn / 2 < stops_[kBytes]) {
        head.in_bytes++;
      } else if (turn / 2 < stops_[kNibbles]) {
        head.in_nibbles++;
      } else {
        head.rest += sigmoids().scores[entry(turn, 0)];
      }
    }
  }
}

void Decoder::list_visits(View<int32_t> tokens, Lists& lists) const {
  uint32_t *bytes = lists.visits[kBytes], *nibbles = lists.visits[kNibbles];
  for (uint32_t place = 0; place < tokens.size; place++) {
    const Head head = heads_[tokens[place]];
    bytes = append(bytes, head.turns, head.in_bytes, place);
    nibbles = append(nibbles, head.turns + head.in_bytes, head.in_nibbles, place);
    lists.stops[kBytes][place] = static_cast<uint32_t>(bytes - lists.visits[kBytes]);
    lists.stops[kNibbles][place] = static_cast<uint32_t>(nibbles - lists.visits[kNibbles]);
  }
  const NodeWeights weights = weights_[kNibbles];
  const size_t size = size_t{kNibbleBytes} * weights.slices;
  const uint32_t* visit = lists.visits[kNibbles];
  for (const uint32_t* stop = std::min<const uint32_t*>(nibbles, visit + kVisitsToFetch); visit != stop; visit++)
    for (size_t at = 0; at < size; at += kVectorBytes)
      prefetch(weights.bytes + ((*visit & kTurnMask) / 2 - weights.first_node) * size + at);
}

void Decoder::multiply(Tier tier, uint32_t* visits, int count, const int8_t* outputs,
                       int32_t* sums) const {
  if (!count) return;
  std::fill_n(visits + count, kVisitsToFetch + 4, visits[0]);
  const auto products = tier == kBytes ? kernel_.byte_products : kernel_.nibble_products;
  products(weights_[tier], visits, count, outputs, sums);
}

void Decoder::write_scores(View<int32_t> tokens, Outputs outputs, Lists& lists,
                           int64_t* scores) const {
  const int32_t* table = sigmoids().scores.data();
  for (size_t place = 0; place < tokens.size; place++) scores[place] = heads_[tokens[place]].rest;
  LUTLM_UNROLL for (const Tier tier : {kBytes, kNibbles}) {
    uint32_t* visits = lists.visits[tier];
    const int count = lists.stops[tier][tokens.size - 1];
    if (tier == kNibbles)
      for (int n = 0; n < count; n++) prefetch(&scales_[(visits[n] & kTurnMask) / 2]);
    multiply(tier, visits, count, outputs.values, lists.sums);
    int64_t total = lists.totals[0] = 0;
    for (int n = 0; n < count; n++) {
      const int32_t product = lists.sums[n] - kZeros[tier] * outputs.totals[visits[n] >> kTurnBits];
      lists.totals[n + 1] = total += table[entry(visits[n] & kTurnMask, product)];
    }
    total = 0;
    for (size_t place = 0; place < tokens.size; place++)
      scores[place] += lists.totals[lists.stops[tier][place]] - std::exchange(total, lists.totals[lists.stops[tier][place]]);
  }
}

void Decoder::split(View<int32_t> nodes, Outputs outputs, double* shares) const {
  const double* table = sigmoids().shares.data();
  const auto write = [&](int32_t node, int32_t product) {
    const double* both = table + entry(2 * node, product);
    *shares++ = both[0], *shares++ = both[1];
  };
  const int32_t* node = nodes.begin();
  for (const Tier tier : {kBytes, kNibbles}) {
    const int32_t* stop = std::lower_bound(node, nodes.end(), static_cast<int32_t>(stops_[tier]));
    while (node != stop) {
      uint32_t visits[kNodesPerPart + 2 * kVisitsToFetch];
      int32_t sums[kNodesPerPart];
      const int count = static_cast<int>(std::min<size_t>(stop - node, kNodesPerPart));
      for (int n = 0; n < count; n++) visits[n] = 2 * node[n];
      multiply(tier, visits, count, outputs.values, sums);
      for (int n = 0; n < count; n++) write(*node++, sums[n] - kZeros[tier] * outputs.totals[0]);
    }
  }
  while (node != nodes.end()) write(*node++, 0);
}

void Decoder::distribution(Outputs outputs, double* probabilities) const {
  // Those of the tokens in reverse and then of the nodes, so that a child is its own index.
  const Aligned<double> all = allocate<double>(2 * tokens());
  double *reached = &all[tokens()], shares[2 * kNodesPerPart];
  int32_t nodes[kNodesPerPart];
  reached[0] = 1;
  for (size_t first = 0; first < paths_.nodes(); first += kNodesPerPart) {
    const size_t count = std::min(paths_.nodes() - first, kNodesPerPart);
    std::iota(nodes, nodes + count, static_cast<int32_t>(first));
    split({nodes, count}, outputs, shares);
    for (size_t turn = 0; turn < 2 * count; turn++)
      reached[children_[2 * first + turn]] = reached[first + turn / 2] * shares[turn];
  }
  std::reverse_copy(all.get(), reached, probabilities);
}

std::vector<std::pair<int32_t, double>> Decoder::top(Outputs outputs, size_t count) const {
  std::vector<std::pair<int32_t, double>> found;
  std::priority_queue<std::pair<double, int32_t>> open;
  for (open.emplace(1, 0); found.size() < count && !open.empty();) {
    const auto [probability, node] = open.top();
    open.pop();
    if (node < 0) {
      found.emplace_back(~node, probability);
      continue;
    }
    double shares[2];
    split({&node, 1}, outputs, shares);
    for (int side = 0; side < 2; side++)
      open.emplace(probability * shares[side], children_[2 * node + side]);
  }
  return found;
}

int32_t Decoder::draw(Outputs outputs, double uniform) const {
  int32_t node = 0;
  do {
    double shares[2];
    split({&node, 1}, outputs, shares);
    const int side = uniform >= shares[0];
    uniform = (side ? uniform - shares[0] : uniform) / shares[side];
    node = children_[2 * node + side];
  } while (node >= 0);
  return ~node;
}

}  // namespace lutlm
