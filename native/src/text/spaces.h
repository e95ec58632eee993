// Splitting at ASCII white space, which is all that separates the words of the `word` unit.
#pragma once

#include <string_view>

namespace lutlm {

constexpr std::u32string_view kAsciiSpaces = U" \t\n\v\f\r";

template <typename Char>
constexpr bool is_ascii_space(Char each) {
  return each == ' ' || (each >= '\t' && each <= '\r');
}

// The text may be bytes or code points.
template <typename Char, typename Take>
void for_each_word(std::basic_string_view<Char> text, Take take) {
  for (size_t first = 0, at = 0; at <= text.size(); at++) {
    if (at < text.size() && !is_ascii_space(text[at])) continue;
    if (at > first) take(text.substr(first, at - first));
    first = at + 1;
  }
}

}  // namespace lutlm
