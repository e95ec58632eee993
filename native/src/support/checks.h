// The two sorts of error, and checks on indices that are made before any loop follows them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string>
#include <string_view>

#include "support/memory.h"

namespace lutlm {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();
constexpr double kLog10Of2 = 0.30102999566398120;

// Its message is a whole sentence for the user, with the cause and the remedy.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A name from a file or a caller, for a message.
inline std::string in_quotes(std::string_view name) {
  constexpr size_t kLongest = 80;
  return "'" + std::string(name.substr(0, kLongest)) + (name.size() > kLongest ? "...'" : "'");
}

// The message is only a fault. Whoever knows which file has it says so, and gives the remedy.
inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

// Minus infinity is the logarithm of 0.
inline bool is_logarithm(float value) { return value <= std::numeric_limits<float>::max(); }

// With no branch, so that the compiler makes vectors of it. NaN is outside every range.
template <typename T>
bool all_within(View<T> values, T lowest, T highest) {
  unsigned outside = 0;
  for (const T value : values) outside |= !(lowest <= value) | !(value <= highest);
  return !outside;
}

template <typename T>
void require_range(View<T> indices, int64_t first, int64_t stop) {
  const int64_t last = std::min<int64_t>(stop - 1, std::numeric_limits<T>::max());
  require(!indices.size ||
              (first <= last && all_within(indices, static_cast<T>(first), static_cast<T>(last))),
          "an index is out of range");
}

template <typename T>
void require_offsets(View<T> offsets, size_t items) {
  unsigned falls = 0;
  for (size_t at = 1; at < offsets.size; at++) falls |= offsets[at] < offsets[at - 1];
  require(offsets.size && offsets[0] == 0 && !falls &&
              offsets[offsets.size - 1] == static_cast<int64_t>(items),
          "the offsets do not span the items");
}

}  // namespace lutlm
