// A weighted average of several models' predictions. `mixture/language_model.py` defines it.
#pragma once

#include <memory>

#include "container/json.h"
#include "engine.h"

namespace lutlm {

// A state has, for each model, a byte that is 1 while it runs, and then its state. A model that
// finds a token impossible has nothing more to say of that sentence, and its bytes are all 0.
class Mixture : public Engine {
 public:
  explicit Mixture(const Vocabulary& vocabulary) : Engine(vocabulary, false) {}
  // `settings` is the model's entry in the description.
  void add(std::unique_ptr<Engine> engine, const Vocabulary& own, const Vocabulary& joint,
           const Json& settings);

  double step(const uint8_t* state, int32_t token, uint8_t* next) const override;
  void distribution(const uint8_t* state, double* probabilities) const override;
  State empty_context() const override;

 private:
  struct Component {
    std::unique_ptr<Engine> engine;
    size_t offset;                // in the state
    std::vector<double> weights;  // for each band
    std::vector<int32_t> ids;     // its own, for each of the mixture's tokens
    int32_t unknown;
    // Of its probability for `<unk>`: what stays there, and what each token that it lacks gets.
    double unknown_share = 1, lacking_share = 0;

    double weight_in(const uint8_t* state) const {
      return state[offset] ? weights[engine->band(state + offset + 1)] : 0;
    }
  };

  double share_of(const Component& component, int32_t token) const;

  std::vector<Component> components_;
};

}  // namespace lutlm
