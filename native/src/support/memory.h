// Aligned storage, and views of arrays owned elsewhere.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#if defined(__linux__)
#include <sys/mman.h>
#endif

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

template <typename T>
View<T> view_of(const std::vector<T>& items) {
  return {items.data(), items.size()};
}

// Aligned to a cache line, so that no vector load straddles two.
struct AlignedDelete {
  size_t alignment = kVectorBytes;
  void operator()(void* bytes) const { operator delete (bytes, std::align_val_t{alignment}); }
};

template <typename T>
using Aligned = std::unique_ptr<T[], AlignedDelete>;

// A product of sizes may pass what a 32-bit host can count.
inline size_t addressable(uint64_t bytes) {
  if (bytes > SIZE_MAX / 2) throw std::bad_alloc();
  return static_cast<size_t>(bytes);
}

// The items are not initialised.
template <typename T>
Aligned<T> allocate(size_t count) {
  return Aligned<T>(
      static_cast<T*>(operator new (count * sizeof(T), std::align_val_t{kVectorBytes})));
}

// For a table that is read at random. In large pages, finding a row's address takes less time.
template <typename T>
Aligned<T> allocate_large(size_t count) {
#if defined(MADV_HUGEPAGE)
  constexpr size_t kPage = size_t{2} << 20;
  if (const size_t bytes = (count * sizeof(T) + kPage - 1) / kPage * kPage;
      count * sizeof(T) > kPage / 4) {
    void* items = operator new (bytes, std::align_val_t{kPage});
    madvise(items, bytes, MADV_HUGEPAGE);
    return Aligned<T>(static_cast<T*>(items), AlignedDelete{kPage});
  }
#endif
  return allocate<T>(count);
}

inline size_t whole_vectors(size_t bytes) {
  return (bytes + kVectorBytes - 1) / kVectorBytes * kVectorBytes;
}

inline void prefetch(const void* at) { LUTLM_PREFETCH(at); }

}  // namespace lutlm
