// A back-off model as a trie in sorted arrays, which it borrows from its file. `ngram/levels.py`
// describes them.
#pragma once

#include "container/container.h"
#include "ngram/backoff_engine.h"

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

// A state has the nodes of the last word, the last two and so on, for as far back as can still
// matter, and then kNoNode.
class Trie final : public BackoffEngine {
 public:
  // Checks every index. The last unigram is the begin marker.
  Trie(const Contents& contents, const Vocabulary& vocabulary);

  Match follow(const uint8_t* state, int32_t word, uint8_t* next) const override;
  void score_tokens(const uint8_t* state, View<int32_t> tokens, double* scores,
                    uint8_t* bands) const override;
  void distribution(const uint8_t* state, double* probabilities) const override;
  size_t band(const uint8_t* state) const override;

 private:
  static constexpr size_t kHighestOrder = 1000;
  struct Context {
    size_t size;
    int32_t nodes[kHighestOrder];
  };

  void unpack(const uint8_t* state, Context& context) const;
  void pack(const Context& context, uint8_t* state) const;
  bool matters(size_t depth, int32_t node) const;
  void score_chunk(const int32_t* tokens, size_t count, Context& context, double* scores,
                   uint8_t* bands) const;

  std::vector<Owner> owners_;
  std::vector<Level> levels_;
  std::vector<double> unigrams_;  // as probabilities
};

}  // namespace lutlm
