// The stages of an assembly with feedback, checked, and the signals that pass between them.
// `assembly/compiled/stages.py` says what each does, and what its fields mean.
#pragma once

#include <variant>

#include "assembly/stored_stage.h"

namespace lutlm::stages {

enum class Kind { kSums, kSymbols, kLevels };

// Sums are int8. Symbols and levels run from 0 to `symbols` - 1.
struct Signal {
  Kind kind;
  int width, symbols;
};

struct RowLookup {
  View<uint8_t> embedding;  // (tokens, features), in bytes or nibbles
  bool is_packed;
  View<int16_t> token_multipliers;
  View<int8_t> projection;
  View<int16_t> multipliers, bias;
  int shift;
};

// It reads its source, and then any addend.
struct Sum {
  bool is_in_blocks;
  Array<int8_t> weights;
  View<int16_t> columns, multipliers;
  View<int32_t> bias;
};

struct Quantiser {
  View<int8_t> thresholds;
};

// This and the next read a gate, and then a value or a source.
struct Table {
  View<uint8_t> transitions;
  View<int8_t> levels;
  uint8_t initial_cell;
};

struct Gating {
  View<uint8_t> levels;
};

struct Direct {
  bool reads_token;
  View<int16_t> positions;
  Array<uint8_t> transitions;
  View<uint8_t> outputs;  // empty if each machine writes its new state
  View<uint8_t> initial_states, initial_outputs;
};

struct Codebook {
  Array<int8_t> levels;
};

struct Total {
  int shift, floor;
};

struct Stage {
  std::variant<RowLookup, Sum, Quantiser, Table, Gating, Direct, Codebook, Total> parts;
  std::vector<size_t> reads;  // the stages whose signals it reads, by their numbers
  Signal writes;
};

struct Children {
  View<int32_t> parents;
  Array<int8_t> weights;
  View<float> scales, biases;
};

struct OutputTree {
  std::vector<size_t> reads;  // its source, and then any addend
  Children branches, tokens;
  float addend_scale;
};

struct Assembly {
  std::vector<Stage> encoder;
  OutputTree decoder;
};

bool is_known(std::string_view type);
// The result points into the stages' arrays. Throws std::invalid_argument.
Assembly checked(const std::vector<StoredStage>& stored, size_t tokens);

}  // namespace lutlm::stages
