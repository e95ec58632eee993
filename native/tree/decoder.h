// The `binary_tree` stage: from the machines' cells to the probabilities of the tokens.
#pragma once

#include <utility>
#include <vector>

#include "tree/paths.h"

namespace lutlm {

// `assembly/tree_stages.py` has the shapes and meanings.
struct DecoderArrays {
  View<int32_t> children;
  View<uint8_t> byte_weights, nibble_weights;
  View<int32_t> multipliers;
  View<int16_t> biases;
};

class Decoder {
 public:
  static constexpr double kScoreUnit = 0x1p-26;  // of log10

  // Copies the arrays. Throws std::invalid_argument if they do not fit each other.
  Decoder(const DecoderArrays& arrays, int slices, const TreeKernel& kernel);

  size_t tokens() const { return heads_.size() - 1; }
  int32_t child(uint32_t turn) const { return children_[turn]; }
  const TreeTables& tables() const { return tables_; }

  void fetch_ahead(int32_t token) const { prefetch(&heads_[token]); }
  // What the kernel needs to predict the token.
  void prepare(int32_t token, TreeStep& step) const {
    step.turns = turns_.get() + size_t{kTurnsAtOnce} * heads_[token].first_turn;
    step.turns_end = turns_.get() + size_t{kTurnsAtOnce} * heads_[token + 1].first_turn;
    step.score = heads_[token].rest;
  }
  // Asks memory for the weights of a step's rarer nodes.
  void fetch_nodes(const TreeStep& step) const;

  // For each of some nodes: the probabilities of its two turns.
  void split(View<int32_t> nodes, const uint8_t* cells, double* shares) const;
  void distribution(const uint8_t* cells, double* probabilities) const;
  // A best-first search. Of tokens that are as likely, the lower comes first.
  std::vector<std::pair<int32_t, double>> top(const uint8_t* cells, size_t count) const;
  // The token at which the probabilities, in the order of the leaves, pass `uniform`.
  int32_t draw(const uint8_t* cells, double uniform) const;

 private:
  struct Head {
    uint64_t first_turn : 27;  // in fours
    int64_t rest : 37;  // the score of the nodes that have no weights, less that of the padding
  };

  void add_nodes(const DecoderArrays& arrays);
  void add_paths(const Paths& paths);
  int32_t constant_entry(uint32_t turn) const;

  const TreeKernel& kernel_;
  const std::vector<int32_t> children_;
  const std::vector<int16_t> biases_;
  uint32_t weighted_ = 0;  // so many nodes have weights; one more, of zeros, pads the paths
  Aligned<int8_t> weights_;
  std::vector<NodeScale> scales_;
  TreeTables tables_;
  std::vector<Head> heads_;
  Aligned<uint32_t> turns_;
};

}  // namespace lutlm
