// KenLM's four trie layouts. Each order is an array of records packed by the bit, and a record's
// children, in the next order, are the n-grams that have one more word at their start.
#pragma once

#include "kenlm/layout.h"
#include "support/memory.h"

namespace lutlm::kenlm {

// The calls that it shares with `Probing` are explained there.
class PackedTrie {
 public:
  PackedTrie(const Header& header, Sections& sections);

  uint32_t word_count() const { return word_count_; }
  std::vector<uint64_t> word_hashes() const;

  Ngram unigram(uint32_t word) const {
    const char* record = unigrams_ + size_t{word} * kUnigramBytes;
    return {unaligned<float>(record), unaligned<float>(record + 4), true, word, 0, 0};
  }
  void locate(size_t depth, uint32_t word, Ngram& ngram) const;
  bool extend(size_t depth, uint32_t word, Ngram& ngram) const;

  uint64_t count(size_t depth) const { return depth ? levels_[depth].count : word_count_; }
  // So many n-grams of one order from the `first`: the words of each, and then its weights.
  void list(size_t depth, uint64_t first, size_t count, uint32_t* words, float* log_probs,
            float* backoffs) const;

 private:
  static constexpr size_t kUnigramBytes = 16;

  // Some bits of every record.
  struct Field {
    uint64_t offset = 0, mask = 0;
  };

  struct Level {
    uint64_t count;
    const char* records = nullptr;
    uint64_t record_bits = 0;
    Field word, log_prob, backoff, children;
    // Tables that the weights' fields index, if they are quantised.
    const char *log_probs = nullptr, *backoffs = nullptr;
    // In an array trie: for each value of the high bits of `children`, the first record to have it.
    const char* high_starts = nullptr;
    uint64_t high_count = 0;
    int low_bits = 0;

    Field add_field(int bits);
    const char* byte_of(uint64_t record) const { return records + record * record_bits / 8; }
    uint64_t read(uint64_t record, Field field) const {
      const uint64_t bit = record * record_bits + field.offset;
      return unaligned<uint64_t>(records + bit / 8) >> bit % 8 & field.mask;
    }
    void take_high_starts(uint64_t child_count, int most_bits, Sections& sections);
  };

  uint64_t first_child(size_t depth, uint64_t record) const;
  void find_children(size_t depth, Ngram& ngram) const;
  void read_weights(size_t depth, Ngram& ngram) const;

  uint32_t word_count_;
  const char *hashes_, *unigrams_;
  std::vector<Level> levels_;  // the first has only its count
};

}  // namespace lutlm::kenlm
