// What each token of a stretch of text visits. It is worked out once, and read by every thread.
#pragma once

#include <vector>

#include "train/network.h"
#include "train/random.h"

namespace lutlm {

constexpr int kMasks = 1 << 12;           // places where a dropout mask may start
constexpr int16_t kShrinkShare = 1 << 9;  // of 2^15

// The offset of each window, and then the text's length. Most are whole sentences.
std::vector<uint32_t> cut_windows(View<int32_t> ids, int32_t end, int slices);

struct Plan {
  struct Window {
    uint32_t first_input, first_turn;
  };

  // Each of these ends with entries that are only there to be read past the last real one.
  std::vector<Window> windows;
  std::vector<Input> inputs;
  std::vector<Visit> rows, turns;
  std::vector<float> row_rates;
  std::vector<int32_t> targets;
  // A visit's decay would be lost in rounding, so now and then one takes kShrinkShare at once.
  std::vector<uint32_t> shrunk_rows, shrunk_nodes;

  // `offsets` are those of its windows and of their end. At a `rate_scale` of 0, no chain is cut.
  void make(const Network&, View<int32_t> ids, View<uint32_t> offsets, float rate_scale,
            Random random);
};

}  // namespace lutlm
