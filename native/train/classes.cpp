#include "train/classes.h"

#include "support/checks.h"

namespace lutlm {

TreeClasses::TreeClasses(const TreeEngine& engine, size_t count)
    : engine_(engine), token_classes_(engine.token_count()) {
  const Decoder& decoder = engine.decoder();
  const auto tokens = static_cast<int32_t>(decoder.tokens());
  require(2 <= count && count <= decoder.tokens(), "the number of classes is out of range");
  groups_.resize(count + 1);
  // Indexed by a child, as in the decoder: its group, and its place there.
  std::vector<int32_t> storage(4 * size_t{1} * tokens);
  int32_t *group_of = &storage[tokens], *place_of = group_of + 2 * tokens;
  for (int32_t node = 0; node < tokens - 1; node++) {
    Group& group = groups_[group_of[node]];
    place_of[node] = static_cast<int32_t>(group.nodes.size());
    group.nodes.push_back(node);
    for (const int32_t child : {decoder.child(2 * node), decoder.child(2 * node + 1)}) {
      const bool is_class = !group_of[node] && (child < 0 || size_t{1} + child >= count);
      group_of[child] = is_class ? ++group.members : group_of[node];
    }
  }
  for (int32_t token = 0; token < tokens; token++) {
    token_classes_[token] = group_of[~token] - 1;
    place_of[~token] = ~groups_[group_of[~token]].members++;
  }
  for (int32_t turn = 0; turn < 2 * (tokens - 1); turn++) {
    const int32_t child = decoder.child(turn), group = group_of[turn / 2];
    groups_[group].children.push_back(group_of[child] == group ? place_of[child]
                                                               : -group_of[child]);
  }
}

std::vector<float> TreeClasses::child_probabilities(View<const uint8_t*> memories,
                                                    const int32_t* groups) const {
  std::vector<float> all;
  std::vector<double> turns, storage;
  for (size_t at = 0; at < memories.size; at++) {
    const Group& group = groups_[groups[at]];
    turns.resize(group.children.size());
    engine_.decoder().split({group.nodes.data(), group.nodes.size()}, memories[at], turns.data());
    storage.assign(2 * group.members, 1.0);
    double* reached = &storage[group.members];
    for (size_t turn = 0; turn < turns.size(); turn++)
      reached[group.children[turn]] = reached[turn / 2] * turns[turn];
    for (int32_t member = 0; member < group.members; member++)
      all.push_back(static_cast<float>(reached[~member]));
  }
  return all;
}

}  // namespace lutlm
