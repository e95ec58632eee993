#include "train/trainer.h"

#include <array>
#include <cmath>

#include "support/checks.h"
#include "train/plan.h"
#include "train/team.h"

namespace lutlm {
namespace {

constexpr size_t kWindowsPerPlan = 32;
constexpr int kRowSize = kParts * kSlice;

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
  if (kernel == "avx512") return kAvx512Passes;
  if (kernel != "plain") return kAvx2Passes;
#elif defined(LUTLM_ARM_KERNELS)
  if (kernel != "plain") return kNeonPasses;
#endif
  return kPlainPasses;
}

}  // namespace

struct Trainer::Job {
  // What one worker hands to the others.
  struct alignas(kVectorBytes) Buffers {
    std::array<Plan, 2> plans;  // one is written while the other may still be read
    Aligned<uint32_t> sums = allocate<uint32_t>(kMostTurns);
    Aligned<uint64_t> squares = allocate<uint64_t>(kLongestWindow);
  };

  View<int32_t> ids;
  uint64_t seed;
  float first_scale, last_scale;
  bool learns;
  int64_t* output_sums;  // or null
  std::vector<uint32_t> offsets{};
  std::vector<int16_t> masks{};
  std::vector<Buffers> buffers{};
  double loss = 0;
};

class Trainer::Worker {
 public:
  Worker(const Trainer& trainer, Job& job, Team& team, int number)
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
        moments_(network_.rows.size()),
        states_(allocate<int16_t>(slices_.count * kSlice)),
        activations_(allocate<Activation>(kLongestWindow * slices_.count)) {
    std::memcpy(moments_.data(), parameters_.moments, moments_.size() * sizeof(Moment));
    // `products` reads past the last turn, to places that no token may have filled.
    std::fill_n(activations_.get(), kLongestWindow * slices_.count, Activation{});
    slices_.deltas += first_slice_ * slices_.delta_stride;
    slices_.weights += first_slice_ * slices_.weight_stride;
    std::fill_n(states_.get(), slices_.count * kSlice, int16_t{0});
    nodes_.resize(network_.nodes.size());
    for (size_t node = 0; node < nodes_.size(); node++)
      nodes_[node] = {parameters_.biases[node], network_.nodes[node].rate};
  }

  void work() {
    const size_t windows = job_.offsets.size() - 1, workers = team_.size();
    const size_t plans = (windows + kWindowsPerPlan - 1) / kWindowsPerPlan;
    const auto scale_of = [&](size_t plan) {
      const float fraction = (plan + 0.5f) / plans;
      return job_.first_scale + fraction * (job_.last_scale - job_.first_scale);
    };
    for (size_t first = 0; first < plans; first += workers) {
      const size_t own = first + number_, start = own * kWindowsPerPlan, side = first / workers % 2;
      if (own < plans) {
        const size_t count = std::min(windows - start, kWindowsPerPlan);
        job_.buffers[number_].plans[side].make(network_, job_.ids,
                                               {&job_.offsets[start], count + 1}, scale_of(own),
                                               Random(job_.seed, own + 1));
      }
      team_.barrier();
      for (size_t plan = first; plan < std::min(plans, first + workers); plan++)
        follow(job_.buffers[plan - first].plans[side], scale_of(plan));
    }
    if (number_) return;
    job_.loss = loss_;
    if (!job_.learns || !plans) return;
    std::memcpy(parameters_.moments, moments_.data(), moments_.size() * sizeof(Moment));
    for (size_t node = 0; node < nodes_.size(); node++)
      parameters_.biases[node] = nodes_[node].bias;
  }

