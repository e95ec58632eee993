// An assembly laid out for the kernels. It trusts its arrays: `assembly/stages.py` checks them.
#pragma once

#include <variant>
#include <vector>

#include "direct.h"
#include "kernels/kernel.h"
#include "memory.h"
#include "rows.h"

namespace lutlm {

using Stage = std::variant<SparseSum, Quantiser, Table, Gating, Direct, Codebook, Total>;

// Where a token or a branch hangs in the output tree.
struct Place {
  int32_t node;
  int32_t row;
  int32_t root_row;  // the root's child that it is, or lies under
};
constexpr int32_t kRoot = 0;

struct Node {
  Softmax softmax;
  Place place;  // unused in the root
  int children;
  size_t first_row;  // among all the nodes' rows

  size_t rows() const { return softmax.blocks.block_rows * size_t{kBlockRows}; }
};

struct Program {
  size_t frame_bytes = 0;
  std::vector<uint8_t> initial_memory;  // the memory is the start of a frame
  // Every row look-up at once: a token's rows are copied into the frame before the stages run.
  std::vector<RowLookup> lookups;
  size_t rows_target = 0, row_bytes = 0;
  std::vector<Stage> stages;
  // The decoder's input is the frame from `decoder_source` on. Nodes below the root read only
  // its first `lower_width` bytes.
  int decoder_source = 0, lower_width = 0;
  std::vector<Node> nodes;  // each after its parent
  std::vector<Place> tokens;
  size_t widest_node_rows = 0, total_rows = 0;

  Program() = default;
  Program(Program&&) = default;

  void set_frame(size_t bytes, View<uint8_t> memory);
  // Look-ups lie side by side in the frame, and come in that order.
  void add_rows(int target, int shift, View<int8_t> embedding, View<int16_t> token_multipliers,
                View<int8_t> projection, View<int16_t> multipliers, View<int16_t> bias);
  void add_sparse_sum(int target, int source, int addend, int highest_level, View<int8_t> weights,
                      View<int16_t> columns, View<int32_t> bias, View<int16_t> multipliers);
  void add_quantiser(int target, int width, int source, View<int8_t> thresholds);
  void add_table(int target, int width, int cells, int gate, int value, View<uint8_t> transitions,
                 View<int8_t> levels);
  void add_gating(int target, int width, int source, int gate, View<uint8_t> levels);
  // `outputs` is empty if each machine writes its new state.
  void add_direct(int target, int cells, int spare, int machines, int states, int reads_token,
                  View<int32_t> sources, View<int32_t> radices, View<uint8_t> transitions,
                  View<uint8_t> outputs);
  void add_codebook(int target, int width, View<int32_t> sources, View<int8_t> levels);
  void add_total(int target, int width, int shift, int floor, View<int32_t> sources);
  // The arrays cover the branches and then the tokens.
  void set_output_tree(int source, int token_count, int highest_level, View<int32_t> parents,
                       View<int8_t> weights, View<float> scales, View<float> biases);
  void set_root_addend(int addend, View<float> scale);

 private:
  template <typename T>
  T* own(size_t count, T fill);
  template <typename T>
  const T* copy(View<T> array);

  std::vector<Aligned<std::byte>> storage_;
  View<int8_t> last_embedding_{};  // the caller's, to tell when the next look-up shares it
};

}  // namespace lutlm
