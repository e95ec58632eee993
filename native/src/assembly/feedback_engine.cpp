#include "assembly/feedback_engine.h"

#include <cstring>
#include <utility>

#include "support/interrupt_check.h"

namespace lutlm {

namespace {

// Of a node's weights. The CPU foresees the rest of a longer run by itself.
constexpr size_t kMostBytesToFetch = 1024;
constexpr size_t kRowsAhead = 3;  // tokens
constexpr size_t kTokensPerPart = 512;

}  // namespace

// Frames and logits. They lie on the stack if they fit, since allocating costs as much as a step.
class FeedbackEngine::Scratch {
 public:
  static constexpr size_t kLocalBytes = 48 * 1024;

  // It has one more frame than lanes.
  static size_t bytes_for(const Program& program, size_t lanes) {
    return (lanes + 1) * program.frame_bytes + lanes * program.widest_node_rows * sizeof(float);
  }

  Scratch(const FeedbackEngine& engine, size_t lanes) : stride_(engine.program_.frame_bytes) {
    const size_t bytes = bytes_for(engine.program_, lanes);
    if (bytes > kLocalBytes && lanes > 1) {
      frames_ = (allocated_ = allocate<uint8_t>(bytes)).get();
    } else if (bytes > kLocalBytes) {
      lock_ = std::unique_lock(engine.using_spare_);
      frames_ = engine.spare_.get();
    }
    if (engine.program_.needs_clear_frames) std::memset(frames_, 0, (lanes + 1) * stride_);
    logits = reinterpret_cast<float*>(frames_ + (lanes + 1) * stride_);
  }

  Frames first(int count) const { return {frames_, stride_, count}; }

  float* logits;

