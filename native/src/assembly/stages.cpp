#include "assembly/stages.h"

#include <cmath>
#include <optional>

namespace lutlm::stages {
namespace {

constexpr int kHighestLevel = 127, kMostSymbols = 256, kMostSources = 256;
// These keep every sum inside its integer, and every logit inside a float.
constexpr double kLargestBias = 1 << 30, kLargestFloat = 1e6;

template <typename T>
int highest_of(View<T> values) {
  return *std::max_element(values.begin(), values.end());
}

class Checker {
 public:
  Checker(const std::vector<StoredStage>& stored, size_t tokens)
      : stored_(stored), tokens_(tokens), signals_(stored.size() - 1) {
    for (size_t number = 0; number < signals_.size(); number++)
      require(numbers_.emplace(stored[number].name, number).second,
              "two stages have the same name");
  }

  // Machines, and the codebooks of direct ones, may be read before they have run.
  Assembly assembly() {
    for (size_t number = 0; number < signals_.size(); number++)
      if (const StoredStage& stage = stored_[number]; stage.type == "table")
        signals_[number] = table_output(stage);
      else if (stage.type == "direct")
        signals_[number] = direct_output(stage);
      else if (stage.type == "codebook" && reads_only_directs(stage))
        signals_[number] = codebook_output(stage);
    std::vector<Stage> encoder;
    for (size_t number = 0; number < signals_.size(); number++) {
      reads_.clear();
      const StoredStage& stage = stored_[number];
      Stage& made = encoder.emplace_back((this->*reader_of(stage.type))(stage));
      made.reads = reads_, signals_[number] = made.writes;
    }
    reads_.clear();
    return {std::move(encoder), output_tree(stored_.back())};
  }

  using Reader = Stage (Checker::*)(const StoredStage&);
  // It is null for any other type.
  static Reader reader_of(std::string_view type) {
    constexpr std::pair<std::string_view, Reader> kReaders[] = {
        {"row_lookup", &Checker::row_lookup},
        {"sparse_sum", &Checker::sum},
        {"wire_sum", &Checker::sum},
        {"quantiser", &Checker::quantiser},
        {"table", &Checker::table},
        {"gating", &Checker::gating},
        {"direct", &Checker::direct},
        {"codebook", &Checker::codebook},
        {"total", &Checker::total}};
    for (const auto& [name, reader] : kReaders)
      if (name == type) return reader;
    return nullptr;
  }

 private:
  // A `width` of 0 is any.
  Signal read(const StoredStage& stage, const Json& source, Kind kind, int width = 0) {
    const std::string name = in_quotes(source.text());
    const auto found = numbers_.find(source.text());
    if (found == numbers_.end() || !signals_[found->second])
      stage.fail("it reads " + name + ", which nothing has written");
    const Signal signal = *signals_[reads_.emplace_back(found->second)];
    if (signal.kind != kind) stage.fail(name + " holds the wrong kind of signal");
    if (width && signal.width != width)
      stage.fail(name + " is not " + std::to_string(width) + " wide");
    return signal;
  }

  bool reads_only_directs(const StoredStage& stage) const {
    for (const Json& source : stage.json["sources"].items())
      if (const auto found = numbers_.find(source.text());
          found == numbers_.end() || stored_[found->second].type != "direct")
        return false;
    return true;
  }

  static size_t checked_gates(const StoredStage& stage, size_t gates) {
    stage.require(gates == kFewGates || gates == kManyGates,
                  "its table has neither 4 gates nor 16");
    return gates;
  }

  static Array<int8_t> table_levels(const StoredStage& stage) {
    return stage.array<int8_t>("levels", {kAnyAboveZero, kCodes}, 0, kHighestLevel);
  }
  static Signal table_output(const StoredStage& stage) {
    return {Kind::kLevels, stage.width(stage.number("machines", kMostWidth)),
            highest_of<int8_t>(table_levels(stage)) + 1};
  }
  static Signal direct_output(const StoredStage& stage) {
    return {Kind::kSymbols, stage.width(stage.array<uint8_t>("initial_states", {kAnySize}).size),
            stage.number("symbols", kMostSymbols)};
  }
  static Array<int8_t> codebook_levels(const StoredStage& stage) {
    return stage.array<int8_t>("levels", {kAnyAboveZero, kAnyAboveZero, kAnyAboveZero}, 0,
                               kHighestLevel);
  }
  static Signal codebook_output(const StoredStage& stage) {
    const Array<int8_t> levels = codebook_levels(stage);
    return {Kind::kLevels, stage.width(levels.shape[0] * levels.shape[2]),
            highest_of<int8_t>(levels) + 1};
  }

