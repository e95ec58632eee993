#include "assembly/tree_engine.h"

#include "support/checks.h"
#include "support/interrupt_check.h"

namespace lutlm {
namespace {

constexpr size_t kBlock = Contexts::kMostToMatch, kFirstSteps = 12;
// Rows are found for this many tokens at once, since the kernel drives the contexts from the cache.
constexpr size_t kSpan = 256 * kBlock;

}  // namespace

TreeEngine::TreeEngine(const TreeArrays& arrays, const Vocabulary& vocabulary, const Kernel& kernel,
                       bool carries_state)
    : AssemblyEngine(vocabulary, carries_state),
      kernel_(*kernel.tree),
      width_(whole_vectors(arrays.decoder.machines)),
      row_bytes_(width_ / kSlice * kSliceRowBytes),
      decoder_(arrays.decoder, kernel_),
      contexts_(token_count_, arrays.prefixes, arrays.last_tokens),
      context_rows_(arrays.context_rows.begin(), arrays.context_rows.end()),
      rows_(allocate_large<uint8_t>(arrays.rows.size)) {
  require(!std::count(arrays.last_tokens.begin(), arrays.last_tokens.end(), end_),
          "a run ends with </s>");
  std::copy(arrays.rows.begin(), arrays.rows.end(), rows_.get());
  start_.resize(width_ + sizeof(int32_t));
  advance(start_.data(), end_, true, start_.data());
}

int32_t TreeEngine::context_in(const uint8_t* memory) const {
  uint32_t context;
  std::memcpy(&context, memory + width_, sizeof context);
  return context < contexts_.size() ? static_cast<int32_t>(context) : end_;
}

void TreeEngine::advance(const uint8_t* memory, int32_t token, bool restarts,
                         uint8_t* following) const {
  const int32_t context = contexts_.next(context_in(memory), token);
  TreeStep step{decoder_.tables().legs, row_of(context), 0, restarts};
  kernel_.walk(decoder_.tables(), &step, 1, memory, following);
  std::memcpy(following + width_, &context, sizeof context);
}

int32_t TreeEngine::find_rows(int32_t context, int32_t* numbers, size_t count) const {
  for (int32_t* block = numbers; block < numbers + count; block += kBlock) {
    const size_t size = std::min<size_t>(kBlock, numbers + count - block);
    int32_t contexts[kBlock];
    contexts_.match(context, {block, size}, contexts);
    for (size_t at = 0; at < size; at++) block[at] = context_rows_[contexts[at]];
    context = contexts[size - 1];
  }
  return context;
}

void TreeEngine::begin_steps(View<int32_t> tokens, const int32_t* rows, TreeStep* steps) const {
  const int32_t restarting = carries_state_ ? -1 : end_;
  for (size_t at = 0; at < tokens.size; at++)
    steps[at] = {decoder_.last_leg(tokens[at]), &rows_[rows[at] * row_bytes_], 0,
                 tokens[at] == restarting};
  // The kernel asks memory for what later steps will need, but not the first.
  for (size_t at = 0; at < std::min(tokens.size, kFirstSteps); at++) fetch_ahead(steps[at]);
}

void TreeEngine::fetch_ahead(const TreeStep& step) const {
  prefetch(step.leg);
  for (size_t at = 0; at < row_bytes_; at += kVectorBytes) prefetch(step.row + at);
}

// The context and the path each wait for memory three times in a row, so they take turns.
double TreeEngine::step(const uint8_t* memory, int32_t token, uint8_t* following) const {
  const int32_t before = context_in(memory);
  const Leg* leg = decoder_.last_leg(token);
  LUTLM_TOUCH(leg);
  LUTLM_TOUCH(&context_rows_[token]);
  contexts_.fetch_slots(before, token);
  decoder_.fetch_nodes(*leg);
  contexts_.fetch_likely(before, token, context_rows_.data());
  decoder_.fetch_nodes(decoder_.tables().legs[leg->before]);
  const int32_t context = contexts_.next(before, token);
  contexts_.fetch_suffix(context);
  TreeStep step{leg, row_of(context), 0, !carries_state_ && token == end_};
  fetch_ahead(step);
  kernel_.walk(decoder_.tables(), &step, 1, memory, following);
  std::memcpy(following + width_, &context, sizeof context);
  return static_cast<double>(step.score) * Decoder::kScoreUnit;
}

// Several are prepared before any is taken, so that their waits for memory overlap.
void TreeEngine::step_many(View<int32_t> tokens, const uint8_t* const* memories,
                           uint8_t* const* following, double* scores) const {
  for (size_t first = 0; first < tokens.size; first += kFirstSteps) {
    const size_t count = std::min(kFirstSteps, tokens.size - first);
    TreeStep steps[kFirstSteps];
    int32_t contexts[kFirstSteps];
    for (size_t at = 0; at < count; at++) {
      const int32_t token = tokens[first + at];
      const int32_t before = context_in(memories[first + at]);
      LUTLM_TOUCH(steps[at].leg = decoder_.last_leg(token));
      contexts_.fetch_slots(before, token);
      decoder_.fetch_nodes(*steps[at].leg);
      steps[at].row = row_of(contexts[at] = contexts_.next(before, token));
      steps[at].restarts = !carries_state_ && token == end_;
      fetch_ahead(steps[at]);
    }
    for (size_t at = 0; at < count; at++) {
      kernel_.walk(decoder_.tables(), &steps[at], 1, memories[first + at], following[first + at]);
      std::memcpy(following[first + at] + width_, &contexts[at], sizeof(int32_t));
      scores[first + at] = static_cast<double>(steps[at].score) * Decoder::kScoreUnit;
    }
  }
}

double TreeEngine::score(const uint8_t* memory, View<int32_t> tokens, uint8_t* following) const {
  uint8_t between[kMostSlices * kSlice + sizeof(int32_t)];
  int64_t total = 0;
  int32_t context = context_in(memory);
  InterruptCheck interrupts;
  for (size_t first = 0; first < tokens.size; first += kBlock, memory = between) {
    const size_t count = std::min(kBlock, tokens.size - first);
    TreeStep steps[kBlock];
    int32_t rows[kBlock];
    std::copy_n(&tokens[first], count, rows);
    context = find_rows(context, rows, count);
    begin_steps({&tokens[first], count}, rows, steps);
    kernel_.walk(decoder_.tables(), steps, static_cast<int>(count), memory, between);
    std::memcpy(between + width_, &context, sizeof context);
    for (size_t at = 0; at < count; at++) total += steps[at].score;
    interrupts.check(count);
  }
  if (following) std::memmove(following, memory, start_.size());
  return static_cast<double>(total) * Decoder::kScoreUnit;
}

// The lines are one stream, in which the end of each leads back to the start.
std::vector<double> TreeEngine::score_many(View<int32_t> tokens, View<int64_t> stops,
                                           Totals totals) const {
  const bool by_token = totals == Totals::kByToken;
  std::vector<double> results(by_token ? tokens.size : stops.size);
  std::vector<uint8_t> memory = start_;
  const size_t size = stops.size ? stops[stops.size - 1] : 0;
  std::vector<int32_t> rows(std::min(size, kSpan));
  int32_t context = end_;
  int64_t total = 0;  // since the last line ended
  InterruptCheck interrupts;
  for (size_t first = 0, line = 0; first < size; first += kBlock, interrupts.check(kBlock)) {
    const size_t count = std::min(kBlock, size - first);
    if (first % kSpan == 0) {
      const size_t span = std::min(kSpan, size - first);
      std::copy_n(&tokens[first], span, rows.data());
      for (size_t next = line; next < stops.size && stops[next] - first <= span; next++)
        rows[stops[next] - first - 1] = end_;
      context = find_rows(context, rows.data(), span);
    }
    TreeStep steps[kBlock];
    begin_steps({&tokens[first], count}, &rows[first % kSpan], steps);
    size_t open = line;  // the first line that does not end in this block
    for (; open < stops.size && stops[open] - first <= count; open++)
      steps[stops[open] - first - 1].restarts = true;
    kernel_.walk(decoder_.tables(), steps, static_cast<int>(count), memory.data(), memory.data());
    for (size_t at = 0; by_token && at < count; at++)
      results[first + at] = static_cast<double>(steps[at].score) * Decoder::kScoreUnit;
    for (size_t at = 0; at < count; at++) steps[at].score = total += steps[at].score;
    int64_t before = 0;
    for (; line < open; line++) {
      const int64_t through = steps[stops[line] - first - 1].score;
      if (!by_token) results[line] = static_cast<double>(through - before) * Decoder::kScoreUnit;
      before = through;
    }
    total -= before;
  }
  return results;
}

void TreeEngine::distribution(const uint8_t* memory, double* probabilities) const {
  decoder_.distribution(memory, probabilities);
}

Ranking TreeEngine::top(const uint8_t* memory, size_t count) const {
  return decoder_.top(memory, count);
}

Ranker TreeEngine::ranker(const uint8_t* memory) const {
  return [this, memory](size_t count, View<int32_t> among, double least) {
    return decoder_.top_among(memory, count, among, least);
  };
}

int32_t TreeEngine::draw(const uint8_t* memory, double temperature, double uniform) const {
  return temperature == 1 ? decoder_.draw(memory, uniform)
                          : Engine::draw(memory, temperature, uniform);
}

std::vector<int32_t> TreeEngine::sample(size_t count, size_t longest, uint64_t seed) const {
  std::mt19937_64 random(seed);
  std::vector<int32_t> tokens;
  for (InterruptCheck interrupts; tokens.size() < count;) {
    std::vector<uint8_t> memory = start_;
    for (size_t length = 0; length < longest; length++) {
      interrupts.check();
      const int32_t token = decoder_.draw(memory.data(), uniform(random));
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
    if (tokens[at] == kDraw) tokens[at] = decoder_.draw(memory, uniform(random));
    const bool restarts = tokens[at] == end_ && !(carries_state_ && runs_on[at]);
    advance(memory, tokens[at], restarts, memories + (at + streams) * bytes);
  }
}

}  // namespace lutlm
