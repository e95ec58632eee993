#include "assembly/rows.h"

#include <algorithm>

#include "assembly/stored_stage.h"

namespace lutlm {
namespace {

constexpr int kFractionBits = 4;

// In 16 bits, which even a baseline CPU's vectors multiply and add in one instruction.
int32_t dot(const int16_t* first, const int16_t* second, size_t count) {
  int32_t sum = 0;
  for (size_t at = 0; at < count; at++) sum += first[at] * second[at];
  return sum;
}

void read_features(const RowLookup& lookup, int32_t token, int16_t* features) {
  const size_t bytes = lookup.is_packed ? lookup.features / 2 : lookup.features;
  const uint8_t* stored = lookup.embedding + token * bytes;
  for (size_t at = 0; at < bytes; at++) {
    features[at] = static_cast<int8_t>(stored[at]);
    if (!lookup.is_packed) continue;
    features[bytes + at] = features[at] >> 4;
    features[at] = static_cast<int8_t>(stored[at] << 4) >> 4;
  }
}

}  // namespace

Rows::Rows(std::vector<RowLookup> lookups, size_t bytes, size_t tokens)
    : lookups_(std::move(lookups)),
      bytes_(bytes),
      table_(allocate_large<uint8_t>(addressable(uint64_t{bytes} * tokens))),
      marks_(new std::atomic<uint8_t>[tokens]()) {}

void Rows::build(int32_t token, uint8_t* rows) const {
  std::fill_n(rows, bytes_, 0);
  int16_t features[kMostWidth];
  for (const RowLookup& lookup : lookups_) {
    read_features(lookup, token, features);
    for (size_t at = 0; at < lookup.width; at++) {
      const int64_t sum = dot(features, lookup.projection + at * lookup.features, lookup.features);
      const int64_t scaled = sum * lookup.multipliers[at] * lookup.token_multipliers[token];
      const int64_t fine = (scaled >> lookup.shift) + lookup.bias[at] + (1 << (kFractionBits - 1));
      rows[lookup.offset + at] =
          static_cast<uint8_t>(std::clamp<int64_t>(fine >> kFractionBits, INT8_MIN, INT8_MAX));
    }
  }
  if (uint8_t absent = kAbsent; marks_[token].compare_exchange_strong(absent, kBeingStored)) {
    std::copy_n(rows, bytes_, &table_[token * bytes_]);
    marks_[token].store(kReady, std::memory_order_release);
  }
}

}  // namespace lutlm
