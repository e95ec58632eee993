// What every kind of model can do with token ids. A state is plain bytes, at any alignment.
//
// Every call is const, so threads may share an engine. Callers check token ids and the size of
// states, whose bytes may be anything. A state may be its own `next`. Scores are log10.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "support/memory.h"
#include "text/vocabulary.h"

namespace lutlm {

using State = std::vector<uint8_t>;
using Ranking = std::vector<std::pair<int32_t, double>>;  // tokens and probabilities, best first
// For one state: from a count and some tokens to so many of the likeliest of them. It may leave out
// those that are less likely than its last argument.
using Ranker = std::function<Ranking(size_t, View<int32_t>, double)>;

enum class Totals { kByLine, kByToken };

class Engine {
 public:
  virtual ~Engine() = default;

  size_t token_count() const { return token_count_; }
  const State& start() const { return start_; }
  // Whether the end token is read like any other, and does not lead back to the start.
  bool carries_state() const { return carries_state_; }

  // It allocates nothing.
  virtual double step(const uint8_t* state, int32_t token, uint8_t* next) const = 0;
  virtual void distribution(const uint8_t* state, double* probabilities) const = 0;

  // The others follow from those two. A kind overrides any that it can do sooner.
  // Several states, each on its own token.
  virtual void step_many(View<int32_t> tokens, const uint8_t* const* states, uint8_t* const* next,
                         double* scores) const;
  // One stream. `next` may be null.
  virtual double score(const uint8_t* state, View<int32_t> tokens, uint8_t* next) const;
  // Line i ends with the end token, before tokens[stops[i]].
  virtual std::vector<double> score_many(View<int32_t> tokens, View<int64_t> stops,
                                         Totals totals) const;
  // The state after some tokens, of which any may be kOutside.
  virtual void read(State& state, View<int32_t> tokens) const;
  // The state for text that does not start a sentence, where what came before is unknown.
  virtual State empty_context() const;

  virtual Ranking top(const uint8_t* state, size_t count) const;
  // The state must outlive it.
  virtual Ranker ranker(const uint8_t* state) const;
  // A token for a uniform number below 1, or kOutside if none can follow.
  virtual int32_t draw(const uint8_t* state, double temperature, double uniform) const;

  // A kind may sort its states into bands by how much it knows there, for a mixture.
  virtual size_t band_count() const { return 1; }
  virtual size_t band(const uint8_t*) const { return 0; }

 protected:
  Engine(const Vocabulary& vocabulary, bool carries_state)
      : token_count_(vocabulary.size()),
        end_(vocabulary.end()),
        unknown_(vocabulary.unknown()),
        carries_state_(carries_state) {}

  const size_t token_count_;
  const int32_t end_, unknown_;
  bool carries_state_;
  State start_;
};

// So many of the likeliest among some tokens. Of those that are as likely, the first comes first.
Ranking likeliest(const double* probabilities, size_t count, View<int32_t> among);

}  // namespace lutlm
