#include "kenlm/packed_trie.h"

#include "support/checks.h"

namespace lutlm::kenlm {
namespace {

constexpr uint32_t kSignBit = uint32_t{1} << 31;
// Guessing takes about 5 steps among millions. After these, the words are not evenly spread.
constexpr int kMostGuesses = 12;

int bit_length(uint64_t number) {
  int bits = 0;
  while (number >> bits) bits++;
  return bits;
}

template <typename T>
T item_of(const char* items, uint64_t at) {
  return unaligned<T>(items + at * sizeof(T));
}

float as_float(uint64_t bits) {
  const auto low = static_cast<uint32_t>(bits);
  return unaligned<float>(&low);
}

// The last number from `first` to below `stop` that has the property, which `first` is taken to.
template <typename Holds>
uint64_t last_where(uint64_t first, uint64_t stop, Holds holds) {
  for (uint64_t size = stop - first, half; (half = size / 2); size -= half)
    first += holds(first + half) ? half : 0;
  return first;
}

// Ids are in the order of the words' hashes, so those of any siblings are spread evenly. These lie
// from `lowest` to below `limit`, and so does `word`.
uint64_t guess_place(const Ngram& range, uint32_t word, uint32_t lowest, uint32_t limit) {
  const uint64_t size = std::min<uint64_t>(range.stop - range.first, UINT32_MAX);
  return range.first + (word - lowest) * size / (limit - lowest);
}

}  // namespace

PackedTrie::Field PackedTrie::Level::add_field(int bits) {
  return {std::exchange(record_bits, record_bits + bits), (uint64_t{1} << bits) - 1};
}

// The file does not say how many high bits left the records: as many as make it smallest.
void PackedTrie::Level::take_high_starts(uint64_t child_count, int most_bits, Sections& sections) {
  const int all_bits = low_bits;
  const auto cost = [&](int high_bits) {
    return 64 * static_cast<int64_t>(child_count >> (all_bits - high_bits)) -
           static_cast<int64_t>(count + 1) * high_bits;
  };
  for (int high_bits = 1; high_bits <= std::min(all_bits, most_bits); high_bits++)
    if (cost(high_bits) < cost(all_bits - low_bits)) low_bits = all_bits - high_bits;
  high_count = (child_count >> low_bits) + 1;
  const size_t padding = (8 - sections.offset() % 8) % 8;
  require(!*sections.take(padding + 8), "its pointer arrays' version is unknown");
  high_starts = sections.take(high_count, sizeof(uint64_t));
  sections.take(7 - padding);
}

PackedTrie::PackedTrie(const Header& header, Sections& sections) {
  const bool is_quantised =
      header.type == Header::kQuantisedTrie || header.type == Header::kQuantisedArrayTrie;
  const size_t top = header.order() - 1;
  for (const uint64_t count : header.counts) {
    // No product of a count overflows after this, as no file is near 2^50 bytes.
    require(count / 8 <= sections.rest().size(),
            "it is a KenLM binary that is cut short, or whose counts are damaged");
    levels_.emplace_back().count = count;
  }

  const auto hashed_words = unaligned<uint64_t>(sections.take(8));
  require(hashed_words < header.counts[0], "its vocabulary's size is out of range");
  word_count_ = static_cast<uint32_t>(hashed_words + 1);
  hashes_ = sections.take(header.counts[0], sizeof(uint64_t));

  int log_prob_bits = 31, backoff_bits = 32;
  if (is_quantised) {
    const char* settings = sections.take(8);
    log_prob_bits = settings[1], backoff_bits = settings[2];
    require(settings[0] == 2 && std::min(log_prob_bits, backoff_bits) >= 1 &&
                std::max(log_prob_bits, backoff_bits) <= 25,
            "its quantisation is unknown");
    for (size_t depth = 1; depth <= top; depth++) {
      levels_[depth].log_probs = sections.take(1 << log_prob_bits, sizeof(float));
      if (depth < top) levels_[depth].backoffs = sections.take(1 << backoff_bits, sizeof(float));
    }
  }
  unigrams_ = sections.take(header.counts[0] + 2, kUnigramBytes);

  int most_high_bits = 0;  // of which only the bigrams' block is believed
  for (size_t depth = 1; depth <= top; depth++) {
    Level& level = levels_[depth];
    level.word = level.add_field(bit_length(header.counts[0]));
    if (depth < top && is_quantised) level.backoff = level.add_field(backoff_bits);
    level.log_prob = level.add_field(log_prob_bits);
    if (depth < top) {
      if (!is_quantised) level.backoff = level.add_field(backoff_bits);
      level.low_bits = bit_length(header.counts[depth + 1]);
      if (header.type >= Header::kArrayTrie) {
        if (depth == 1) most_high_bits = static_cast<uint8_t>(Sections(sections).take(2)[1]);
        level.take_high_starts(header.counts[depth + 1], most_high_bits, sections);
      }
      level.children = level.add_field(level.low_bits);
    }
    level.records = sections.take(((level.count + 1) * level.record_bits + 7) / 8 + 8);
  }
  for (size_t depth = 0; depth < top; depth++)
    require(first_child(depth, levels_[depth].count) == levels_[depth + 1].count,
            "its counts disagree with its n-grams");
}

std::vector<uint64_t> PackedTrie::word_hashes() const {
  std::vector<uint64_t> hashes(word_count_);
  uint64_t before = 0;
  for (uint32_t word = 1; word < word_count_; word++) {
    const auto hash = item_of<uint64_t>(hashes_, word - 1);
    require(before <= hash, "its vocabulary is damaged");
    if (std::exchange(before, hash) != hash) hashes[word] = hash;
  }
  return hashes;
}

inline uint64_t PackedTrie::first_child(size_t depth, uint64_t record) const {
  if (!depth) return unaligned<uint64_t>(unigrams_ + record * kUnigramBytes + 8);
  const Level& level = levels_[depth];
  const uint64_t high = last_where(0, level.high_count, [&](uint64_t at) {
    return item_of<uint64_t>(level.high_starts, at) <= record;
  });
  return high << level.low_bits | level.read(record, level.children);
}

inline void PackedTrie::find_children(size_t depth, Ngram& ngram) const {
  ngram.first = first_child(depth, ngram.place);
  ngram.stop = first_child(depth, ngram.place + 1);
  if (ngram.first > ngram.stop || ngram.stop > levels_[depth + 1].count) refuse_damage();
}

inline void PackedTrie::read_weights(size_t depth, Ngram& ngram) const {
  const Level& level = levels_[depth];
  const uint64_t log_prob = level.read(ngram.place, level.log_prob);
  const uint64_t backoff = level.read(ngram.place, level.backoff);
  ngram.log_prob =
      level.log_probs ? item_of<float>(level.log_probs, log_prob) : as_float(log_prob | kSignBit);
  ngram.backoff = level.backoffs ? item_of<float>(level.backoffs, backoff) : as_float(backoff);
  ngram.extends = depth + 1 < levels_.size();
}

void PackedTrie::locate(size_t depth, uint32_t word, Ngram& ngram) const {
  find_children(depth - 1, ngram);
  ngram.place = guess_place(ngram, word, 0, word_count_);
  const char* guessed = levels_[depth].byte_of(ngram.place);
  prefetch(guessed - 16), prefetch(guessed + 8);
}

bool PackedTrie::extend(size_t depth, uint32_t word, Ngram& ngram) const {
  const Level& level = levels_[depth];
  uint32_t lowest = 0, limit = word_count_;
  for (int guesses = 1; ngram.first < ngram.stop; guesses++) {
    const auto found = static_cast<uint32_t>(level.read(ngram.place, level.word));
    if (found == word) return read_weights(depth, ngram), true;
    if (found < word)
      ngram.first = ngram.place + 1, lowest = found + 1;
    else
      ngram.stop = ngram.place, limit = found;
    ngram.place = guesses < kMostGuesses ? guess_place(ngram, word, lowest, limit)
                                         : (ngram.first + ngram.stop) / 2;
  }
  return false;
}

// An n-gram's first word is its record's, its second is that record's parent's, and so on.
void PackedTrie::list(size_t depth, uint64_t first, size_t count, uint32_t* words, float* log_probs,
                      float* backoffs) const {
  std::vector<Ngram> parents(depth, Ngram{});  // at each depth, the last that was needed
  for (size_t at = 0; at < count; at++) {
    Ngram ngram = unigram(depth ? 0 : static_cast<uint32_t>(first + at));
    uint64_t record = ngram.place = first + at;
    if (depth) read_weights(depth, ngram);
    if (!is_logarithm(ngram.log_prob) || !is_logarithm(ngram.backoff)) refuse_damage();
    log_probs[at] = ngram.log_prob, backoffs[at] = ngram.backoff;
    for (size_t own = depth; own; own--) {
      *words++ = static_cast<uint32_t>(levels_[own].read(record, levels_[own].word));
      Ngram& parent = parents[own - 1];
      if (record >= parent.stop) {
        const auto starts_before = [&](uint64_t each) {
          return first_child(own - 1, each) <= record;
        };
        uint64_t reach = 1;  // it is usually near the last
        const uint64_t stop = this->count(own - 1);
        while (parent.place + reach < stop && starts_before(parent.place + reach)) reach *= 2;
        if (parent.place >= stop) refuse_damage();
        parent.place =
            last_where(parent.place, std::min(parent.place + reach, stop), starts_before);
        find_children(own - 1, parent);
      }
      if (words[-1] >= word_count_ || record < parent.first || record >= parent.stop)
        refuse_damage();
      record = parent.place;
    }
    *words++ = static_cast<uint32_t>(record);
  }
}

}  // namespace lutlm::kenlm
