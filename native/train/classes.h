// A binary tree seen as a softmax of two levels, which is what a student learns from its teacher.
#pragma once

#include "assembly/tree_engine.h"

namespace lutlm {

// The classes are what hangs from the first `count` - 1 nodes. Group 0 has the classes, and group
// c + 1 the tokens of class c in their order.
class TreeClasses {
 public:
  // The engine must outlive it.
  TreeClasses(const TreeEngine& engine, size_t count);

  const TreeEngine& engine() const { return engine_; }
  size_t node_count() const { return groups_.size(); }
  const std::vector<int32_t>& token_classes() const { return token_classes_; }
  // For each memory in turn, the probabilities of its group's members within that group.
  std::vector<float> child_probabilities(View<const uint8_t*> memories,
                                         const int32_t* groups) const;

 private:
  struct Group {
    std::vector<int32_t> nodes;
    std::vector<int32_t> children;  // of each turn: the place of a node here, or ~member
    int32_t members = 0;
  };

  const TreeEngine& engine_;
  std::vector<Group> groups_;
  std::vector<int32_t> token_classes_;
};

}  // namespace lutlm
