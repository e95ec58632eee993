#include "tree/tree_engine.h"

#include <random>

#include "checks.h"
#include "pulse.h"

namespace lutlm {
namespace {

constexpr size_t kBlock = Decoder::kMostPlaces;
constexpr int kMostSlices = 256;  // which keeps every product of a node within 32 bits

int checked(int slices) {
  require(0 < slices && slices <= kMostSlices, "the number of machines is out of range");
  return slices;
}

double uniform(std::mt19937_64& random) { return static_cast<double>(random() >> 11) * 0x1p-53; }

}  // namespace

// Kept for each thread, because allocating costs as much as a step.
struct TreeEngine::Scratch {
  Decoder::Lists lists;
  int32_t totals[kBlock];
  size_t width = 0;
  Aligned<uint8_t> cells;
  Aligned<int8_t> outputs;
};

TreeEngine::Scratch& TreeEngine::scratch() const {
  thread_local std::unique_ptr<Scratch> kept;
  std::unique_ptr<Scratch>& own = kept;
  if (!own) own.reset(new Scratch);
  if (own->width < width_) {
    own->cells = allocate<uint8_t>((kBlock + 1) * width_);
    own->outputs = allocate<int8_t>(kBlock * width_);
    own->width = width_;
  }
  return *own;
}

TreeEngine::TreeEngine(const TreeArrays& arrays, int slices, const Kernel& kernel, int32_t end,
                       bool carries)
    : kernel_(*kernel.tree),
      slices_(checked(slices)),
      width_(size_t{kSlice} * slices),
      row_bytes_(size_t{kSliceRowBytes} * slices),
      decoder_(arrays.decoder, slices, kernel_),
      contexts_(decoder_.tokens(), arrays.prefixes, arrays.last_tokens),
      context_rows_(arrays.context_rows.begin(), arrays.context_rows.end()),
      rows_(allocate_large<uint8_t>(arrays.rows.size)),
      end_(end),
      carries_(carries),
      start_(width_ + sizeof(int32_t)) {
  require(context_rows_.size() == contexts_.size() && arrays.rows.size % row_bytes_ == 0,
          "the rows do not fit the contexts");
  require_range(arrays.context_rows, 0, arrays.rows.size / row_bytes_);
  require_range<int32_t>({&end, 1}, 0, token_count());
  for (const int32_t token : arrays.last_tokens) require(token != end, "a run ends with </s>");
  std::copy(arrays.rows.begin(), arrays.rows.end(), rows_.get());
  advance(start_.data(), end, true, start_.data());
}

int32_t TreeEngine::context_in(const uint8_t* memory) const {
  uint32_t context;
  std::memcpy(&context, memory + width_, sizeof context);
  return context < contexts_.size() ? static_cast<int32_t>(context) : end_;
}

void TreeEngine::advance(const uint8_t* memory, int32_t token, bool restarts,
                         uint8_t* following) const {
  uint8_t *cells = scratch().cells.get(), restart = restarts ? 0xFF : 0;
  const int32_t context = contexts_.next(context_in(memory), token);
  const uint8_t* rows[1 + kRowsToFetch];
  std::fill_n(rows, 1 + kRowsToFetch, row_of(context));
  std::memcpy(cells, memory, width_);
  kernel_.blend(rows, &restart, 1, slices_, cells);
  std::memcpy(following, cells + width_, width_);
  std::memcpy(following + width_, &context, sizeof context);
}

Outputs TreeEngine::outputs_of(const uint8_t* memory) const {
  Scratch& own = scratch();
  std::memcpy(own.cells.get(), memory, width_);
  kernel_.outputs(own.cells.get(), 1, slices_, own.outputs.get(), own.totals);
  return {own.outputs.get(), own.totals};
}

// Each stage runs over all the tokens, and between them lie the requests for a later one's memory.
void TreeEngine::score_block(const uint8_t* memory, View<int32_t> tokens, uint64_t closes,
                             int64_t* scores, uint8_t* following) const {
  Scratch& own = scratch();
  const int count = static_cast<int>(tokens.size);
  int32_t read[kBlock], contexts[kBlock];
  uint8_t restarts[kBlock];
  for (int place = 0; place < count; place++) {
    const bool is_last = closes >> place & 1;
    decoder_.fetch_ahead(tokens[place]);
    read[place] = is_last ? end_ : tokens[place];
    restarts[place] = (is_last | (!carries_ & (read[place] == end_))) ? 0xFF : 0;
  }
  contexts_.match(context_in(memory), {read, tokens.size}, contexts);
  for (int place = 0; place < count; place++) {
    prefetch(&context_rows_[contexts[place]]);
    decoder_.fetch_path(tokens[place]);
  }
  const uint8_t* rows[kBlock + kRowsToFetch];
  for (int place = 0; place < count; place++) prefetch(rows[place] = row_of(contexts[place]));
  std::fill_n(rows + count, kRowsToFetch, rows[0]);
  for (int place = 0; place < std::min(count, kRowsToFetch); place++)
    for (size_t at = kVectorBytes; at < row_bytes_; at += kVectorBytes) prefetch(rows[place] + at);
  decoder_.list_visits(tokens, own.lists);

  uint8_t* cells = own.cells.get();
  std::memcpy(cells, memory, width_);
  kernel_.blend(rows, restarts, count, slices_, cells);
  kernel_.outputs(cells, count, slices_, own.outputs.get(), own.totals);
  decoder_.write_scores(tokens, {own.outputs.get(), own.totals}, own.lists, scores);
  if (!following) return;
  std::memcpy(following, cells + count * width_, width_);
  std::memcpy(following + width_, &contexts[count - 1], sizeof(int32_t));
}

// The prediction comes between finding the next row and reading it, to hide the wait.
void TreeEngine::step(View<int32_t> tokens, const uint8_t* const* memories,
                      uint8_t* const* following, double* scores) const {
  Scratch& own = scratch();
  uint8_t* cells = own.cells.get();
  for (size_t first = 0; first < tokens.size; first += kBlock) {
    const View<int32_t> part{&tokens[first], std::min(kBlock, tokens.size - first)};
    int32_t contexts[kBlock];
    const uint8_t* rows[kBlock + kRowsToFetch];
    int64_t totals[kBlock];
    for (size_t place = 0; place < part.size; place++) {
      decoder_.fetch_path(part[place]);
      std::memcpy(cells + place * width_, memories[first + place], width_);
      contexts[place] = contexts_.next(context_in(memories[first + place]), part[place]);
      rows[place] = row_of(contexts[place]);
      for (size_t at = 0; at < row_bytes_; at += kVectorBytes) prefetch(rows[place] + at);
    }
    std::fill_n(rows + part.size, kRowsToFetch, rows[0]);
    decoder_.list_visits(part, own.lists);
    kernel_.outputs(cells, static_cast<int>(part.size), slices_, own.outputs.get(), own.totals);
    decoder_.write_scores(part, {own.outputs.get(), own.totals}, own.lists, totals);
    // From the last, since each writes over the cells of the one after it.
    for (size_t place = part.size; place-- > 0;) {
      const uint8_t restart = !carries_ && part[place] == end_ ? 0xFF : 0;
      kernel_.blend(rows + place, &restart, 1, slices_, cells + place * width_);
      std::memcpy(following[first + place], cells + (place + 1) * width_, width_);
      std::memcpy(following[first + place] + width_, &contexts[place], sizeof(int32_t));
      scores[first + place] = static_cast<double>(totals[place]) * Decoder::kScoreUnit;
    }
  }
}

// Between blocks nothing lies in the thread's scratch, so a signal's handler may score too.
double TreeEngine::score(const uint8_t* memory, View<int32_t> tokens, uint8_t* following) const {
  std::vector<uint8_t> between(tokens.size > kBlock ? start_.size() : 0);
  if (!tokens.size && following) std::memmove(following, memory, start_.size());
  int64_t total = 0, scores[kBlock];
  Pulse pulse;
  for (size_t first = 0; first < tokens.size; first += kBlock, memory = between.data()) {
    const size_t count = std::min(kBlock, tokens.size - first);
    const bool is_last = first + count == tokens.size;
    score_block(memory, {&tokens[first], count}, 0, scores, is_last ? following : between.data());
    for (size_t place = 0; place < count; place++) total += scores[place];
    pulse.beat(count);
  }
  return static_cast<double>(total) * Decoder::kScoreUnit;
}

// The lines are one stream, in which the end of each leads back to the start.
std::vector<double> TreeEngine::score_many(View<int32_t> tokens, View<int64_t> stops,
                                           Totals totals) const {
  const bool by_token = totals == Totals::kByToken;
  std::vector<double> results(by_token ? tokens.size : stops.size);
  std::vector<uint8_t> memory = start_;
  const size_t size = stops.size ? stops[stops.size - 1] : 0;
  int64_t total = 0, scores[kBlock];
  Pulse pulse;
  for (size_t first = 0, line = 0; first < size; first += kBlock, pulse.beat(kBlock)) {
    const size_t count = std::min(kBlock, size - first);
    uint64_t closes = 0;
    size_t open = line;  // the first line that does not end in this block
    for (; open < stops.size && stops[open] - first <= count; open++)
      closes |= uint64_t{1} << (stops[open] - first - 1);
    score_block(memory.data(), {&tokens[first], count}, closes, scores, memory.data());
    for (size_t place = 0; by_token && place < count; place++)
      results[first + place] = static_cast<double>(scores[place]) * Decoder::kScoreUnit;
    for (size_t place = 0; place < count; place++) scores[place] = total += scores[place];
    int64_t before = 0;
    for (; line < open; line++) {
      const int64_t through = scores[stops[line] - first - 1];
      if (!by_token) results[line] = static_cast<double>(through - before) * Decoder::kScoreUnit;
      before = through;
    }
    total -= before;
  }
  return results;
}

void TreeEngine::distribution(const uint8_t* memory, double* probabilities) const {
  decoder_.distribution(outputs_of(memory), probabilities);
}

std::vector<int32_t> TreeEngine::sample(size_t count, size_t longest, uint64_t seed) const {
  std::mt19937_64 random(seed);
  std::vector<int32_t> tokens;
  while (tokens.size() < count) {
    std::vector<uint8_t> memory = start_;
    for (size_t length = 0; length < longest; length++) {
      const int32_t token = decoder_.draw(outputs_of(memory.data()), uniform(random));
      if (token == end_) break;
      tokens.push_back(token);
      advance(memory.data(), token, false, memory.data());
    }
    tokens.push_back(end_);
  }
  return tokens;
}

void TreeEngine::follow(size_t streams, size_t times, int32_t* tokens, const uint8_t* runs_on,
                        uint64_t seed, uint8_t* memories) const {
  std::mt19937_64 random(seed);
  const size_t bytes = start_.size();
  for (size_t at = 0; at < times * streams; at++) {
    const uint8_t* memory = memories + at * bytes;
    if (tokens[at] == kDraw) tokens[at] = decoder_.draw(outputs_of(memory), uniform(random));
    const bool restarts = tokens[at] == end_ && !(carries_ && runs_on[at]);
    advance(memory, tokens[at], restarts, memories + (at + streams) * bytes);
  }
}

}  // namespace lutlm
