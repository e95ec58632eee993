#include "text/folding.h"

#include "support/checks.h"
#include "text/normal_form.h"

namespace lutlm {
namespace {

using Rule = std::function<String(StringView)>;

constexpr size_t kMostRules = 64;

Rule replacing(const Arrays& tables) {
  return [changes = Changes(tables)](StringView text) {
    String result;
    result.reserve(text.size());
    for (const char32_t each : text) changes.apply(each, result);
    return result;
  };
}

Rule ending_words_in_sigma(const Arrays& tables) {
  return [cased = CharacterSet(tables, "cased"),
          ignored = CharacterSet(tables, "ignored")](StringView text) {
    String result(text);
    size_t sigma = kNowhere;  // one that follows a cased letter, and has none after it so far
    bool after_cased = false;
    for (size_t at = 0; at <= text.size(); at++) {
      if (at < text.size() && ignored.has(text[at])) continue;
      const bool is_cased = at < text.size() && cased.has(text[at]);
      if (sigma != kNowhere && !is_cased) result[sigma] = U'\u03C2';
      sigma = after_cased && is_cased && text[at] == U'\u03A3' ? at : kNowhere;
      after_cased = is_cased;
    }
    return result;
  };
}

Rule zeroing_numbers(const Arrays& tables) {
  return [digits = CharacterSet(tables, "digits"),
          points = CharacterSet(tables, "points")](StringView text) {
    const auto past_digits = [&](size_t at) {
      while (at < text.size() && digits.has(text[at])) at++;
      return at;
    };
    String result;
    for (size_t at = 0; at < text.size();) {
      if (!digits.has(text[at])) {
        result += text[at++];
        continue;
      }
      result += U'0';
      at = past_digits(at);
      if (at + 1 < text.size() && points.has(text[at]) && digits.has(text[at + 1]))
        at = past_digits(at + 1);
    }
    return result;
  };
}

Rule stripping(const Arrays& tables) {
  return [spaces = CharacterIndex(code_points(tables, "spaces", 1), 1)](StringView text) {
    while (!text.empty() && spaces.row_of(text.front()) >= 0) text.remove_prefix(1);
    while (!text.empty() && spaces.row_of(text.back()) >= 0) text.remove_suffix(1);
    return String(text);
  };
}

Rule rule_of(std::string_view name, const Arrays& tables) {
  if (name == "replace") return replacing(tables);
  if (name == "normalise") return NormalForm(tables);
  if (name == "sigma") return ending_words_in_sigma(tables);
  if (name == "numbers") return zeroing_numbers(tables);
  if (name == "strip") return stripping(tables);
  throw std::invalid_argument("the folding has the unknown rule " + in_quotes(name));
}

// It is 0 unless the text starts with one.
size_t marker_size(StringView text) {
  for (const StringView marker : {U"<unk>", U"<s>", U"</s>"})
    if (starts_with(text, marker)) return marker.size();
  return 0;
}

}  // namespace

Folding::Folding(const Arrays& arrays) {
  if (arrays.empty()) return;
  const std::vector<std::string_view> names = arrays.strings("rules");
  require(names.size() <= kMostRules, "the folding has too many rules");
  for (const std::string_view name : names)
    rules_.push_back(rule_of(name, arrays.under(std::to_string(rules_.size()))));
}

// A space on either side of a marker belongs to it.
String Folding::operator()(StringView text) const {
  if (empty()) return String(text);
  String result;
  size_t done = 0;
  for (size_t at = 0; (at = text.find(U'<', at)) != kNowhere; at++) {
    size_t first = at, stop = at + marker_size(text.substr(at));
    if (stop == at) continue;
    first -= first > done && text[first - 1] == U' ';
    stop += stop < text.size() && text[stop] == U' ';
    result.append(rewritten(text.substr(done, first - done))).append(text, first, stop - first);
    done = stop;
  }
  return done ? result + rewritten(text.substr(done)) : rewritten(text);
}

String Folding::rewritten(StringView text) const {
  String result;
  for (const Rule& rule : rules_) {
    result = rule(&rule == rules_.data() ? text : result);
    if (result.size() > uint64_t{kLongestChange} * text.size())
      throw Refusal("The model's folding makes text over " + std::to_string(kLongestChange) +
                    " times as long, so it is invalid; make the model again.");
  }
  return result;
}

}  // namespace lutlm
