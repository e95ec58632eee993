#include "train/trainer.h"

#include <array>
#include <cmath>

#include "checks.h"
#include "train/plan.h"
#include "train/team.h"

namespace lutlm {
namespace {

constexpr size_t kWindowsPerPlan = 32;
constexpr size_t kMostTurns =
    size_t{kLongestWindow} * kDeepest + 80;  // no two arrays share a cache set
constexpr int kRowSize = kParts * kSlice;
constexpr int kFinest = (1 << kFineBits) - 1;
constexpr float kMomentVisits = 200;
constexpr float kBiasPace = 0.3f;  // of the weights'
constexpr int kOutcomeSteps = 32, kLastOutcome = 12 * kOutcomeSteps, kLossSteps = 1 << 13;

// For each logit against the turn that was taken.
struct Outcome {
  int32_t loss;
  float slope;
};
using Outcomes = std::array<Outcome, 2 * kLastOutcome + 1>;

const Outcomes& outcomes() {
  static const Outcomes table = [] {
    Outcomes made;
    for (int at = 0; at <= 2 * kLastOutcome; at++) {
      const double against = double{1} * (at - kLastOutcome) / kOutcomeSteps;
      made[at] = {static_cast<int32_t>(std::lround(kLossSteps * std::log1p(std::exp(against)))),
                  static_cast<float>(1 / (1 + std::exp(-against)))};
    }
    return made;
  }();
  return table;
}

const Passes& passes_for([[maybe_unused]] std::string_view kernel) {
#if defined(LUTLM_X86_KERNELS)
  if (kernel != "plain") return kAvx2Passes;
#elif defined(LUTLM_ARM_KERNELS)
  if (kernel != "plain") return kNeonPasses;
#endif
  return kPlainPasses;
}

// Written so that NaN gives the lowest.
float held(float value, float lowest, float highest) {
  value = value > lowest ? value : lowest;
  return value < highest ? value : highest;
}

}  // namespace

struct Trainer::Job {
  // What one member hands to the others.
  struct alignas(kVectorBytes) Desk {
    std::array<Plan, 2> plans;  // one is written while the other may still be read
    Aligned<uint32_t> sums = allocate<uint32_t>(kMostTurns);
    Aligned<uint64_t> squares = allocate<uint64_t>(kLongestWindow);
  };

  View<int32_t> ids;
  uint64_t seed;
  float first_pace, last_pace;
  bool learns;
  int64_t* output_sums;  // or null
  std::vector<uint32_t> offsets{};
  std::vector<int16_t> masks{};
  std::vector<Desk> desks{};
  double loss = 0;
};

class Trainer::Member {
 public:
  Member(const Trainer& trainer, Job& job, Team& team, int number)
      : network_(trainer.network_),
        passes_(trainer.passes_),
        job_(job),
        team_(team),
        number_(number),
        first_slice_(network_.slices * number / team.size()),
        slices_{trainer.parameters_.deltas, trainer.parameters_.weights,
                network_.rows.size() * kRowSize, network_.nodes.size() * kSlice,
                network_.slices * (number + 1) / team.size() - first_slice_},
        parameters_(trainer.parameters_),
        moments_(parameters_.moments, parameters_.moments + 2 * network_.rows.size()),
        states_(allocate<int16_t>(slices_.count * kSlice)),
        activations_(allocate<Activation>(kLongestWindow * slices_.count)),
        sums_(allocate<uint32_t>(kMostTurns)) {
    slices_.deltas += first_slice_ * slices_.delta_stride;
    slices_.weights += first_slice_ * slices_.weight_stride;
    std::fill_n(states_.get(), slices_.count * kSlice, int16_t{0});
    nodes_.resize(network_.nodes.size());
    for (size_t node = 0; node < nodes_.size(); node++)
      nodes_[node] = {parameters_.biases[node], network_.nodes[node].rate};
  }

