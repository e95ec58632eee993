#include "ngram/trie.h"

#include <algorithm>

#include "support/checks.h"
#include "support/interrupt_check.h"

namespace lutlm {
namespace {

// So few children are compared all at once, in vectors.
constexpr int32_t kLastRange = 16;

int32_t find_in_last_range(View<int32_t> words, int32_t first, int32_t size, int32_t word) {
  int32_t after = 0;  // one more than its place in the range
  if (words.size - first >= kLastRange) {
    LUTLM_KEEP_LOOP for (int32_t at = 0; at < kLastRange; at++) after |=
        (at + 1) & -int32_t{words.data[first + ptrdiff_t{at}] == word} & -int32_t{at < size};
  } else {
    for (int32_t at = 0; at < size; at++) after |= words[first + at] == word ? at + 1 : 0;
  }
  return (first + after - 1) | -int32_t{after == 0};
}

// Asks memory for a node's word and all else that it has, before a search has settled on it.
void fetch_node(const Level& level, int32_t node) {
  prefetch(level.words.data + node), prefetch(level.log_probs.data + node);
  if (level.children.size) prefetch(&level.children[node]), prefetch(level.backoffs.data + node);
}

// Binary searches that take turns, without a branch that depends on the words. `fetch` is given a
// node near the one that each will find.
template <typename Fetch>
void find_some(View<int32_t> children, View<int32_t> child_words, const int32_t* parents,
               const int32_t* words, size_t count, int32_t* found, Fetch fetch) {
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
    open_count += sizes[at] > kLastRange;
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
      open_count += sizes[at] > kLastRange;
    }
  }
  for (size_t turn = 0; turn < asked_count; turn++)
    fetch(firsts[asked[turn]] + sizes[asked[turn]] / 2);
  for (size_t turn = 0; turn < asked_count; turn++) {
    const uint16_t at = asked[turn];
    found[at] = find_in_last_range(child_words, firsts[at], sizes[at], words[at]);
  }
}

bool are_logarithms(View<float> values) {
  return all_within(values, static_cast<float>(kImpossible), std::numeric_limits<float>::max());
}

// Of a node's children: the one for a word, or kNoNode. No branch depends on the words.
int32_t find_child(const int32_t* children, const Level& above, int32_t word) {
  const int32_t* words = above.words.data;
  int32_t first = children[0], size = children[1] - first;
  for (int32_t half; half = size / 2, size > kLastRange; size -= half) {
    prefetch(words + first + half / 2), prefetch(words + first + half + half / 2);
    first += half & -int32_t{words[first + half] <= word};
  }
  fetch_node(above, first + size / 2);
  return find_in_last_range(above.words, first, size, word);
}

void check_level(const Level& level, const Level* above, size_t unigram_count) {
  require(level.log_probs.size == level.words.size, "an order's arrays differ in size");
  require_range(level.words, 0, unigram_count);
  require(are_logarithms(level.log_probs) && are_logarithms(level.backoffs),
          "a weight is not a number");
  if (!above)
    return require(!level.backoffs.size && !level.children.size, "the top order backs off");
  require(level.backoffs.size == level.words.size && level.children.size == level.words.size + 1,
          "an order's arrays differ in size");
  require_offsets(level.children, above->words.size);
  // Words may fall only where one node's children end and the next one's begin.
  const auto falls = [words = above->words](size_t at) {
    return size_t{words[at] <= words[at - 1]};
  };
  size_t stray_falls = 0;
  for (size_t at = 1; at < above->words.size; at++) stray_falls += falls(at);
  for (size_t node = 1; node < level.words.size; node++) {
    const size_t first = level.children[node];
    if (first && first < above->words.size)
      stray_falls -= falls(first) & (level.children[node] < level.children[node + 1]);
  }
  require(!stray_falls, "the n-grams are out of order");
}

}  // namespace

void find_children(View<int32_t> children, View<int32_t> child_words, const int32_t* parents,
                   const int32_t* words, size_t count, int32_t* found) {
  for (size_t at = 0; at < count; at += kChunk)
    find_some(children, child_words, parents + at, words + at, std::min(kChunk, count - at),
              found + at, [](int32_t) {});
}

Trie::Trie(const Contents& contents, const Vocabulary& vocabulary) : BackoffEngine(vocabulary) {
  const int64_t order = contents.description["order"].whole_number();
  require(1 <= order && order <= int64_t{kHighestOrder}, "the order is out of range");
  for (int64_t number = 1; number <= order; number++) {
    const Arrays own = contents.arrays.under(std::to_string(number));
    levels_.push_back(
        {own.lasting<int32_t>("words", owners_), own.lasting<float>("log_probs", owners_),
         own.lasting<float>("backoffs", owners_), own.lasting<int32_t>("children", owners_)});
  }
  const View<int32_t> unigrams = levels_[0].words;
  for (size_t depth = 0; depth < levels_.size(); depth++)
    check_level(levels_[depth], depth + 1 < levels_.size() ? &levels_[depth + 1] : nullptr,
                unigrams.size);
  require(unknown_ != kOutside && unigrams.size == token_count_ + 1 &&
              std::adjacent_find(unigrams.begin(), unigrams.end(), std::greater_equal<>()) ==
                  unigrams.end(),
          "the unigrams are not the vocabulary");
  for (size_t word = 0; word < token_count_; word++)
    unigrams_.push_back(power_of_ten(levels_[0].log_probs[word]));
  make_start(levels_.size(), std::max<size_t>(levels_.size() - 1, 1) * sizeof(int32_t));
}

