#include "automata/ngram/arpa.h"

#include <charconv>
#include <iterator>

namespace lutlm {
namespace {

// So few that both the digits and their power of ten are exact in a double.
constexpr int kMostDigits = 15;

bool is_separator(char byte) { return byte == ' ' || byte == '\t' || byte == '\r'; }

// Digits with a point or a comma. Not every standard library has `from_chars` for floats.
bool parse_decimal(std::string_view field, float& value) {
  const bool negative = field[0] == '-';
  double whole = 0, divisor = 1;
  int digits = 0;
  bool in_fraction = false;
  for (const char byte : field.substr(negative)) {
    if (byte >= '0' && byte <= '9' && digits++ < kMostDigits) {
      whole = 10 * whole + (byte - '0');
      divisor *= in_fraction ? 10 : 1;
    } else if ((byte == '.' || byte == ',') && !in_fraction) {
      in_fraction = true;
    } else {
      return false;
    }
  }
  value = static_cast<float>((negative ? -whole : whole) / divisor);
  return digits > 0;
}

// The shortest text that reads back as the same float.
void append_number(std::string& text, float value) {
  char digits[32];
  text.append(digits, std::to_chars(digits, std::end(digits), value).ptr);
}

}  // namespace

bool EntryParser::add(std::string_view line) {
  padded_.assign(line).append(Text::kPadding, ' ');
  fields_.clear();
  for (size_t at = 0; at < line.size(); at++) {
    const size_t first = at;
    while (!is_separator(padded_[at])) at++;
    if (at > first) fields_.emplace_back(&padded_[first], at - first);
  }
  float log_prob, backoff = 0;
  const bool has_backoff = fields_.size() == order_ + 2;
  if (fields_.size() != order_ + 1 + has_backoff || !parse_decimal(fields_[0], log_prob) ||
      log_prob > 0 || (has_backoff && !parse_decimal(fields_.back(), backoff)))
    return false;
  for (size_t word = 0; word < order_; word++) {
    const int32_t id = index_.id_of(fields_[1 + word]);
    if (id < 0) {
      words.resize(words.size() - word);
      return false;
    }
    words.push_back(id);
  }
  weights.insert(weights.end(), {log_prob, backoff});
  return true;
}

std::string format_entries(const WordIndex& index, View<int32_t> words, View<float> log_probs,
                           View<float> backoffs) {
  std::string text;
  for (size_t entry = 0; entry < log_probs.size; entry++) {
    append_number(text, log_probs[entry]);
    const size_t order = words.size / log_probs.size;
    for (size_t at = 0; at < order; at++)
      text.append(1, at ? ' ' : '\t').append(index.word(words[entry * order + at]));
    if (backoffs.size) append_number(text.append(1, '\t'), backoffs[entry]);
    text += '\n';
  }
  return text;
}

}  // namespace lutlm