  void work() {
    const size_t windows = job_.offsets.size() - 1, members = team_.size();
    const size_t plans = (windows + kWindowsPerPlan - 1) / kWindowsPerPlan;
    const auto pace_of = [&](size_t plan) {
      const float share = (plan + 0.5f) / plans;
      return job_.first_pace + share * (job_.last_pace - job_.first_pace);
    };
    for (size_t first = 0; first < plans; first += members) {
      const size_t own = first + number_, start = own * kWindowsPerPlan, side = first / members % 2;
      if (own < plans) {
        const size_t count = std::min(windows - start, kWindowsPerPlan);
        job_.desks[number_].plans[side].make(network_, job_.ids, {&job_.offsets[start], count + 1},
                                             pace_of(own), Random(job_.seed, own + 1));
      }
      team_.meet();
      for (size_t plan = first; plan < std::min(plans, first + members); plan++)
        follow(job_.desks[plan - first].plans[side], pace_of(plan));
    }
    if (number_) return;
    job_.loss = loss_;
    if (!job_.learns || !plans) return;
    std::copy(moments_.begin(), moments_.end(), parameters_.moments);
    for (size_t node = 0; node < nodes_.size(); node++)
      parameters_.biases[node] = nodes_[node].bias;
  }

 private:
  struct Node {
    float bias, rate;
  };

  void follow(const Plan& plan, float pace) {
    Job::Desk& desk = job_.desks[number_];
    for (const Plan::Window* window = plan.windows.data(); window != &plan.windows.back();
         window++) {
      const Input* inputs = &plan.inputs[window->first_input];
      const int count = window[1].first_input - window->first_input;
      passes_.forward(slices_, inputs, count, plan.rows.data(), &job_.masks[first_slice_ * kSlice],
                      states_.get(), activations_.get());
      if (job_.output_sums) {
        add_outputs(&plan.targets[window->first_input], count);
        continue;
      }
      const Visit* turns = &plan.turns[window->first_turn];
      const int turn_count = window[1].first_turn - window->first_turn;
      passes_.products(slices_, turns, turn_count, activations_.get(), desk.sums.get());
      team_.meet();
      choose_node_steps(turns, turn_count, pace, inputs->mask);
      if (!job_.learns) {
        team_.meet();
        continue;
      }
      passes_.update_nodes(slices_, turns, node_steps_, turn_count, activations_.get());
      passes_.backward(slices_, inputs, count, activations_.get(), desk.squares.get());
      team_.meet();
      const uint32_t first_row = inputs[0].first_row;
      const int row_count = inputs[count].first_row - first_row;
      choose_row_steps(&plan.rows[first_row], &plan.row_rates[first_row], row_count, count, pace,
                       inputs->mask >> kFineBits);
      passes_.update_rows(slices_, &plan.rows[first_row], row_steps_, row_count,
                          activations_.get());
    }
    for (int slice = 0; slice < slices_.count; slice++) {
      int16_t* deltas = slices_.deltas + slice * slices_.delta_stride;
      int16_t* weights = slices_.weights + slice * slices_.weight_stride;
      for (const size_t row : plan.shrunk_rows)
        passes_.shrink(deltas + row * kRowSize, kRowSize, kShrinkShare);
      for (const size_t node : plan.shrunk_nodes)
        passes_.shrink(weights + node * kSlice, kSlice, kShrinkShare);
    }
  }