 private:
  void follow(const Plan& plan, float rate_scale) {
    for (const Plan::Window* window = plan.windows.data(); window != &plan.windows.back();
         window++) {
      const Input* inputs = &plan.inputs[window->first_input];
      const int count = window[1].first_input - window->first_input;
      passes_.forward(slices_, inputs, count, plan.rows.data(), &job_.masks[first_slice_ * kSlice],
                      states_.get(), activations_.get(), !job_.learns);
      if (job_.output_sums) {
        const size_t stride = network_.paths.tokens() * kSlice;
        passes_.add_outputs(slices_.count, &plan.targets[window->first_input], count,
                            activations_.get(), job_.output_sums + first_slice_ * stride, stride);
        continue;
      }
      const Visit* turns = &plan.turns[window->first_turn];
      const int turn_count = window[1].first_turn - window->first_turn;
      predict(turns, turn_count, rate_scale, inputs->mask);
      if (!job_.learns) {
        team_.barrier();
        continue;
      }
      passes_.update_nodes(slices_, turns, node_steps_, turn_count, activations_.get());
      passes_.backward(slices_, inputs, count, activations_.get(),
                       job_.buffers[number_].squares.get());
      const Team::Phase phase = team_.arrive();
      for (int n = 0; n < turn_count; n++)
        nodes_[index_of(turns[n]) / 2].bias -= node_steps_.of_biases[n];
      update_rows(plan, inputs, count, rate_scale, phase);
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

  // Here and below, what needs nothing from the others is done while they arrive.
  void predict(const Visit* turns, int count, float rate_scale, int chance) {
    passes_.products(slices_, turns, count, activations_.get(), job_.buffers[number_].sums.get());
    const Team::Phase phase = team_.arrive();
    const NodeState* nodes = nodes_.data();
    for (int n = 0; n < count; n += kVectorBytes / sizeof(Visit))
      prefetch(turns + 2 * kNodesAhead + n);
    for (int n = 0; n < count; n++) {
      prefetch(&nodes[index_of(turns[n + kNodesAhead]) / 2]);
      node_steps_.nodes[n] = nodes[index_of(turns[n]) / 2];
    }
    team_.wait_for(phase);
    std::copy_n(job_.buffers[0].sums.get(), count, node_steps_.products);
    for (size_t other = 1; other < job_.buffers.size(); other++) {
      const uint32_t* part = job_.buffers[other].sums.get();
      for (int n = 0; n < count; n++) node_steps_.products[n] += part[n];
    }
    const float to_logit =
        1 / (float{kOutputOne} * kWeightOne * (1 - job_.learns * network_.dropout));
    const int32_t loss = passes_.choose_node_steps(turns, count, outcomes().data(), to_logit,
                                                   rate_scale, chance, node_steps_);
    loss_ += double{1} * loss / kLossSteps;
  }

  void update_rows(const Plan& plan, const Input* inputs, int tokens, float rate_scale,
                   Team::Phase phase) {
    const uint32_t first = inputs[0].first_row;
    const int count = inputs[tokens].first_row - first;
    const Visit* rows = &plan.rows[first];
    const float* rates = &plan.row_rates[first];
    for (int n = 0; n < count; n += kVectorBytes / sizeof(Visit))
      prefetch(rows + 2 * kRowsAhead + n), prefetch(rates + kRowsAhead + n);
    for (int n = 0; n < count; n++) prefetch(&moments_[index_of(rows[n + kRowsAhead])]);
    team_.wait_for(phase);
    int64_t totals[kLongestWindow] = {};
    for (const Job::Buffers& each : job_.buffers)
      for (int place = 0; place < tokens; place++) totals[place] += each.squares[place];
    float squares[kLongestWindow];
    for (int place = 0; place < tokens; place++)
      squares[place] = static_cast<float>(totals[place]) / (network_.slices * kRowSize);
    passes_.choose_row_steps(rows, rates, count, squares, moments_.data(), rate_scale, inputs->mask,
                             row_steps_);
    passes_.update_rows(slices_, rows, row_steps_, count, activations_.get());
  }

  const Network& network_;
  const Passes& passes_;
  Job& job_;
  Team& team_;
  const int number_, first_slice_;
  Slices slices_;
  const Parameters parameters_;
  // Every worker makes the same changes to these, each in its own copy, so that none waits.
  std::vector<Moment> moments_;
  std::vector<NodeState> nodes_;
  const Aligned<int16_t> states_;
  const Aligned<Activation> activations_;
  NodeSteps node_steps_;
  RowSteps row_steps_;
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
  require(n.rows.size() <= kMostIndices, "there are too many rows");
  std::vector<uint8_t> lengths;
  for (const RowRule& row : n.rows) {
    require_range<int32_t>({&row.parent, 1}, row.cut > 0 ? 0 : -1, lengths.size());
    lengths.push_back(row.parent < 0 ? 1 : lengths[row.parent] + 1);
    require(lengths.back() <= kLongestChain, "a chain of rows is too long");
  }
  for (const NodeRule& node : n.nodes) require(node.rate >= 0, "a rate is negative");
}

Trainer::Result Trainer::learn(View<int32_t> ids, uint64_t seed, float first_scale,
                               float last_scale, int threads) {
  require(std::isfinite(first_scale + last_scale) && first_scale >= 0 && last_scale >= 0,
          "a scale of the rates is out of range");
  Job job{ids, seed, first_scale, last_scale, true, nullptr};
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
  job.offsets = cut_windows(job.ids, network_.end, network_.slices);
  job.buffers.resize(std::clamp(threads, 1, network_.slices));
  const double asleep = Team::run(
      static_cast<int>(job.buffers.size()),
      [&](Team& team, int number) { std::make_unique<Worker>(*this, job, team, number)->work(); });
  return {job.loss, asleep};
}

std::vector<uint8_t> Trainer::fold(View<int32_t> chains) const {
  require_range(chains, 0, network_.rows.size());
  std::vector<uint8_t> folded(chains.size * network_.slices * kRowSize);
  uint8_t* next = folded.data();
  for (int32_t row : chains) {
    Visit chain[kLongestChain];
    int length = 0;
    for (; row >= 0; row = network_.rows[row].parent) chain[length++] = visit_of(row, 0);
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
