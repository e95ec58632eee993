#include "completion/completer.h"

#include "completion/context.h"
#include "completion/sentences.h"
#include "text/markers.h"

namespace lutlm {
namespace {

constexpr size_t kLongestWord = 100, kSpareWords = 2;
// The weight of a word that the model has in another case, or without the punctuation before it.
constexpr double kVariant = 0.01;

}  // namespace

Completer::Completer(const Tokenizer& tokenizer, const Spellings& spellings,
                     const Completer* earlier)
    : tokenizer_(tokenizer),
      casing_(earlier ? earlier->casing_ : Casing(tokenizer)),
      spellings_(spellings.table()) {
  if (tokenizer.cuts_words())
    pieces_.emplace(tokenizer);
  else
    words_.emplace(tokenizer, casing_, spellings_, earlier ? &earlier->words_.value() : nullptr);
}

Suggestions Completer::complete(const Engine& engine, bool forgets, StringView text,
                                size_t count) const {
  count = std::min(count, kLongestWord * engine.token_count());
  if (!count) return {};
  std::map<String, double> found;
  for (const Place& place : places_in(text)) {
    for (auto& [word, probability] : words_ ? from_words(engine, forgets, place, count)
                                            : from_pieces(engine, forgets, place, count)) {
      if (const auto usual = spellings_.find(encoded(word)); usual != spellings_.end())
        word = decoded(usual->second);
      word = casing_.respell(word, place.typed, place.starts_sentence, words_.has_value());
      if (!word.empty() && probability > 0) found[word] += probability;
    }
    if (!found.empty()) break;
  }
  Suggestions best(found.begin(), found.end());
  std::stable_sort(best.begin(), best.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  best.resize(std::min(count, best.size()));
  return best;
}

// An apostrophe or a hyphen at the end is inside a word if it can be.
std::vector<Completer::Place> Completer::places_in(StringView text) const {
  const WordFinder& finder = tokenizer_.finder();
  StringView line = text.substr(text.size() - std::min(text.size(), 2 * kLongestWord));
  line.remove_prefix(line.rfind(U'\n') + 1);
  const std::vector<Span> words = finder.words_in(line);
  if (words.empty()) return {{text, {}, true}};
  std::vector<Place> places;
  const StringView typed = line.substr(words.back().first), gap = line.substr(words.back().stop);
  if ((gap.empty() || finder.is_joiner(gap)) && typed.size() <= kLongestWord) {
    const bool starts =
        words.size() == 1 ||
        parts_sentences(Span{words.end()[-2].stop, words.back().first}.in(line), finder);
    places.push_back({text.substr(0, text.size() - typed.size()), typed, starts});
  }
  if (!gap.empty()) places.push_back({text, {}, parts_sentences(gap, finder)});
  return places;
}

Suggestions Completer::from_words(const Engine& engine, bool forgets, Place place,
                                  size_t count) const {
  std::map<String, double> leads{{U"", 1}};
  // With the word unit, punctuation that opens a word is a part of its token.
  const StringView opening = place.before.substr(place.before.find_last_of(kAsciiSpaces) + 1);
  if (tokenizer_.unit() == Unit::kWord && tokenizer_.finder().words_in(opening).empty()) {
    place.before.remove_suffix(opening.size());
    const String folded = tokenizer_.folding()(opening);
    leads[U""] = kVariant;
    leads[String(without_opening(without_ending(folded, kAsciiSpaces), kAsciiSpaces))] = 1;
  }
  const State state = read_context(engine, forgets, tokenizer_, casing_, place.before).state;
  const Ranker rank = engine.ranker(state.data());
  const String letters = tokenizer_.folding()(place.typed), swapped = casing_.variants(letters)[0];
  const bool minds_case = !letters.empty() && !place.starts_sentence;
  const bool capital = place.starts_sentence || has_capital(letters);

  Suggestions found;
  for (const auto& [lead, weight] : leads) {
    Families families;
    const double least =
        add_likeliest(rank, words_->starting_with(lead, letters, capital), count, 0, families);
    // Inside a sentence, a small letter is seldom a slip for a capital.
    if (!letters.empty() && (capital || !least))
      add_likeliest(rank, words_->starting_with(lead, letters, !capital), count,
                    minds_case ? least / kVariant : least, families);
    std::vector<int32_t> alike;
    for (const WordList::Family& family : families) words_->add_members(family, alike);
    for (const auto& [token, probability] : rank(alike.size(), view_of(alike), 0)) {
      const String word = words_->word_of(token);
      const bool is_variant =
          minds_case && !starts_with(word, letters) && !starts_with(word, swapped);
      found.emplace_back(word, probability * weight * (is_variant ? kVariant : 1));
    }
  }
  return found;
}

// A word may be several tokens, whose probabilities add, so it keeps a few more than `count`.
// If it finds that many, it gives the last token's probability, and otherwise 0.
double Completer::add_likeliest(const Ranker& rank, const std::vector<int32_t>& tokens,
                                size_t count, double least, Families& families) const {
  for (size_t asked = count + kSpareWords + 1;; asked *= 3) {
    const Ranking ranking = rank(std::min(asked, tokens.size()), view_of(tokens), least);
    Families found;
    for (const auto& [token, probability] : ranking) found.insert(words_->family_of(token));
    const bool has_enough = found.size() >= count + kSpareWords;
    if (!has_enough && ranking.size() >= asked) continue;
    families.merge(found);
    return has_enough ? ranking.back().second : 0;
  }
}

Suggestions Completer::from_pieces(const Engine& engine, bool forgets, Place place,
                                   size_t count) const {
  const Folding& fold = tokenizer_.folding();
  const WordFinder& finder = tokenizer_.finder();
  const Context context = read_context(engine, forgets, tokenizer_, casing_, place.before);
  const bool has_space = context.starts_line
                             ? pieces_->opens_with_space()
                             : finder.is_space(place.before.back()) ||
                                   (place.typed.empty() && !opens_word(place.before, finder));
  const auto variants = casing_.variants(place.typed);
  std::map<String, double> starts;
  for (const String& variant : variants)
    starts[fold(variant)] = place.starts_sentence ? 1 : kVariant;
  starts[fold(variants[0])] = starts[fold(place.typed)] = 1;
  std::map<std::string, double> targets;
  for (const auto& [letters, weight] : starts)
    targets[(has_space ? " " : "") + encoded(letters)] = weight;

  // Two of the words may differ only in a capital, and be offered as one.
  const size_t wanted = !place.typed.empty() && !place.starts_sentence ? count : 2 * count;
  const bool lacks_digits = hides_digits(tokenizer_), is_in_capitals = fold(U"a") == U"A";
  Suggestions found;
  for (const auto& each : pieces_->search(engine, context.state, targets, wanted)) {
    const String& word = each.first;
    const auto is_start = [&](const auto& start) { return starts_with(word, start.first); };
    if (std::any_of(starts.begin(), starts.end(), is_start) &&
        !(lacks_digits && is_among(U'0', word)))
      found.emplace_back(is_in_capitals ? casing_.lower(word) : word, each.second);
  }
  return found;
}

}  // namespace lutlm
