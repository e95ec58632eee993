#include "kenlm/probing.h"

#include "support/checks.h"

namespace lutlm::kenlm {
namespace {

constexpr size_t kKeyBytes = 8;

// The product must round as a float does, or a large file's tables are misplaced.
uint64_t buckets_for(uint64_t entries, float multiplier) {
  const float product = multiplier * static_cast<float>(entries);
  require(multiplier >= 1 && product < 0x1p63f, "its hash tables' multiplier is out of range");
  return std::max(entries + 1, static_cast<uint64_t>(product));
}

}  // namespace

Probing::Probing(const Header& header, Sections& sections)
    : weight_bytes_((header.type == Header::kRestProbing ? 3 : 2) * sizeof(float)) {
  const auto add_table = [&](uint64_t entries, size_t value_bytes) {
    const uint64_t buckets = buckets_for(entries, header.multiplier);
    const size_t bytes = kKeyBytes + value_bytes;
    tables_.push_back({sections.take(buckets, bytes), buckets, bytes});
  };
  const uint64_t unigrams = header.counts[0];
  require(!unaligned<uint32_t>(sections.take(4)), "its vocabulary's version is unknown");
  word_count_ = unaligned<uint32_t>(sections.take(4));
  require(1 <= word_count_ && word_count_ <= unigrams + 1, "its vocabulary's size is out of range");
  add_table(unigrams, sizeof(uint32_t));
  unigrams_ = sections.take(unigrams + 1, weight_bytes_);
  for (size_t depth = 1; depth < header.order(); depth++)
    add_table(header.counts[depth], depth + 1 < header.order() ? weight_bytes_ : sizeof(float));
}

// KenLM finds the first of a word that its ARPA file repeated, and so must we.
std::vector<uint64_t> Probing::word_hashes() const {
  const Table& table = tables_[0];
  std::vector<uint64_t> hashes(word_count_);
  uint64_t listed = 0;
  for (uint64_t at = 0; at < table.buckets; at++) {
    const auto hash = unaligned<uint64_t>(table.bucket(at));
    if (!hash) continue;
    const char* values = table.bucket(at) + kKeyBytes;
    const char* found = table.find(hash, hash % table.buckets);
    const auto word = unaligned<uint32_t>(values);
    require(found && 0 < word && word < word_count_ && !hashes[word], "its vocabulary is damaged");
    if (found == values) hashes[word] = hash;
    listed++;
  }
  require(listed + 1 == word_count_, "its vocabulary is damaged");
  return hashes;
}

}  // namespace lutlm::kenlm
