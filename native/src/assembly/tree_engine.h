// Runs the default model: a context machine, blending machines and a binary tree.
#pragma once

#include "assembly/assembly_engine.h"
#include "assembly/contexts.h"
#include "assembly/decoder.h"

namespace lutlm {

// `assembly/compiled/tree_stages.py` has the shapes and meanings.
struct TreeArrays {
  View<int32_t> prefixes, last_tokens, context_rows;
  View<uint8_t> rows;
  DecoderArrays decoder;
};

// A state, or memory, is a cell for each machine, padded to whole slices, and then the context.
class TreeEngine final : public AssemblyEngine {
 public:
  // Copies the arrays, whose shapes `loading.cpp` has checked. Throws std::invalid_argument unless
  // they make contexts and a tree.
  TreeEngine(const TreeArrays& arrays, const Vocabulary& vocabulary, const Kernel& kernel,
             bool carries_state);

  double step(const uint8_t* memory, int32_t token, uint8_t* following) const override;
  void step_many(View<int32_t> tokens, const uint8_t* const* memories, uint8_t* const* following,
                 double* scores) const override;
  double score(const uint8_t* memory, View<int32_t> tokens, uint8_t* following) const override;
  std::vector<double> score_many(View<int32_t> tokens, View<int64_t> stops,
                                 Totals totals) const override;
  void distribution(const uint8_t* memory, double* probabilities) const override;
  Ranking top(const uint8_t* memory, size_t count) const override;
  Ranker ranker(const uint8_t* memory) const override;
  int32_t draw(const uint8_t* memory, double temperature, double uniform) const override;
  std::vector<int32_t> sample(size_t count, size_t longest, uint64_t seed) const override;
  void follow(size_t streams, size_t times, int32_t* tokens, const uint8_t* runs_on, uint64_t seed,
              uint8_t* memories) const override;

  const Decoder& decoder() const { return decoder_; }

 private:
  int32_t context_in(const uint8_t* memory) const;
  const uint8_t* row_of(int32_t context) const {
    return &rows_[context_rows_[context] * row_bytes_];
  }
  void fetch_ahead(const TreeStep& step) const;
  void advance(const uint8_t* memory, int32_t token, bool restarts, uint8_t* following) const;
  // Turns each token in `numbers` into the row that it leads to, and gives the last context.
  int32_t find_rows(int32_t context, int32_t* numbers, size_t count) const;
  void begin_steps(View<int32_t> tokens, const int32_t* rows, TreeStep* steps) const;

  const TreeKernel& kernel_;
  const size_t width_, row_bytes_;
  const Decoder decoder_;
  const Contexts contexts_;
  const std::vector<int32_t> context_rows_;
  const Aligned<uint8_t> rows_;
};

}  // namespace lutlm
