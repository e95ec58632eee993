// A back-off model as a trie in sorted arrays, which it borrows from its file. `ngram/levels.py`
// describes them.
#pragma once

#include "container/container.h"
#include "engine.h"

namespace lutlm {

constexpr int32_t kNoNode = -1;

// The n-grams of one order. The top order has no back-offs and no children.
struct Level {
  View<int32_t> words;
  View<float> log_probs, backoffs;
  View<int32_t> children;
};

// Each parent's child for a word, or kNoNode, which a parent may be too. The caller checks ranges.
void find_children(View<int32_t> children, View<int32_t> child_words, const int32_t* parents,
                   const int32_t* words, size_t count, int32_t* found);

// A context's band says how much the model knows there: 0 if it is empty, and else by its length
// and by what it leaves to shorter ones. Mixtures store a weight for each, so they never change.
constexpr int kBands = 17;

// A state has the nodes of the last word, the last two and so on, for as far back as can still
// matter, and then kNoNode. After an impossible token, all are impossible until the end token.
class Trie final : public Engine {
 public:
  struct Match {
    double log10_prob;
    size_t length;
  };

  // Checks every index. The last unigram is the begin marker.
  Trie(const Contents& contents, const Vocabulary& vocabulary);

  double step(const uint8_t* state, int32_t token, uint8_t* next) const override;
  // As KenLM steps: the markers and impossible words are like any other.
  Match follow(const uint8_t* state, int32_t word, uint8_t* next) const;
  double score(const uint8_t* state, View<int32_t> tokens, uint8_t* next) const override;
  std::vector<double> score_many(View<int32_t> tokens, View<int64_t> stops,
                                 Totals totals) const override;
  void read(State& state, View<int32_t> tokens) const override;
  State empty_context() const override;
  void distribution(const uint8_t* state, double* probabilities) const override;
  size_t band_count() const override { return kBands; }
  size_t band(const uint8_t* state) const override;

  // Each token's score in a run of sentences, each closed by the end token, and the band of its
  // context unless `bands` is null.
  void score_tokens(const uint8_t* state, View<int32_t> tokens, double* scores,
                    uint8_t* bands) const;

 private:
  static constexpr size_t kHighestOrder = 1000;
  static constexpr int32_t kDead = -2;  // as a state's first node
  struct Context {
    size_t size;
    int32_t nodes[kHighestOrder];
  };

  void unpack(const uint8_t* state, Context& context) const;
  void pack(const Context& context, uint8_t* state) const;
  bool matters(size_t depth, int32_t node) const;
  uint8_t band_of(size_t depth, int32_t node) const;
  void score_chunk(const int32_t* tokens, size_t count, Context& context, double* scores,
                   uint8_t* bands) const;

  std::vector<Owner> owners_;
  std::vector<Level> levels_;
  std::vector<double> unigrams_;  // as probabilities
};

}  // namespace lutlm
