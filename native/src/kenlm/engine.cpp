#include "kenlm/engine.h"

#include "support/checks.h"
#include "support/interrupt_check.h"

namespace lutlm {
namespace {

using kenlm::Ngram;

// KenLM sums a line in one float, which stops growing in a long enough line.
constexpr size_t kMostTokensInFloat = 1 << 16;

std::string_view as_string(View<uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data), bytes.size};
}

// A back-off of minus zero marks an n-gram that begins no longer one.
bool matters(float backoff) { return backoff != 0 || !std::signbit(backoff); }

double checked(float score) {
  if (!is_logarithm(score)) kenlm::refuse_damage();
  return score;
}

// Searches that take turns, so that each one's memory has arrived when it is needed.
template <size_t kSize>
struct Searches {
  Ngram ngrams[kSize];
  float scores[kSize];
  bool found[kSize];  // at the last depth
  size_t count;

  template <typename Search, typename WordAt>
  Searches(const Search& search, size_t size, WordAt word_at) : count(size) {
    for (size_t at = 0; at < count; at++) {
      ngrams[at] = search.unigram(word_at(at));
      scores[at] = ngrams[at].log_prob, found[at] = true;
    }
  }

  // Those that have a context of this depth get its oldest word, or else pay its back-off.
  template <typename Search, typename HasContext, typename ContextAt>
  void extend(const Search& search, size_t depth, HasContext has_context, ContextAt context_at) {
    for (size_t at = 0; at < count; at++)
      if ((found[at] = found[at] && ngrams[at].extends && has_context(at)))
        search.locate(depth, context_at(at).id, ngrams[at]);
    for (size_t at = 0; at < count; at++) {
      if (found[at] && (found[at] = search.extend(depth, context_at(at).id, ngrams[at])))
        scores[at] = ngrams[at].log_prob;
      else if (has_context(at))
        scores[at] += context_at(at).backoff;
    }
  }
};

}  // namespace

Contents kenlm_contents(std::string_view file, Owner owner, std::string& vocabulary) {
  vocabulary = kenlm::Binary(file).vocabulary();
  Arrays arrays(std::move(owner));
  const auto add = [&](const char* name, std::string_view bytes) {
    arrays.add(name, {std::string(kTypeName<uint8_t>), {bytes.size()}, bytes.data(), bytes.size()});
  };
  add("binary", file), add("vocabulary", vocabulary);
  return {"kenlm", Json::parse(R"({"unit":"word"})"), std::move(arrays)};
}

KenlmEngine::KenlmEngine(const Contents& contents, const Vocabulary& vocabulary)
    : BackoffEngine(vocabulary),
      binary_(as_string(contents.arrays.lasting<uint8_t>("binary", owners_))),
      longest_context_(binary_.header().order() - 1),
      word_count_(std::visit([](const auto& it) { return it.word_count(); }, binary_.search())) {
  require(token_count_ == binary_.token_count() && unknown_ == 0,
          "the vocabulary is not the KenLM file's");
  make_start(longest_context_ + 1, longest_context_ * sizeof(Context::Word));
}

void KenlmEngine::unpack(const uint8_t* state, Context& context) const {
  std::memcpy(context.words, state, start_.size());
  context.size = 0;
  while (context.size < longest_context_ && context.words[context.size].id < word_count_)
    context.size++;
}

// Every suffix of an n-gram is listed too, so the first miss is the last.
template <typename Search>
BackoffEngine::Match KenlmEngine::advance(const Search& search, uint32_t word,
                                          Context& context) const {
  Ngram ngram = search.unigram(word);
  Context::Word newer{word, ngram.backoff};
  size_t length = 1;
  for (; length <= context.size && ngram.extends; length++) {
    const uint32_t older = context.words[length - 1].id;
    search.locate(length, older, ngram);
    if (!search.extend(length, older, ngram)) break;
    context.words[length - 1] = std::exchange(newer, {older, ngram.backoff});
  }
  float score = ngram.log_prob;
  for (size_t at = length - 1; at < context.size; at++) score += context.words[at].backoff;
  context.words[length - 1] = newer;
  context.size = std::min(length, longest_context_);
  while (context.size && !matters(context.words[context.size - 1].backoff)) context.size--;
  return {checked(score), length};
}

