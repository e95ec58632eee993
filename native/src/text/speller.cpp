#include "text/speller.h"

#include <functional>

#include "support/checks.h"
#include "text/utf8.h"
#include "text/vocabulary.h"

namespace lutlm {
namespace {

constexpr int kOrder = 4, kSymbolBits = 7, kStepsPerBit = 8;
constexpr int32_t kBoundary = 1, kEscape = 2, kFirstLetter = 3;

template <typename T>
std::vector<T> copy_of(View<T> items) {
  return {items.begin(), items.end()};
}

bool ascends(const std::vector<int32_t>& items) {
  return std::adjacent_find(items.begin(), items.end(), std::greater_equal<>()) == items.end();
}

size_t place_of(int32_t item, const std::vector<int32_t>& sorted) {
  const auto found = std::lower_bound(sorted.begin(), sorted.end(), item);
  return found != sorted.end() && *found == item ? found - sorted.begin() : kNowhere;
}

int32_t last_symbols(int32_t key, int count) { return key & ((1 << kSymbolBits * count) - 1); }

}  // namespace

Speller::Speller(const Arrays& arrays) {
  if (arrays.empty()) return;
  alphabet_ = copy_of<int32_t>(arrays.get<int32_t>("alphabet"));
  keys_ = copy_of<int32_t>(arrays.get<int32_t>("keys"));
  costs_ = copy_of<uint8_t>(arrays.get<uint8_t>("costs", {keys_.size()}));
  backoffs_ = copy_of<uint8_t>(arrays.get<uint8_t>("backoffs", {keys_.size()}));
  spells_marker_ = arrays.get<uint8_t>("spells_marker", {1})[0];
  const size_t symbols = kFirstLetter - kBoundary + alphabet_.size();
  require(symbols < 1 << kSymbolBits && symbols <= keys_.size() && ascends(alphabet_) &&
              ascends(keys_) && keys_[0] == kBoundary && keys_[symbols - 1] == int32_t(symbols),
          "the speller's tables do not fit each other");
}

// Every symbol is listed alone, so the search ends.
int Speller::cost_of(int32_t key, int length) const {
  for (int cost = 0;; key = last_symbols(key, --length)) {
    if (const size_t at = place_of(key, keys_); at != kNowhere) return cost + costs_[at];
    if (const size_t at = place_of(key >> kSymbolBits, keys_); at != kNowhere)
      cost += backoffs_[at];
  }
}

double Speller::log10_prob(std::string_view word) const {
  if (word == kUnknown && !spells_marker_) return 0;
  int64_t steps = 0;
  int32_t key = kBoundary;
  int length = 1;
  const auto add = [&](int32_t symbol) {
    length = std::min(length + 1, kOrder);
    key = last_symbols(key, length - 1) << kSymbolBits | symbol;
    steps += cost_of(key, length);
  };
  for (const char32_t each : decoded(word)) {
    const size_t at = place_of(static_cast<int32_t>(each), alphabet_);
    add(at == kNowhere ? kEscape : kFirstLetter + static_cast<int32_t>(at));
    if (at == kNowhere) steps += 8 * kStepsPerBit * encoded({&each, 1}).size();
  }
  add(kBoundary);
  return static_cast<double>(steps) * (-kLog10Of2 / kStepsPerBit);
}

}  // namespace lutlm
