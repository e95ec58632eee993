// KenLM's probing layout: a hash table for each order, which holds no n-gram's words.
#pragma once

#include <cmath>

#include "kenlm/layout.h"
#include "support/memory.h"

namespace lutlm::kenlm {

// A `depth` is an order less one. Callers check it, and the ids of words.
class Probing {
 public:
  Probing(const Header& header, Sections& sections);

  uint32_t word_count() const { return word_count_; }
  // Each word's, by its id. That of `<unk>` is 0, and so is one that an earlier word has too.
  std::vector<uint64_t> word_hashes() const;

  Ngram unigram(uint32_t word) const {
    Ngram ngram{0, 0, true, word, 0, 0};
    read_weights(unigrams_ + size_t{word} * weight_bytes_, ngram);
    return ngram;
  }

  // Works out where `word` and then the n-gram would be, and asks memory for that place.
  void locate(size_t depth, uint32_t word, Ngram& ngram) const {
    ngram.place = ngram.place * 8978948897894561157u ^ (word + uint64_t{1}) * 17894857484156487943u;
    ngram.first = ngram.place % tables_[depth].buckets;
    prefetch(tables_[depth].bucket(ngram.first));
  }

  // After `locate`: makes it that longer n-gram, if the model has it.
  bool extend(size_t depth, uint32_t, Ngram& ngram) const {
    const char* values = tables_[depth].find(ngram.place, ngram.first);
    if (!values) return false;
    if (depth + 1 < tables_.size())
      read_weights(values, ngram);
    else
      ngram.log_prob = unaligned<float>(values), ngram.extends = false;
    return true;
  }

 private:
  // A bucket has a key, which is 0 if it is empty, and then some values.
  struct Table {
    const char* first;
    uint64_t buckets;
    size_t bucket_bytes;

    const char* bucket(uint64_t at) const { return first + at * bucket_bytes; }
    const char* find(uint64_t key, const uint64_t home) const {
      for (uint64_t at = home;;) {
        const auto stored = unaligned<uint64_t>(bucket(at));
        if (!stored) return nullptr;
        if (stored == key) return bucket(at) + sizeof key;
        if (++at == buckets) at = 0;
        if (at == home) refuse_damage();
      }
    }
  };

  // The probability's sign is a flag.
  static void read_weights(const char* weights, Ngram& ngram) {
    const auto flagged = unaligned<float>(weights);
    ngram.log_prob = -std::abs(flagged);
    ngram.extends = !std::signbit(flagged);
    ngram.backoff = unaligned<float>(weights + sizeof flagged);
  }

  uint32_t word_count_;
  size_t weight_bytes_;
  const char* unigrams_;
  std::vector<Table> tables_;  // the first is the vocabulary's
};

}  // namespace lutlm::kenlm
