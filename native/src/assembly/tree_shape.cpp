#include "assembly/tree_shape.h"

#include "support/checks.h"

namespace lutlm {

TreeShape::TreeShape(View<int32_t> children) : tokens_(children.size / 2 + 1) {
  require(children.size && children.size % 2 == 0, "each node needs two children");
  require(tokens_ <= kMostTreeTokens, "the tree has too many tokens");
  require_range(children, -static_cast<int64_t>(tokens_), tokens_ - 1);
  // With as many turns as children, none is left without one.
  turns_.resize(2 * tokens_), depths_.resize(2 * tokens_);
  for (uint32_t turn = 0; turn < children.size; turn++) {
    const int32_t child = children[turn], parent = turn / 2;
    require(static_cast<uint32_t>(child) > turn / 2, "a node comes before its parent");
    require(!depth(child), "a node or a token has two parents");
    require(depth(parent) < kDeepest, "the tree is over 128 nodes deep");
    turns_[tokens_ + child] = turn;
    depths_[tokens_ + child] = static_cast<uint8_t>(depth(parent) + 1);
  }
}

}  // namespace lutlm
