#include "mixture.h"

#include <cmath>

#include "support/checks.h"

namespace lutlm {
namespace {

// A file may hold any number, and their products must neither vanish nor overflow.
constexpr double kLargestFactor = 1e12;

double within(const Json& stored, double lowest, double highest) {
  require(lowest < stored.number() && stored.number() < highest, "a weight is out of range");
  return stored.number();
}

}  // namespace

void Mixture::add(std::unique_ptr<Engine> engine, const Vocabulary& own, const Vocabulary& joint,
                  const Json& settings) {
  Component component{std::move(engine), start_.size(), {}, {}, own.unknown()};
  const double weight = within(settings["weight"], 1e-310, kLargestFactor);
  for (const Json& factor : settings["band_factors"].items())
    component.weights.push_back(weight * within(factor, 1 / kLargestFactor, kLargestFactor));
  if (component.weights.empty()) component.weights.assign(component.engine->band_count(), weight);
  require(component.weights.size() == component.engine->band_count(), "a band lacks its weight");

  size_t lacking = 0;
  for (int32_t token = 0; token < joint.begin(); token++) {
    const int32_t id = component.ids.emplace_back(own.id_of(joint.token(token)));
    lacking += id == kOutside || (id == own.unknown() && token != unknown_);
  }
  require(own.size() + lacking == joint.size(), "a model has a token that the mixture lacks");
  if (lacking) {
    component.unknown_share = settings.has("unknown_share")
                                  ? within(settings["unknown_share"], 0, 1)
                                  : 1 / (static_cast<double>(lacking) + 1);
    component.lacking_share = (1 - component.unknown_share) / static_cast<double>(lacking);
  }

  start_.push_back(1);
  start_.insert(start_.end(), component.engine->start().begin(), component.engine->start().end());
  carries_state_ |= component.engine->carries_state();
  components_.push_back(std::move(component));
}

double Mixture::share_of(const Component& component, int32_t token) const {
  if (component.ids[token] != component.unknown) return 1;
  return token == unknown_ ? component.unknown_share : component.lacking_share;
}

double Mixture::step(const uint8_t* state, int32_t token, uint8_t* next) const {
  double running = 0, highest = kImpossible, total = 0;  // the total is relative to the highest
  for (const Component& component : components_) {
    const size_t offset = component.offset, bytes = 1 + component.engine->start().size();
    const double weight = component.weight_in(state);
    const int32_t id = component.ids[token];
    running += weight;
    double term = kImpossible;
    if (weight > 0 && id != kOutside)
      term = component.engine->step(state + offset + 1, id, next + offset + 1) +
             std::log10(weight * share_of(component, token));
    if (term > kImpossible) {
      next[offset] = 1;
      const double lesser = std::exp2(-std::abs(term - highest) / kLog10Of2);
      total = term > highest ? total * lesser + 1 : total + lesser;
      highest = std::max(highest, term);
    } else if (token == end_) {
      std::copy_n(&start_[offset], bytes, next + offset);
    } else {
      std::fill_n(next + offset, bytes, uint8_t{0});
    }
  }
  return total > 0 ? highest + std::log10(total) - std::log10(running) : kImpossible;
}

void Mixture::distribution(const uint8_t* state, double* probabilities) const {
  double running = 0;
  for (const Component& component : components_) running += component.weight_in(state);
  std::fill_n(probabilities, token_count_, 0.0);
  for (const Component& component : components_) {
    if (!component.weight_in(state)) continue;
    const double weight = component.weight_in(state) / running;
    std::vector<double> own(component.engine->token_count());
    component.engine->distribution(state + component.offset + 1, own.data());
    for (int32_t token = 0; token < static_cast<int32_t>(token_count_); token++)
      if (const int32_t id = component.ids[token]; id != kOutside)
        probabilities[token] += weight * share_of(component, token) * own[id];
  }
}

State Mixture::empty_context() const {
  State state = start_;
  for (const Component& component : components_) {
    const State own = component.engine->empty_context();
    std::copy(own.begin(), own.end(), &state[component.offset + 1]);
  }
  return state;
}

}  // namespace lutlm