  // In several loops, so that all but the look-ups run on vectors.
  void choose_node_steps(const Visit* turns, int count, float pace, int chance) {
    uint32_t* sums = sums_.get();
    std::copy_n(job_.desks[0].sums.get(), count, sums);
    for (size_t other = 1; other < job_.desks.size(); other++) {
      const uint32_t* part = job_.desks[other].sums.get();
      for (int n = 0; n < count; n++) sums[n] += part[n];
    }
    Node* nodes = nodes_.data();
    for (int n = 0; n < count; n++) {
      prefetch(&nodes[turns[n + kNodesAhead].index / 2]);
      looked_up_[n] = nodes[turns[n].index / 2];
    }
    const float scale = 1 / (float{kOutputOne} * kWeightOne * (1 - job_.learns * network_.dropout));
    for (int n = 0; n < count; n++) {
      const float sign = static_cast<float>(1 - 2 * static_cast<int>(turns[n].index % 2));
      const float against = sign * (static_cast<int32_t>(sums[n]) * scale + looked_up_[n].bias);
      const float place =
          held(against * kOutcomeSteps + (kLastOutcome + 0.5f), 0, 2 * kLastOutcome);
      places_[n] = static_cast<int32_t>(place), signs_[n] = sign;
    }
    const Outcome* table = outcomes().data();
    for (int n = 0; n < count; n++) outcomes_[n] = table[places_[n]];

    const float to_factor = float{1 << 15} * kWeightOne / kOutputOne;
    int32_t loss = 0;
    for (int n = 0; n < count; n++) {
      const float error = signs_[n] * outcomes_[n].slope;
      const float factor = error * held(pace * to_factor * looked_up_[n].rate, 0, INT16_MAX);
      node_steps_[n].error = static_cast<int16_t>(error * INT16_MAX);
      const int fine = std::abs(factor) < (INT16_MAX >> kFineBits) ? -1 : 0;
      node_steps_[n].factor = static_cast<int16_t>(factor * (1 + (kFinest & fine)));
      node_steps_[n].dither = static_cast<int16_t>((chance + 7 * n) & kFinest & fine);
      node_steps_[n].fine_bits = static_cast<int16_t>(kFineBits & fine);
      bias_steps_[n] = factor * (kBiasPace / to_factor);
      loss += outcomes_[n].loss;
    }
    loss_ += double{1} * loss / kLossSteps;
    for (int n = 0; n < count; n++) nodes[turns[n].index / 2].bias -= bias_steps_[n];
  }

  // Each step is divided by the root of its row's mean square gradient.
  void choose_row_steps(const Visit* rows, const float* rates, int count, int tokens, float pace,
                        int chance) {
    float squares[kLongestWindow], means[kLongestWindow * kLongestChain];
    for (int place = 0; place < tokens; place++) {
      int64_t total = 0;
      for (const Job::Desk& desk : job_.desks) total += desk.squares[place];
      squares[place] = static_cast<float>(total) / (network_.slices * kRowSize);
    }
    for (int n = 0; n < count; n++) {
      float* moment = moments_.data() + 2 * size_t{rows[n].index};
      prefetch(moments_.data() + 2 * size_t{rows[n + kRowsAhead].index});
      moment[1] = held(moment[1] + 1, 1, kMomentVisits);
      means[n] = moment[0] += (squares[rows[n].place] - moment[0]) / moment[1];
    }
    for (int n = 0; n < count; n++) {
      const float factor = pace * rates[n] * kWeightOne / std::sqrt(means[n] + 1);
      const int fine = factor * (1 << kFineBits) < kLargestRowFactor ? -1 : 0;
      const auto fixed =
          static_cast<int32_t>(held(factor, 0, kLargestRowFactor) * ((1 + (kFinest & fine)) << 15));
      row_steps_[n].whole = static_cast<int16_t>(fixed >> 15);
      row_steps_[n].fraction = static_cast<int16_t>(fixed & INT16_MAX);
      row_steps_[n].dither = static_cast<int16_t>((chance + 7 * n) & kFinest & fine);
      row_steps_[n].fine_bits = static_cast<int16_t>(kFineBits & fine);
    }
  }

  void add_outputs(const int32_t* targets, int count) {
    const Activation* at = activations_.get();
    for (int place = 0; place < count; place++) {
      int64_t* sums =
          job_.output_sums + (size_t{1} * targets[place] * network_.slices + first_slice_) * kSlice;
      for (int slice = 0; slice < slices_.count; slice++, at++)
        for (const int16_t output : at->output) *sums++ += output;
    }
  }

