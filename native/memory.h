// Aligned storage, and views of arrays owned elsewhere.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <new>

#include "kernels/kernel.h"

namespace lutlm {

template <typename T>
struct View {
  const T* data;
  size_t size;

  const T& operator[](size_t at) const { return data[at]; }
  const T* begin() const { return data; }
  const T* end() const { return data + size; }
};

// Aligned to a cache line, so that no vector load straddles two.
struct AlignedDelete {
  void operator()(void* bytes) const { operator delete (bytes, std::align_val_t{kVectorBytes}); }
};

template <typename T>
using Aligned = std::unique_ptr<T[], AlignedDelete>;

// The items are not initialised.
template <typename T>
Aligned<T> allocate(size_t count) {
  return Aligned<T>(
      static_cast<T*>(operator new (count * sizeof(T), std::align_val_t{kVectorBytes})));
}

// For a few whole vectors, where calling memcpy would cost more than the copying.
inline void copy_vectors(void* to, const void* from, size_t bytes) {
  for (size_t at = 0; at < bytes; at += kVectorBytes)
    std::memcpy(static_cast<char*>(to) + at, static_cast<const char*>(from) + at, kVectorBytes);
}

inline void prefetch([[maybe_unused]] const void* at) {
#if defined(__GNUC__)
  __builtin_prefetch(at);
#endif
}

}  // namespace lutlm
