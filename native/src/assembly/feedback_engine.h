// Runs an assembly with feedback on a kernel. A state is the program's memory.
#pragma once

#include <mutex>

#include "assembly/assembly_engine.h"
#include "assembly/probability.h"
#include "assembly/program.h"

namespace lutlm {

class FeedbackEngine final : public AssemblyEngine {
 public:
  FeedbackEngine(Program program, const Vocabulary& vocabulary, const Kernel& kernel,
                 bool carries_state);

  double step(const uint8_t* memory, int32_t token, uint8_t* following) const override;
  void step_many(View<int32_t> tokens, const uint8_t* const* memories, uint8_t* const* following,
                 double* scores) const override;
  double score(const uint8_t* memory, View<int32_t> tokens, uint8_t* following) const override;
  // The results equal `score`'s exactly.
  std::vector<double> score_many(View<int32_t> tokens, View<int64_t> stops,
                                 Totals totals) const override;
  void read(State& state, View<int32_t> tokens) const override;
  void distribution(const uint8_t* memory, double* probabilities) const override;
  std::vector<int32_t> sample(size_t count, size_t longest, uint64_t seed) const override;
  void follow(size_t streams, size_t times, int32_t* tokens, const uint8_t* runs_on, uint64_t seed,
              uint8_t* memories) const override;

  size_t node_count() const { return program_.nodes.size(); }
  // For each memory in turn, the probabilities of its node's children.
  std::vector<float> child_probabilities(View<const uint8_t*> memories, const int32_t* nodes) const;

 private:
  class Batch;
  class Drawer;
  class Scratch;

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
  void to_probabilities(const Node& node, const float* logits, float sum,
                        float* probabilities) const;

  Program program_;
  const Rows rows_;
  const Kernel& kernel_;
  // Single steps take turns on this if their scratch is too large for the stack.
  Aligned<uint8_t> spare_;
  mutable std::mutex using_spare_;
};

}  // namespace lutlm
