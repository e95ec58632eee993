// Scores with a KenLM binary where it lies, and adds floats as KenLM does.
#pragma once

#include "container/container.h"
#include "kenlm/binary.h"
#include "ngram/backoff_engine.h"

namespace lutlm {

// The file as a model of words. Without an `owner`, a model keeps nothing of `file`.
// `vocabulary` is filled, and must last as long as the contents.
Contents kenlm_contents(std::string_view file, Owner owner, std::string& vocabulary);

// A state has the file's id for each of the last words that can still matter, newest first, each
// with the back-off of the words up to it. Any call throws a Refusal if it meets damage.
class KenlmEngine final : public BackoffEngine {
 public:
  KenlmEngine(const Contents& contents, const Vocabulary& vocabulary);

  const kenlm::Binary& binary() const { return binary_; }

  Match follow(const uint8_t* state, int32_t token, uint8_t* next) const override;
  void score_tokens(const uint8_t* state, View<int32_t> tokens, double* scores,
                    uint8_t* bands) const override;
  void distribution(const uint8_t* state, double* probabilities) const override;
  size_t band(const uint8_t* state) const override;

 private:
  static constexpr size_t kHighestOrder = 255;
  struct Context {
    size_t size;
    struct Word {
      uint32_t id;
      float backoff;
    } words[kHighestOrder];
  };

  double sum(View<double> scores) const override;
  void unpack(const uint8_t* state, Context& context) const;
  template <typename Search>
  Match advance(const Search& search, uint32_t word, Context& context) const;
  template <typename Search>
  void score_chunk(const Search& search, View<int32_t> tokens, const Context& context,
                   double* scores, uint8_t* bands) const;

  std::vector<Owner> owners_;
  const kenlm::Binary binary_;
  const size_t longest_context_;
  const uint32_t word_count_;
};

}  // namespace lutlm
