// What the parts of the Python module share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <stdexcept>

#include "memory.h"

namespace nb = nanobind;

// Any contiguous array of the right type, or bytes, may be passed as a View.
template <typename T>
struct nb::detail::type_caster<lutlm::View<T>> {
  using Array = ndarray<const T, c_contig, device::cpu>;
  NB_TYPE_CASTER(lutlm::View<T>, const_name("numpy.ndarray"))

  bool from_python(handle source, uint32_t flags, cleanup_list* cleanup) noexcept {
    if (!array.from_python(source, flags, cleanup)) return false;
    value = {array.value.data(), array.value.size()};
    return true;
  }

  make_caster<Array> array;
};

namespace lutlm {

struct Doubles {
  explicit Doubles(size_t size) : data(new double[size]) {
    const nb::capsule owner(data,
                            [](void* items) noexcept { delete[] static_cast<double*>(items); });
    array = nb::ndarray<nb::numpy, double, nb::ndim<1>>(data, {size}, owner);
  }
  double* data;
  nb::ndarray<nb::numpy, double, nb::ndim<1>> array;
};

inline void check_stops(View<int32_t> ids, View<int64_t> stops) {
  for (size_t line = 0; line < stops.size; line++)
    if (stops[line] <= (line ? stops[line - 1] : 0) || stops[line] > static_cast<int64_t>(ids.size))
      throw std::invalid_argument("each line must hold some of the ids");
}

void bind_automata(nb::module_& module);

}  // namespace lutlm
