#include "kenlm/binary.h"

#include <unordered_set>

#include "support/checks.h"
#include "text/hashed_words.h"
#include "text/utf8.h"
#include "text/vocabulary.h"

namespace lutlm::kenlm {
namespace {

std::variant<Probing, PackedTrie> search_for(const Header& header, Sections& sections) {
  if (header.type < Header::kTrie) return Probing(header, sections);
  return PackedTrie(header, sections);
}

std::string_view take_string(std::string_view& strings) {
  const size_t size = strings.find('\0');
  require(size != kNowhere, "it is a KenLM binary whose words are cut short");
  return std::exchange(strings, strings.substr(size + 1)).substr(0, size);
}

}  // namespace

Binary::Binary(Sections sections)
    : header_(sections),
      search_(search_for(header_, sections)),
      rest_(sections.rest()),
      hashes_(std::visit([](const auto& search) { return search.word_hashes(); }, search_)),
      begin_(id_of(kBegin)),
      has_end_(id_of(kEnd)) {}

uint32_t Binary::id_of(std::string_view word) const {
  const auto found = std::find(hashes_.begin(), hashes_.end(), murmur_hash(word));
  return found == hashes_.end() ? 0 : static_cast<uint32_t>(found - hashes_.begin());
}

std::string Binary::vocabulary() const {
  std::string packed(kUnknown), spare;
  const auto add = [&](std::string_view token) { packed.append(1, '\xFF').append(token); };
  std::unordered_set<uint64_t> taken;  // it is filled only if a word is not UTF-8
  const uint64_t end_hash = murmur_hash(kEnd);
  std::string_view strings = rest_;
  require(!header_.has_strings || take_string(strings) == kUnknown,
          "its words do not start where its counts put them");
  for (uint32_t word = 1; word < hashes_.size(); word++) {
    const uint64_t hash = hashes_[word];
    std::string_view token = kEnd;
    bool is_reachable = hash;
    if (header_.has_strings) {
      const std::string_view stored = take_string(strings);
      require(!hash || murmur_hash(stored) == hash, "its words do not match their hashes");
      // Stray bytes are read as they are in text, unless the file has that spelling too.
      if ((token = as_text(stored, spare)).data() != stored.data()) {
        if (taken.empty()) taken.insert(hashes_.begin(), hashes_.end());
        is_reachable = hash && taken.insert(murmur_hash(token)).second;
      }
    } else if (hash != end_hash) {
      token = spare = hashed_token(hash);
    }
    if (word != begin_) add(is_reachable ? token : spare = "<repeat#" + std::to_string(word) + ">");
  }
  require(!header_.has_strings || strings.empty(), "it has more words than its vocabulary");
  if (!has_end_) add(kEnd);
  return packed;
}

}  // namespace lutlm::kenlm
