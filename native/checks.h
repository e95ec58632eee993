// Checks on arrays of indices, made before any loop follows them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <stdexcept>

#include "memory.h"

namespace lutlm {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();

// Minus infinity is the logarithm of 0.
inline bool is_logarithm(float value) { return value < std::numeric_limits<float>::infinity(); }

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

template <typename T>
void require_range(View<T> indices, int64_t first, int64_t stop) {
  for (const T index : indices) require(first <= index && index < stop, "an index is out of range");
}

template <typename T>
void require_offsets(View<T> offsets, size_t items) {
  require(offsets.size && offsets[0] == 0 && std::is_sorted(offsets.begin(), offsets.end()) &&
              offsets[offsets.size - 1] == static_cast<int64_t>(items),
          "the offsets do not span the items");
}

}  // namespace lutlm
