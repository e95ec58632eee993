#include "tree/paths.h"

#include "checks.h"

namespace lutlm {

Paths::Paths(View<int32_t> children) {
  require(children.size && children.size % 2 == 0, "each node needs two children");
  const size_t nodes = children.size / 2, tokens = nodes + 1;
  require(tokens <= 1 << 24, "the tree has too many tokens");
  require_range(children, -static_cast<int64_t>(tokens), nodes);
  // For each node and then each token. With as many turns as children, none is left without one.
  std::vector<uint32_t> turn_into(nodes + tokens);
  std::vector<uint8_t> depths(nodes + tokens);
  for (uint32_t turn = 0; turn < children.size; turn++) {
    const size_t child = children[turn] < 0 ? nodes + ~children[turn] : children[turn];
    require(child > turn / 2, "a node comes before its parent");
    require(!depths[child], "a node or a token has two parents");
    require(depths[turn / 2] < kDeepest, "the tree is too deep");
    turn_into[child] = turn;
    depths[child] = static_cast<uint8_t>(depths[turn / 2] + 1);
  }
  starts_.assign(1, 0);
  for (size_t token = 0; token < tokens; token++)
    starts_.push_back(starts_.back() + depths[nodes + token]);
  turns_.resize(starts_.back() + kSlack);
  for (size_t token = 0; token < tokens; token++)
    for (size_t at = starts_[token + 1], child = nodes + token; child; child = turns_[at] / 2)
      turns_[--at] = turn_into[child];
}

}  // namespace lutlm
