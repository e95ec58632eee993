#include "engine.h"

#include <cstring>
#include <utility>

namespace lutlm {

// One stream's frame and logits, kept for each thread because allocating costs as much as a step.
struct Engine::Scratch {
  uint8_t* frame;
  float* logits;

  Scratch(const Engine& engine, const uint8_t* memory) {
    thread_local Aligned<uint8_t> bytes;
    thread_local size_t capacity = 0;
    const Program& program = engine.program_;
    const size_t needed = program.frame_bytes + program.widest_node_rows * sizeof(float);
    if (capacity < needed) {
      bytes = allocate<uint8_t>(needed);
      capacity = needed;
    }
    frame = bytes.get();
    logits = reinterpret_cast<float*>(frame + program.frame_bytes);
    std::memcpy(frame, memory, program.initial_memory.size());
  }
};

Engine::Engine(Program program, const Kernel& kernel, int32_t end)
    : program_(std::move(program)), kernel_(kernel), end_(end) {
  const Scratch scratch(*this, program_.initial_memory.data());
  run_stages({scratch.frame, 0, 1}, &end_);
  start_.assign(scratch.frame, scratch.frame + program_.initial_memory.size());
}

double Engine::step(const uint8_t* memory, int32_t token, uint8_t* following) const {
  prefetch_rows(token);
  const Scratch scratch(*this, memory);
  const Probability probability = predict(scratch.frame, token, scratch.logits);
  advance({scratch.frame, 0, 1}, &token);
  std::memcpy(following, scratch.frame, start_.size());
  return probability.log10();
}

double Engine::score(View<int32_t> tokens) const {
  const Scratch scratch(*this, start_.data());
  Probability total;
  for (size_t at = 0; at < tokens.size; at++) {
    prefetch_rows(tokens[at]);
    total.multiply(predict(scratch.frame, tokens[at], scratch.logits));
    if (at + 1 < tokens.size) advance({scratch.frame, 0, 1}, &tokens[at]);
  }
  return total.log10();
}

void Engine::distribution(const uint8_t* memory, double* probabilities) const {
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

void Engine::advance(const Frames& frames, const int32_t* tokens) const {
  run_stages(frames, tokens);
  for (int lane = 0; lane < frames.count; lane++)
    if (tokens[lane] == end_)
      std::memcpy(frames.first + lane * frames.stride, start_.data(), start_.size());
}

void Engine::run_stages(const Frames& frames, const int32_t* tokens) const {
  for (int lane = 0; lane < frames.count; lane++)
    copy_vectors(frames.first + lane * frames.stride + program_.rows_target,
                 program_.rows + tokens[lane] * program_.row_bytes, program_.row_bytes);
  for (const Stage& stage : program_.stages) {
    if (const auto* sum = std::get_if<SparseSum>(&stage)) {
      kernel_.sparse_sum(*sum, frames);
    } else if (const auto* quantiser = std::get_if<Quantiser>(&stage)) {
      // The vector kernels hold the thresholds in registers, and have room for so many.
      (quantiser->threshold_count < kCodes ? kernel_ : kPlainKernel).quantise(*quantiser, frames);
    } else if (const auto* table = std::get_if<Table>(&stage)) {
      kernel_.table(*table, frames);
    } else if (const auto* direct = std::get_if<Direct>(&stage)) {
      run(*direct, frames, tokens);
    } else if (const auto* codebook = std::get_if<Codebook>(&stage)) {
      run(*codebook, frames);
    } else {
      run(std::get<Total>(stage), frames);
    }
  }
}

Probability Engine::predict(const uint8_t* frame, int32_t token, float* logits) const {
  const uint8_t* input = frame + program_.decoder_source;
  const auto share = [&](const Node& node, int row) {
    float sum;
    kernel_.softmax(node.softmax, &input, 1, logits, &sum);
    return child_probability(node, logits, sum, row);
  };
  // In the batch path's order, so that the two round alike: the root, and then from the leaf up.
  Place place = program_.tokens[token];
  Probability probability = share(program_.nodes[kRoot], place.root_row);
  for (; place.node != kRoot; place = program_.nodes[place.node].place)
    if (const Node& node = program_.nodes[place.node]; node.children > 1)
      probability.multiply(share(node, place.row));
  return probability;
}

}  // namespace lutlm