  const Network& network_;
  const Passes& passes_;
  Job& job_;
  Team& team_;
  const int number_, first_slice_;
  Slices slices_;
  const Parameters parameters_;
  // Every member makes the same changes to these, each in its own copy, so that none waits.
  std::vector<float> moments_;
  std::vector<Node> nodes_;
  const Aligned<int16_t> states_;
  const Aligned<Activation> activations_;
  const Aligned<uint32_t> sums_;
  Node looked_up_[kMostTurns];
  int32_t places_[kMostTurns];
  float signs_[kMostTurns], bias_steps_[kMostTurns];
  Outcome outcomes_[kMostTurns];
  NodeStep node_steps_[kMostTurns];
  RowStep row_steps_[kLongestWindow * kLongestChain];
  double loss_ = 0;
};

Trainer::Trainer(Network network, Parameters parameters, std::string_view kernel)
    : network_(std::move(network)), parameters_(parameters), passes_(passes_for(kernel)) {
  const Network& n = network_;
  require(n.paths.tokens() == n.contexts.tokens() && n.nodes.size() == n.paths.nodes() &&
              n.first_rows.size() == n.contexts.size(),
          "the network's parts differ in size");
  require(n.slices > 0 && 0 <= n.dropout && n.dropout < 1, "a setting is out of range");
  require_range<int32_t>({&n.end, 1}, 0, n.paths.tokens());
  require_range<int32_t>({n.first_rows.data(), n.first_rows.size()}, 0, n.rows.size());
  std::vector<uint8_t> lengths;
  for (const RowRule& row : n.rows) {
    require_range<int32_t>({&row.parent, 1}, row.cut > 0 ? 0 : -1, lengths.size());
    lengths.push_back(row.parent < 0 ? 1 : lengths[row.parent] + 1);
    require(lengths.back() <= kLongestChain, "a chain of rows is too long");
  }
  for (const NodeRule& node : n.nodes) require(node.rate >= 0, "a rate is negative");
}

Trainer::Result Trainer::learn(View<int32_t> ids, uint64_t seed, float first_pace, float last_pace,
                               int threads) {
  require(std::isfinite(first_pace + last_pace) && first_pace >= 0 && last_pace >= 0,
          "a pace is out of range");
  Job job{ids, seed, first_pace, last_pace, true, nullptr};
  Random random(seed, 0);
  job.masks.resize(kMasks + network_.slices * kSlice);
  for (int16_t& mask : job.masks) mask = random.uniform() < network_.dropout ? 0 : -1;
  return run(job, threads);
}

Trainer::Result Trainer::measure(View<int32_t> ids, int threads) const {
  Job job{ids, 0, 0, 0, false, nullptr};
  return run(job, threads);
}

Trainer::Result Trainer::add_outputs(View<int32_t> ids, int64_t* sums, int threads) const {
  Job job{ids, 0, 0, 0, false, sums};
  return run(job, threads);
}

Trainer::Result Trainer::run(Job& job, int threads) const {
  require(job.ids.size < UINT32_MAX, "there are too many ids for one pass");
  for (const int32_t id : job.ids)
    require(id == kRunsOn || static_cast<uint32_t>(id) < network_.paths.tokens(), "no such token");
  job.masks.resize(kMasks + network_.slices * kSlice, -1);
  job.offsets = cut_windows(job.ids, network_.end);
  job.desks.resize(std::clamp(threads, 1, network_.slices));
  const double asleep = Team::run(static_cast<int>(job.desks.size()), [&](Team& team, int number) {
    std::make_unique<Member>(*this, job, team, number)->work();
  });
  return {job.loss, asleep};
}

std::vector<uint8_t> Trainer::fold(View<int32_t> chains) const {
  require_range(chains, 0, network_.rows.size());
  std::vector<uint8_t> folded(chains.size * network_.slices * kRowSize);
  uint8_t* next = folded.data();
  for (int32_t row : chains) {
    Visit chain[kLongestChain];
    int length = 0;
    for (; row >= 0; row = network_.rows[row].parent) chain[length++].index = row;
    for (int slice = 0; slice < network_.slices; slice++) {
      int16_t codes[kRowSize];
      passes_.fold(parameters_.deltas + slice * network_.rows.size() * kRowSize, chain, length,
                   codes);
      for (const int16_t code : codes) *next++ = static_cast<uint8_t>(code);
    }
  }
  return folded;
}

}  // namespace lutlm
