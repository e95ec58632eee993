// The `<s>` and `</s>` that prepared text may have around a line.
#pragma once

#include "text/spaces.h"
#include "text/utf8.h"

namespace lutlm {

inline StringView without_ending(StringView text, StringView characters) {
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

inline StringView without_opening(StringView text, StringView characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

// Removes the line end, and the markers with the space beside each.
inline StringView without_markers(StringView line) {
  line = without_ending(line, U"\r\n");
  if (const StringView rest = without_opening(line, kAsciiSpaces); starts_with(rest, U"<s>"))
    line = rest.substr(3 + starts_with(rest, U"<s> "));
  if (const StringView rest = without_ending(line, kAsciiSpaces); ends_with(rest, U"</s>"))
    line = rest.substr(0, rest.size() - 4 - ends_with(rest, U" </s>"));
  return line;
}

}  // namespace lutlm
