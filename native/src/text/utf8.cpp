#include "text/utf8.h"

#include <cstdint>

namespace lutlm {
namespace {

// For the bytes 0x80 to 0x9F. The others are their own code points.
constexpr StringView kWindows1252 =
    U"\u20AC\uFFFD\u201A\u0192\u201E\u2026\u2020\u2021\u02C6\u2030\u0160\u2039"
    U"\u0152\uFFFD\u017D\uFFFD\uFFFD\u2018\u2019\u201C\u201D\u2022\u2013\u2014"
    U"\u02DC\u2122\u0161\u203A\u0153\uFFFD\u017E\u0178";

enum class Surrogates { kStray, kAllowed };

struct Sequence {
  size_t wanted, found;  // bytes
  char32_t character;
};

// By table 3-7 of the Unicode Standard.
Sequence first_sequence(std::string_view text, Surrogates surrogates) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return {1, 1, lead};
  if (lead < 0xC2 || lead > 0xF4) return {1, 0, 0};
  const size_t wanted = 2 + (lead >= 0xE0) + (lead >= 0xF0);
  Sequence sequence{wanted, 1, static_cast<char32_t>(lead & 0x7F >> wanted)};
  uint8_t lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  uint8_t highest = lead == 0xF4 ? 0x8F : 0xBF;
  if (lead == 0xED && surrogates == Surrogates::kStray) highest = 0x9F;
  for (; sequence.found < wanted && sequence.found < text.size(); lowest = 0x80, highest = 0xBF) {
    const auto byte = static_cast<uint8_t>(text[sequence.found]);
    if (byte < lowest || byte > highest) break;
    sequence.character = sequence.character << 6 | (byte & 0x3F), sequence.found++;
  }
  return sequence;
}

String decoded_with(std::string_view text, Surrogates surrogates) {
  String characters(text.size(), 0);
  size_t count = 0;
  while (!text.empty()) {
    const Sequence next = first_sequence(text, surrogates);
    const char32_t byte = static_cast<uint8_t>(text[0]);
    const bool is_whole = next.found == next.wanted;
    characters[count++] = is_whole      ? next.character
                          : byte < 0xA0 ? kWindows1252[byte - 0x80]
                                        : byte;
    text.remove_prefix(is_whole ? next.found : 1);
  }
  characters.resize(count);
  return characters;
}

}  // namespace

String decoded(std::string_view text) { return decoded_with(text, Surrogates::kAllowed); }

void append_encoded(StringView text, std::string& bytes) {
  for (const char32_t each : text) {
    const int more = (each >= 0x80) + (each >= 0x800) + (each >= 0x10000);
    bytes += static_cast<char>(more ? 0xFF80 >> more | each >> 6 * more : each);
    for (int left = more; left--;) bytes += static_cast<char>(0x80 | (each >> 6 * left & 0x3F));
  }
}

std::string encoded(StringView text) {
  std::string bytes;
  append_encoded(text, bytes);
  return bytes;
}

size_t valid_bytes(std::string_view text) {
  uint8_t bits = 0;
  for (const char byte : text) bits |= static_cast<uint8_t>(byte);
  size_t at = bits < 0x80 ? text.size() : 0;
  while (at < text.size()) {
    const Sequence next = first_sequence(text.substr(at), Surrogates::kStray);
    if (next.found < next.wanted) break;
    at += next.found;
  }
  return at;
}

bool begins_character(std::string_view bytes) {
  return bytes.empty() || first_sequence(bytes, Surrogates::kStray).found == bytes.size();
}

std::string_view as_text(std::string_view bytes, std::string& spare) {
  if (valid_bytes(bytes) == bytes.size()) return bytes;
  return spare = encoded(decoded_with(bytes, Surrogates::kStray));
}

}  // namespace lutlm
