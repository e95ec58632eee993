#include "assembly/layout.h"

#include "assembly/blocks.h"

namespace lutlm {
namespace {

constexpr int kUnplaced = -1;
constexpr size_t kLargestFrame = 1 << 27;  // so that several frames' offsets fit an int

// See Table::gaps. Empty if the table does not have that form.
std::vector<uint8_t> gaps_of(View<uint8_t> transitions) {
  std::vector<uint8_t> gaps;
  for (const uint8_t* part = transitions.begin(); part != transitions.end(); part += kGateBytes) {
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

class Layout {
 public:
  explicit Layout(const stages::Assembly& assembly)
      : encoder_(assembly.encoder),
        places_(encoder_.size(), kUnplaced),
        cells_(encoder_.size(), kUnplaced) {
    const std::vector<size_t>& last_reads = assembly.decoder.reads;
    place_state(last_reads);
    // A token's rows lie side by side, to be fetched together. The state ends with the decoder's
    // addend, which may be one of them.
    if (is<stages::RowLookup>(last_reads.back())) add_rows(last_reads.back());
    for (size_t number = 0; number < encoder_.size(); number++)
      if (is<stages::RowLookup>(number) && places_[number] == kUnplaced) add_rows(number);
    int most_waiting = 0;
    for (size_t number = 0; number < encoder_.size(); number++) {
      place(number);
      program_.needs_clear_frames |=
          width_of(number) % kVectorBytes && !is<stages::RowLookup>(number);
      if (is<stages::Direct>(number)) most_waiting = std::max(most_waiting, width_of(number));
    }
    spare_ = take(most_waiting);
    for (size_t number = 0; number < encoder_.size(); number++)
      std::visit([&](const auto& parts) { add(number, parts); }, encoder_[number].parts);

    const stages::OutputTree& tree = assembly.decoder;
    program_.decoder_source = places_[last_reads[0]];
    add_output_tree(tree, encoder_[last_reads[0]].writes.symbols - 1, program_);
    if (Softmax& root = program_.nodes[kRoot].softmax; last_reads.size() > 1) {
      root.addend = places_[last_reads[1]] - program_.decoder_source;
      root.addend_scale = tree.addend_scale;
    }
  }

  Program finish() { return std::move(program_); }

 private:
  template <typename Parts>
  const Parts* is(size_t number) const {
    return std::get_if<Parts>(&encoder_[number].parts);
  }
  int width_of(size_t number) const { return encoder_[number].writes.width; }
  int padded_width(size_t number) const {
    return static_cast<int>(whole_vectors(width_of(number)));
  }
  int source_of(size_t number, size_t which = 0) const {
    return places_[encoder_[number].reads[which]];
  }
  const stages::Signal& signal_read(size_t number, size_t which = 0) const {
    return encoder_[encoder_[number].reads[which]].writes;
  }

  int take(int width) {
    require(program_.frame_bytes < kLargestFrame, "its signals take over 134 MB");
    return static_cast<int>(
        std::exchange(program_.frame_bytes, program_.frame_bytes + whole_vectors(width)));
  }
  int place(size_t number) {
    return places_[number] == kUnplaced ? places_[number] = take(width_of(number))
                                        : places_[number];
  }

  // The machines' cells, and each signal that outlasts its step.
  void place_state(const std::vector<size_t>& decoder_reads) {
    for (size_t number = 0; number < encoder_.size(); number++)
      if (is<stages::Table>(number) || is<stages::Direct>(number))
        cells_[number] = take(width_of(number));
    std::vector<size_t> delayed;
    for (size_t number = 0; number < encoder_.size(); number++)
      for (const size_t source : encoder_[number].reads)
        if (source >= number && places_[source] == kUnplaced) place(delayed.emplace_back(source));
    for (const size_t source : decoder_reads) place(source);

    program_.initial_memory.resize(program_.frame_bytes);
    uint8_t* memory = program_.initial_memory.data();
    for (size_t number = 0; number < encoder_.size(); number++)
      if (const auto* table = is<stages::Table>(number))
        std::fill_n(memory + cells_[number], width_of(number), table->initial_cell);
      else if (const auto* direct = is<stages::Direct>(number))
        std::copy_n(direct->initial_states.data, width_of(number), memory + cells_[number]);
    for (const size_t number : delayed) write_initial_output(number, memory + places_[number]);
  }

  void write_initial_output(size_t number, uint8_t* output) const {
    if (const auto* table = is<stages::Table>(number)) {
      const size_t banks = table->levels.size / kCodes;
      for (size_t bank = 0; bank < banks; bank++)
        output = std::fill_n(output, width_of(number) / banks,
                             table->levels[bank * kCodes + table->initial_cell % kCodes]);
    } else if (const auto* direct = is<stages::Direct>(number)) {
      std::copy_n(direct->initial_outputs.data, width_of(number), output);
    } else {
      const Array<int8_t>& levels = is<stages::Codebook>(number)->levels;
      const int8_t* codes = levels.data;
      for (const size_t source : encoder_[number].reads) {
        for (const uint8_t symbol : is<stages::Direct>(source)->initial_outputs) {
          output = std::copy_n(codes + symbol * levels.shape[2], levels.shape[2], output);
          codes += levels.shape[1] * levels.shape[2];
        }
      }
    }
  }

  void add_rows(size_t number) {
    const stages::RowLookup& parts = *is<stages::RowLookup>(number);
    const size_t target = place(number), width = parts.bias.size;
    if (program_.lookups.empty()) program_.rows_target = target;
    const uint8_t*& embedding = embeddings_[{parts.embedding.data, parts.embedding.size}];
    if (!embedding) embedding = program_.copy(parts.embedding);
    int16_t* projection = program_.own<int16_t>(parts.projection.size, 0);
    std::copy(parts.projection.begin(), parts.projection.end(), projection);
    program_.lookups.push_back({target - program_.rows_target, width, parts.projection.size / width,
                                parts.shift, parts.is_packed, embedding,
                                program_.copy(parts.token_multipliers), projection,
                                program_.copy(parts.multipliers), program_.copy(parts.bias)});
    program_.row_bytes = program_.frame_bytes - program_.rows_target;
  }

  void add(size_t, const stages::RowLookup&) {}

  void add(size_t number, const stages::Sum& parts) {
    const bool has_addend = encoder_[number].reads.size() > 1;
    // No thresholds clear the target, which is then added to.
    if (!has_addend) add_quantiser(number, places_[number], {});
    const size_t rows = padded_width(number);
    program_.stages.push_back(SparseSum{
        places_[number], source_of(number), has_addend ? source_of(number, 1) : places_[number],
        blocks_of(parts, signal_read(number).symbols - 1, program_),
        program_.copy(parts.bias, rows), program_.copy(parts.multipliers, rows)});
  }

  void add(size_t number, const stages::Quantiser& parts) {
    add_quantiser(number, source_of(number), parts.thresholds);
  }

  void add_quantiser(size_t number, int source, View<int8_t> thresholds) {
    uint8_t* symbols = program_.own<uint8_t>(256, 0);
    for (int sum = INT8_MIN; sum <= INT8_MAX; sum++)
      for (const int8_t threshold : thresholds)
        symbols[static_cast<uint8_t>(sum)] += sum > threshold;
    program_.stages.push_back(Quantiser{places_[number], padded_width(number), source,
                                        program_.copy(thresholds),
                                        static_cast<int>(thresholds.size), symbols});
  }

  void add(size_t number, const stages::Table& parts) {
    const int banks = static_cast<int>(parts.levels.size / kCodes);
    const std::vector<uint8_t> gaps = gaps_of(parts.transitions);
    program_.stages.push_back(Table{
        places_[number], width_of(number), cells_[number], source_of(number), source_of(number, 1),
        width_of(number) / banks, static_cast<int>(parts.transitions.size / kGateBytes) / banks,
        program_.copy(parts.transitions), program_.copy(parts.levels),
        gaps.empty() ? nullptr : program_.copy(view_of(gaps))});
  }

  void add(size_t number, const stages::Gating& parts) {
    program_.stages.push_back(
        Gating{places_[number], width_of(number), source_of(number, 1), source_of(number),
               static_cast<int>(parts.levels.size / kCodes), program_.copy(parts.levels)});
  }

  void add(size_t number, const stages::Direct& parts) {
    const size_t fan_in = encoder_[number].reads.size();
    std::vector<int32_t> sources, radices;
    for (size_t at = 0; at < parts.positions.size; at++)
      sources.push_back(source_of(number, at % fan_in) + parts.positions[at]);
    size_t tokens = parts.transitions.shape[2];
    for (size_t at = 0; at < fan_in; at++)
      tokens /= radices.emplace_back(signal_read(number, at).symbols);
    program_.stages.push_back(
        Direct{places_[number], cells_[number], spare_, width_of(number), static_cast<int>(fan_in),
               parts.reads_token, tokens, parts.transitions.size / width_of(number),
               program_.copy(view_of(sources)), program_.copy(view_of(radices)),
               program_.copy<uint8_t>(parts.transitions),
               parts.outputs.size ? program_.copy(parts.outputs) : nullptr});
  }

  void add(size_t number, const stages::Codebook& parts) {
    std::vector<int32_t> sources;
    for (const size_t source : encoder_[number].reads)
      for (int at = 0; at < width_of(source); at++) sources.push_back(places_[source] + at);
    const auto size = [&](int axis) { return static_cast<int>(parts.levels.shape[axis]); };
    program_.stages.push_back(Codebook{places_[number], size(0), size(1), size(2),
                                       program_.copy(view_of(sources)),
                                       program_.copy<int8_t>(parts.levels)});
  }

  void add(size_t number, const stages::Total& parts) {
    std::vector<int32_t> sources;
    for (const size_t source : encoder_[number].reads) sources.push_back(places_[source]);
    program_.stages.push_back(Total{places_[number], width_of(number), parts.shift, parts.floor,
                                    static_cast<int>(sources.size()),
                                    program_.copy(view_of(sources))});
  }

  const std::vector<stages::Stage>& encoder_;
  std::vector<int> places_, cells_;  // in the frame, for each stage
  int spare_ = 0;
  std::map<std::pair<const uint8_t*, size_t>, const uint8_t*> embeddings_;  // look-ups share them
  Program program_;
};

}  // namespace

Program lay_out(const stages::Assembly& assembly) { return Layout(assembly).finish(); }

}  // namespace lutlm
