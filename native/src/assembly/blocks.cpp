#include "assembly/blocks.h"

namespace lutlm {
namespace {

// A padding row's logit. Lower than any real one, whose weights and scale are bounded.
constexpr float kNever = -1e30f;

// Whether no input can push a 16-bit lane out of range within any `run` blocks.
bool fits_16_bits(const Blocks& blocks, int run, int highest_level) {
  for (ptrdiff_t row = 0; row < blocks.block_rows; row++) {
    for (int first = 0; first < blocks.blocks_per_row; first += run) {
      int32_t above[kBlockBytes] = {}, both[kBlockBytes] = {};
      for (int block = first; block < std::min(first + run, blocks.blocks_per_row); block++) {
        const int8_t* weights =
            blocks.weights + (row * blocks.blocks_per_row + block) * kBlockBytes;
        for (int i = 0; i < kBlockBytes; i++)
          above[i] += std::max<int16_t>(weights[i], 0), both[i] += weights[i];
      }
      for (int i = 0; i < kBlockBytes; i += 2) {
        const int32_t positive = above[i] + above[i + 1];
        if (std::max(positive, positive - both[i] - both[i + 1]) * highest_level > INT16_MAX)
          return false;
      }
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

// From a flag for each block, the first columns of those in use, for each row of blocks in turn.
// Rows with fewer than the rest are filled up with blocks of zeros.
std::vector<int16_t> columns_in_use(const std::vector<uint32_t>& used, size_t blocks) {
  std::vector<size_t> unused;
  for (auto row = used.begin(); row != used.end(); row += blocks)
    unused.push_back(std::count(row, row + blocks, 0u));
  const size_t dropped = std::min(blocks - 1, *std::min_element(unused.begin(), unused.end()));
  std::vector<int16_t> columns;
  for (size_t row = 0; row < unused.size(); row++) {
    size_t fillers = unused[row] - dropped;
    for (size_t block = 0; block < blocks; block++) {
      const bool is_used = used[row * blocks + block] != 0;
      if (is_used || fillers) columns.push_back(static_cast<int16_t>(block * kBlockColumns));
      if (!is_used && fillers) fillers--;
    }
  }
  return columns;
}

size_t blocks_over(size_t columns) { return (columns + kBlockColumns - 1) / kBlockColumns; }

Blocks blocks_of_wires(const stages::Sum& sum, size_t block_rows, Program& program) {
  const size_t wires = sum.weights.shape[1];
  const size_t blocks = blocks_over(*std::max_element(sum.columns.begin(), sum.columns.end()) + 1);
  std::vector<uint32_t> used(block_rows * blocks);
  for (size_t at = 0; at < sum.columns.size; at++)
    used[at / wires / kBlockRows * blocks + sum.columns[at] / kBlockColumns] |=
        sum.weights[at] != 0;
  const std::vector<int16_t> columns = columns_in_use(used, blocks);
  const size_t each = columns.size() / block_rows;
  int8_t* weights = program.own<int8_t>(columns.size() * kBlockBytes, 0);
  for (size_t at = 0; at < sum.columns.size; at++) {
    if (!sum.weights[at]) continue;
    const size_t row = at / wires;
    const auto first = columns.begin() + row / kBlockRows * each;
    const size_t block =
        std::upper_bound(first, first + each, sum.columns[at]) - 1 - columns.begin();
    weights[block * kBlockBytes + row % kBlockRows * kBlockColumns +
            sum.columns[at] % kBlockColumns] = sum.weights[at];
  }
  return {weights,
          program.copy(view_of(columns)),
          static_cast<int>(block_rows),
          static_cast<int>(each),
          false,
          1};
}

// Zeros stand beyond the end of the row.
uint32_t four_weights(View<int8_t> row, size_t column) {
  if (column + kBlockColumns <= row.size) return unaligned<uint32_t>(&row[column]);
  uint32_t four = 0;
  if (column < row.size) std::memcpy(&four, &row[column], row.size - column);
  return four;
}

std::vector<int16_t> columns_of(const View<int8_t>* rows, size_t count) {
  size_t blocks = 1;
  for (size_t row = 0; row < count; row++) blocks = std::max(blocks, blocks_over(rows[row].size));
  std::vector<uint32_t> used(count / kBlockRows * blocks);
  for (size_t row = 0; row < count; row++) {
    uint32_t* own = &used[row / kBlockRows * blocks];
    const View<int8_t> weights = rows[row];
    const size_t whole = weights.size / kBlockColumns;
    for (size_t block = 0; block < whole; block++)
      own[block] |= unaligned<uint32_t>(&weights[block * kBlockColumns]);
    if (whole < blocks) own[whole] |= four_weights(weights, whole * kBlockColumns);
  }
  return columns_in_use(used, blocks);
}

// Gives the places of the branches, and then of the tokens.
std::vector<Place> add_nodes(const stages::OutputTree& tree, Program& program) {
  std::vector<Node>& nodes = program.nodes;
  nodes.assign(tree.branches.parents.size + 1, Node{});
  std::vector<Place> places;
  for (const stages::Children* children : {&tree.branches, &tree.tokens}) {
    for (const int32_t node : children->parents) {
      const int32_t row = nodes[node].children++;
      places.push_back({node, row, node == kRoot ? row : nodes[node].place.root_row});
      if (places.size() < nodes.size()) nodes[places.size()].place = places.back();
    }
  }
  program.tokens.assign(places.begin() + tree.branches.parents.size, places.end());
  for (Node& node : nodes) {
    node.softmax.blocks.block_rows = (node.children + kBlockRows - 1) / kBlockRows;
    node.first_row = program.total_rows;
    program.total_rows += node.rows();
    program.widest_node_rows = std::max(program.widest_node_rows, node.rows());
  }
  return places;
}

}  // namespace

Blocks blocks_of(const stages::Sum& sum, int highest_level, Program& program) {
  const size_t block_rows = whole_vectors(sum.bias.size) / kBlockRows, each = sum.weights.shape[1];
  if (!sum.is_in_blocks)
    return with_narrow_run(blocks_of_wires(sum, block_rows, program), highest_level);
  return with_narrow_run({program.copy<int8_t>(sum.weights, block_rows * each * kBlockBytes),
                          program.copy(sum.columns, block_rows * each),
                          static_cast<int>(block_rows), static_cast<int>(each), false, 1},
                         highest_level);
}

void add_output_tree(const stages::OutputTree& tree, int highest_level, Program& program) {
  const std::vector<Place> places = add_nodes(tree, program);
  std::vector<View<int8_t>> rows(program.total_rows);
  float *scales = program.own(rows.size(), 0.0f), *biases = program.own(rows.size(), kNever);
  auto place = places.begin();
  for (const stages::Children* children : {&tree.branches, &tree.tokens}) {
    const size_t width = children->weights.shape[1];
    for (size_t child = 0; child < children->parents.size; child++, ++place) {
      const size_t row = program.nodes[place->node].first_row + place->row;
      rows[row] = {&children->weights[child * width], width};
      scales[row] = children->scales[child], biases[row] = children->biases[child];
    }
  }

  std::vector<std::vector<int16_t>> columns;
  uint64_t total_blocks = 0;
  for (const Node& node : program.nodes)
    total_blocks += columns.emplace_back(columns_of(&rows[node.first_row], node.rows())).size();
  // In one piece and in the order of use, so that prefetching past a node fetches the next.
  int8_t* packed = program.own<int8_t>(addressable(total_blocks * kBlockBytes), 0);
  for (size_t number = program.nodes.size(); number-- > 0;) {
    Node& node = program.nodes[number];
    const std::vector<int16_t>& used = columns[number];
    const int block_rows = node.softmax.blocks.block_rows;
    const size_t each = used.size() / block_rows;
    const bool is_dense = std::equal(used.begin() + each, used.end(), used.begin());
    const Blocks blocks{
        packed, program.copy(view_of(used)), block_rows, static_cast<int>(each), is_dense, 1};
    for (size_t row = 0; row < static_cast<size_t>(node.children); row++) {
      const size_t first = row / kBlockRows * each;
      const View<int8_t> weights = rows[node.first_row + row];
      int8_t* place_in_block = packed + first * kBlockBytes + row % kBlockRows * kBlockColumns;
      for (const int16_t column : View<int16_t>{&used[first], each}) {
        const uint32_t four = four_weights(weights, column);
        std::memcpy(std::exchange(place_in_block, place_in_block + kBlockBytes), &four,
                    sizeof four);
      }
    }
    packed += used.size() * kBlockBytes;
    if (number != kRoot)
      program.lower_width = std::max(program.lower_width,
                                     *std::max_element(used.begin(), used.end()) + kBlockColumns);
    node.softmax = {with_narrow_run(blocks, highest_level), scales + node.first_row,
                    biases + node.first_row, 0, 0.0f};
  }
}

}  // namespace lutlm
