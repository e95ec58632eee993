#include "completion/word_list.h"

namespace lutlm {
namespace {

constexpr char kAboveAll = '\xFF';  // no UTF-8 has it

std::string key_of(StringView lead, bool capital, StringView caseless) {
  return encoded(lead) + '\0' + (capital ? 'A' : 'a') + encoded(caseless);
}

// Ours, or a recogniser's `<sil>` or `[noise]`.
bool is_marker(StringView token) {
  return (token.front() == U'<' && token.back() == U'>') ||
         (token.front() == U'[' && token.back() == U']');
}

}  // namespace

WordList::WordList(const Tokenizer& tokenizer, const Casing& casing,
                   const Spellings::Table& spellings, const WordList* earlier)
    : tokenizer_(tokenizer), casing_(casing), earlier_(earlier) {
  const Vocabulary& vocabulary = tokenizer.vocabulary();
  const bool lacks_digits = hides_digits(tokenizer);
  std::vector<std::pair<std::string, int32_t>> entries;
  int32_t token = earlier ? earlier->tokenizer_.vocabulary().begin() : 0;
  for (; token < vocabulary.begin(); token++) {
    const String text = decoded(vocabulary.token(token));
    const std::vector<Span> words = tokenizer.finder().words_in(text);
    if (words.empty() || is_marker(text)) continue;
    if (lacks_digits && is_among(U'0', text) && !spellings.count(vocabulary.token(token))) continue;
    const StringView lead = Span{0, words[0].first}.in(text), word = words[0].in(text);
    entries.emplace_back(key_of(lead, has_capital(word), casing.caseless(word)), token);
  }
  std::sort(entries.begin(), entries.end());
  for (auto& [key, each] : entries) keys_.push_back(std::move(key)), tokens_.push_back(each);
}

String WordList::word_of(int32_t token) const {
  const String text = decoded(tokenizer_.vocabulary().token(token));
  return String(tokenizer_.finder().words_in(text).at(0).in(text));
}

WordList::Family WordList::family_of(int32_t token) const {
  const String text = decoded(tokenizer_.vocabulary().token(token));
  const Span word = tokenizer_.finder().words_in(text).at(0);
  return {text.substr(0, word.first), casing_.caseless(word.in(text))};
}

void WordList::add_members(const Family& family, std::vector<int32_t>& tokens) const {
  for (const bool capital : {false, true}) {
    const std::string key = key_of(family.lead, capital, family.caseless);
    add_between(key, key + '\0', tokens);
  }
}

std::vector<int32_t> WordList::starting_with(StringView lead, StringView letters,
                                             bool capital) const {
  const std::string prefix =
      letters.empty() ? encoded(lead) + '\0' : key_of(lead, capital, casing_.caseless(letters));
  std::vector<int32_t> tokens;
  add_between(prefix, prefix + kAboveAll, tokens);
  return tokens;
}

void WordList::add_between(const std::string& first, const std::string& stop,
                           std::vector<int32_t>& tokens) const {
  if (earlier_) earlier_->add_between(first, stop, tokens);
  const auto at = [this](const std::string& key) {
    return tokens_.begin() + (std::lower_bound(keys_.begin(), keys_.end(), key) - keys_.begin());
  };
  tokens.insert(tokens.end(), at(first), at(stop));
}

}  // namespace lutlm
