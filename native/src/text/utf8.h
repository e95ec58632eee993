// Between UTF-8 and code points.
#pragma once

#include <string>
#include <string_view>

namespace lutlm {

// Code points. Names in the field say "character" for these.
using String = std::u32string;
using StringView = std::u32string_view;

constexpr char32_t kLastCodePoint = 0x10FFFF;
constexpr size_t kNowhere = std::string::npos;

// A surrogate, which a string from Python may hold, is a character like any other to both.
// A stray byte is read as Windows-1252.
String decoded(std::string_view text);
std::string encoded(StringView text);
void append_encoded(StringView text, std::string& bytes);

// How many of the first bytes are whole, valid characters.
size_t valid_bytes(std::string_view text);
// Whether more bytes could make one character of these.
bool begins_character(std::string_view bytes);
// A caller's bytes as lutlm reads them: valid UTF-8, which is put in `spare` if it must be mended.
std::string_view as_text(std::string_view bytes, std::string& spare);

template <typename Text>
bool starts_with(const Text& text, std::basic_string_view<typename Text::value_type> start) {
  return text.size() >= start.size() && !text.compare(0, start.size(), start);
}

template <typename Text>
bool ends_with(const Text& text, std::basic_string_view<typename Text::value_type> end) {
  return text.size() >= end.size() && !text.compare(text.size() - end.size(), end.size(), end);
}

inline bool is_among(char32_t character, StringView characters) {
  return characters.find(character) != kNowhere;
}

}  // namespace lutlm
