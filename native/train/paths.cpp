#include "train/paths.h"

#include "assembly/tree_shape.h"

namespace lutlm {

Paths::Paths(View<int32_t> children) : starts_{0} {
  const TreeShape shape(children);
  const auto tokens = static_cast<int32_t>(shape.tokens());
  for (int32_t token = 0; token < tokens; token++)
    starts_.push_back(starts_.back() + shape.depth(~token));
  turns_.resize(starts_.back() + kSlack);
  for (int32_t token = 0; token < tokens; token++) {
    size_t at = starts_[token + 1];
    for (int32_t child = ~token; child; child = turns_[at] / 2)
      turns_[--at] = shape.turn_into(child);
  }
}

}  // namespace lutlm
