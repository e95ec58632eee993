// Counts the n-grams of every order in one pass over sorted runs of windows, which it merges.
#pragma once

#include <cstdint>
#include <vector>

#include "support/memory.h"

namespace lutlm {

class NgramCounter {
 public:
  static constexpr int64_t kDone = -1;

  // What has been counted of one order, and not yet taken away.
  struct Found {
    // Of each n-gram: its last word, its count, and its numbers of lefts and of children.
    std::vector<int32_t> nodes;
    // For each n-gram below the top order, the distinct words that come before it.
    std::vector<int32_t> lefts;
  };

  // `begin` is the id of `<s>`, which is the highest.
  NgramCounter(size_t runs, size_t order, int32_t begin);

  // Counts until a run needs more of its packed windows, and returns that run's number.
  int64_t count();
  // For that run. They may be cut anywhere, and none means that it has ended.
  void feed(View<int32_t> packed);

  int32_t windows() const { return windows_; }

  std::vector<Found> found;  // for each order

 private:
  struct Run {
    std::vector<int32_t> packed, window;
    size_t at = 0;
    int32_t word_before = 0;
    bool has_ended = false;
  };
  struct Head {
    uint64_t opening;  // the window's first two words, which settle most comparisons
    Run* run;
  };
  struct Node {
    int32_t word, first_window, lefts, children;
  };

  bool unpack_next(Run& run) const;
  void sink_top();
  void add(const Run& run);
  void close_from(size_t depth);

  std::vector<Run> runs_;
  std::vector<Head> heap_;                  // the run on top is the next to be read
  std::vector<Node> open_;                  // the n-grams that the last window starts with
  std::vector<int32_t> last_window_after_;  // each word
  int32_t begin_, windows_ = 0;
};

// Each word's cursor in turn, which then moves on by one.
std::vector<int32_t> take_places(int32_t* cursors, View<int32_t> words);

}  // namespace lutlm
