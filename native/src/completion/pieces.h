// Whole words from a model of subwords or characters, by a beam search.
#pragma once

#include <map>

#include "engine.h"
#include "text/tokenizer.h"

namespace lutlm {

// A vocabulary by the bytes that its tokens stand for.
class Pieces {
 public:
  using Words = std::map<String, double>;

  // The tokenizer must outlive it.
  explicit Pieces(const Tokenizer& tokenizer);

  // Whether a line's first word has a space before it, as any other does.
  bool opens_with_space() const { return opens_with_space_; }
  // For each token, 1 if it ends the word before it.
  const std::vector<uint8_t>& closing() const { return closing_; }
  // Words that start as a target does, after any space, with the target's weight in each.
  Words search(const Engine& engine, const State& state,
               const std::map<std::string, double>& targets, size_t count) const;

 private:
  struct Spelt {
    String word;   // so far
    bool is_open;  // it may still grow
  };

  // The tokens that spell a first part of `rest`, or all of it and perhaps more.
  std::vector<int32_t> matching(const std::string& rest) const;
  bool may_be_in_word(std::string_view piece) const;
  Spelt word_spelt_by(std::string_view bytes) const;

  const WordFinder& finder_;
  bool opens_with_space_;
  std::vector<std::string> bytes_;
  std::vector<uint8_t> closing_;
  std::vector<int32_t> inner_;   // those that may be inside a word
  std::vector<int32_t> sorted_;  // by their bytes: those that may be so after a space too
};

}  // namespace lutlm
