// Each token's rows of sums. They are built from its features when it is first seen, so loading
// takes no time for them, and a rare word's take no memory.
#pragma once

#include <atomic>
#include <vector>

#include "support/memory.h"

namespace lutlm {

// `assembly/compiled/stages.py` defines the sums.
struct RowLookup {
  size_t offset, width, features;  // the offset is among all of a token's rows
  int shift;
  bool is_packed;  // in nibbles: the first half of a token's features low, and the second high
  const uint8_t* embedding;
  const int16_t *token_multipliers, *projection, *multipliers, *bias;
};

class Rows {
 public:
  Rows(std::vector<RowLookup> lookups, size_t bytes, size_t tokens);

  // The token's rows. They may be written in `spare`, which must have room for them.
  const uint8_t* of(int32_t token, uint8_t* spare) const {
    if (marks_[token].load(std::memory_order_acquire) == kReady) return &table_[token * bytes_];
    build(token, spare);
    return spare;
  }
  void fetch_ahead(int32_t token) const {
    for (size_t at = 0; at < bytes_; at += kVectorBytes) prefetch(&table_[token * bytes_ + at]);
  }

 private:
  enum Mark : uint8_t { kAbsent, kBeingStored, kReady };

  // No thread waits for another, so a fork in the middle of this harms nothing.
  void build(int32_t token, uint8_t* rows) const;

  std::vector<RowLookup> lookups_;
  size_t bytes_;
  Aligned<uint8_t> table_;
  std::unique_ptr<std::atomic<uint8_t>[]> marks_;
};

}  // namespace lutlm