  Stage row_lookup(const StoredStage& stage) {
    const Array<int8_t> projection = stage.array<int8_t>("projection", {kAnySize, kAnySize});
    const size_t width = stage.width(projection.shape[0]),
                 features = stage.width(projection.shape[1]);
    const bool is_packed = stage.holds<uint8_t>("embedding") && features % 2 == 0;
    View<uint8_t> embedding;
    if (is_packed) {
      embedding = stage.array<uint8_t>("embedding", {tokens_, features / 2});
    } else {
      const View<int8_t> bytes = stage.array<int8_t>("embedding", {tokens_, features});
      embedding = {reinterpret_cast<const uint8_t*>(bytes.data), bytes.size};
    }
    return {RowLookup{embedding, is_packed, stage.array<int16_t>("token_multipliers", {tokens_}),
                      projection, stage.array<int16_t>("multipliers", {width}),
                      stage.array<int16_t>("bias", {width}), stage.number("shift", 62)},
            {},
            {Kind::kSums, static_cast<int>(width), 0}};
  }

  Stage sum(const StoredStage& stage) {
    const bool is_in_blocks = stage.type == "sparse_sum";
    const Array<int8_t> weights =
        is_in_blocks
            ? stage.array<int8_t>("weights", {kAnySize, kAnyAboveZero, kBlockRows, kBlockColumns})
            : stage.array<int8_t>("weights", {kAnySize, kAnyAboveZero});
    const size_t rows = weights.shape[0], each = weights.shape[1];
    const int reach = is_in_blocks ? kBlockColumns : 1;
    const size_t width = stage.width(is_in_blocks ? rows * kBlockRows : rows);
    stage.require(each <= static_cast<size_t>(kMostWidth / reach), "a row has too many weights");
    const Signal source = read(stage, stage.json["source"], Kind::kLevels);
    if (stage.json.has("addend"))
      read(stage, stage.json["addend"], Kind::kSums, static_cast<int>(width));
    const View<int16_t> columns =
        stage.array<int16_t>("columns", {rows, each}, 0, source.width - reach);
    for (size_t at = 1; !is_in_blocks && at < columns.size; at++)
      stage.require(at % each == 0 || columns[at - 1] < columns[at], "its columns do not ascend");
    return {Sum{is_in_blocks, weights, columns,
                stage.array<int16_t>("multipliers", {width}, 0, INT16_MAX),
                stage.array<int32_t>("bias", {width}, -kLargestBias, kLargestBias)},
            {},
            {Kind::kSums, static_cast<int>(width), 0}};
  }

  Stage quantiser(const StoredStage& stage) {
    const View<int8_t> thresholds = stage.array<int8_t>("thresholds", {kAnySize});
    stage.require(thresholds.size < kMostSymbols, "it has over 255 thresholds");
    const int width = read(stage, stage.json["source"], Kind::kSums).width;
    return {
        Quantiser{thresholds}, {}, {Kind::kSymbols, width, static_cast<int>(thresholds.size) + 1}};
  }

  Stage table(const StoredStage& stage) {
    const Signal output = table_output(stage);
    const Array<int8_t> levels = table_levels(stage);
    const size_t banks = levels.shape[0];
    const Array<uint8_t> transitions =
        stage.array<uint8_t>("transitions", {banks, kAnySize, kCodes, kCodes});
    stage.require(output.width % banks == 0 && output.width / banks % kVectorBytes == 0,
                  "its banks are not equal multiples of 64 machines");
    const size_t gates = read(stage, stage.json["gate"], Kind::kSymbols, output.width).symbols;
    const int values = read(stage, stage.json["value"], Kind::kSymbols, output.width).symbols;
    stage.require(gates <= checked_gates(stage, transitions.shape[1]) && values <= kCodes,
                  "it reads too many symbols");
    return {Table{transitions, levels, static_cast<uint8_t>(stage.number("initial_cell", 255))},
            {},
            output};
  }

  Stage gating(const StoredStage& stage) {
    const Array<uint8_t> levels =
        stage.array<uint8_t>("levels", {kAnySize, kCodes}, 0, kHighestLevel);
    const Signal gate = read(stage, stage.json["gate"], Kind::kSymbols);
    const Signal source = read(stage, stage.json["source"], Kind::kLevels, gate.width);
    stage.require(static_cast<size_t>(gate.symbols) <= checked_gates(stage, levels.shape[0]) &&
                      source.symbols <= kCodes,
                  "it reads too many symbols");
    stage.require(source.width % kVectorBytes == 0, "its width is no multiple of 64");
    return {Gating{levels}, {}, {Kind::kLevels, source.width, highest_of<uint8_t>(levels) + 1}};
  }