void Trie::unpack(const uint8_t* state, Context& context) const {
  size_t size = 0;
  for (; size + 1 < levels_.size(); size++) {
    const int32_t node = context.nodes[size] = unaligned<int32_t>(state + size * sizeof node);
    if (node < 0 || static_cast<size_t>(node) >= levels_[size].words.size) break;
  }
  context.size = size;
}

void Trie::pack(const Context& context, uint8_t* state) const {
  for (size_t depth = 0, size = start_.size() / sizeof(int32_t); depth < size; depth++) {
    const int32_t node = depth < context.size ? context.nodes[depth] : kNoNode;
    std::memcpy(state + depth * sizeof node, &node, sizeof node);
  }
}

// Every suffix of an n-gram is listed too, so the first miss is the last.
Trie::Match Trie::follow(const uint8_t* state, int32_t word, uint8_t* next) const {
  Context context;
  unpack(state, context);
  for (size_t depth = 0; depth < context.size; depth++) {
    const int32_t* children = &levels_[depth].children[context.nodes[depth]];
    prefetch(levels_[depth + 1].words.data + children[0] + (children[1] - children[0]) / 2);
  }
  int32_t node = word, longest = word;
  size_t length = 1;
  double backoffs = 0;
  for (size_t depth = 0; depth < context.size; depth++) {
    const Level &level = levels_[depth], &above = levels_[depth + 1];
    const int32_t parent = std::exchange(context.nodes[depth], node);
    if (node != kNoNode) node = find_child(&level.children[parent], above, word);
    if (node == kNoNode) {
      backoffs += level.backoffs[parent];
      continue;
    }
    longest = node, length++;
    fetch_node(above, node);
  }
  if (context.size + 1 < levels_.size()) context.nodes[context.size++] = node;
  while (context.size && !matters(context.size - 1, context.nodes[context.size - 1]))
    context.size--;
  pack(context, next);
  // The next word's searches start here, and the caller has its own work to do first.
  for (size_t depth = 0; depth < context.size; depth++) {
    const int32_t* children = &levels_[depth].children[context.nodes[depth]];
    fetch_node(levels_[depth + 1], children[0] + (children[1] - children[0]) / 2);
  }
  return {levels_[length - 1].log_probs[longest] + backoffs, length};
}

bool Trie::matters(size_t depth, int32_t node) const {
  const Level& level = levels_[depth];
  return node != kNoNode &&
         (level.backoffs[node] != 0 || level.children[node] < level.children[node + 1]);
}

size_t Trie::band(const uint8_t* state) const {
  Context context;
  unpack(state, context);
  if (!context.size) return 0;
  return band_of(context.size, levels_[context.size - 1].backoffs[context.nodes[context.size - 1]]);
}

void Trie::distribution(const uint8_t* state, double* probabilities) const {
  Context context;
  unpack(state, context);
  const auto price_from = [&](size_t first) {
    double total = is_dead(state) ? kImpossible : 0;
    for (size_t at = first; at < context.size; at++)
      total += levels_[at].backoffs[context.nodes[at]];
    return total;
  };
  const double factor = power_of_ten(price_from(0));
  for (size_t word = 0; word < token_count(); word++)
    probabilities[word] = factor * unigrams_[word];
  for (size_t depth = 0; depth < context.size; depth++) {
    const Level& above = levels_[depth + 1];
    const int32_t* children = &levels_[depth].children[context.nodes[depth]];
    const double price = price_from(depth + 1);
    for (int32_t child = children[0]; child < children[1]; child++)
      if (const size_t word = above.words[child]; word < token_count())
        probabilities[word] = power_of_ten(price + above.log_probs[child]);
  }
}

void Trie::score_tokens(const uint8_t* state, View<int32_t> tokens, double* scores,
                        uint8_t* bands) const {
  Context context;
  unpack(state, context);
  while (context.size + 1 < levels_.size()) context.nodes[context.size++] = kNoNode;
  InterruptCheck interrupts;
  for (size_t at = 0; at < tokens.size; at += kChunk) {
    if (at) interrupts.check(kChunk);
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
  for (size_t depth = 0; depth < context.size; depth++) {
    const Level &level = levels_[depth], &above = levels_[depth + 1];
    const auto opening = unaligned<int32_t>(&start_[depth * sizeof(int32_t)]);
    parents[0] = context.nodes[depth];
    for (size_t at = 0; at < count; at++) {
      parents[at + 1] = tokens[at] == end_ ? opening : nodes[at];
      asking[at] = nodes[at] == kNoNode ? kNoNode : parents[at];
    }
    context.nodes[depth] = parents[count];
    for (size_t at = 0; bands && at < count; at++)
      if (matters(depth, parents[at])) bands[at] = band_of(depth + 1, level.backoffs[parents[at]]);
    find_some(level.children, above.words, asking, tokens, count, nodes,
              [&above](int32_t node) { fetch_node(above, node); });
    for (size_t at = 0; at < count; at++) {
      if (nodes[at] != kNoNode)
        scores[at] = above.log_probs[nodes[at]];
      else if (parents[at] != kNoNode)
        scores[at] += level.backoffs[parents[at]];
    }
  }
}

}  // namespace lutlm