BackoffEngine::Match KenlmEngine::follow(const uint8_t* state, int32_t token, uint8_t* next) const {
  Context context;
  unpack(state, context);
  const Match match = std::visit(
      [&](const auto& search) { return advance(search, binary_.word_of(token), context); },
      binary_.search());
  const size_t used = context.size * sizeof(Context::Word);
  std::memcpy(next, context.words, used);
  std::memset(next + used, 0xFF, start_.size() - used);
  return match;
}

double KenlmEngine::sum(View<double> scores) const {
  double total = 0;
  for (size_t first = 0; first < scores.size; first += kMostTokensInFloat) {
    float part = 0;
    for (size_t at = first; at < std::min(scores.size, first + kMostTokensInFloat); at++)
      part += static_cast<float>(scores[at]);
    total += part;
  }
  return total;
}

size_t KenlmEngine::band(const uint8_t* state) const {
  Context context;
  unpack(state, context);
  return context.size ? band_of(context.size, context.words[context.size - 1].backoff) : 0;
}

void KenlmEngine::score_tokens(const uint8_t* state, View<int32_t> tokens, double* scores,
                               uint8_t* bands) const {
  Context context;
  unpack(state, context);
  InterruptCheck interrupts;
  for (size_t first = 0; first < tokens.size; first += kChunk) {
    const View<int32_t> chunk{&tokens[first], std::min(kChunk, tokens.size - first)};
    std::visit(
        [&](const auto& search) {
          score_chunk(search, chunk, context, scores + first, bands ? bands + first : nullptr);
          if (first + kChunk >= tokens.size) return;
          context.size = 0;  // the next chunk's comes from this one's last words
          for (size_t at = kChunk - longest_context_; at < kChunk; at++)
            if (chunk[at] == end_)
              unpack(start_.data(), context);
            else
              advance(search, binary_.word_of(chunk[at]), context);
          interrupts.check(kChunk);
        },
        binary_.search());
  }
}

// An order at a time, so that no search waits for the token before it.
template <typename Search>
void KenlmEngine::score_chunk(const Search& search, View<int32_t> tokens, const Context& context,
                              double* scores, uint8_t* bands) const {
  if (bands) std::fill_n(bands, tokens.size, 0);
  // For each token, the context of the present depth: its oldest word, and its back-off.
  Context::Word contexts[kChunk + 1];
  bool has_context[kChunk + 1];
  Searches<kChunk> searches(search, tokens.size, [&](size_t at) {
    return contexts[at].id = binary_.word_of(tokens[at]);
  });
  const auto opening = unaligned<Context::Word>(start_.data());
  for (size_t depth = 1; depth <= longest_context_; depth++) {
    for (size_t at = tokens.size; at--;) {
      const bool ends = tokens[at] == end_;
      contexts[at + 1] =
          ends ? opening : Context::Word{contexts[at].id, searches.ngrams[at].backoff};
      has_context[at + 1] = ends ? depth == 1 && !is_empty(start_.data()) : searches.found[at];
    }
    contexts[0] = context.words[depth - 1], has_context[0] = depth <= context.size;
    for (size_t at = 0; bands && at < tokens.size; at++)
      if (has_context[at] && matters(contexts[at].backoff))
        bands[at] = band_of(depth, contexts[at].backoff);
    searches.extend(
        search, depth, [&](size_t at) { return has_context[at]; },
        [&](size_t at) { return contexts[at]; });
  }
  std::transform(searches.scores, searches.scores + tokens.size, scores, checked);
}

// Neither layout lists the words that follow a context, so each word is looked for.
void KenlmEngine::distribution(const uint8_t* state, double* probabilities) const {
  if (is_dead(state)) return std::fill(probabilities, probabilities + token_count_, 0.0);
  Context context;
  unpack(state, context);
  for (size_t first = 0; first < token_count_; first += kChunk)
    std::visit(
        [&](const auto& search) {
          Searches<kChunk> searches(search, std::min(kChunk, token_count_ - first), [&](size_t at) {
            return binary_.word_of(static_cast<int32_t>(first + at));
          });
          for (size_t depth = 1; depth <= context.size; depth++)
            searches.extend(
                search, depth, [](size_t) { return true; },
                [&](size_t) { return context.words[depth - 1]; });
          for (size_t at = 0; at < searches.count; at++)
            probabilities[first + at] = power_of_ten(checked(searches.scores[at]));
        },
        binary_.search());
}

}  // namespace lutlm
