// Runs a program on a kernel. Every call is const and keeps its own scratch, so threads may share
// one engine. Callers check token ids and the size of memories.
#pragma once

#include <vector>

#include "probability.h"
#include "program.h"

namespace lutlm {

enum class Totals { kByLine, kByToken };
constexpr int32_t kDraw = -1;

class Engine {
 public:
  // Unless it `carries`, the end token leads back to the start.
  Engine(Program program, const Kernel& kernel, int32_t end, bool carries = false);

  size_t token_count() const { return program_.tokens.size(); }
  size_t node_count() const { return program_.nodes.size(); }
  const std::vector<uint8_t>& start() const { return start_; }

  // All probabilities but a distribution's and the shares are log10.
  // Steps several memories, each on its own token. One may be its own `following`.
  void step(View<int32_t> tokens, const uint8_t* const* memories, uint8_t* const* following,
            double* scores) const;
  // One stream, from `memory` on. `following` may be null.
  double score(const uint8_t* memory, View<int32_t> tokens, uint8_t* following) const;
  void distribution(const uint8_t* memory, double* probabilities) const;

  // Many streams: line i ends before tokens[stops[i]]. The results equal `score`'s exactly.
  std::vector<double> score_many(View<int32_t> tokens, View<int64_t> stops, Totals totals) const;

  // Whole sentences, until there are `count` tokens. One of `longest` tokens is ended there.
  std::vector<int32_t> sample(size_t count, size_t longest, uint64_t seed) const;

  // Steps streams side by side. `tokens` and `runs_on` are (time, stream), and `memories` has one
  // more time, of which the first is given. Each kDraw is replaced by a token of the model's own.
  // An end token leads back to the start unless it runs on and the model carries its state.
  void follow(size_t streams, size_t times, int32_t* tokens, const uint8_t* runs_on, uint64_t seed,
              uint8_t* memories) const;
  // For each memory in turn, how its node shares its probability among its children.
  std::vector<float> shares(View<const uint8_t*> memories, const int32_t* nodes) const;

 private:
  class Batch;
  class Drawer;
  struct Scratch;

  static int lanes_for(size_t left) { return static_cast<int>(std::min<size_t>(left, kMaxLanes)); }
  void restart(uint8_t* frame) const { std::memcpy(frame, start_.data(), start_.size()); }
  void advance(const Frames& frames, const int32_t* tokens) const;
  void run_stages(const Frames& frames, const int32_t* tokens) const;
  void score_part(const uint8_t* memory, View<int32_t> tokens, uint8_t* following,
                  Probability& total) const;
  void fetch_weights(int32_t token) const;
  // Each token's probability after the memory at the start of its frame.
  void predict(const Frames& frames, const int32_t* tokens, float* logits,
               Probability* probabilities) const;
  void to_shares(const Node& node, const float* logits, float sum, float* shares) const;

  Program program_;
  const Rows rows_;
  const Kernel& kernel_;
  const int32_t end_;
  const bool carries_;
  std::vector<uint8_t> start_;
};

}  // namespace lutlm
