// The context machine. Its state is the longest kept run of tokens that ends the text so far.
#pragma once

#include <cstdint>
#include <vector>

#include "support/memory.h"

namespace lutlm {

constexpr int kLongestRun = 8;

// Contexts are numbered: each token alone, and then the runs. A run is an earlier context, its
// prefix, and one more token. The run without its first token must be an earlier context too.
class Contexts {
 public:
  static constexpr size_t kMostToMatch = 256;

  // Throws std::invalid_argument unless the runs have that form.
  Contexts(size_t tokens, View<int32_t> prefixes, View<int32_t> last_tokens);

  size_t tokens() const { return tokens_; }
  size_t size() const { return suffixes_.size(); }
  // The context without its first token, or -1 for a token alone.
  int32_t suffix(int32_t context) const { return suffixes_[context]; }
  int length(int32_t context) const { return lengths_[context]; }

  int32_t next(int32_t context, int32_t token) const {
    for (; context >= 0; context = suffixes_[context])
      if (const uint32_t run = find(key_of(context, token))) return context_of(run);
    return token;
  }
  // Asks memory at once for the slots that `next` may try in turn.
  void fetch_slots(int32_t context, int32_t token) const {
    for (; context >= 0; context = suffixes_[context])
      LUTLM_TOUCH(&slots_[hash_of(key_of(context, token)) >> shift_]);
  }
  // Then for the runs in those slots: their keys, and their entries in a table by context.
  void fetch_likely(int32_t context, int32_t token, const int32_t* table) const {
    for (; context >= 0; context = suffixes_[context]) {
      const uint32_t run = slots_[hash_of(key_of(context, token)) >> shift_];
      LUTLM_TOUCH(&keys_[run]);
      LUTLM_TOUCH(&table[context_of(run)]);
    }
  }
  void fetch_suffix(int32_t context) const { LUTLM_TOUCH(&suffixes_[context]); }
  // The context after each of up to kMostToMatch tokens. It equals `next` on each in turn, but no
  // look-up waits for the one before.
  void match(int32_t context, View<int32_t> tokens, int32_t* contexts) const;

  static uint64_t key_of(int32_t prefix, int32_t token) {
    return uint64_t{static_cast<uint32_t>(prefix)} << 32 | static_cast<uint32_t>(token);
  }
  static uint64_t hash_of(uint64_t key) { return (key ^ key >> 23) * 0x9E3779B97F4A7C15; }

 private:
  // The slot that holds the key's run, or the free one where it would go.
  size_t slot_of(uint64_t key) const {
    for (size_t at = hash_of(key) >> shift_;; at = (at + 1) & (slots_.size() - 1)) {
      // One test for both ends of the search, since which it will be cannot be foreseen.
      const uint64_t differs = keys_[slots_[at]] ^ key;
      if ((differs < slots_[at] ? differs : slots_[at]) == 0) return at;
    }
  }
  uint32_t find(uint64_t key) const { return slots_[slot_of(key)]; }
  int32_t context_of(uint32_t run) const { return static_cast<int32_t>(tokens_ + run - 1); }

  size_t tokens_;
  int longest_ = 1, shift_ = 60;
  std::vector<uint32_t> slots_;  // runs count from 1 here, and 0 is a free slot
  std::vector<uint64_t> keys_;   // of each run
  std::vector<int32_t> suffixes_;
  std::vector<uint8_t> lengths_;
};

}  // namespace lutlm
