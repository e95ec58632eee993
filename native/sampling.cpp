// Drawing sentences. A token is drawn a node at a time, so only the nodes on its path are scored.
#include <random>

#include "engine.h"

namespace lutlm {

std::vector<int32_t> Engine::sample(size_t count, size_t longest, uint64_t seed) const {
  // For each row: its token, or the negated number of its node.
  std::vector<int32_t> children(program_.total_rows);
  const auto row_of = [&](Place place) { return program_.nodes[place.node].first_row + place.row; };
  for (size_t node = 1; node < program_.nodes.size(); node++)
    children[row_of(program_.nodes[node].place)] = -static_cast<int32_t>(node);
  for (size_t token = 0; token < token_count(); token++)
    children[row_of(program_.tokens[token])] = static_cast<int32_t>(token);

  const auto frame = allocate<uint8_t>(program_.frame_bytes);
  const auto logits = allocate<float>(program_.widest_node_rows);
  const uint8_t* input = frame.get() + program_.decoder_source;
  std::mt19937_64 random(seed);
  const auto draw_child = [&](const Node& node) {
    float sum;
    kernel_.softmax(node.softmax, &input, 1, logits.get(), &sum);
    const Probability scale = normaliser(node, logits.get(), sum);
    double left = static_cast<double>(random() >> 11) * 0x1p-53 * scale.divisor;
    int row = 0;
    while (row + 1 < node.children && (left -= std::exp2(logits[row] + scale.bits)) >= 0) row++;
    return children[node.first_row + row];
  };

  std::vector<int32_t> tokens;
  while (tokens.size() < count) {
    std::memcpy(frame.get(), start_.data(), start_.size());
    for (size_t length = 0; length < longest; length++) {
      int32_t token = draw_child(program_.nodes[kRoot]);
      while (token < 0) token = draw_child(program_.nodes[-token]);
      if (token == end_) break;
      tokens.push_back(token);
      run_stages({frame.get(), 0, 1}, &token);
    }
    tokens.push_back(end_);
  }
  return tokens;
}

}  // namespace lutlm
