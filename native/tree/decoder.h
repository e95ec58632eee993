// The `binary_tree` stage: from the machines' outputs to the probabilities of the tokens.
#pragma once

#include <algorithm>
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

// The machines' outputs at some places, and their totals.
struct Outputs {
  const int8_t* values;
  const int32_t* totals;
};

class Decoder {
 public:
  static constexpr int kMostPlaces = 64;
  static constexpr double kScoreUnit = 0x1p-28;  // of log10

  // Room for `add_scores` to work in.
  struct Lists {
    static constexpr size_t kSize = kMostPlaces * kDeepest + 2 * kVisitsToFetch;
    uint32_t visits[2][kSize];
    int32_t sums[kSize];
    int64_t totals[kSize];
    uint32_t stops[2][kMostPlaces];
  };

  // Copies the arrays. Throws std::invalid_argument if they do not fit each other.
  Decoder(const DecoderArrays& arrays, int slices, const TreeKernel& kernel);

  size_t tokens() const { return paths_.tokens(); }
  int32_t child(uint32_t turn) const { return children_[turn]; }

  // Scoring takes two calls, so that what the first asks of memory has time to come.
  void fetch_ahead(int32_t token) const { prefetch(&heads_[token]); }
  void fetch_path(int32_t token) const { prefetch(heads_[token].turns); }
  void list_visits(View<int32_t> tokens, Lists& lists) const;
  // Each token's score, in kScoreUnit, from the outputs at its place.
  void write_scores(View<int32_t> tokens, Outputs outputs, Lists& lists, int64_t* scores) const;

  // The rest read the outputs at place 0.
  // For each of some nodes, which ascend: the probabilities of its two turns.
  void split(View<int32_t> nodes, Outputs outputs, double* shares) const;
  void distribution(Outputs outputs, double* probabilities) const;
  // A best-first search. Of tokens that are as likely, the lower comes first.
  std::vector<std::pair<int32_t, double>> top(Outputs outputs, size_t count) const;
  // The token at which the probabilities, in the order of the leaves, pass `uniform`.
  int32_t draw(Outputs outputs, double uniform) const;

 private:
  // Nodes have a byte for each weight, then a nibble, and then no weights at all.
  enum Tier { kBytes, kNibbles, kTiers };
  struct Scale {
    int32_t multiplier, bias;
  };
  struct Head {
    const uint32_t* turns;
    int64_t rest : 48;  // the score of the turns at nodes with no weights
    uint64_t in_bytes : 8, in_nibbles : 8;
  };

  // The place in the tables of a turn, given its node's weights times the outputs.
  size_t entry(uint32_t turn, int32_t product) const;
  void multiply(Tier tier, uint32_t* visits, int count, const int8_t* outputs, int32_t* sums) const;

  const TreeKernel& kernel_;
  const Paths paths_;
  std::vector<int32_t> children_;
  uint32_t stops_[kTiers];  // the node after each tier's last
  Aligned<uint8_t> storage_;
  NodeWeights weights_[kTiers];
  std::vector<Scale> scales_;
  std::vector<Head> heads_;
};

}  // namespace lutlm