 private:
  alignas(kVectorBytes) uint8_t local_[kLocalBytes];
  uint8_t* frames_ = local_;
  size_t stride_;
  Aligned<uint8_t> allocated_;
  std::unique_lock<std::mutex> lock_;
};

FeedbackEngine::FeedbackEngine(Program program, const Vocabulary& vocabulary, const Kernel& kernel,
                               bool carries_state)
    : AssemblyEngine(vocabulary, carries_state),
      program_(std::move(program)),
      rows_(program_.lookups, program_.row_bytes, token_count()),
      kernel_(kernel) {
  if (const size_t bytes = Scratch::bytes_for(program_, 1); bytes > Scratch::kLocalBytes)
    spare_ = allocate<uint8_t>(bytes);
  start_ = program_.initial_memory;
  Scratch scratch(*this, 1);
  const Frames frames = scratch.first(1);
  restart(frames[0]);
  run_stages(frames, &end_);
  std::copy_n(frames[0], start_.size(), start_.begin());
}

double FeedbackEngine::step(const uint8_t* memory, int32_t token, uint8_t* following) const {
  double score;
  step_many({&token, 1}, &memory, &following, &score);
  return score;
}

// It leaves the decoder out.
void FeedbackEngine::read(State& state, View<int32_t> tokens) const {
  Scratch scratch(*this, 1);
  const Frames frames = scratch.first(1);
  std::copy(state.begin(), state.end(), frames[0]);
  for (const int32_t token : tokens)
    if (token != kOutside) advance(frames, &token);
  std::copy_n(frames[0], state.size(), state.begin());
}

void FeedbackEngine::step_many(View<int32_t> tokens, const uint8_t* const* memories,
                               uint8_t* const* following, double* scores) const {
  Scratch scratch(*this, lanes_for(tokens.size));
  for (size_t at = 0; at < tokens.size; at += kMaxLanes) {
    const Frames frames = scratch.first(lanes_for(tokens.size - at));
    for (int lane = 0; lane < frames.count; lane++) {
      rows_.fetch_ahead(tokens[at + lane]);
      fetch_weights(tokens[at + lane]);
      kernel_.copy(frames[lane], memories[at + lane], start_.size());
    }
    Probability probabilities[kMaxLanes];
    predict(frames, &tokens[at], scratch.logits, probabilities);
    advance(frames, &tokens[at]);
    for (int lane = 0; lane < frames.count; lane++) {
      kernel_.copy(following[at + lane], frames[lane], start_.size());
      scores[at + lane] = probabilities[lane].log10();
    }
  }
}

// Between parts no scratch is held, so a signal's handler may score too.
double FeedbackEngine::score(const uint8_t* memory, View<int32_t> tokens,
                             uint8_t* following) const {
  Probability total;
  std::vector<uint8_t> between(tokens.size > kTokensPerPart ? start_.size() : 0);
  for (InterruptCheck interrupts; tokens.size > kTokensPerPart; interrupts.check(kTokensPerPart)) {
    score_part(memory, {tokens.data, kTokensPerPart}, between.data(), total);
    memory = between.data();
    tokens = {tokens.data + kTokensPerPart, tokens.size - kTokensPerPart};
  }
  score_part(memory, tokens, following, total);
  return total.log10();
}

// The tokens are known, so several are stepped first, and then predicted together.
void FeedbackEngine::score_part(const uint8_t* memory, View<int32_t> tokens, uint8_t* following,
                                Probability& total) const {
  Scratch scratch(*this, lanes_for(tokens.size));
  Probability probabilities[kMaxLanes];
  for (size_t at = 0; at < std::min(kRowsAhead, tokens.size); at++) rows_.fetch_ahead(tokens[at]);
  for (size_t at = 0; at < tokens.size; at += kMaxLanes) {
    const Frames frames = scratch.first(lanes_for(tokens.size - at));
    kernel_.copy(frames[0], memory, start_.size());
    for (int lane = 0; lane < frames.count; lane++) {
      if (at + lane + kRowsAhead < tokens.size) rows_.fetch_ahead(tokens[at + lane + kRowsAhead]);
      fetch_weights(tokens[at + lane]);
      kernel_.copy(frames[lane + 1], frames[lane], start_.size());
      advance({frames[lane + 1], 0, 1}, &tokens[at + lane]);
    }
    predict(frames, &tokens[at], scratch.logits, probabilities);
    for (int lane = 0; lane < frames.count; lane++) total.multiply(probabilities[lane]);
    memory = frames[frames.count];
  }
  if (following) std::memmove(following, memory, start_.size());
}

void FeedbackEngine::distribution(const uint8_t* memory, double* probabilities) const {
  struct Scale {
    double bits, factor;  // from a child's logit to its log2 probability, and 2 to that power
    size_t first_row;
  };
  const uint8_t* input = memory + program_.decoder_source;
  const auto logits = allocate<float>(2 * program_.total_rows);
  float* powers = &logits[program_.total_rows];
  std::vector<Scale> scales;
  scales.reserve(program_.nodes.size());
  const auto log2_prob = [&](Place place) {
    return scales[place.node].bits + logits[scales[place.node].first_row + place.row];
  };
  for (const Node& node : program_.nodes) {
    float sum;
    kernel_.softmax(node.softmax, &input, 1, &logits[node.first_row], &sum);
    kernel_.powers(&logits[node.first_row], node.rows(), powers + node.first_row);
    double bits = normaliser(node, &logits[node.first_row], sum).log2();
    if (!scales.empty()) bits += log2_prob(node.place);
    scales.push_back({bits, std::exp2(bits), node.first_row});
  }
  for (const Place place : program_.tokens) {
    const Scale& scale = scales[place.node];
    const double product = powers[scale.first_row + place.row] * scale.factor;
    // In a product this small, the power or the factor may have left its range.
    *probabilities++ = product > 1e-250 ? product : std::exp2(log2_prob(place));
  }
}

void FeedbackEngine::advance(const Frames& frames, const int32_t* tokens) const {
  run_stages(frames, tokens);
  for (int lane = 0; lane < frames.count; lane++)
    if (tokens[lane] == end_ && !carries_state_) restart(frames[lane]);
}

void FeedbackEngine::run_stages(const Frames& frames, const int32_t* tokens) const {
  for (int lane = 0; lane < frames.count; lane++) {
    uint8_t* target = frames[lane] + program_.rows_target;
    if (const uint8_t* rows = rows_.of(tokens[lane], target); rows != target)
      kernel_.copy(target, rows, program_.row_bytes);
  }
  for (const Stage& stage : program_.stages) {
    if (const auto* sum = std::get_if<SparseSum>(&stage)) {
      kernel_.sparse_sum(*sum, frames);
    } else if (const auto* quantiser = std::get_if<Quantiser>(&stage)) {
      // The vector kernels hold the thresholds in registers, and have room for so many.
      (quantiser->threshold_count < kCodes ? kernel_ : kPlainKernel).quantise(*quantiser, frames);
    } else if (const auto* table = std::get_if<Table>(&stage)) {
      (table->gaps || table->gates == kFewGates ? kernel_ : kPlainKernel).table(*table, frames);
    } else if (const auto* gating = std::get_if<Gating>(&stage)) {
      kernel_.gating(*gating, frames);
    } else if (const auto* direct = std::get_if<Direct>(&stage)) {
      run(*direct, frames, tokens);
    } else if (const auto* codebook = std::get_if<Codebook>(&stage)) {
      run(*codebook, frames);
    } else {
      run(std::get<Total>(stage), frames);
    }
  }
}

void FeedbackEngine::fetch_weights(int32_t token) const {
  const Softmax& node = program_.nodes[program_.tokens[token].node].softmax;
  const size_t bytes = size_t{kBlockBytes} * node.blocks.block_rows * node.blocks.blocks_per_row;
  for (size_t at = 0; at < std::min(bytes, kMostBytesToFetch); at += kVectorBytes)
    prefetch(node.blocks.weights + at);
  prefetch(node.blocks.columns);
  prefetch(node.scales);
  prefetch(node.biases);
}

// In the batch path's order, so that the two round alike: the root, and then from the leaf up.
void FeedbackEngine::predict(const Frames& frames, const int32_t* tokens, float* logits,
                             Probability* probabilities) const {
  const Node& root = program_.nodes[kRoot];
  const uint8_t* inputs[kMaxLanes];
  float sums[kMaxLanes];
  for (int lane = 0; lane < frames.count; lane++)
    inputs[lane] = frames[lane] + program_.decoder_source;
  kernel_.softmax(root.softmax, inputs, frames.count, logits, sums);
  for (int lane = 0; lane < frames.count; lane++)
    probabilities[lane] = child_probability(root, logits + lane * root.rows(), sums[lane],
                                            program_.tokens[tokens[lane]].root_row);
  for (int lane = 0; lane < frames.count; lane++) {
    Place place = program_.tokens[tokens[lane]];
    for (; place.node != kRoot; place = program_.nodes[place.node].place) {
      const Node& node = program_.nodes[place.node];
      if (node.children == 1) continue;
      kernel_.softmax(node.softmax, &inputs[lane], 1, logits, sums);
      probabilities[lane].multiply(child_probability(node, logits, sums[0], place.row));
    }
  }
}

}  // namespace lutlm
