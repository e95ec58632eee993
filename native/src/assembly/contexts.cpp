#include "assembly/contexts.h"

#include "support/checks.h"

namespace lutlm {

Contexts::Contexts(size_t tokens, View<int32_t> prefixes, View<int32_t> last_tokens)
    : tokens_(tokens), keys_(1) {
  require(prefixes.size == last_tokens.size, "each run needs a prefix and a last token");
  require(tokens && tokens < 1 << 30 && prefixes.size < 1 << 30, "there are too many contexts");
  require_range(last_tokens, 0, tokens);
  while ((size_t{1} << (64 - shift_)) < 4 * prefixes.size) shift_--;
  slots_.resize(size_t{1} << (64 - shift_));
  keys_.reserve(1 + prefixes.size);
  suffixes_.reserve(tokens + prefixes.size), lengths_.reserve(tokens + prefixes.size);
  suffixes_.assign(tokens, -1);
  lengths_.assign(tokens, 1);
  for (size_t run = 0; run < prefixes.size; run++) {
    const int32_t prefix = prefixes[run], token = last_tokens[run];
    require(0 <= prefix && static_cast<size_t>(prefix) < size(), "a run comes before its prefix");
    const int32_t shorter = next(suffixes_[prefix], token);
    require(lengths_[shorter] == lengths_[prefix], "a run comes before its suffix");
    require(lengths_[prefix] < kLongestRun, "a run has over 8 tokens");
    uint32_t& slot = slots_[slot_of(key_of(prefix, token))];
    require(!slot, "a run is listed twice");
    slot = static_cast<uint32_t>(keys_.size());
    keys_.push_back(key_of(prefix, token));
    suffixes_.push_back(shorter);
    lengths_.push_back(static_cast<uint8_t>(lengths_[prefix] + 1));
    longest_ = std::max<int>(longest_, lengths_.back());
  }
}

// One length at a time. A longer run can end only where one of this length ends, and one before.
void Contexts::match(int32_t context, View<int32_t> tokens, int32_t* contexts) const {
  int32_t before[kLongestRun + 1];  // for each length, the run that ends before the first token
  std::fill_n(before, kLongestRun + 1, -1);
  for (; context >= 0; context = suffixes_[context]) before[lengths_[context]] = context;

  int32_t ending[kMostToMatch + 1];  // the run of this length before each token, or -1
  uint32_t live[kMostToMatch];
  uint64_t keys[kMostToMatch];
  size_t count = tokens.size;
  for (uint32_t at = 0; at < count; at++) ending[at + 1] = contexts[live[at] = at] = tokens[at];
  for (int length = 1; length < longest_; length++) {
    ending[0] = before[length];
    size_t asked = 0;
    for (size_t n = 0; n < count; n++) {
      const uint32_t at = live[asked] = live[n];
      LUTLM_TOUCH(&slots_[hash_of(keys[asked] = key_of(ending[at], tokens[at])) >> shift_]);
      asked += ending[at] >= 0;
    }
    for (size_t n = 0; n < asked; n++) LUTLM_TOUCH(&keys_[slots_[hash_of(keys[n]) >> shift_]]);
    std::fill_n(ending, tokens.size + 1, -1);
    count = 0;
    for (size_t n = 0; n < asked; n++) {
      const uint32_t at = live[count] = live[n], run = find(keys[n]);
      const int32_t found = context_of(run) | -static_cast<int32_t>(run == 0);
      ending[at + 1] = found;
      contexts[at] = std::max(contexts[at], found);  // a run comes after its suffix
      count += run != 0;
    }
  }
}

}  // namespace lutlm
