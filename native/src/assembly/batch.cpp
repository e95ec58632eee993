// The batch path. One stream is bound by reading weights, so this steps several lines together,
// and holds predictions back until each node of the output tree has many to make at once.
#include <cstring>

#include "assembly/feedback_engine.h"
#include "support/interrupt_check.h"

namespace lutlm {
namespace {

// The decoder's inputs that are held back. They should stay in the second-level cache.
constexpr size_t kHeldBytes = 256 * 1024;

}  // namespace

class FeedbackEngine::Batch {
 public:
  Batch(const FeedbackEngine& engine, View<int32_t> tokens, View<int64_t> stops, Totals totals)
      : engine_(engine),
        program_(engine.program_),
        tokens_(tokens),
        stops_(stops),
        by_token_(totals == Totals::kByToken),
        width_(whole_vectors(std::max(1, program_.lower_width))),
        capacity_(std::min(tokens.size, kHeldBytes / width_) + kMaxLanes),
        frames_(allocate<uint8_t>(kMaxLanes * program_.frame_bytes)),
        inputs_(allocate<uint8_t>(capacity_ * width_)),
        logits_(allocate<float>(kMaxLanes * program_.widest_node_rows)),
        held_(capacity_),
        waiting_(program_.nodes.size()),
        totals_(by_token_ ? tokens.size : stops.size) {
    if (program_.needs_clear_frames) std::memset(frame(0), 0, kMaxLanes * program_.frame_bytes);
  }

  std::vector<double> score() {
    while (live_ < kMaxLanes && begin_line(live_)) live_++;
    for (InterruptCheck interrupts; live_; interrupts.check()) step_lanes();
    predict_held();
    std::vector<double> scores(totals_.size());
    for (size_t at = 0; at < scores.size(); at++) scores[at] = totals_[at].log10();
    return scores;
  }

 private:
  struct Lane {
    size_t line;
    const int32_t *next, *stop;
  };
  struct Held {
    size_t total;  // the one that it adds to
    Probability probability;
  };
  // A held prediction that needs one row's probability within a node.
  struct Request {
    int32_t held, row;
  };

  uint8_t* frame(int lane) const { return frames_.get() + lane * program_.frame_bytes; }

  bool begin_line(int lane) {
    if (next_line_ == stops_.size) return false;
    const int64_t first = next_line_ ? stops_[next_line_ - 1] : 0;
    lanes_[lane] = {next_line_, tokens_.data + first, tokens_.data + stops_[next_line_]};
    next_line_++;
    engine_.restart(frame(lane));
    return true;
  }

  // Predicts each lane's next token, and steps the lane past it.
  void step_lanes() {
    hold_next_tokens();
    int32_t tokens[kMaxLanes];
    for (int lane = 0; lane < live_; lane++) tokens[lane] = *lanes_[lane].next++;
    engine_.advance({frames_.get(), program_.frame_bytes, live_}, tokens);
    for (int lane = live_; lane-- > 0;) {
      if (lanes_[lane].next != lanes_[lane].stop || begin_line(lane) || lane == --live_) continue;
      lanes_[lane] = lanes_[live_];
      std::memcpy(frame(lane), frame(live_), engine_.start_.size());
    }
  }

  // The root is asked at once: every token needs it, so its weights are always at hand.
  void hold_next_tokens() {
    if (held_count_ + kMaxLanes > capacity_) predict_held();
    const Node& root = program_.nodes[kRoot];
    const uint8_t* inputs[kMaxLanes];
    Place places[kMaxLanes];
    float sums[kMaxLanes];
    for (int lane = 0; lane < live_; lane++) {
      inputs[lane] = frame(lane) + program_.decoder_source;
      places[lane] = program_.tokens[*lanes_[lane].next];
    }
    // After the loads above, which would otherwise queue behind these.
    for (int lane = 0; lane < live_; lane++) engine_.rows_.fetch_ahead(*lanes_[lane].next);
    engine_.kernel_.softmax(root.softmax, inputs, live_, logits_.get(), sums);
    for (int lane = 0; lane < live_; lane++, held_count_++) {
      const Place place = places[lane];
      const float* logits = &logits_[lane * root.rows()];
      const size_t total = by_token_ ? lanes_[lane].next - tokens_.data : lanes_[lane].line;
      held_[held_count_] = {total, child_probability(root, logits, sums[lane], place.root_row)};
      engine_.kernel_.copy(&inputs_[held_count_ * width_], inputs[lane], width_);
      wait(static_cast<int32_t>(held_count_), place);
    }
  }

  void wait(int32_t held, Place place) {
    // Field by field: GCC otherwise writes two halves to the stack and stalls reading them as one.
    Request& request = waiting_[place.node].emplace_back();
    request.held = held;
    request.row = place.row;
  }

  // Children come after their parents, so going backwards takes each request up the tree.
  void predict_held() {
    for (size_t number = waiting_.size(); --number != kRoot;) {
      const Node& node = program_.nodes[number];
      std::vector<Request>& requests = waiting_[number];
      if (node.children > 1)
        for (size_t first = 0; first < requests.size(); first += kMaxLanes)
          answer(node, &requests[first], lanes_for(requests.size() - first));
      if (node.place.node != kRoot)
        for (const Request request : requests) wait(request.held, node.place);
      requests.clear();
    }
    waiting_[kRoot].clear();
    for (size_t at = 0; at < held_count_; at++)
      totals_[held_[at].total].multiply(held_[at].probability);
    held_count_ = 0;
  }

  void answer(const Node& node, const Request* requests, int count) {
    const uint8_t* inputs[kMaxLanes];
    float sums[kMaxLanes];
    for (int n = 0; n < count; n++) inputs[n] = &inputs_[requests[n].held * width_];
    engine_.kernel_.softmax(node.softmax, inputs, count, logits_.get(), sums);
    for (int n = 0; n < count; n++)
      held_[requests[n].held].probability.multiply(
          child_probability(node, &logits_[n * node.rows()], sums[n], requests[n].row));
  }

  const FeedbackEngine& engine_;
  const Program& program_;
  const View<int32_t> tokens_;
  const View<int64_t> stops_;
  const bool by_token_;
  const size_t width_, capacity_;
  const Aligned<uint8_t> frames_, inputs_;
  const Aligned<float> logits_;
  std::vector<Held> held_;
  std::vector<std::vector<Request>> waiting_;  // for each node
  std::vector<Probability> totals_;
  Lane lanes_[kMaxLanes];
  int live_ = 0;
  size_t next_line_ = 0, held_count_ = 0;
};

std::vector<double> FeedbackEngine::score_many(View<int32_t> tokens, View<int64_t> stops,
                                               Totals totals) const {
  return Batch(*this, tokens, stops, totals).score();
}

}  // namespace lutlm
