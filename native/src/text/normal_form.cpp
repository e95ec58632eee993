#include "text/normal_form.h"

#include <algorithm>
#include <utility>

namespace lutlm {
namespace {

// Unicode gives Hangul's syllables by a formula, which no version changes. Tail 0 is none.
constexpr char32_t kSyllable = 0xAC00, kLead = 0x1100, kVowel = 0x1161, kTail = 0x11A7;
constexpr char32_t kLeads = 19, kVowels = 21, kTails = 28, kSyllables = kLeads * kVowels * kTails;

uint64_t key_of(char32_t first, char32_t second) { return uint64_t{first} << 32 | second; }

}  // namespace

Compositions::Compositions(View<int32_t> rows) : lowest_second_(kVowel) {
  for (size_t at = 0; at < rows.size; at += 3) {
    wholes_.emplace_back(key_of(rows[at], rows[at + 1]), rows[at + 2]);
    lowest_second_ = std::min<char32_t>(lowest_second_, rows[at + 1]);
  }
  std::sort(wholes_.begin(), wholes_.end());
}

char32_t Compositions::whole_of(char32_t first, char32_t second) const {
  if (second < lowest_second_) return 0;
  if (first - kLead < kLeads && second - kVowel < kVowels)
    return kSyllable + ((first - kLead) * kVowels + second - kVowel) * kTails;
  if (first - kSyllable < kSyllables && (first - kSyllable) % kTails == 0 &&
      second - kTail - 1 < kTails - 1)
    return first + second - kTail;
  const uint64_t key = key_of(first, second);
  const auto found = std::lower_bound(wholes_.begin(), wholes_.end(), std::pair{key, U'\0'});
  return found != wholes_.end() && found->first == key ? found->second : 0;
}

NormalForm::NormalForm(const Arrays& tables)
    : parts_(tables), marks_(code_points(tables, "ranks", 2), 2) {
  const View<int32_t> rows = code_points(tables, "ranks", 2);
  for (size_t at = 1; at < rows.size; at += 2) ranks_.push_back(rows[at]);
  if (tables.has("pairs")) compositions_.emplace(code_points(tables, "pairs", 3));
}

int32_t NormalForm::rank_of(char32_t character) const {
  const int32_t row = marks_.row_of(character);
  return row == CharacterIndex::kAbsent ? 0 : ranks_[row];
}

String NormalForm::operator()(StringView text) const {
  return compositions_ ? composed(decomposed(text)) : decomposed(text);
}

String NormalForm::decomposed(StringView text) const {
  String result;
  result.reserve(text.size());
  for (const char32_t each : text) {
    if (const char32_t number = each - kSyllable; number < kSyllables) {
      result += {kLead + number / kTails / kVowels, kVowel + number / kTails % kVowels};
      if (number % kTails) result += kTail + number % kTails;
    } else {
      parts_.apply(each, result);
    }
  }
  const auto is_mark = [this](char32_t each) { return rank_of(each) != 0; };
  for (auto at = result.begin(); (at = std::find_if(at, result.end(), is_mark)) != result.end();) {
    const auto first = std::exchange(at, std::find_if_not(at, result.end(), is_mark));
    if (at - first > 1)
      std::stable_sort(first, at,
                       [this](char32_t a, char32_t b) { return rank_of(a) < rank_of(b); });
  }
  return result;
}

String NormalForm::composed(StringView text) const {
  String result;
  result.reserve(text.size());
  size_t starter = kNowhere;
  for (const char32_t each : text) {
    const int32_t rank = rank_of(each);
    if (starter != kNowhere && (starter + 1 == result.size() || rank_of(result.back()) < rank)) {
      if (const char32_t whole = compositions_->whole_of(result[starter], each)) {
        result[starter] = whole;
        continue;
      }
    }
    if (!rank) starter = result.size();
    result += each;
  }
  return result;
}

}  // namespace lutlm
