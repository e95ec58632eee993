#include "automata/ngram/windows.h"

#include <algorithm>
#include <numeric>

namespace lutlm {
namespace {

constexpr size_t kPlacesAhead = 16;

}  // namespace

// A radix sort from the last word to the first: the order of the places by k words gives that of
// the places before them by k + 1. The text is a ring, so every pass has the same buckets.
std::vector<int32_t> sort_windows(View<int32_t> text, size_t stop, size_t length,
                                  size_t word_count) {
  std::vector<int32_t> starts(word_count + 1), cursors, places(text.size), sorted(text.size);
  for (const int32_t word : text) starts[word + 1]++;
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::iota(places.begin(), places.end(), 0);
  for (size_t pass = 0; pass < length; pass++) {
    cursors = starts;
    for (size_t at = 0; at < text.size; at++) {
      if (at + kPlacesAhead < text.size) prefetch(&text[places[at + kPlacesAhead]]);
      const int32_t before = (places[at] ? places[at] : static_cast<int32_t>(text.size)) - 1;
      sorted[cursors[text[before]]++] = before;
    }
    places.swap(sorted);
  }
  const auto is_outside = [stop](size_t place) { return !place || place >= stop; };
  places.erase(std::remove_if(places.begin(), places.end(), is_outside), places.end());
  return places;
}

std::vector<int32_t> pack_windows(View<int32_t> text, View<int32_t> places, size_t order,
                                  int32_t end) {
  std::vector<int32_t> packed;
  View<int32_t> last{text.data, 0};
  for (size_t at = 0; at < places.size; at++) {
    if (at + kPlacesAhead < places.size) prefetch(&text[places[at + kPlacesAhead]]);
    const int32_t* words = &text[places[at]];
    const size_t most = std::min(order, text.size - places[at]);
    size_t length = 1, shared = 0;
    while (length < most && words[length - 1] != end) length++;
    while (shared < std::min(length, last.size) && words[shared] == last[shared]) shared++;
    packed.push_back(static_cast<int32_t>(shared));
    packed.push_back(static_cast<int32_t>(length - shared));
    packed.push_back(words[-1]);
    for (size_t own = shared; own < length; own++) packed.push_back(words[own]);
    last = {words, length};
  }
  return packed;
}

}  // namespace lutlm
