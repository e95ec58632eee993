#include "completion/pieces.h"

#include <algorithm>

namespace lutlm {
namespace {

constexpr size_t kMostPieces = 60;  // beyond those that have been typed
constexpr double kHopeless = 0.2;   // times the probability of the last word that would be offered

struct Path {
  double probability;
  std::string spelt;
  std::string_view target;  // what it must start with
  State state;              // before `token`
  int32_t token;
};

std::string_view without_space(std::string_view bytes) {
  return bytes.substr(starts_with(bytes, " "));
}

// It is 0 unless there are so many words.
double last_offered(const Pieces::Words& found, size_t count) {
  if (found.size() < count) return 0;
  std::vector<double> all;
  for (const auto& [word, probability] : found) all.push_back(probability);
  std::nth_element(all.begin(), all.end() - count, all.end());
  return all[all.size() - count];
}

}  // namespace

Pieces::Pieces(const Tokenizer& tokenizer) : finder_(tokenizer.finder()) {
  std::string first_word;
  for (const std::string& token : tokenizer.split(U"a")) first_word += tokenizer.bytes_of(token);
  opens_with_space_ = starts_with(first_word, " ");
  const Vocabulary& vocabulary = tokenizer.vocabulary();
  for (int32_t token = 0; token < vocabulary.begin(); token++) {
    const bool is_marker = token == vocabulary.end() || token == vocabulary.unknown();
    const std::string& piece =
        bytes_.emplace_back(is_marker ? "" : tokenizer.bytes_of(vocabulary.token(token)));
    if (may_be_in_word(piece)) inner_.push_back(token);
    closing_.push_back(!may_be_in_word(piece) && token != vocabulary.unknown());
    if (piece == " " || may_be_in_word(without_space(piece))) sorted_.push_back(token);
  }
  std::stable_sort(sorted_.begin(), sorted_.end(),
                   [this](int32_t a, int32_t b) { return bytes_[a] < bytes_[b]; });
}

Pieces::Words Pieces::search(const Engine& engine, const State& state,
                             const std::map<std::string, double>& targets, size_t count) const {
  const size_t width = 2 * count + 6;
  Words found;
  std::vector<Path> beam;
  size_t rounds = 0;
  for (const auto& [target, weight] : targets) {
    beam.push_back({weight, "", target, state, kOutside});
    rounds = std::max(rounds, target.size() + kMostPieces);
  }
  std::vector<double> probabilities(bytes_.size());
  for (; rounds && !beam.empty(); rounds--) {
    std::vector<Path> longer;
    for (Path& path : beam) {
      if (path.token != kOutside) engine.step(path.state.data(), path.token, path.state.data());
      engine.distribution(path.state.data(), probabilities.data());
      const std::string rest(path.target.substr(std::min(path.spelt.size(), path.target.size())));
      if (const String word = rest.empty() ? word_spelt_by(path.spelt + ' ').word : U"";
          !word.empty()) {
        double closes = 0;
        for (size_t token = 0; token < bytes_.size(); token++)
          closes += closing_[token] * probabilities[token];
        found[word] += path.probability * closes;
      }
      for (const auto& [token, own] :
           likeliest(probabilities.data(), width, view_of(matching(rest)))) {
        const std::string more = path.spelt + bytes_[token];
        if (const Spelt spelt = word_spelt_by(more); spelt.is_open)
          longer.push_back({path.probability * own, more, path.target, path.state, token});
        else if (!spelt.word.empty())
          found[spelt.word] += path.probability * own;
      }
    }
    std::stable_sort(longer.begin(), longer.end(),
                     [](const Path& a, const Path& b) { return a.probability > b.probability; });
    const double floor = kHopeless * last_offered(found, count);
    while (longer.size() > width || (!longer.empty() && longer.back().probability <= floor))
      longer.pop_back();
    beam = std::move(longer);
  }
  return found;
}

std::vector<int32_t> Pieces::matching(const std::string& rest) const {
  if (rest.empty()) return inner_;
  const auto at = [this](const std::string& bytes) {
    return std::partition_point(sorted_.begin(), sorted_.end(),
                                [&](int32_t token) { return bytes_[token] < bytes; });
  };
  std::vector<int32_t> tokens;
  for (size_t size = 1; size <= rest.size(); size++) {
    const std::string part = rest.substr(0, size);
    tokens.insert(tokens.end(), at(part), at(part + (size < rest.size() ? '\0' : '\xFF')));
  }
  return tokens;
}

// A part of a character may.
bool Pieces::may_be_in_word(std::string_view piece) const {
  if (piece.empty()) return false;
  return !valid_bytes(piece) || finder_.words_in(String{U'a', decoded(piece)[0], U'a'}).size() == 1;
}

Pieces::Spelt Pieces::word_spelt_by(std::string_view bytes) const {
  bytes = without_space(bytes);
  const size_t valid = valid_bytes(bytes);
  if (!begins_character(bytes.substr(valid))) return {{}, false};
  const String text = decoded(bytes.substr(0, valid));
  const std::vector<Span> words = finder_.words_in(text);
  if (words.empty() || words[0].first) return {{}, text.empty()};
  const StringView gap = StringView(text).substr(words[0].stop);
  return {String(words[0].in(text)), gap.empty() || finder_.is_joiner(gap)};
}

}  // namespace lutlm
