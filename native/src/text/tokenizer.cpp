#include "text/tokenizer.h"

#include "support/checks.h"
#include "support/interrupt_check.h"
#include "text/markers.h"

namespace lutlm {
namespace {

constexpr const char* kUnitNames[] = {"word", "char", "subword", "text"};

Unit unit_named(std::string_view name) {
  const auto found = std::find(std::begin(kUnitNames), std::end(kUnitNames), name);
  if (found == std::end(kUnitNames))
    throw std::invalid_argument("its unit, " + in_quotes(name) + ", is unknown");
  return static_cast<Unit>(found - kUnitNames);
}

}  // namespace

Tokenizer::Tokenizer(std::string_view unit, const Arrays& arrays, std::unique_ptr<Subwords> lent)
    : unit_(unit_named(unit)),
      vocabulary_(arrays),
      folding_(arrays.under("fold")),
      finder_(unit_ == Unit::kText ? WordFinder(arrays.under("characters")) : WordFinder()),
      subwords_(lent || unit_ != Unit::kSubword ? std::move(lent) : stored_subwords(arrays)) {}

const char* Tokenizer::unit_name() const { return kUnitNames[static_cast<int>(unit_)]; }

Encoded Tokenizer::encode(std::string_view line, bool notes_unknown) const {
  Text text;
  text.add_line(line);
  return encode(text, notes_unknown);
}

Encoded Tokenizer::encode(const Text& text, bool notes_unknown) const {
  Encoded result;
  if (unit_ == Unit::kWord && folding_.empty()) {
    std::vector<std::string_view> unknown;
    if (notes_unknown)
      vocabulary_.index().encode_noting(text, result.ids, result.stops, unknown);
    else
      vocabulary_.index().encode(text, result.ids, result.stops);
    result.unknown.assign(unknown.begin(), unknown.end());
    return result;
  }
  InterruptCheck interrupts;
  for (size_t number = 0; number < text.lines(); number++) {
    String line = decoded(text.line(number));
    if (!folding_.empty()) line = folding_(line);
    cut(line, [&](std::string_view token) {
      const int32_t id = vocabulary_.id_of(token);
      result.ids.push_back(id == vocabulary_.begin() ? vocabulary_.unknown() : id);
      if (notes_unknown && result.ids.back() == vocabulary_.unknown())
        result.unknown.emplace_back(token);
      interrupts.check();
    });
    result.ids.push_back(vocabulary_.end());
    result.stops.push_back(static_cast<int64_t>(result.ids.size()));
  }
  return result;
}

std::vector<std::string> Tokenizer::split(StringView line) const {
  std::vector<std::string> tokens;
  cut(folding_(line), [&](std::string_view token) { tokens.emplace_back(token); });
  return tokens;
}

std::string Tokenizer::bytes_of(std::string_view token) const {
  return subwords_ ? subwords_->bytes_of(token) : std::string(token);
}

void Tokenizer::cut(StringView line, const std::function<void(std::string_view)>& take) const {
  std::string bytes;
  const auto give = [&](StringView token) {
    bytes.clear();
    append_encoded(token, bytes);
    take(bytes);
  };
  if (subwords_) {
    for (const std::string& piece : subwords_->cut(encoded(line))) take(piece);
  } else if (unit_ == Unit::kWord) {
    StringView held;  // since a last `</s>` is no word
    for_each_word(line, [&](StringView word) {
      if (word == U"<s>") return;
      if (!held.empty()) give(held);
      held = word;
    });
    if (!held.empty() && held != U"</s>") give(held);
  } else {
    line = without_markers(line);
    for (size_t at = 0, stop; at < line.size(); at = std::max(stop, at + 1)) {
      stop = unit_ == Unit::kText ? finder_.token_stop(line, at)
                                  : at + (starts_with(line.substr(at), U"<unk>") ? 5 : 1);
      if (stop > at) give(line.substr(at, stop - at));
    }
  }
}

}  // namespace lutlm
