// What the parts of the Python module share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "engine.h"
#include "python/gil.h"
#include "support/checks.h"
#include "text/tokenizer.h"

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

// A call shorter than this keeps the GIL: winning it back from another thread would take longer.
constexpr size_t kFewestTokensToRelease = 512;

struct Doubles {
  explicit Doubles(size_t size) : data(new double[size]) {
    const nb::capsule owner(data,
                            [](void* items) noexcept { delete[] static_cast<double*>(items); });
    array = nb::ndarray<nb::numpy, double, nb::ndim<1>>(data, {size}, owner);
  }
  double* data;
  nb::ndarray<nb::numpy, double, nb::ndim<1>> array;
};

template <typename T>
auto to_numpy(std::vector<T> items) {
  auto held = std::make_unique<std::vector<T>>(std::move(items));
  const nb::capsule owner(held.get(),
                          [](void* owned) noexcept { delete static_cast<std::vector<T>*>(owned); });
  std::vector<T>* owned = held.release();
  return nb::ndarray<nb::numpy, T, nb::ndim<1>>(owned->data(), {owned->size()}, owner);
}

// Runs `work` without the GIL, and hands the vector that it returns to NumPy.
template <typename Work>
auto released(Work work) {
  decltype(work()) result;
  {
    const ReleasedGil release;
    result = work();
  }
  return to_numpy(std::move(result));
}

template <typename Items>
nb::bytes as_bytes(const Items& items) {
  return nb::bytes(items.data(), items.size() * sizeof(*items.data()));
}

template <typename T>
std::vector<T> from_bytes(const nb::bytes& memory) {
  require(memory.size() % sizeof(T) == 0, "the memory has the wrong size");
  std::vector<T> items(memory.size() / sizeof(T));
  if (memory.size()) std::memcpy(items.data(), memory.data(), memory.size());
  return items;
}

// A new reference from Python's C API, or its error.
inline nb::object owned(PyObject* result) {
  if (!result) throw nb::python_error();
  return nb::steal(result);
}

// The result lasts as long as `line` and `spare` do.
inline std::string_view utf8_of(nb::handle line, nb::object& spare) {
  Py_ssize_t size;
  if (const char* bytes = PyUnicode_AsUTF8AndSize(line.ptr(), &size))
    return {bytes, static_cast<size_t>(size)};
  PyErr_Clear();  // a lone surrogate, which is encoded as `to_utf8` would
  spare = owned(PyUnicode_AsEncodedString(line.ptr(), "utf-8", "surrogatepass"));
  return {PyBytes_AS_STRING(spare.ptr()), static_cast<size_t>(PyBytes_GET_SIZE(spare.ptr()))};
}

inline nb::object as_str(std::string_view text) {
  return owned(PyUnicode_DecodeUTF8(text.data(), text.size(), "surrogatepass"));
}

inline const uint8_t* state_in(const nb::bytes& memory, const Engine& engine) {
  require(memory.size() == engine.start().size(), "the memory has the wrong size");
  return static_cast<const uint8_t*>(memory.data());
}

// They keep NumPy's arrays alive, and so must be let go with the GIL held.
Arrays arrays_of(const nb::dict& arrays);

inline void check_stops(View<int32_t> ids, View<int64_t> stops) {
  for (size_t line = 0; line < stops.size; line++)
    if (stops[line] <= (line ? stops[line - 1] : 0) || stops[line] > static_cast<int64_t>(ids.size))
      throw std::invalid_argument("each line must hold some of the ids");
}

// From the start of a sentence through its end. It releases the GIL if the line is long.
double score_line(const Engine& engine, const Tokenizer& tokenizer, std::string_view line);

void bind_text(nb::module_& module);
void bind_engine(nb::module_& module);
void bind_stepping(nb::module_& module);
void bind_completion(nb::module_& module);
void bind_automata(nb::module_& module);
void bind_ngram(nb::module_& module);
void bind_counting(nb::module_& module);
void bind_kenlm(nb::module_& module);
void bind_training(nb::module_& module);

}  // namespace lutlm
