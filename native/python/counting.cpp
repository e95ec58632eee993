// The part of `lutlm._native` that counts n-grams.
#include "automata/ngram/counter.h"
#include "automata/ngram/windows.h"
#include "python/binding.h"

namespace lutlm {
namespace {

using Cursors = nb::ndarray<int32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

auto sorted_places(View<int32_t> text, size_t stop, size_t length, uint32_t word_count) {
  require_range(text, 0, word_count);
  require(text.size <= INT32_MAX, "the text is too long");
  return released([&] { return sort_windows(text, stop, length, word_count); });
}

auto packed_windows(View<int32_t> text, View<int32_t> places, size_t order, int32_t end) {
  require_range(places, 1, text.size);
  return released([&] { return pack_windows(text, places, order, end); });
}

int64_t count_on(NgramCounter& counter) {
  const ReleasedGil release;
  return counter.count();
}

nb::list take_found(NgramCounter& counter) {
  nb::list orders;
  for (NgramCounter::Found& found : counter.found) {
    orders.append(nb::make_tuple(as_bytes(found.nodes), as_bytes(found.lefts)));
    found = {};
  }
  return orders;
}

auto places_of(Cursors cursors, View<int32_t> words) {
  require_range(words, 0, cursors.size());
  return released([&] { return take_places(cursors.data(), words); });
}

}  // namespace

void bind_counting(nb::module_& module) {
  module.def("sort_windows", &sorted_places);
  module.def("pack_windows", &packed_windows);
  module.def("take_places", &places_of, nb::arg().noconvert(), nb::arg());
  nb::class_<NgramCounter>(module, "NgramCounter")
      .def(nb::init<size_t, size_t, int32_t>())
      .def("count", &count_on)
      .def("feed", &NgramCounter::feed)
      .def("take_found", &take_found)
      .def_prop_ro("windows", &NgramCounter::windows);
}

}  // namespace lutlm
