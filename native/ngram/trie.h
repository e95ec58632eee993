// A back-off model as a trie in sorted arrays, which it borrows. `ngram/levels.py` describes them.
#pragma once

#include <cstdint>
#include <vector>

#include "memory.h"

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

// The nodes of the last word, the last two and so on, for as far back as can still matter.
using Context = std::vector<int32_t>;

// A context's band says how much the model knows there: 0 if it is empty, and else by its length
// and by what it leaves to shorter ones. Mixtures store a weight for each, so they never change.
constexpr int kBands = 17;

class Trie {
 public:
  struct Match {
    double log10_prob;
    size_t length;
  };

  // Checks every index. The last unigram is the begin marker.
  Trie(std::vector<Level> levels, int32_t end);

  size_t token_count() const { return unigrams_.size(); }
  const Context& start() const { return start_; }
  void check(const Context& context) const;

  // The begin and end markers are words like any other here.
  Match follow(Context& context, int32_t word) const;
  void distribution(const Context& context, double* probabilities) const;
  uint8_t band(const Context& context) const;
  // Each token's log10 probability in a run of sentences, each closed by the end token, and the
  // band of its context unless `bands` is null.
  void score_tokens(View<int32_t> tokens, double* scores, uint8_t* bands) const;

 private:
  bool matters(size_t depth, int32_t node) const;
  uint8_t band_of(size_t depth, int32_t node) const;
  void trim(Context& context) const;
  void score_chunk(const int32_t* tokens, size_t count, Context& context, double* scores,
                   uint8_t* bands) const;

  std::vector<Level> levels_;
  int32_t end_;
  std::vector<double> unigrams_;  // as probabilities
  Context start_;
};

}  // namespace lutlm
