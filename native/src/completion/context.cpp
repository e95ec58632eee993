#include "completion/context.h"

#include <algorithm>
#include <cmath>

#include "completion/sentences.h"
#include "text/spaces.h"

namespace lutlm {
namespace {

constexpr size_t kCharactersRead = 100;  // three times as many save no more keystrokes
// A model that is this sure of a line's end has learnt from one sentence a line.
constexpr double kSurelyEnds = 0.8;

String with_single_spaces(StringView text) {
  String result;
  for_each_word(text, [&](StringView word) { result.append(!result.empty(), U' ').append(word); });
  return result;
}

std::vector<std::string> tokens_of(const Tokenizer& tokenizer, StringView text, bool starts_line) {
  if (!tokenizer.cuts_words()) return tokenizer.split(text);
  const String words = with_single_spaces(text);
  if (words.empty()) return {};
  if (starts_line) return tokenizer.split(words);
  // After another word, so that it gets whatever stands for the space.
  std::vector<std::string> tokens = tokenizer.split(U"a " + words);
  const size_t before = std::min(tokenizer.split(U"a").size(), tokens.size());
  return {tokens.begin() + before, tokens.end()};
}

// A word that is known only in another case, or with another apostrophe, is read as that.
int32_t id_of(const std::string& token, const Vocabulary& vocabulary, const Casing& casing) {
  if (vocabulary.has(token)) return vocabulary.id_of(token);
  for (const String& variant : casing.variants(decoded(token)))
    if (vocabulary.has(encoded(variant))) return vocabulary.id_of(encoded(variant));
  return vocabulary.unknown();
}

}  // namespace

Context read_context(const Engine& engine, bool forgets, const Tokenizer& tokenizer,
                     const Casing& casing, StringView text) {
  Context context{engine.start(), true};
  if (!engine.carries_state()) text.remove_prefix(text.rfind(U'\n') + 1);
  if (forgets && text.size() > kCharactersRead) {
    text.remove_prefix(text.size() - kCharactersRead);
    if (const size_t word = text.find(U' ') + 1; word < text.size()) text.remove_prefix(word);
    context = {engine.empty_context(), false};
  }
  const Vocabulary& vocabulary = tokenizer.vocabulary();
  for (State ended = context.state;;) {
    const StringView line = text.substr(0, text.find(U'\n'));
    const auto end = [&] {
      return engine.step(context.state.data(), vocabulary.end(), ended.data());
    };
    bool is_first = true;
    for (const StringView sentence : split_sentences(line, tokenizer.finder())) {
      if (!std::exchange(is_first, false) && end() > std::log10(kSurelyEnds))
        context = {ended, true};
      std::vector<int32_t> ids;
      for (const std::string& token : tokens_of(tokenizer, sentence, context.starts_line))
        ids.push_back(id_of(token, vocabulary, casing));
      if (ids.empty()) continue;
      engine.read(context.state, view_of(ids));
      context.starts_line = false;
    }
    if (line.size() == text.size()) return context;
    text.remove_prefix(line.size() + 1);
    if (!context.starts_line) end();
    context = {context.starts_line ? engine.start() : ended, true};  // a blank line ends a document
  }
}

}  // namespace lutlm
