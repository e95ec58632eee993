#include "ngram/trie.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "checks.h"
#include "pulse.h"

namespace lutlm {
namespace {

// Enough searches at once that each one's memory has arrived by its next turn.
constexpr size_t kChunk = 256;

double power_of_ten(double exponent) { return std::exp2(exponent * 3.3219280948873623); }

// Binary searches that take turns, without a branch that depends on the words.
void find_some(View<int32_t> children, View<int32_t> child_words, const int32_t* parents,
               const int32_t* words, size_t count, int32_t* found) {
  int32_t firsts[kChunk], sizes[kChunk];
  uint16_t asked[kChunk], open[kChunk];
  size_t asked_count = 0, open_count = 0;
  for (size_t at = 0; at < count; at++) {
    found[at] = kNoNode;
    asked[asked_count] = static_cast<uint16_t>(at);
    asked_count += parents[at] != kNoNode;
  }
  for (size_t turn = 0; turn < asked_count; turn++) {
    const uint16_t at = asked[turn];
    firsts[at] = children[parents[at]];
    sizes[at] = children[parents[at] + 1] - firsts[at];
    prefetch(child_words.data + firsts[at] + sizes[at] / 2);
    open[open_count] = at;
    open_count += sizes[at] > 1;
  }
  while (open_count) {
    const size_t turns = std::exchange(open_count, 0);
    for (size_t turn = 0; turn < turns; turn++) {
      const uint16_t at = open[turn];
      const int32_t half = sizes[at] / 2;
      firsts[at] += half & -int32_t{child_words[firsts[at] + half] <= words[at]};
      sizes[at] -= half;
      prefetch(child_words.data + firsts[at] + sizes[at] / 2);
      open[open_count] = at;
      open_count += sizes[at] > 1;
    }
  }
  for (size_t turn = 0; turn < asked_count; turn++)
    if (const uint16_t at = asked[turn]; sizes[at])
      found[at] = child_words[firsts[at]] == words[at] ? firsts[at] : kNoNode;
}

void check_level(const Level& level, const Level* above, size_t unigram_count) {
  require(level.log_probs.size == level.words.size, "an order's arrays differ in size");
  require_range(level.words, 0, unigram_count);
  require(std::all_of(level.log_probs.begin(), level.log_probs.end(), is_logarithm) &&
              std::all_of(level.backoffs.begin(), level.backoffs.end(), is_logarithm),
          "a weight is not a number");
  if (!above)
    return require(!level.backoffs.size && !level.children.size, "the top order backs off");
  require(level.backoffs.size == level.words.size && level.children.size == level.words.size + 1,
          "an order's arrays differ in size");
  require_offsets(level.children, above->words.size);
  // Words may fall only where one node's children end and the next one's begin.
  const auto falls = [words = above->words](size_t at) { return words[at] <= words[at - 1]; };
  size_t stray_falls = 0;
  for (size_t at = 1; at < above->words.size; at++) stray_falls += falls(at);
  for (size_t node = 1; node < level.words.size; node++)
    if (const int32_t first = level.children[node]; first && first < level.children[node + 1])
      stray_falls -= falls(first);
  require(!stray_falls, "the n-grams are out of order");
}

}  // namespace

void find_children(View<int32_t> children, View<int32_t> child_words, const int32_t* parents,
                   const int32_t* words, size_t count, int32_t* found) {
  for (size_t at = 0; at < count; at += kChunk)
    find_some(children, child_words, parents + at, words + at, std::min(kChunk, count - at),
              found + at);
}

Trie::Trie(std::vector<Level> levels, int32_t end) : levels_(std::move(levels)), end_(end) {
  require(!levels_.empty() && end >= 0 && size_t(end) + 1 < levels_[0].words.size,
          "the unigrams lack a marker");
  const size_t unigram_count = levels_[0].words.size;
  for (size_t depth = 0; depth < levels_.size(); depth++)
    check_level(levels_[depth], depth + 1 < levels_.size() ? &levels_[depth + 1] : nullptr,
                unigram_count);
  for (size_t word = 0; word + 1 < unigram_count; word++)
    unigrams_.push_back(power_of_ten(levels_[0].log_probs[word]));
  follow(start_, static_cast<int32_t>(token_count()));
}

void Trie::check(const Context& context) const {
  require(context.size() < levels_.size(), "the memory has the wrong size");
  for (size_t depth = 0; depth < context.size(); depth++)
    require_range(View<int32_t>{&context[depth], 1}, 0, levels_[depth].words.size);
}

// Every suffix of an n-gram is listed too, so the first miss is the last.
Trie::Match Trie::follow(Context& context, int32_t word) const {
  Match match{levels_[0].log_probs[word], 1};
  int32_t node = word;
  for (size_t depth = 0; depth < context.size(); depth++) {
    const int32_t parent = std::exchange(context[depth], node);
    if (node != kNoNode) {
      const int32_t *children = &levels_[depth].children[parent],
                    *words = levels_[depth + 1].words.data;
      const int32_t* at = std::lower_bound(words + children[0], words + children[1], word);
      node = at != words + children[1] && *at == word ? static_cast<int32_t>(at - words) : kNoNode;
    }
    if (node == kNoNode)
      match.log10_prob += levels_[depth].backoffs[parent];
    else
      match = {levels_[depth + 1].log_probs[node], depth + 2};
  }
  if (context.size() + 1 < levels_.size()) context.push_back(node);
  trim(context);
  return match;
}

bool Trie::matters(size_t depth, int32_t node) const {
  const Level& level = levels_[depth];
  return node != kNoNode &&
         (level.backoffs[node] != 0 || level.children[node] < level.children[node + 1]);
}

void Trie::trim(Context& context) const {
  while (!context.empty() && !matters(context.size() - 1, context.back())) context.pop_back();
}

uint8_t Trie::band_of(size_t depth, int32_t node) const {
  const float backoff = levels_[depth].backoffs[node];
  const int firmness = (backoff < -0.1f) + (backoff < -0.3f) + (backoff < -0.6f);
  return static_cast<uint8_t>(1 + 4 * std::min<size_t>(depth, 3) + firmness);
}

uint8_t Trie::band(const Context& context) const {
  return context.empty() ? 0 : band_of(context.size() - 1, context.back());
}

void Trie::distribution(const Context& context, double* probabilities) const {
  const auto price_from = [&](size_t first) {
    double total = 0;
    for (size_t at = first; at < context.size(); at++) total += levels_[at].backoffs[context[at]];
    return total;
  };
  const double factor = power_of_ten(price_from(0));
  for (size_t word = 0; word < token_count(); word++)
    probabilities[word] = factor * unigrams_[word];
  for (size_t depth = 0; depth < context.size(); depth++) {
    const Level& above = levels_[depth + 1];
    const int32_t* children = &levels_[depth].children[context[depth]];
    const double price = price_from(depth + 1);
    for (int32_t child = children[0]; child < children[1]; child++)
      if (const size_t word = above.words[child]; word < token_count())
        probabilities[word] = power_of_ten(price + above.log_probs[child]);
  }
}

void Trie::score_tokens(View<int32_t> tokens, double* scores, uint8_t* bands) const {
  Context context = start_;
  context.resize(levels_.size() - 1, kNoNode);
  Pulse pulse;
  for (size_t at = 0; at < tokens.size; at += kChunk) {
    if (at) pulse.beat(kChunk);
    score_chunk(tokens.data + at, std::min(kChunk, tokens.size - at), context, scores + at,
                bands ? bands + at : nullptr);
  }
}

// An order at a time, so that no search waits for the token before it.
void Trie::score_chunk(const int32_t* tokens, size_t count, Context& context, double* scores,
                       uint8_t* bands) const {
  if (bands) std::fill_n(bands, count, 0);
  int32_t nodes[kChunk], parents[kChunk + 1], asking[kChunk];
  for (size_t at = 0; at < count; at++) {
    nodes[at] = tokens[at];
    scores[at] = levels_[0].log_probs[tokens[at]];
  }
  for (size_t depth = 0; depth < context.size(); depth++) {
    const Level &level = levels_[depth], &above = levels_[depth + 1];
    const int32_t opening = depth < start_.size() ? start_[depth] : kNoNode;
    parents[0] = context[depth];
    for (size_t at = 0; at < count; at++) {
      parents[at + 1] = tokens[at] == end_ ? opening : nodes[at];
      asking[at] = nodes[at] == kNoNode ? kNoNode : parents[at];
    }
    context[depth] = parents[count];
    for (size_t at = 0; bands && at < count; at++)
      if (matters(depth, parents[at])) bands[at] = band_of(depth, parents[at]);
    find_some(level.children, above.words, asking, tokens, count, nodes);
    for (size_t at = 0; at < count; at++) {
      if (nodes[at] != kNoNode)
        scores[at] = above.log_probs[nodes[at]];
      else if (parents[at] != kNoNode)
        scores[at] += level.backoffs[parents[at]];
    }
  }
}

}  // namespace lutlm
