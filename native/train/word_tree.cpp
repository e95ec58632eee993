#include "train/word_tree.h"

#include <cmath>
#include <numeric>

#include "support/checks.h"
#include "train/random.h"
#include "train/team.h"

namespace lutlm {
namespace {

constexpr int kAxisRounds = 5, kMeansRounds = 8;
constexpr size_t kStride = 16;  // sums kept apart, which a compiler may then put in vectors

// Tokens that lie side by side in the order. With n of them, it has n - 1 nodes from `node` on.
struct Branch {
  size_t first, count, node;
};

class Grower {
 public:
  Grower(View<float> features, View<float> weights, float balance)
      : features_(features.data),
        weights_(weights.data),
        width_(features.size / weights.size),
        balance_(balance),
        order_(weights.size),
        children_(2 * (weights.size - 1)),
        masses_(weights.size - 1) {
    for (size_t token = 0; token < order_.size(); token++) order_[token].token = token;
  }

  // A level at a time, since its branches do not touch each other.
  void grow(int threads) {
    for (std::vector<Branch> level{{0, order_.size(), 0}}, below; !level.empty();
         level.swap(below)) {
      below.assign(2 * level.size(), Branch{});
      std::atomic<size_t> taken{0};
      Team::run(static_cast<int>(std::min<size_t>(threads, level.size())), [&](Team&, int) {
        for (size_t at; (at = taken++) < level.size();) split(level[at], &below[2 * at]);
      });
      const auto is_token = [](Branch branch) { return branch.count == 1; };
      below.erase(std::remove_if(below.begin(), below.end(), is_token), below.end());
    }
  }

  std::vector<int32_t> heaviest_first() const {
    std::vector<int32_t> nodes(masses_.size()), numbers(nodes.size()), children;
    std::iota(nodes.begin(), nodes.end(), 0);
    std::stable_sort(nodes.begin(), nodes.end(),
                     [&](int a, int b) { return masses_[a] > masses_[b]; });
    for (size_t number = 0; number < nodes.size(); number++)
      numbers[nodes[number]] = static_cast<int32_t>(number);
    for (const int32_t node : nodes)
      for (const int32_t child : {children_[2 * node], children_[2 * node + 1]})
        children.push_back(child < 0 ? child : numbers[child]);
    return children;
  }

 private:
  struct Point {
    float along;
    uint32_t token;
    bool operator<(Point other) const {
      return along < other.along || (along == other.along && token < other.token);
    }
  };

  const float* row(Point point) const { return features_ + point.token * width_; }

  float product(const float* a, const float* b) const {
    float sums[kStride] = {};
    for (size_t at = 0; at < width_; at += kStride)
      for (size_t i = 0; i < kStride; i++) sums[i] += a[at + i] * b[at + i];
    for (size_t half = kStride / 2; half; half /= 2)
      for (size_t i = 0; i < half; i++) sums[i] += sums[i + half];
    return sums[0];
  }

  void add(float* sums, const float* features, float factor) const {
    for (size_t i = 0; i < width_; i++) sums[i] += factor * features[i];
  }

  // Power iteration finds the principal axis, and weighted 2-means then turns it.
  void split(Branch branch, Branch* sides) {
    Point *const begin = &order_[branch.first], *const end = begin + branch.count;
    double mass = 0;
    for (const Point* point = begin; point != end; point++) mass += weights_[point->token];
    std::vector<float> mean(width_), axis(width_);
    for (const Point* point = begin; point != end; point++)
      add(mean.data(), row(*point), static_cast<float>(weights_[point->token] / mass));
    Random random(0, branch.node);
    for (float& each : axis) each = random.uniform() - 0.5f;

    size_t cut = 1, cut_before = 0;
    for (int round = 0; branch.count > 2 && round < kAxisRounds + kMeansRounds; round++) {
      const float centre = product(mean.data(), axis.data());
      for (Point* point = begin; point != end; point++)
        point->along = product(row(*point), axis.data()) - centre;
      const bool parts = round >= kAxisRounds;
      if (parts) {
        std::sort(begin, end);
        if ((cut = best_cut(begin, branch.count, mass)) == cut_before && branch.count < 64) break;
        cut_before = cut;
      }
      std::fill(axis.begin(), axis.end(), 0.0f);
      float pulls = 0;
      for (const Point* point = begin + parts * cut; point != end; point++) {
        const auto pull =
            static_cast<float>(weights_[point->token] / mass) * (parts ? 1 : point->along);
        add(axis.data(), row(*point), pull);
        pulls += pull;
      }
      add(axis.data(), mean.data(), -pulls);
      const float length = std::sqrt(product(axis.data(), axis.data())) + 1e-20f;
      for (float& each : axis) each /= length;
    }
    masses_[branch.node] = mass;
    sides[0] = {branch.first, cut, branch.node + 1};
    sides[1] = {branch.first + cut, branch.count - cut, branch.node + cut};
    for (int side = 0; side < 2; side++)
      children_[2 * branch.node + side] = static_cast<int32_t>(
          sides[side].count == 1 ? ~order_[sides[side].first].token : sides[side].node);
  }

  // The one that parts the two means most, of those that are balanced; or else the most even.
  size_t best_cut(const Point* points, size_t count, double mass) const {
    double left = 0, moment = 0, best = -2;
    size_t cut = 1;
    for (size_t at = 0; at + 1 < count; at++) {
      left += weights_[points[at].token];
      moment += double{weights_[points[at].token]} * points[at].along;
      const double share = std::min(left, mass - left) / mass;
      const double gain = share < balance_ ? share - 1 : moment * moment / (left * (mass - left));
      if (gain > best) best = gain, cut = at + 1;
    }
    return cut;
  }

  const float *features_, *weights_;
  const size_t width_;
  const float balance_;
  std::vector<Point> order_;
  std::vector<int32_t> children_;
  std::vector<double> masses_;
};

}  // namespace

std::vector<int32_t> grow_tree(View<float> features, View<float> weights, float balance,
                               int threads) {
  require(weights.size > 1 && features.size % (weights.size * kStride) == 0,
          "each token needs features, in sixteens");
  require(0 < balance && balance < 0.5f && threads > 0, "a setting is out of range");
  for (const float feature : features) require(std::abs(feature) < 1e6f, "a feature is too large");
  for (const float weight : weights)
    require(0 < weight && weight < 1e15f, "a weight is out of range");
  Grower grower(features, weights, balance);
  grower.grow(threads);
  return grower.heaviest_first();
}

}  // namespace lutlm