  Stage direct(const StoredStage& stage) {
    const Signal output = direct_output(stage);
    const size_t machines = output.width;
    const std::vector<Json> sources = stage.json["sources"].items();
    Direct parts{};
    parts.reads_token = stage.json["reads_token"].flag();
    parts.positions = stage.array<int16_t>("positions", {machines, sources.size()}, 0, kMostWidth);
    double inputs = parts.reads_token ? static_cast<double>(tokens_) : 1;
    for (size_t number = 0; number < sources.size(); number++) {
      const Signal source = read(stage, sources[number], Kind::kSymbols);
      inputs *= source.symbols;
      for (size_t at = number; at < parts.positions.size; at += sources.size())
        stage.require(parts.positions[at] < source.width, "it reads outside a source");
    }
    const std::vector<size_t> shape =
        stage.array<uint8_t>("transitions", {machines, kAnyAboveZero, kAnyAboveZero}).shape;
    stage.require(static_cast<double>(shape[2]) == inputs, "its table does not fit what it reads");
    const auto below = [&](const char* field, Shape own, size_t stop) {
      return stage.array<uint8_t>(field, own, 0, static_cast<double>(stop) - 1);
    };
    const bool has_outputs = stage.has_array("outputs");
    parts.transitions = below("transitions", {machines, shape[1], shape[2]},
                              has_outputs ? shape[1] : std::min<size_t>(shape[1], output.symbols));
    if (has_outputs)
      parts.outputs = below("outputs", {machines, shape[1], shape[2]}, output.symbols);
    parts.initial_states = below("initial_states", {machines}, shape[1]);
    parts.initial_outputs = below("initial_outputs", {machines}, output.symbols);
    return {parts, {}, output};
  }

  Stage codebook(const StoredStage& stage) {
    const Array<int8_t> levels = codebook_levels(stage);
    uint64_t symbols_read = 0;
    for (const Json& name : stage.json["sources"].items()) {
      const Signal source = read(stage, name, Kind::kSymbols);
      stage.require(static_cast<size_t>(source.symbols) <= levels.shape[1],
                    "a symbol has no levels");
      symbols_read += source.width;
    }
    stage.require(symbols_read == levels.shape[0], "its levels do not fit what it reads");
    return {Codebook{levels}, {}, codebook_output(stage)};
  }

  Stage total(const StoredStage& stage) {
    const Total parts{stage.number("shift", 8),
                      stage.json.has("floor") ? stage.number("floor", kMostWidth) : 0};
    const std::vector<Json> sources = stage.json["sources"].items();
    stage.require(!sources.empty() && sources.size() <= kMostSources,
                  "it needs from 1 to 256 sources");
    int width = 0, highest = (1 << parts.shift >> 1) - parts.floor;
    for (const Json& name : sources) {
      const Signal source = read(stage, name, Kind::kLevels, width);
      width = source.width, highest += source.symbols - 1;
    }
    return {parts,
            {},
            {Kind::kLevels, width, std::clamp(highest >> parts.shift, 0, kHighestLevel) + 1}};
  }

  static Children children(const StoredStage& stage, const std::string& sort, size_t count,
                           size_t branches) {
    const auto floats = [&](const std::string& field) {
      return stage.array<float>(field.c_str(), {count}, -kLargestFloat, kLargestFloat);
    };
    return {stage.array<int32_t>((sort + "_parents").c_str(), {count}, 0,
                                 static_cast<double>(branches)),
            stage.array<int8_t>((sort + "_weights").c_str(), {count, kAnyAboveZero}),
            floats(sort + "_scales"), floats(sort + "_biases")};
  }

  OutputTree output_tree(const StoredStage& stage) {
    const size_t count = stage.array<int32_t>("branch_parents", {kAnySize}).size;
    const Children branches = children(stage, "branch", count, count);
    const Children tokens = children(stage, "token", tokens_, count);
    const size_t width = read(stage, stage.json["source"], Kind::kLevels).width;
    stage.require(branches.weights.shape[1] <= width && tokens.weights.shape[1] <= width,
                  "its weights are wider than its source");
    std::vector<size_t> sizes(count + 1);
    for (size_t branch = 0; branch < count; branch++) {
      stage.require(static_cast<size_t>(branches.parents[branch]) <= branch,
                    "a branch comes before its parent");
      sizes[branches.parents[branch]]++;
    }
    for (const int32_t parent : tokens.parents) sizes[parent]++;
    stage.require(!std::count(sizes.begin(), sizes.end(), 0u), "a node has no children");
    const double scale = stage.json.has("addend_scale") ? stage.json["addend_scale"].number() : 0;
    stage.require(std::abs(scale) <= kLargestFloat, "addend_scale is out of range");
    if (stage.json.has("addend"))
      stage.require(
          sizes[0] <= static_cast<size_t>(read(stage, stage.json["addend"], Kind::kSums).width),
          "its addend is too narrow for the root");
    return {reads_, branches, tokens, static_cast<float>(scale)};
  }

  const std::vector<StoredStage>& stored_;
  const size_t tokens_;
  std::map<std::string_view, size_t> numbers_;
  std::vector<std::optional<Signal>> signals_;
  std::vector<size_t> reads_;  // of the stage in hand
};

bool is_output_tree(const StoredStage& stage) { return stage.type == "output_tree"; }

}  // namespace

bool is_known(std::string_view type) { return type == "output_tree" || Checker::reader_of(type); }

Assembly checked(const std::vector<StoredStage>& stored, size_t tokens) {
  require(!stored.empty() &&
              std::find_if(stored.begin(), stored.end(), is_output_tree) == stored.end() - 1,
          "the last stage, and no other, must be an output tree");
  return Checker(stored, tokens).assembly();
}

}  // namespace lutlm::stages
