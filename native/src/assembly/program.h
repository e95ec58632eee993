// An assembly laid out for the kernels. `layout.h` makes one.
#pragma once

#include <algorithm>
#include <variant>
#include <vector>

#include "assembly/direct.h"
#include "assembly/rows.h"
#include "kernels/kernel.h"
#include "support/memory.h"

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
  // Some stage leaves padding unwritten. It meets only weights of 0, but Valgrind cannot tell.
  bool needs_clear_frames = false;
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

  // These last as long as the program does.
  template <typename T>
  T* own(size_t count, T fill) {
    T* items = reinterpret_cast<T*>(
        storage_.emplace_back(allocate_large<std::byte>(count * sizeof(T))).get());
    std::uninitialized_fill_n(items, count, fill);
    return items;
  }
  // Zeros fill it up to `size`.
  template <typename T>
  const T* copy(View<T> array, size_t size = 0) {
    T* items = own(std::max(array.size, size), T{});
    std::copy_n(array.data, array.size, items);
    return items;
  }

 private:
  std::vector<Aligned<std::byte>> storage_;
};

}  // namespace lutlm
