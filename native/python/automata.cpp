// The part of `lutlm._native` that serves automata and Elman networks.
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "automata/elman.h"
#include "automata/forward.h"
#include "automata/merge.h"
#include "automata/refine.h"
#include "python/binding.h"
#include "support/checks.h"

namespace lutlm {
namespace {

template <typename Scorer>
auto score_lines(const Scorer& scorer, View<int32_t> ids, View<int64_t> stops, bool by_token) {
  check_stops(ids, stops);
  const Doubles scores(stops.size), each(by_token ? ids.size : 0);
  std::fill_n(each.data, by_token ? ids.size : 0, 0.0);
  {
    const ReleasedGil released;
    scorer.score_lines(ids, stops, scores.data, by_token ? each.data : nullptr);
  }
  return by_token ? each.array : scores.array;
}

nb::bytes advance(const Elman& network, const nb::bytes& memory, int32_t symbol) {
  Activities hidden = from_bytes<Activity>(memory);
  network.check(hidden);
  require_range(View<int32_t>{&symbol, 1}, 0, network.tokens() - 1);
  network.advance(hidden, symbol);
  return as_bytes(hidden);
}

auto log_probabilities(const Elman& network, const nb::bytes& memory) {
  const Activities hidden = from_bytes<Activity>(memory);
  network.check(hidden);
  const Doubles logs(network.tokens());
  network.log_probabilities(hidden, logs.data);
  return logs.array;
}

}  // namespace

void bind_automata(nb::module_& module) {
  using Ints = View<int64_t>;
  using Reals = View<double>;

  module.def("refine", [](Ints blocks, Ints sources, Ints labels, Ints targets) {
    return released([&] { return refine(blocks, sources, labels, targets); });
  });
  module.def("merge_states", [](View<int32_t> ids, Reals prior, double threshold, size_t most) {
    return released([&] { return merge_states(ids, prior, threshold, most); });
  });

  nb::class_<Forward>(module, "Forward")
      .def(nb::init<int32_t, Ints, Ints, Ints, Reals, Reals, Reals, Ints, Reals, Reals>())
      .def("score_lines", &score_lines<Forward>);

  nb::class_<Layer>(module, "Layer").def(nb::init<Ints, View<int32_t>, Reals, Reals>());

  nb::class_<Elman>(module, "Elman")
      .def("__init__",
           [](Elman* network, Layer recurrence, std::vector<Layer> readout, Layer output,
              Layer mask, const nb::bytes& start, std::string_view activation,
              std::string_view projection, int substeps, bool rescale) {
             new (network) Elman(std::move(recurrence), std::move(readout), std::move(output),
                                 std::move(mask), from_bytes<Activity>(start), activation,
                                 projection, substeps, rescale);
           })
      .def("advance", &advance)
      .def("log_probabilities", &log_probabilities)
      .def("score_lines", &score_lines<Elman>);
}

}  // namespace lutlm
