// Runs a program on a kernel. Every call is const and keeps its own scratch, so threads may share
// one engine. Callers check token ids and the size of memories.
#pragma once

#include <vector>

#include "probability.h"
#include "program.h"

namespace lutlm {

class Engine {
 public:
  Engine(Program program, const Kernel& kernel, int32_t end);

  size_t token_count() const { return program_.tokens.size(); }
  const std::vector<uint8_t>& start() const { return start_; }

  // One stream. All probabilities but the distribution's are log10.
  double step(const uint8_t* memory, int32_t token, uint8_t* following) const;
  double score(View<int32_t> tokens) const;
  void distribution(const uint8_t* memory, double* probabilities) const;

  // Many streams: line i ends before tokens[stops[i]]. The results equal `score`'s exactly.
  enum class Totals { kByLine, kByToken };
  std::vector<double> score_many(View<int32_t> tokens, View<int64_t> stops, Totals totals) const;

  // Whole sentences, until there are `count` tokens. One of `longest` tokens is ended there.
  std::vector<int32_t> sample(size_t count, size_t longest, uint64_t seed) const;

 private:
  class Batch;
  struct Scratch;

  // Steps each frame on its token. The end token leads back to the start.
  void advance(const Frames& frames, const int32_t* tokens) const;
  void run_stages(const Frames& frames, const int32_t* tokens) const;
  void prefetch_rows(int32_t token) const {
    for (size_t at = 0; at < program_.row_bytes; at += kVectorBytes)
      prefetch(program_.rows + token * program_.row_bytes + at);
  }
  Probability predict(const uint8_t* frame, int32_t token, float* logits) const;

  Program program_;
  const Kernel& kernel_;
  int32_t end_;
  std::vector<uint8_t> start_;
};

}  // namespace lutlm
