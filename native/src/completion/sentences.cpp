#include "completion/sentences.h"

#include "text/markers.h"

namespace lutlm {
namespace {

constexpr StringView kSentenceEnds = U".!?\u0589\u061F\u06D4\u0964\u1362\u3002\uFF01\uFF1F";
// Each of these opens a quotation or a sentence in some language.
constexpr StringView kQuotes = U"\"'\u00A1\u00AB\u00BB\u00BF\u2018\u201A\u201C\u201E\u2039\u203A";
constexpr StringView kDashes = U"-\u2013\u2014";

}  // namespace

bool parts_sentences(StringView gap, const WordFinder& finder) {
  for (size_t at = gap.size(); at--;) {
    if (gap[at] == U'.') return !at || gap[at - 1] != U'.';
    if (gap[at] == U',' || gap[at] == U';') return false;
    if (gap[at] != U':' && !is_among(gap[at], kSentenceEnds)) continue;
    size_t next = at + 1;
    while (next < gap.size() && finder.is_space(gap[next])) next++;
    const bool is_spaced = next > at + 1;
    if (gap[at] == U':') return is_spaced && next + 1 == gap.size() && is_among(gap[next], kQuotes);
    // A dash after a question is followed by "she said", and so is a closing quote.
    if (is_spaced && (next == gap.size() || !is_among(gap[next], kDashes))) return true;
  }
  return false;
}

bool opens_word(StringView text, const WordFinder& finder) {
  const StringView rest = without_ending(text, String(kQuotes) + U"([{");
  return rest.size() < text.size() && (rest.empty() || finder.is_space(rest.back()));
}

std::vector<StringView> split_sentences(StringView line, const WordFinder& finder) {
  std::vector<StringView> sentences;
  size_t first = 0;
  for (size_t at = 1; at < line.size(); at++) {
    if (line[at] != U' ') continue;
    const char32_t last = line[at - 1];
    const bool is_mark = !finder.is_letter(last) && !finder.is_space(last) && last != U'_';
    if (is_among(last, kSentenceEnds) ||
        (is_mark && at > 1 && is_among(line[at - 2], kSentenceEnds))) {
      sentences.push_back(line.substr(first, at - first));
      first = at + 1;
    }
  }
  sentences.push_back(line.substr(first));
  return sentences;
}

}  // namespace lutlm
