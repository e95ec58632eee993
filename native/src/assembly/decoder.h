// The `binary_tree` stage: from the machines' cells to the probabilities of the tokens.
#pragma once

#include "assembly/tree_shape.h"
#include "engine.h"

namespace lutlm {

constexpr int kHighestByteWeight = 63;

// `assembly/compiled/tree_stages.py` has the shapes and meanings.
struct DecoderArrays {
  int machines;
  View<int32_t> children;
  View<uint8_t> byte_weights, nibble_weights;
  View<int32_t> multipliers;
  View<int16_t> biases;
};

class Decoder {
 public:
  static constexpr double kScoreUnit = 0x1p-26;  // of log10

  // Copies the arrays. Throws std::invalid_argument unless they make a tree.
  Decoder(const DecoderArrays& arrays, const TreeKernel& kernel);

  size_t tokens() const { return biases_.size() + 1; }
  int32_t child(uint32_t turn) const { return children_[turn]; }
  const TreeTables& tables() const { return tables_; }

  const Leg* last_leg(int32_t token) const { return &legs_[1 + token]; }
  // Asks memory for the leg's weights, and for the leg before it.
  void fetch_nodes(const Leg& leg) const;

  // For each of some nodes: the probabilities of its two turns.
  void split(View<int32_t> nodes, const uint8_t* cells, double* probabilities) const;
  void distribution(const uint8_t* cells, double* probabilities) const;
  // A best-first search. Of tokens that are as likely, the lower comes first.
  Ranking top(const uint8_t* cells, size_t count) const;
  // The same among some tokens, whose ids the caller checks. It gives none below `least`.
  Ranking top_among(const uint8_t* cells, size_t count, View<int32_t> among, double least) const;
  // The token at which the probabilities, in the order of the leaves, pass `uniform`.
  int32_t draw(const uint8_t* cells, double uniform) const;

 private:
  struct Span {  // of the leaves under a child, which are numbered from the left
    uint32_t first, stop;
  };

  void add_spans();
  void add_nodes(const DecoderArrays& arrays);
  void add_legs(const TreeShape& shape);
  int32_t constant_entry(uint32_t turn) const;
  void fetch_node(uint32_t node) const;
  template <typename IsWanted>
  Ranking search(const uint8_t* cells, size_t count, double least, IsWanted is_wanted) const;

  const TreeKernel& kernel_;
  const std::vector<int32_t> children_;
  const std::vector<int16_t> biases_;
  std::vector<Span> spans_;  // by `tokens()` plus a child
  uint32_t weighted_ = 0;    // so many nodes have weights; one more, of zeros, pads the paths
  Aligned<int8_t> weights_;
  std::vector<NodeScale> scales_;
  TreeTables tables_;
  Aligned<Leg> legs_;  // one that is never scored, each token's last, and then the others
};

}  // namespace lutlm
