#include "assembly/decoder.h"

#include <array>
#include <cmath>
#include <numeric>
#include <queue>
#include <tuple>

#include "support/checks.h"

namespace lutlm {
namespace {

constexpr int kByteZero = 32, kNibbleZero = 8;  // the stored weights that stand for 0
constexpr size_t kNodesPerPart = 256;

// For each logit, and then each side.
struct Sigmoids {
  static constexpr int kMiddle = 2 * kLargestLogit, kSize = 2 * kMiddle + 2;
  std::array<int32_t, kSize> scores;
  std::array<double, kSize> probabilities;

  Sigmoids() {
    for (int at = 0; at < kSize; at++) {
      const double against = (at % 2 ? -1.0 : 1.0) * (at / 2 - kLargestLogit) / kLogitSteps;
      const double log10 = -std::log1p(std::exp(against)) / std::log(10.0);
      scores[at] = static_cast<int32_t>(std::llround(log10 / Decoder::kScoreUnit));
      probabilities[at] = std::pow(10.0, scores[at] * Decoder::kScoreUnit);
    }
  }
};

const Sigmoids& sigmoids() {
  static const Sigmoids tables;
  return tables;
}

// These two give the sum of the weights that they write.
int32_t from_bytes(const uint8_t* stored, size_t width, int8_t* weights) {
  int32_t total = 0;
  for (size_t at = 0; at < width; at++)
    total += weights[at] = static_cast<int8_t>(stored[at] - kByteZero);
  return total;
}

int32_t from_nibbles(const uint8_t* stored, size_t width, int8_t* weights) {
  int32_t total = -kNibbleZero * static_cast<int32_t>(width);
  for (size_t first = 0; first < width; first += kSlice) {
    const auto both = unaligned<std::array<uint8_t, kNibbleBytes>>(stored + first / 2);
    for (int i = 0; i < kNibbleBytes; i++) {
      weights[first + i] = static_cast<int8_t>((both[i] & 15) - kNibbleZero);
      weights[first + kNibbleBytes + i] = static_cast<int8_t>((both[i] >> 4) - kNibbleZero);
      total += static_cast<uint8_t>((both[i] & 15) + (both[i] >> 4));
    }
  }
  return total;
}

bool is_light(const int8_t* weights, size_t width) {
  int32_t positive[2 * kShortSums] = {}, negative[2 * kShortSums] = {};
  for (const int8_t* part = weights; part != weights + width; part += 2 * kShortSums)
    for (int i = 0; i < 2 * kShortSums; i++)
      positive[i] += std::max<int>(part[i], 0), negative[i] -= std::min<int>(part[i], 0);
  int32_t heaviest = 0;
  for (int i = 0; i < 2 * kShortSums; i += 2)
    heaviest = std::max({heaviest, positive[i] + positive[i + 1], negative[i] + negative[i + 1]});
  return heaviest <= kHeaviestSum;
}

}  // namespace

Decoder::Decoder(const DecoderArrays& arrays, const TreeKernel& kernel)
    : kernel_(kernel),
      children_(arrays.children.begin(), arrays.children.end()),
      biases_(arrays.biases.begin(), arrays.biases.end()),
      tables_{} {
  tables_.scores = &sigmoids().scores[Sigmoids::kMiddle];
  tables_.slices = static_cast<int>(whole_vectors(arrays.machines) / kSlice);
  tables_.is_light = tables_.slices <= kMostLightSlices;
  const TreeShape shape(arrays.children);
  add_nodes(arrays);
  add_legs(shape);
  add_spans();
}

void Decoder::add_spans() {
  spans_.assign(2 * tokens(), {0, 1});
  Span* spans = &spans_[tokens()];
  for (size_t node = biases_.size(); node--;)
    spans[node].stop = spans[children_[2 * node]].stop + spans[children_[2 * node + 1]].stop;
  for (size_t node = 0; node < biases_.size(); node++) {
    Span &left = spans[children_[2 * node]], &right = spans[children_[2 * node + 1]];
    left = {spans[node].first, spans[node].first + left.stop};
    right = {left.stop, spans[node].stop};
  }
}

// Every weight gets a byte here, which takes the kernels fewer instructions than a nibble.
void Decoder::add_nodes(const DecoderArrays& arrays) {
  const View<uint8_t> bytes = arrays.byte_weights, nibbles = arrays.nibble_weights;
  const size_t width = size_t{kSlice} * tables_.slices, count = bytes.size + 2 * nibbles.size;
  require(count / width <= biases_.size(), "the tree has more weights than nodes");
  weighted_ = static_cast<uint32_t>(count / width);
  weights_ = allocate_large<int8_t>(count + width);
  scales_.reserve(weighted_ + 1);
  for (size_t node = 0; node < weighted_; node++) {
    int8_t* own = &weights_[node * width];
    const bool is_in_bytes = node * width < bytes.size;
    const int32_t total = is_in_bytes
                              ? from_bytes(&bytes[node * width], width, own)
                              : from_nibbles(&nibbles[(node * width - bytes.size) / 2], width, own);
    require(std::all_of(own + arrays.machines, own + width, std::logical_not<>()),
            "a weight lies outside the machines");
    // So few nibbles are always light.
    if (tables_.is_light && is_in_bytes) tables_.is_light = is_light(own, width);
    const uint32_t multiplier = arrays.multipliers[node], halves = 2 * biases_[node] + 1;
    const uint32_t surplus = kernel_.output_zero * total;
    scales_.push_back({multiplier, (halves << (kMultiplierBits - 1)) - surplus * multiplier});
  }
  std::fill_n(&weights_[count], width, int8_t{0});
  scales_.push_back({0, 0});
  tables_.weights = weights_.get(), tables_.scales = scales_.data();
}

// A path is padded at its start, so that its last leg has the deepest nodes.
void Decoder::add_legs(const TreeShape& shape) {
  const uint32_t padding = 2 * weighted_, units = kSlice * tables_.slices / kWeightUnit;
  require(weighted_ <= UINT32_MAX / units, "the tree has too many weights");
  // Room for a leg into each node, of which under half are ever touched.
  legs_ = allocate_large<Leg>(1 + tokens() + weighted_);
  uint32_t count = static_cast<uint32_t>(1 + tokens());
  std::vector<uint32_t> leg_into(weighted_);
  legs_[0] = {};
  for (int32_t token = 0; token < static_cast<int32_t>(tokens()); token++) {
    int32_t child = ~token;
    int64_t rest = 0;
    for (; child && shape.turn_into(child) >= padding; child = shape.turn_into(child) / 2)
      rest += tables_.scores[constant_entry(shape.turn_into(child))];
    const int length = shape.depth(child);
    rest -= int64_t{length ? -length & (kTurnsAtOnce - 1) : kTurnsAtOnce} * tables_.scores[0];
    for (Leg* leg = &legs_[1 + token];; leg = &legs_[count++]) {
      *leg = {};
      for (int n = kTurnsAtOnce; n--;) {
        const uint32_t turn = child ? shape.turn_into(child) : padding;
        leg->multipliers[n] = scales_[turn / 2].multiplier;
        leg->offsets[n] = scales_[turn / 2].offset;
        leg->weights[n] = turn / 2 * units;
        leg->sides[n] = turn % 2;
        child = child ? turn / 2 : 0;
      }
      if (!child) break;
      uint32_t& shared = leg_into[child];
      if ((leg->before = shared)) break;
      leg->before = shared = count;
    }
    legs_[1 + token].rest = rest;
  }
  tables_.legs = legs_.get();
}

int32_t Decoder::constant_entry(uint32_t turn) const {
  return 2 * std::clamp<int32_t>(biases_[turn / 2], -kLargestLogit, kLargestLogit) +
         static_cast<int32_t>(turn % 2);
}

void Decoder::fetch_nodes(const Leg& leg) const {
  LUTLM_TOUCH(&legs_[leg.before]);
  for (const uint32_t start : leg.weights)
    for (int at = 0; at < kSlice * tables_.slices; at += kVectorBytes)
      LUTLM_TOUCH(&weights_[kWeightUnit * start + at]);
}

void Decoder::fetch_node(uint32_t node) const {
  prefetch(&children_[2 * node]);
  const size_t width = size_t{kSlice} * tables_.slices, weighted = std::min(node, weighted_);
  prefetch(&scales_[weighted]);
  for (size_t at = 0; at < width; at += kVectorBytes) prefetch(&weights_[weighted * width + at]);
}

void Decoder::split(View<int32_t> nodes, const uint8_t* cells, double* probabilities) const {
  const double* table = &sigmoids().probabilities[Sigmoids::kMiddle];
  for (size_t first = 0; first < nodes.size; first += kNodesPerPart) {
    uint32_t turns[kNodesPerPart];
    int32_t entries[kNodesPerPart];
    const size_t count = std::min(nodes.size - first, kNodesPerPart);
    size_t padded = 0;
    for (; padded < count; padded++)
      turns[padded] = 2 * std::min<uint32_t>(nodes[first + padded], weighted_);
    for (; padded % kTurnsAtOnce; padded++) turns[padded] = 2 * weighted_;
    kernel_.entries(tables_, turns, static_cast<int>(padded), cells, entries);
    for (size_t n = 0; n < count; n++) {
      const uint32_t node = nodes[first + n];
      const double* both = table + (node < weighted_ ? entries[n] : constant_entry(2 * node));
      *probabilities++ = both[0], *probabilities++ = both[1];
    }
  }
}

void Decoder::distribution(const uint8_t* cells, double* probabilities) const {
  // Those of the tokens in reverse and then of the nodes, so that a child is its own index.
  const Aligned<double> all = allocate<double>(2 * tokens());
  double *reached = &all[tokens()], of_turns[2 * kNodesPerPart];
  int32_t nodes[kNodesPerPart];
  reached[0] = 1;
  for (size_t first = 0; first < biases_.size(); first += kNodesPerPart) {
    const size_t count = std::min(biases_.size() - first, kNodesPerPart);
    std::iota(nodes, nodes + count, static_cast<int32_t>(first));
    split({nodes, count}, cells, of_turns);
    for (size_t turn = 0; turn < 2 * count; turn++)
      reached[children_[2 * first + turn]] = reached[first + turn / 2] * of_turns[turn];
  }
  std::reverse_copy(all.get(), reached, probabilities);
}

Ranking Decoder::top(const uint8_t* cells, size_t count) const {
  return search(cells, count, 0, [](int32_t) { return true; });
}

Ranking Decoder::top_among(const uint8_t* cells, size_t count, View<int32_t> among,
                           double least) const {
  const Span* spans = &spans_[tokens()];
  std::vector<uint64_t> wanted(tokens() / 64 + 1);  // a bit for each leaf
  for (const int32_t token : among)
    wanted[spans[~token].first / 64] |= uint64_t{1} << spans[~token].first % 64;
  return search(cells, count, least, [&](int32_t child) {
    const auto [first, stop] = spans[child];
    uint32_t word = first / 64;
    uint64_t bits = wanted[word] & ~uint64_t{0} << first % 64;
    while (!bits && word < stop / 64) bits = wanted[++word];
    return word < stop / 64 || (bits & ~(~uint64_t{0} << stop % 64));
  });
}

template <typename IsWanted>
Ranking Decoder::search(const uint8_t* cells, size_t count, double least,
                        IsWanted is_wanted) const {
  Ranking found;
  std::priority_queue<std::pair<double, int32_t>> open;
  for (open.emplace(1, 0); found.size() < count && !open.empty();) {
    if (const auto [probability, child] = open.top(); child < 0) {
      found.emplace_back(~child, probability);
      open.pop();
      continue;
    }
    // The kernel takes several nodes in the time of one.
    int32_t nodes[kTurnsAtOnce];
    double reached[kTurnsAtOnce], of_turns[2 * kTurnsAtOnce];
    size_t taken = 0;
    for (; taken < kTurnsAtOnce && !open.empty() && open.top().second >= 0; open.pop(), taken++) {
      std::tie(reached[taken], nodes[taken]) = open.top();
      fetch_node(nodes[taken]);
    }
    split({nodes, taken}, cells, of_turns);
    for (size_t turn = 0; turn < 2 * taken; turn++) {
      const int32_t child = children_[2 * nodes[turn / 2] + turn % 2];
      const double probability = reached[turn / 2] * of_turns[turn];
      if (probability >= least && is_wanted(child)) open.emplace(probability, child);
    }
  }
  return found;
}

int32_t Decoder::draw(const uint8_t* cells, double uniform) const {
  int32_t node = 0;
  do {
    double of_turns[2];
    split({&node, 1}, cells, of_turns);
    const int side = uniform >= of_turns[0];
    uniform = (side ? uniform - of_turns[0] : uniform) / of_turns[side];
    node = children_[2 * node + side];
  } while (node >= 0);
  return ~node;
}

}  // namespace lutlm
