// Drawing text, and what else a student needs of its teacher.
#include "assembly/feedback_engine.h"
#include "support/interrupt_check.h"

namespace lutlm {

// A token is drawn a node at a time, so only the nodes on its path are scored.
class FeedbackEngine::Drawer {
 public:
  Drawer(const FeedbackEngine& engine, uint64_t seed)
      : engine_(engine),
        program_(engine.program_),
        children_(program_.total_rows),
        logits_(allocate<float>(2 * program_.widest_node_rows)),
        random_(seed) {
    for (size_t node = 1; node < program_.nodes.size(); node++)
      child_at(program_.nodes[node].place) = -static_cast<int32_t>(node);
    for (size_t token = 0; token < engine.token_count(); token++)
      child_at(program_.tokens[token]) = static_cast<int32_t>(token);
  }

  int32_t draw(const uint8_t* memory) {
    int32_t token = draw_child(program_.nodes[kRoot], memory);
    while (token < 0) token = draw_child(program_.nodes[-token], memory);
    return token;
  }

 private:
  int32_t& child_at(Place place) {
    return children_[program_.nodes[place.node].first_row + place.row];
  }

  int32_t draw_child(const Node& node, const uint8_t* memory) {
    const uint8_t* input = memory + program_.decoder_source;
    float sum, *probabilities = &logits_[node.rows()];
    engine_.kernel_.softmax(node.softmax, &input, 1, logits_.get(), &sum);
    engine_.to_probabilities(node, logits_.get(), sum, probabilities);
    double left = uniform(random_);
    int row = 0;
    while (row + 1 < node.children && (left -= probabilities[row]) >= 0) row++;
    return children_[node.first_row + row];
  }

  const FeedbackEngine& engine_;
  const Program& program_;
  std::vector<int32_t> children_;  // for each row: its token, or the negated number of its node
  const Aligned<float> logits_;
  std::mt19937_64 random_;
};

void FeedbackEngine::to_probabilities(const Node& node, const float* logits, float sum,
                                      float* probabilities) const {
  const Probability scale = normaliser(node, logits, sum);
  const auto factor = static_cast<float>(1 / scale.divisor);
  if (scale.bits == 0) {
    kernel_.powers(logits, node.rows(), probabilities);
  } else {
    for (int row = 0; row < node.children; row++)
      probabilities[row] = static_cast<float>(std::exp2(logits[row] + scale.bits));
  }
  for (int row = 0; row < node.children; row++) probabilities[row] *= factor;
}

std::vector<int32_t> FeedbackEngine::sample(size_t count, size_t longest, uint64_t seed) const {
  Drawer drawer(*this, seed);
  const auto frame = allocate<uint8_t>(program_.frame_bytes);
  std::vector<int32_t> tokens;
  for (InterruptCheck interrupts; tokens.size() < count;) {
    restart(frame.get());
    for (size_t length = 0; length < longest; length++) {
      interrupts.check();
      const int32_t token = drawer.draw(frame.get());
      if (token == end_) break;
      tokens.push_back(token);
      run_stages({frame.get(), 0, 1}, &token);
    }
    tokens.push_back(end_);
  }
  return tokens;
}

void FeedbackEngine::follow(size_t streams, size_t times, int32_t* tokens, const uint8_t* runs_on,
                            uint64_t seed, uint8_t* memories) const {
  Drawer drawer(*this, seed);
  const size_t bytes = start_.size();
  const auto storage = allocate<uint8_t>(kMaxLanes * program_.frame_bytes);
  for (size_t first = 0; first < streams; first += kMaxLanes) {
    const Frames frames{storage.get(), program_.frame_bytes, lanes_for(streams - first)};
    for (int lane = 0; lane < frames.count; lane++)
      kernel_.copy(frames[lane], memories + (first + lane) * bytes, bytes);
    for (size_t at = first; at < times * streams; at += streams) {
      for (int lane = 0; lane < frames.count; lane++)
        if (tokens[at + lane] == kDraw) tokens[at + lane] = drawer.draw(frames[lane]);
      advance(frames, tokens + at);
      for (int lane = 0; lane < frames.count; lane++) {
        if (tokens[at + lane] == end_ && !runs_on[at + lane]) restart(frames[lane]);
        std::memcpy(memories + (at + streams + lane) * bytes, frames[lane], bytes);
      }
    }
  }
}

std::vector<float> FeedbackEngine::child_probabilities(View<const uint8_t*> memories,
                                                       const int32_t* nodes) const {
  size_t total = 0;
  for (size_t at = 0; at < memories.size; at++) total += program_.nodes[nodes[at]].children;
  std::vector<float> all(total + kBlockRows);  // a node's last block may run past its children
  const auto logits = allocate<float>(kMaxLanes * program_.widest_node_rows);
  float* next = all.data();
  for (size_t at = 0; at < memories.size;) {
    const int32_t number = nodes[at];
    const Node& node = program_.nodes[number];
    const uint8_t* inputs[kMaxLanes];
    float sums[kMaxLanes];
    int count = 0;
    while (count < kMaxLanes && at < memories.size && nodes[at] == number)
      inputs[count++] = memories[at++] + program_.decoder_source;
    kernel_.softmax(node.softmax, inputs, count, logits.get(), sums);
    for (int n = 0; n < count; n++, next += node.children)
      to_probabilities(node, &logits[n * node.rows()], sums[n], next);
  }
  all.resize(total);
  return all;
}

}  // namespace lutlm
