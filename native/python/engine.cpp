// The engines as Python sees them. A memory is an engine's state, as bytes.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "assembly/feedback_engine.h"
#include "kernels/dispatch.h"
#include "model.h"
#include "python/binding.h"
#include "train/classes.h"

namespace lutlm {
namespace {

std::unique_ptr<Engine> load(const std::string& kind, const nb::str& description,
                             const nb::dict& arrays, const Tokenizer& tokenizer,
                             const std::string& kernel) {
  nb::object spare;
  const Contents contents{kind, Json::parse(utf8_of(description, spare)), arrays_of(arrays)};
  return load_engine(contents, tokenizer.vocabulary(), find_kernel(kernel));
}

double score(const Engine& engine, const uint8_t* memory, View<int32_t> ids, uint8_t* next) {
  require_range(ids, 0, engine.token_count());
  if (ids.size < kFewestTokensToRelease) return engine.score(memory, ids, next);
  const ReleasedGil released;
  return engine.score(memory, ids, next);
}

double score_ids(const Engine& engine, View<int32_t> ids) {
  return score(engine, engine.start().data(), ids, nullptr);
}

nb::tuple score_from(const Engine& engine, const nb::bytes& memory, View<int32_t> ids) {
  State next(engine.start().size());
  const double total = score(engine, state_in(memory, engine), ids, next.data());
  return nb::make_tuple(total, as_bytes(next));
}

nb::bytes read(const Engine& engine, const nb::bytes& memory, View<int32_t> ids) {
  require_range(ids, 0, engine.token_count());
  const uint8_t* first = state_in(memory, engine);
  State state(first, first + memory.size());
  engine.read(state, ids);
  return as_bytes(state);
}

template <Totals kTotals>
auto score_many(const Engine& engine, View<int32_t> ids, View<int64_t> stops) {
  return released([&] {
    require_range(ids, 0, engine.token_count());
    check_stops(ids, stops);
    return engine.score_many(ids, stops, kTotals);
  });
}

auto distribution(const Engine& engine, const nb::bytes& memory) {
  const uint8_t* state = state_in(memory, engine);
  const Doubles probabilities(engine.token_count());
  {
    const ReleasedGil released;
    engine.distribution(state, probabilities.data);
  }
  return probabilities.array;
}

nb::tuple follow(const AssemblyEngine& engine, View<uint8_t> first, View<int32_t> given,
                 View<uint8_t> runs_on, uint64_t seed) {
  const size_t bytes = engine.start().size(), streams = first.size / bytes;
  require(
      streams && first.size % bytes == 0 && given.size % streams == 0 && runs_on.size == given.size,
      "the streams differ in size");
  require_range(given, kDraw, engine.token_count());
  std::vector<int32_t> tokens(given.begin(), given.end());
  const auto memories = released([&] {
    std::vector<uint8_t> all(first.size + given.size * bytes);
    std::copy(first.begin(), first.end(), all.begin());
    engine.follow(streams, given.size / streams, tokens.data(), runs_on.data, seed, all.data());
    return all;
  });
  return nb::make_tuple(to_numpy(std::move(tokens)), memories);
}

// `Source` is FeedbackEngine or TreeClasses.
template <typename Source>
auto child_probabilities(const Source& source, size_t bytes, View<uint8_t> memories,
                         View<int32_t> rows, View<int32_t> nodes) {
  require(rows.size == nodes.size, "each memory needs a node");
  require_range(rows, 0, memories.size / bytes);
  require_range(nodes, 0, source.node_count());
  std::vector<const uint8_t*> chosen;
  for (const int32_t row : rows) chosen.push_back(memories.data + row * bytes);
  return released([&] { return source.child_probabilities(view_of(chosen), nodes.data); });
}

}  // namespace

double score_line(const Engine& engine, const Tokenizer& tokenizer, std::string_view line) {
  return score_ids(engine, view_of(tokenizer.encode(line).ids));
}

void bind_engine(nb::module_& module) {
  module.def("load_engine", &load);

  nb::class_<Engine>(module, "Engine")
      .def("start", [](const Engine& engine) { return as_bytes(engine.start()); })
      .def("empty_context", [](const Engine& engine) { return as_bytes(engine.empty_context()); })
      .def("step",
           [](const Engine& engine, const nb::bytes& memory, int32_t token) {
             return score_from(engine, memory, {&token, 1});
           })
      .def("read", &read)
      .def("distribution", &distribution)
      .def("score_from", &score_from)
      .def("score_ids", &score_ids)
      .def("score_line",
           [](const Engine& engine, const Tokenizer& tokenizer, const nb::str& line) {
             nb::object spare;
             return score_line(engine, tokenizer, utf8_of(line, spare));
           })
      .def("score_lines", &score_many<Totals::kByLine>)
      .def("score_tokens", &score_many<Totals::kByToken>)
      .def("band", [](const Engine& engine,
                      const nb::bytes& memory) { return engine.band(state_in(memory, engine)); })
      .def("top", [](const Engine& engine, const nb::bytes& memory,
                     size_t count) { return engine.top(state_in(memory, engine), count); })
      .def("top_among",
           [](const Engine& engine, const nb::bytes& memory, size_t count, View<int32_t> among,
              double least) {
             require_range(among, 0, engine.token_count());
             return engine.ranker(state_in(memory, engine))(count, among, least);
           })
      .def("draw", [](const Engine& engine, const nb::bytes& memory, double uniform) {
        return engine.draw(state_in(memory, engine), 1, uniform);
      });

  nb::class_<AssemblyEngine, Engine>(module, "AssemblyEngine")
      .def("sample",
           [](const AssemblyEngine& engine, size_t count, size_t longest, uint64_t seed) {
             return released([&] { return engine.sample(count, longest, seed); });
           })
      .def("follow", &follow);

  nb::class_<FeedbackEngine, AssemblyEngine>(module, "FeedbackEngine")
      .def("probabilities", [](const FeedbackEngine& engine, View<uint8_t> memories,
                               View<int32_t> rows, View<int32_t> nodes) {
        return child_probabilities(engine, engine.start().size(), memories, rows, nodes);
      });

  nb::class_<TreeEngine, AssemblyEngine>(module, "TreeEngine");
  nb::class_<TreeClasses>(module, "TreeClasses")
      .def(nb::init<const TreeEngine&, size_t>(), nb::keep_alive<1, 2>())
      .def("token_classes",
           [](const TreeClasses& classes) { return to_numpy(classes.token_classes()); })
      .def("probabilities", [](const TreeClasses& classes, View<uint8_t> memories,
                               View<int32_t> rows, View<int32_t> nodes) {
        return child_probabilities(classes, classes.engine().start().size(), memories, rows, nodes);
      });
}

}  // namespace lutlm
