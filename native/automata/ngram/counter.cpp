#include "automata/ngram/counter.h"

#include <algorithm>

#include "automata/ngram/windows.h"
#include "support/checks.h"

namespace lutlm {

// An empty window comes before all others, so each run rises to the top for its first.
NgramCounter::NgramCounter(size_t runs, size_t order, int32_t begin)
    : found(order), runs_(runs), last_window_after_(begin + 1, -1), begin_(begin) {
  for (Run& run : runs_) heap_.push_back({0, &run});
}

int64_t NgramCounter::count() {
  while (!heap_.empty()) {
    Run& run = *heap_[0].run;
    const bool is_whole = run.packed.size() - run.at >= kWindowFields + found.size();
    if (!is_whole && !run.has_ended) return &run - runs_.data();
    if (!run.window.empty()) add(run);
    if (unpack_next(run)) {
      const std::vector<int32_t>& words = run.window;
      heap_[0].opening = static_cast<uint64_t>(words[0]) << 32 | (words.size() > 1 ? words[1] : 0);
    } else {
      heap_[0] = heap_.back();
      heap_.pop_back();
    }
    sink_top();
  }
  close_from(0);
  return kDone;
}

void NgramCounter::feed(View<int32_t> packed) {
  require(!heap_.empty(), "every run has ended");
  Run& run = *heap_[0].run;
  std::vector<int32_t> joined;
  joined.reserve(run.packed.size() - run.at + packed.size);
  joined.insert(joined.end(), run.packed.begin() + run.at, run.packed.end());
  joined.insert(joined.end(), packed.begin(), packed.end());
  run.packed.swap(joined);
  run.at = 0;
  run.has_ended = !packed.size;
}

bool NgramCounter::unpack_next(Run& run) const {
  const size_t left = run.packed.size() - run.at;
  if (left < kWindowFields) return false;
  const int32_t* fields = &run.packed[run.at];
  const size_t shared = fields[kSharedWords], own = fields[kOwnWords];
  run.word_before = fields[kWordBefore];
  require(shared <= run.window.size() && own <= left - kWindowFields && shared + own > 0 &&
              shared + own <= found.size() && run.word_before >= 0 && run.word_before <= begin_,
          "a window is damaged");
  run.window.resize(shared);
  for (size_t at = 0; at < own; at++) run.window.push_back(fields[kWindowFields + at]);
  run.at += kWindowFields + own;
  return true;
}

void NgramCounter::sink_top() {
  const auto precedes = [](const Head& one, const Head& other) {
    return one.opening != other.opening ? one.opening < other.opening
                                        : one.run->window < other.run->window;
  };
  for (size_t at = 0, child = 1; child < heap_.size(); at = child, child = 2 * at + 1) {
    child += child + 1 < heap_.size() && precedes(heap_[child + 1], heap_[child]);
    if (!precedes(heap_[child], heap_[at])) break;
    std::swap(heap_[child], heap_[at]);
  }
}

void NgramCounter::add(const Run& run) {
  const std::vector<int32_t>& words = run.window;
  size_t shared = 0;
  while (shared < std::min(open_.size(), words.size()) && open_[shared].word == words[shared])
    shared++;
  close_from(shared);
  for (size_t depth = shared; depth < words.size(); depth++) {
    if (depth) open_.back().children++;
    open_.push_back({words[depth], windows_, 0, 0});
  }
  if (words[0] != begin_) {
    // An n-gram's windows lie together, so a word is new to it if last seen before the first.
    int32_t& last_seen = last_window_after_[run.word_before];
    size_t depth = std::min(words.size(), found.size() - 1);
    while (depth-- && last_seen < open_[depth].first_window) {
      open_[depth].lefts++;
      found[depth].lefts.push_back(run.word_before);
    }
    last_seen = windows_;
  }
  windows_++;
}

void NgramCounter::close_from(size_t depth) {
  for (; open_.size() > depth; open_.pop_back()) {
    const Node& node = open_.back();
    std::vector<int32_t>& nodes = found[open_.size() - 1].nodes;
    for (const int32_t field : {node.word, windows_ - node.first_window, node.lefts, node.children})
      nodes.push_back(field);
  }
}

std::vector<int32_t> take_places(int32_t* cursors, View<int32_t> words) {
  std::vector<int32_t> places(words.size);
  for (size_t at = 0; at < words.size; at++) places[at] = cursors[words[at]]++;
  return places;
}

}  // namespace lutlm
