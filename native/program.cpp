#include "program.h"

#include <algorithm>
#include <cstring>

namespace lutlm {
namespace {

// A padding row's logit. Lower than any real one, whose weights and scale are bounded.
constexpr float kNever = -1e30f;

// Whether no input can push a 16-bit lane out of range within any `run` blocks.
bool fits_16_bits(const Blocks& blocks, int run, int highest_level) {
  for (ptrdiff_t row = 0; row < blocks.block_rows; row++) {
    for (int first = 0; first < blocks.blocks_per_row; first += run) {
      int32_t above[kBlockBytes] = {}, below[kBlockBytes] = {};
      for (int block = first; block < std::min(first + run, blocks.blocks_per_row); block++) {
        const int8_t* weights =
            blocks.weights + (row * blocks.blocks_per_row + block) * kBlockBytes;
        for (int i = 0; i < kBlockBytes; i++) {
          above[i] += std::max<int>(weights[i], 0);
          below[i] -= std::min<int>(weights[i], 0);
        }
      }
      for (int i = 0; i < kBlockBytes; i += 2)
        if (std::max(above[i] + above[i + 1], below[i] + below[i + 1]) * highest_level > INT16_MAX)
          return false;
    }
  }
  return true;
}

Blocks with_narrow_run(Blocks blocks, int highest_level) {
  int run = blocks.blocks_per_row;
  while (run > 1 && !fits_16_bits(blocks, run, highest_level)) run = (run + 1) / 2;
  blocks.narrow_run = run;
  return blocks;
}

// See Table::gaps. Empty if the table does not have that form.
std::vector<uint8_t> gaps_of(View<uint8_t> transitions) {
  std::vector<uint8_t> gaps;
  for (const uint8_t* part = transitions.data; part != transitions.data + transitions.size;
       part += kGateBytes) {
    const auto gap = [part](int distance) { return part[distance * kCodes] >> 4; };
    for (int state = 0; state < kCodes; state++) {
      for (int value = 0; value < kCodes; value++) {
        const int sign = (state > value) - (state < value);
        const int next = value + sign * gap(sign * (state - value));
        if (part[state * kCodes + value] != next * kCodes + next) return {};
      }
      gaps.push_back(static_cast<uint8_t>(gap(state)));
    }
  }
  return gaps;
}

// The first columns of the blocks that are not all zero, for each row of blocks in turn. Rows of
// blocks with fewer than the rest are filled up with zero blocks.
std::vector<int16_t> columns_in_use(const int8_t* const* rows, size_t block_rows, size_t width) {
  const size_t blocks = width / kBlockColumns;
  std::vector<uint32_t> bits(block_rows * blocks);
  for (size_t row = 0; row < block_rows * kBlockRows; row++) {
    for (size_t block = 0; block < blocks; block++) {
      uint32_t four;
      std::memcpy(&four, rows[row] + block * kBlockColumns, sizeof four);
      bits[row / kBlockRows * blocks + block] |= four;
    }
  }
  std::vector<size_t> zero_blocks;
  for (auto row = bits.begin(); row != bits.end(); row += blocks)
    zero_blocks.push_back(std::count(row, row + blocks, 0u));
  const size_t dropped =
      std::min(blocks - 1, *std::min_element(zero_blocks.begin(), zero_blocks.end()));
  std::vector<int16_t> columns;
  for (size_t row = 0; row < block_rows; row++) {
    size_t fillers = zero_blocks[row] - dropped;
    for (size_t block = 0; block < blocks; block++) {
      const bool used = bits[row * blocks + block] != 0;
      if (used || fillers) columns.push_back(static_cast<int16_t>(block * kBlockColumns));
      if (!used && fillers) fillers--;
    }
  }
  return columns;
}

}  // namespace

template <typename T>
T* Program::own(size_t count, T fill) {
  T* items = reinterpret_cast<T*>(
      storage_.emplace_back(allocate_large<std::byte>(count * sizeof(T))).get());
  std::uninitialized_fill_n(items, count, fill);
  return items;
}

template <typename T>
const T* Program::copy(View<T> array) {
  T* items = own(array.size, T{});
  std::copy_n(array.data, array.size, items);
  return items;
}

void Program::set_frame(size_t bytes, View<uint8_t> memory) {
  frame_bytes = bytes;
  initial_memory.assign(memory.data, memory.data + memory.size);
}

void Program::add_rows(int target, int shift, View<int8_t> embedding,
                       View<int16_t> token_multipliers, View<int8_t> projection,
                       View<int16_t> multipliers, View<int16_t> bias) {
  if (lookups.empty()) rows_target = target;
  const size_t offset = target - rows_target, features = projection.size / bias.size;
  const bool is_shared = !lookups.empty() && embedding.data == last_embedding_.data &&
                         embedding.size == last_embedding_.size;
  int16_t* widened = own<int16_t>(projection.size, 0);
  std::copy(projection.begin(), projection.end(), widened);
  lookups.push_back({offset, bias.size, features, shift,
                     is_shared ? lookups.back().embedding : copy(embedding),
                     copy(token_multipliers), widened, copy(multipliers), copy(bias)});
  last_embedding_ = embedding;
  row_bytes = offset + whole_vectors(bias.size);
}

void Program::add_sparse_sum(int target, int source, int addend, int highest_level,
                             View<int8_t> weights, View<int16_t> columns, View<int32_t> bias,
                             View<int16_t> multipliers) {
  const int block_rows = static_cast<int>(bias.size / kBlockRows);
  const int blocks_per_row = static_cast<int>(columns.size / block_rows);
  const Blocks blocks{copy(weights), copy(columns), block_rows, blocks_per_row, false, 1};
  stages.push_back(SparseSum{target, source, addend, with_narrow_run(blocks, highest_level),
                             copy(bias), copy(multipliers)});
}

void Program::add_quantiser(int target, int width, int source, View<int8_t> thresholds) {
  uint8_t* symbols = own<uint8_t>(256, 0);
  for (int sum = INT8_MIN; sum <= INT8_MAX; sum++)
    for (const int8_t threshold : thresholds) symbols[static_cast<uint8_t>(sum)] += sum > threshold;
  stages.push_back(Quantiser{target, width, source, copy(thresholds),
                             static_cast<int>(thresholds.size), symbols});
}

void Program::add_table(int target, int width, int cells, int gate, int value,
                        View<uint8_t> transitions, View<int8_t> levels) {
  const int banks = static_cast<int>(levels.size / kCodes);
  const int gates = static_cast<int>(transitions.size / kGateBytes) / banks;
  const std::vector<uint8_t> gaps = gaps_of(transitions);
  stages.push_back(Table{target, width, cells, gate, value, width / banks, gates, copy(transitions),
                         copy(levels),
                         gaps.empty() ? nullptr : copy<uint8_t>({gaps.data(), gaps.size()})});
}

void Program::add_gating(int target, int width, int source, int gate, View<uint8_t> levels) {
  const int gates = static_cast<int>(levels.size / kCodes);
  stages.push_back(Gating{target, width, source, gate, gates, copy(levels)});
}

void Program::add_direct(int target, int cells, int spare, int machines, int states,
                         int reads_token, View<int32_t> sources, View<int32_t> radices,
                         View<uint8_t> transitions, View<uint8_t> outputs) {
  const size_t entries = transitions.size / machines;
  size_t token_count = entries / states;
  for (const int32_t radix : radices) token_count /= radix;
  stages.push_back(Direct{target, cells, spare, machines, static_cast<int>(radices.size),
                          reads_token != 0, token_count, entries, copy(sources), copy(radices),
                          copy(transitions), outputs.size ? copy(outputs) : nullptr});
}

void Program::add_codebook(int target, int width, View<int32_t> sources, View<int8_t> levels) {
  const int codes = static_cast<int>(levels.size / sources.size / width);
  stages.push_back(
      Codebook{target, static_cast<int>(sources.size), codes, width, copy(sources), copy(levels)});
}

void Program::add_total(int target, int width, int shift, int floor, View<int32_t> sources) {
  stages.push_back(
      Total{target, width, shift, floor, static_cast<int>(sources.size), copy(sources)});
}

void Program::set_output_tree(int source, int token_count, int highest_level, View<int32_t> parents,
                              View<int8_t> weights, View<float> scales, View<float> biases) {
  const size_t branches = parents.size - token_count, width = weights.size / parents.size;
  decoder_source = source;
  nodes.assign(branches + 1, Node{});
  std::vector<Place> places(parents.size);
  for (size_t child = 0; child < parents.size; child++) {
    const int32_t node = parents[child], row = nodes[node].children++;
    places[child] = {node, row, node == kRoot ? row : nodes[node].place.root_row};
    if (child < branches) nodes[child + 1].place = places[child];
  }
  tokens.assign(places.begin() + branches, places.end());
  for (Node& node : nodes) {
    node.softmax.blocks.block_rows = (node.children + kBlockRows - 1) / kBlockRows;
    node.first_row = total_rows;
    total_rows += node.rows();
    widest_node_rows = std::max(widest_node_rows, node.rows());
  }

  const std::vector<int8_t> zeros(width);
  std::vector<const int8_t*> weight_rows(total_rows, zeros.data());
  float *packed_scales = own(total_rows, 0.0f), *packed_biases = own(total_rows, kNever);
  for (size_t child = 0; child < parents.size; child++) {
    const size_t row = nodes[places[child].node].first_row + places[child].row;
    weight_rows[row] = weights.data + child * width;
    packed_scales[row] = scales[child];
    packed_biases[row] = biases[child];
  }

  std::vector<std::vector<int16_t>> columns;
  size_t total_blocks = 0;
  for (const Node& node : nodes) {
    columns.push_back(
        columns_in_use(&weight_rows[node.first_row], node.softmax.blocks.block_rows, width));
    total_blocks += columns.back().size();
  }
  // In one piece and in the order of use, so that prefetching past a node fetches the next.
  int8_t* packed = own<int8_t>(total_blocks * kBlockBytes, 0);
  for (size_t number = nodes.size(); number-- > 0;) {
    Node& node = nodes[number];
    const std::vector<int16_t>& used = columns[number];
    const int block_rows = node.softmax.blocks.block_rows;
    const int blocks_per_row = static_cast<int>(used.size() / block_rows);
    const bool is_dense = std::equal(used.begin() + blocks_per_row, used.end(), used.begin());
    const Blocks blocks{
        packed, copy<int16_t>({used.data(), used.size()}), block_rows, blocks_per_row, is_dense, 1};
    for (size_t block = 0; block < used.size(); block++) {
      const int8_t* const* sixteen =
          &weight_rows[node.first_row + block / blocks_per_row * kBlockRows];
      for (int row = 0; row < kBlockRows; row++, packed += kBlockColumns)
        std::memcpy(packed, sixteen[row] + used[block], kBlockColumns);
      if (number != kRoot) lower_width = std::max(lower_width, used[block] + kBlockColumns);
    }
    node.softmax = {with_narrow_run(blocks, highest_level), packed_scales + node.first_row,
                    packed_biases + node.first_row, 0, 0.0f};
  }
}

void Program::set_root_addend(int addend, View<float> scale) {
  nodes[kRoot].softmax.addend = addend - decoder_source;
  nodes[kRoot].softmax.addend_scale = scale[0];
}

}  // namespace lutlm
