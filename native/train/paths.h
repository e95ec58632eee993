// The way from the root of a binary tree to each token.
#pragma once

#include <cstdint>
#include <vector>

#include "support/memory.h"

namespace lutlm {

// A turn is 2 * node + side. `children[turn]` is a later node, or ~token.
class Paths {
 public:
  static constexpr size_t kSlack = 16;  // turns that may be read past the end of any path

  // Throws std::invalid_argument unless it is one tree, with each token once.
  explicit Paths(View<int32_t> children);

  size_t tokens() const { return starts_.size() - 1; }
  size_t nodes() const { return tokens() - 1; }
  View<uint32_t> of(int32_t token) const {
    return {&turns_[starts_[token]], size_t{starts_[token + 1] - starts_[token]}};
  }

 private:
  std::vector<uint32_t> starts_, turns_;
};

}  // namespace lutlm
