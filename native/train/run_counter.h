// Counts the runs that are one token longer than the longest contexts, in bounded memory.
#pragma once

#include <vector>

#include "assembly/contexts.h"

namespace lutlm {

class RunCounter {
 public:
  struct Run {
    int32_t prefix, token;
    uint32_t count;
  };

  // Only a run whose prefix and suffix have `length` tokens and are `extendable` is counted, and
  // none that has `end` after its start. The table has 2^`bits` slots.
  RunCounter(Contexts contexts, View<uint8_t> extendable, int length, int32_t end, int bits);

  // The text's next ids. When the table is half full, its rarest runs are forgotten, so the count
  // of one that comes back later is a little low.
  void add(View<int32_t> ids);
  std::vector<Run> seen_at_least(uint32_t count) const;

 private:
  size_t home(int32_t prefix, int32_t token) const {
    return Contexts::hash_of(Contexts::key_of(prefix, token)) >> shift_;
  }
  Run& slot(int32_t prefix, int32_t token);
  void forget_rarest();

  const Contexts contexts_;
  std::vector<uint8_t> extendable_;
  const int32_t end_;
  const int shift_;
  int32_t context_;
  size_t size_, used_ = 0;
  Aligned<Run> slots_;
};

}  // namespace lutlm
