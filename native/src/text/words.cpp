#include "text/words.h"

#include <algorithm>

#include "text/unicode_data.h"

namespace lutlm {

WordFinder::WordFinder(const Arrays& tables)
    : letters_(tables, "letters"),
      digits_(tables, "digits"),
      marks_(tables, "marks"),
      joiners_(tables, "joiners"),
      spaces_(tables, "spaces") {}

WordFinder::WordFinder()
    : letters_(unicode::kLetters),
      digits_(unicode::kDigits),
      marks_(unicode::kMarks),
      joiners_(unicode::kJoiners),
      spaces_(unicode::kSpaces) {}

size_t WordFinder::word_stop(StringView text, size_t at) const {
  if (!is_letter(text[at]) || marks_.has(text[at])) return at;
  for (at++;; at += 2) {
    while (at < text.size() && is_letter(text[at])) at++;
    if (at + 1 >= text.size() || !is_letter(text[at + 1])) return at;
    const bool is_in_number =
        digits_.has(text[at - 1]) && digits_.has(text[at + 1]) && is_among(text[at], U".,:");
    if (!is_in_number && !joiners_.has(text[at])) return at;
  }
}

size_t WordFinder::token_stop(StringView text, size_t at) const {
  if (const size_t stop = word_stop(text, at); stop > at) return stop;
  if (constexpr StringView kMarker = U"<unk>"; starts_with(text.substr(at), kMarker))
    return at + kMarker.size();
  if (text[at] == U'.' || text[at] == U'-')
    return std::min(text.find_first_not_of(text[at], at), text.size());
  if (is_space(text[at])) return at;
  for (at++; at < text.size(); at++) {
    const bool joins = text[at] == U'\u200D' && at + 1 < text.size() && !is_space(text[at + 1]);
    if (!joins && !marks_.has(text[at])) break;
    at += joins;
  }
  return at;
}

std::vector<Span> WordFinder::words_in(StringView text) const {
  std::vector<Span> words;
  for (size_t at = 0; at < text.size();) {
    const size_t stop = word_stop(text, at);
    if (stop > at) words.push_back({at, stop});
    at = std::max(stop, at + 1);
  }
  return words;
}

}  // namespace lutlm
