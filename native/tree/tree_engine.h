// Runs an assembly of a context machine, blending machines and a binary tree. It checks its own
// arrays. Every call is const, so threads may share one. Callers check token ids and the size of
// memories, whose bytes may be anything.
#pragma once

#include "engine.h"
#include "tree/contexts.h"
#include "tree/decoder.h"

namespace lutlm {

// `assembly/tree_stages.py` has the shapes and meanings.
struct TreeArrays {
  View<int32_t> prefixes, last_tokens, context_rows;
  View<uint8_t> rows;
  DecoderArrays decoder;
};

// A memory is a cell for each machine, padded to whole slices, and then the context's number.
// The calls that `Engine` has too mean the same here.
class TreeEngine {
 public:
  // Copies the arrays. Throws std::invalid_argument if they do not make a model.
  TreeEngine(const TreeArrays& arrays, int slices, const Kernel& kernel, int32_t end, bool carries);

  size_t token_count() const { return decoder_.tokens(); }
  const Decoder& decoder() const { return decoder_; }
  const std::vector<uint8_t>& start() const { return start_; }

  void step(View<int32_t> tokens, const uint8_t* const* memories, uint8_t* const* following,
            double* scores) const;
  double score(const uint8_t* memory, View<int32_t> tokens, uint8_t* following) const;
  void distribution(const uint8_t* memory, double* probabilities) const;
  std::vector<double> score_many(View<int32_t> tokens, View<int64_t> stops, Totals totals) const;
  std::vector<int32_t> sample(size_t count, size_t longest, uint64_t seed) const;
  void follow(size_t streams, size_t times, int32_t* tokens, const uint8_t* runs_on, uint64_t seed,
              uint8_t* memories) const;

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
  const int32_t end_;
  const bool carries_;
  std::vector<uint8_t> start_;
};

}  // namespace lutlm
