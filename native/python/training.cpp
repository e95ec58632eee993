// The trainer as Python sees it.
#include "kernels/dispatch.h"
#include "python/binding.h"
#include "train/run_counter.h"
#include "train/trainer.h"
#include "train/word_tree.h"

namespace lutlm {
namespace {

// It is written to, so it may not be a converted copy.
template <typename T>
using Writable = nb::ndarray<T, nb::c_contig, nb::device::cpu>;

class BoundTrainer {
 public:
  // `row_rules` is (row, 3) and `node_rules` (node, 2), with the fields of `network.h`.
  BoundTrainer(const Contexts& contexts, View<int32_t> first_rows, View<int32_t> parents,
               View<float> row_rules, View<int32_t> children, View<float> node_rules, int32_t end,
               float dropout, Writable<int16_t> deltas, Writable<int16_t> weights,
               Writable<float> biases, Writable<float> moments, const char* kernel)
      : numbers_{deltas, weights}, floats_{biases, moments} {
    const size_t rows = parents.size, nodes = children.size / 2;
    const size_t slices = nodes ? weights.size() / nodes / kSlice : 0;
    require(row_rules.size == 3 * rows && node_rules.size == 2 * nodes &&
                deltas.size() == slices * rows * kParts * kSlice &&
                weights.size() == slices * nodes * kSlice && biases.size() == nodes &&
                moments.size() == 2 * rows,
            "the arrays differ in size");
    Network network{contexts, {first_rows.begin(), first_rows.end()},
                    {},       Paths(children),
                    {},       static_cast<int>(slices),
                    end,      dropout};
    for (const float* rule = row_rules.begin(); rule != row_rules.end(); rule += 3)
      network.rows.push_back({parents[network.rows.size()], rule[0], rule[1], rule[2]});
    for (const float* rule = node_rules.begin(); rule != node_rules.end(); rule += 2)
      network.nodes.push_back({rule[0], rule[1]});
    const Parameters parameters{deltas.data(), weights.data(), biases.data(), moments.data()};
    trainer_ = std::make_unique<Trainer>(std::move(network), parameters, find_kernel(kernel).name);
  }

  nb::tuple learn(View<int32_t> ids, uint64_t seed, float first_scale, float last_scale,
                  int threads) {
    Trainer::Result result;
    {
      const ReleasedGil released;
      result = trainer_->learn(ids, seed, first_scale, last_scale, threads);
    }
    return nb::make_tuple(result.loss, result.asleep);
  }

  double measure(View<int32_t> ids, int threads) const {
    const ReleasedGil released;
    return trainer_->measure(ids, threads).loss;
  }

  void add_outputs(View<int32_t> ids, Writable<int64_t> sums, int threads) const {
    const Network& network = trainer_->network();
    require(sums.size() == network.paths.tokens() * network.slices * kSlice, "the sums do not fit");
    const ReleasedGil released;
    trainer_->add_outputs(ids, sums.data(), threads);
  }

  auto fold(View<int32_t> chains) const {
    return released([&] { return trainer_->fold(chains); });
  }

 private:
  Writable<int16_t> numbers_[2];  // held, so that they outlive the trainer
  Writable<float> floats_[2];
  std::unique_ptr<Trainer> trainer_;
};

auto seen_at_least(const RunCounter& counter, uint32_t least) {
  std::vector<int32_t> fields;
  for (const auto [prefix, token, count] : counter.seen_at_least(least))
    fields.insert(fields.end(), {prefix, token, static_cast<int32_t>(count)});
  return to_numpy(std::move(fields));
}

// The context after each of the ids, which follow `context`.
auto match(const Contexts& contexts, int32_t context, View<int32_t> ids) {
  return released([&] {
    require_range<int32_t>({&context, 1}, 0, contexts.size());
    require_range(ids, 0, contexts.tokens());
    std::vector<int32_t> found(ids.size);
    for (size_t at = 0; at < ids.size; at += Contexts::kMostToMatch)
      contexts.match(at ? found[at - 1] : context,
                     {&ids[at], std::min(ids.size - at, Contexts::kMostToMatch)}, &found[at]);
    return found;
  });
}

auto reorder_lines(View<int32_t> ids, View<int64_t> stops, View<int64_t> order) {
  return released([&] {
    check_stops(ids, stops);
    require_range(order, 0, stops.size);
    std::vector<int32_t> reordered;
    reordered.reserve(ids.size);
    for (const int64_t line : order)
      reordered.insert(reordered.end(), ids.data + (line ? stops[line - 1] : 0),
                       ids.data + stops[line]);
    return reordered;
  });
}

}  // namespace

void bind_training(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Contexts>(module, "Contexts")
      .def(nb::init<size_t, View<int32_t>, View<int32_t>>())
      .def("match", &match);

  nb::class_<RunCounter>(module, "RunCounter")
      .def(nb::init<Contexts, View<uint8_t>, int, int32_t, int>())
      .def("add", &RunCounter::add, nb::call_guard<ReleasedGil>())
      .def("seen_at_least", &seen_at_least);

  module.def("reorder_lines", &reorder_lines);
  module.def("grow_tree",
             [](View<float> features, View<float> weights, float balance, int threads) {
               return released([&] { return grow_tree(features, weights, balance, threads); });
             });

  nb::class_<BoundTrainer>(module, "Trainer")
      .def(nb::init<const Contexts&, View<int32_t>, View<int32_t>, View<float>, View<int32_t>,
                    View<float>, int32_t, float, Writable<int16_t>, Writable<int16_t>,
                    Writable<float>, Writable<float>, const char*>(),
           "contexts"_a, "first_rows"_a, "parents"_a, "row_rules"_a, "children"_a, "node_rules"_a,
           "end"_a, "dropout"_a, "deltas"_a.noconvert(), "weights"_a.noconvert(),
           "biases"_a.noconvert(), "moments"_a.noconvert(), "kernel"_a)
      .def("learn", &BoundTrainer::learn)
      .def("measure", &BoundTrainer::measure)
      .def("add_outputs", &BoundTrainer::add_outputs, "ids"_a, "sums"_a.noconvert(), "threads"_a)
      .def("fold", &BoundTrainer::fold);
}

}  // namespace lutlm
