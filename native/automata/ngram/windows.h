// A window is the longest n-gram that starts at a place of the text. Sorted, the windows list the
// n-grams of every order as the trie does.
#pragma once

#include <cstdint>
#include <vector>

#include "support/memory.h"

namespace lutlm {

// A packed window has these fields, and then the words that it does not share with the one before.
enum WindowField { kSharedWords, kOwnWords, kWordBefore, kWindowFields };

// The places from 1 up to `stop`, by the `length` words that start at each. Every word is below
// `word_count`.
std::vector<int32_t> sort_windows(View<int32_t> text, size_t stop, size_t length,
                                  size_t word_count);

// A window closes after `order` words, or with `end`. No place may be 0.
std::vector<int32_t> pack_windows(View<int32_t> text, View<int32_t> places, size_t order,
                                  int32_t end);

}  // namespace lutlm
