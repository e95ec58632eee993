#include "automata/elman.h"

#include <cmath>
#include <functional>
#include <utility>

#include "support/checks.h"
#include "support/interrupt_check.h"

namespace lutlm {
namespace {

constexpr double kSparsemaxFloor = 1e-12;  // as SPARSEMAX_FLOOR in rnn/stepper.py

// Between calls every sum is 0 and no row is marked, so a step never sweeps the whole layer.
struct Scratch {
  std::vector<double> sums, dense;
  std::vector<uint8_t> marked;
  std::vector<int32_t> touched;
  Activities features;
};
thread_local Scratch thread_scratch;

void require_in_range(double value) {
  if (!(value < HUGE_VAL)) throw std::overflow_error("a sum is infinite or undefined");
}

// Only active columns are added, which is the rule 0 * -inf = 0.
void dense_product(const Layer& layer, const Activities& values, double* sums) {
  std::fill(sums, sums + layer.outputs(), 0.0);
  for (const auto [unit, value] : values)
    for (int64_t at = layer.offsets[unit]; at < layer.offsets[unit + 1]; at++)
      sums[layer.rows[at]] += layer.weights[at] * value;
  for (size_t row = 0; row < layer.outputs(); row++) sums[row] += layer.bias[row];
}

void log_softmax(double* logits, size_t size, double highest) {
  double total = 0;
  for (size_t at = 0; at < size; at++) total += std::exp(logits[at] -= highest);
  const double log_total = std::log(total);
  for (size_t at = 0; at < size; at++) logits[at] -= log_total;
}

void log_sparsemax(double* logits, size_t size, double highest, std::vector<double>& sorted) {
  for (size_t at = 0; at < size; at++) logits[at] -= highest;
  sorted.assign(logits, logits + size);
  std::sort(sorted.begin(), sorted.end(), std::greater<>());
  double total = 0;
  size_t kept = 0;
  while (kept < size && 1 + (kept + 1) * sorted[kept] > total + sorted[kept])
    total += sorted[kept++];
  const double cut = (total - 1) / kept;
  for (size_t at = 0; at < size; at++)
    logits[at] = logits[at] - cut > kSparsemaxFloor ? std::log(logits[at] - cut) : kImpossible;
}

void log_normalise(double* amounts, size_t size) {
  double total = 0;
  for (size_t at = 0; at < size; at++) total += std::max(amounts[at], 0.0);
  require_in_range(total);
  for (size_t at = 0; at < size; at++)
    amounts[at] = amounts[at] > 0 ? std::log(amounts[at]) - std::log(total) : kImpossible;
}

}  // namespace

Layer::Layer(View<int64_t> given_offsets, View<int32_t> given_rows, View<double> given_weights,
             View<double> given_bias)
    : offsets(given_offsets.begin(), given_offsets.end()),
      rows(given_rows.begin(), given_rows.end()),
      weights(given_weights.begin(), given_weights.end()),
      bias(given_bias.begin(), given_bias.end()) {
  require(rows.size() == weights.size() && bias.size() < INT32_MAX, "a layer's sizes do not fit");
  require_offsets(given_offsets, rows.size());
  require_range(given_rows, 0, bias.size());
  for (size_t row = 0; row < bias.size(); row++)
    if (bias[row] > 0) restless.push_back(static_cast<int32_t>(row));
}

Elman::Elman(Layer recurrence, std::vector<Layer> readout, Layer output, Layer mask,
             Activities start, std::string_view activation, std::string_view projection,
             int substeps, bool rescale)
    : recurrence_(std::move(recurrence)),
      readout_(std::move(readout)),
      output_(std::move(output)),
      mask_(std::move(mask)),
      start_(std::move(start)),
      heaviside_(activation == "heaviside"),
      projection_(projection == "softmax"     ? Projection::kSoftmax
                  : projection == "sparsemax" ? Projection::kSparsemax
                                              : Projection::kNormalise),
      substeps_(substeps),
      rescale_(rescale) {
  size_t width = recurrence_.outputs();
  require(tokens() && recurrence_.inputs() == width + tokens() - 1, "the input does not fit");
  for (const Layer& layer : readout_)
    require(std::exchange(width, layer.outputs()) == layer.inputs(), "the read-out does not fit");
  require(output_.inputs() == width && mask_.inputs() == width && mask_.outputs() == tokens(),
          "the output does not fit");
  check(start_);
}

void Elman::check(const Activities& hidden) const {
  for (const Activity activity : hidden)
    require(static_cast<uint64_t>(activity.unit) < recurrence_.outputs(), "there is no such unit");
}

void Elman::apply(const Layer& layer, Activities& values) const {
  Scratch& scratch = thread_scratch;
  if (scratch.touched.size() <= layer.outputs()) {
    scratch.sums.resize(layer.outputs());
    scratch.marked.resize(layer.outputs());
    scratch.touched.resize(layer.outputs() + 1);
  }
  values.reserve(layer.outputs());  // nothing may throw while the scratch is dirty
  double* sums = scratch.sums.data();
  uint8_t* marked = scratch.marked.data();
  int32_t* touched = scratch.touched.data();
  size_t count = 0;
  const auto touch = [&](int32_t row) {
    touched[count] = row;
    count += !std::exchange(marked[row], 1);
  };
  for (const int32_t row : layer.restless) touch(row);
  const int32_t* rows = layer.rows.data();
  const double* weights = layer.weights.data();
  for (const auto [unit, value] : values) {
    for (int64_t at = layer.offsets[unit], stop = layer.offsets[unit + 1]; at < stop; at++) {
      touch(rows[at]);
      sums[rows[at]] += weights[at] * value;
    }
  }
  values.clear();
  for (size_t at = 0; at < count; at++) {
    const int32_t row = touched[at];
    marked[row] = 0;
    const double sum = std::exchange(sums[row], 0) + layer.bias[row];
    if (!(sum <= 0)) values.push_back({row, sum});
  }
  for (Activity& activity : values) {
    require_in_range(activity.value);
    if (heaviside_) activity.value = 1;
  }
  std::sort(values.begin(), values.end(), [](Activity a, Activity b) { return a.unit < b.unit; });
}

void Elman::advance(Activities& hidden, int32_t symbol) const {
  for (int substep = 0; substep < substeps_; substep++) {
    hidden.push_back({static_cast<int64_t>(recurrence_.outputs()) + symbol, 1});
    apply(recurrence_, hidden);
  }
  if (!rescale_) return;
  double total = 0;
  for (const Activity activity : hidden) total += activity.value;
  require_in_range(total);
  for (Activity& activity : hidden) activity.value /= total;
  const auto vanished = [](Activity activity) { return activity.value == 0; };
  hidden.erase(std::remove_if(hidden.begin(), hidden.end(), vanished), hidden.end());
}

void Elman::log_probabilities(const Activities& hidden, double* logs) const {
  Scratch& scratch = thread_scratch;
  scratch.features = hidden;
  for (const Layer& layer : readout_) apply(layer, scratch.features);
  dense_product(output_, scratch.features, logs);
  scratch.dense.resize(tokens());
  dense_product(mask_, scratch.features, scratch.dense.data());
  double highest = kImpossible;
  for (size_t token = 0; token < tokens(); token++) {
    require_in_range(logs[token]);
    if (scratch.dense[token] > 0) logs[token] = kImpossible;
    highest = std::max(highest, logs[token]);
  }
  if (highest == kImpossible) return;
  switch (projection_) {
    case Projection::kSoftmax:
      return log_softmax(logs, tokens(), highest);
    case Projection::kSparsemax:
      return log_sparsemax(logs, tokens(), highest, scratch.dense);
    case Projection::kNormalise:
      return log_normalise(logs, tokens());
  }
}

void Elman::score_lines(View<int32_t> ids, View<int64_t> stops, double* scores,
                        double* by_token) const {
  if (by_token) std::fill_n(by_token, ids.size, kImpossible);
  require_range(ids, -1, tokens());
  const int32_t end = static_cast<int32_t>(tokens()) - 1;
  std::vector<double> logs(tokens());
  Activities hidden;
  InterruptCheck interrupts;
  for (size_t line = 0; line < stops.size; line++) {
    hidden = start_;
    double total = 0;
    for (int64_t at = line ? stops[line - 1] : 0; at < stops[line]; at++) {
      interrupts.check(substeps_ + hidden.size());
      log_probabilities(hidden, logs.data());
      total += ids[at] < 0 ? kImpossible : logs[ids[at]];
      if (total == kImpossible) break;
      if (by_token) by_token[at] = logs[ids[at]];
      if (ids[at] == end)
        hidden = start_;
      else
        advance(hidden, ids[at]);
    }
    scores[line] = total;
  }
}

}  // namespace lutlm
