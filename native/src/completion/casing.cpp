#include "completion/casing.h"

#include <algorithm>

#include "text/normal_form.h"
#include "text/unicode_data.h"

namespace lutlm {
namespace {

using unicode::CaseChange;

constexpr char32_t kDotlessI = U'\u0131', kDottedCapitalI = U'\u0130', kSharpS = U'\u00DF';
constexpr char32_t kCapitalSigma = U'\u03A3', kSigma = U'\u03C3', kFinalSigma = U'\u03C2';
constexpr char32_t kCurlyApostrophe = U'\u2019';
constexpr int32_t kSampledTokens = 2000;
constexpr double kTurkishShare = 0.02;

const CaseChange* change_of(char32_t letter, View<CaseChange> changes) {
  const CaseChange* run =
      std::lower_bound(changes.begin(), changes.end(), letter,
                       [](const CaseChange& each, char32_t wanted) { return each.last < wanted; });
  const bool is_in = run != changes.end() && run->first <= letter;
  return is_in && (letter - run->first) % run->step == 0 ? run : nullptr;
}

String changed(StringView text, View<CaseChange> changes) {
  String result;
  for (const char32_t letter : text) {
    const CaseChange* change = change_of(letter, changes);
    result += letter + (change ? change->offset : 0);
    for (int at = 0; change && at < 2 && change->more[at]; at++) result += change->more[at];
  }
  return result;
}

bool is_capital(char32_t letter) { return change_of(letter, unicode::kLowerCase); }
bool is_small(char32_t letter) { return change_of(letter, unicode::kUpperCase); }
bool is_cased(char32_t letter) { return is_capital(letter) || is_small(letter); }

// A sharp s stays among capitals.
bool is_in_capitals(StringView text) {
  return std::any_of(text.begin(), text.end(), is_capital) &&
         std::none_of(text.begin(), text.end(),
                      [](char32_t each) { return each != kSharpS && is_small(each); });
}

// For a keyboard that sends an accent after its letter.
String composed(StringView typed) {
  static const Compositions& compositions = *new Compositions(unicode::kCompositions);
  String result;
  for (const char32_t each : typed) {
    if (const char32_t whole = result.empty() ? 0 : compositions.whole_of(result.back(), each))
      result.back() = whole;
    else
      result += each;
  }
  return result;
}

}  // namespace

bool has_capital(StringView word) { return !word.empty() && is_capital(word[0]); }

Casing::Casing(const Tokenizer& tokenizer) : fold_(tokenizer.folding()) {
  const int32_t sampled = std::min(kSampledTokens, tokenizer.vocabulary().begin());
  int dotless = 0;
  for (int32_t token = 0; token < sampled; token++)
    dotless += is_among(kDotlessI, decoded(tokenizer.vocabulary().token(token)));
  is_turkish_ = dotless > kTurkishShare * sampled || fold_(U"I") == String{kDotlessI};
}

String Casing::lower(StringView text) const {
  String result(text);
  for (size_t at = 0; at < text.size(); at++) {
    const char32_t letter = text[at];
    if (letter == U'I' && is_turkish_) {
      result[at] = kDotlessI;
    } else if (letter == kCapitalSigma && at && is_cased(text[at - 1]) &&
               (at + 1 == text.size() || !is_cased(text[at + 1]))) {
      result[at] = kFinalSigma;
    } else if (const CaseChange* change = change_of(letter, unicode::kLowerCase)) {
      result[at] += change->offset;
    }
  }
  return result;
}

String Casing::caseless(StringView text) const {
  String result = lower(text);
  std::replace(result.begin(), result.end(), kFinalSigma, kSigma);
  std::replace(result.begin(), result.end(), kCurlyApostrophe, U'\'');
  return result;
}

String Casing::capital(StringView word) const {
  if (word.empty()) return {};
  String first = is_turkish_ && word[0] == U'i' ? String{kDottedCapitalI}
                                                : changed(word.substr(0, 1), unicode::kTitleCase);
  return first.append(word.substr(1));
}

String Casing::other_case(StringView word) const {
  return has_capital(word) ? lower(word.substr(0, 1)).append(word.substr(1)) : capital(word);
}

std::array<String, 5> Casing::variants(StringView word) const {
  String swapped(word);
  for (char32_t& each : swapped)
    each = each == U'\'' ? kCurlyApostrophe : each == kCurlyApostrophe ? U'\'' : each;
  return {swapped, other_case(word), other_case(swapped), lower(word), capital(lower(word))};
}

size_t Casing::typed_size(StringView word, StringView typed) const {
  for (const String& letters : {String(typed), composed(typed)})
    if (starts_with(caseless(word), caseless(letters))) return letters.size();
  return 0;
}

String Casing::respell(StringView word, StringView typed, bool starts_sentence,
                       bool is_usual) const {
  if (typed.empty() || word.empty()) return starts_sentence ? capital(word) : String(word);
  const bool is_shouted = typed.size() > 1 && is_in_capitals(typed);
  if (starts_with(word, typed) && (is_usual || !is_shouted)) return String(word);
  const String folded = caseless(fold_(typed));
  String start(typed);
  size_t size = typed_size(word, typed);
  if (!size && folded == caseless(typed)) {  // it lacks the word's accents, so it is replaced
    size = 1;
    start = has_capital(typed) ? capital(word.substr(0, 1)) : lower(word.substr(0, 1));
  } else if (!size) {
    size = is_usual ? 0 : word.size();
    while (size && caseless(fold_(word.substr(0, size))) != folded) size--;
    if (!size) return {};
  }
  const StringView rest = word.substr(size);
  if (!is_shouted) return start + (is_in_capitals(word) ? lower(rest) : String(rest));
  for (const char32_t& letter : rest) start += changed(capital({&letter, 1}), unicode::kUpperCase);
  return start;
}

}  // namespace lutlm
