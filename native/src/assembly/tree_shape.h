// The way from each node and token of a binary tree back to its root.
#pragma once

#include <cstdint>
#include <vector>

#include "support/memory.h"

namespace lutlm {

constexpr int kMostTreeTokens = 1 << 24;

// A turn is 2 * node + side. `children[turn]` is a child: a later node, or ~token.
class TreeShape {
 public:
  // Throws std::invalid_argument unless it is one tree, with each token once.
  explicit TreeShape(View<int32_t> children);

  size_t tokens() const { return tokens_; }
  // The root has depth 0, and no turn.
  uint32_t turn_into(int32_t child) const { return turns_[tokens_ + child]; }
  int depth(int32_t child) const { return depths_[tokens_ + child]; }

 private:
  size_t tokens_;
  std::vector<uint32_t> turns_;
  std::vector<uint8_t> depths_;
};

}  // namespace lutlm
