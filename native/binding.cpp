// The Python module `lutlm._native`: it converts arguments, checks them and releases the GIL.
#include "binding.h"

#include <stdexcept>

#include "dispatch.h"
#include "engine.h"
#include "word_index.h"

namespace lutlm {
namespace {

std::vector<std::string_view> views_of(const nb::list& words) {
  std::vector<std::string_view> views;
  for (const nb::handle word : words) {
    const auto bytes = nb::cast<nb::bytes>(word);
    views.emplace_back(bytes.c_str(), bytes.size());
  }
  return views;
}

void make_index(WordIndex* index, const nb::list& words, int32_t end, int32_t unknown) {
  new (index) WordIndex(views_of(words), end, unknown);
}

nb::tuple encode_lines(const WordIndex& index, const nb::list& lines) {
  Text text;
  nb::object spare;
  for (const nb::handle line : lines) text.add_line(utf8_of(line, spare));
  std::vector<int64_t> stops;
  const auto ids = released([&] {
    std::vector<int32_t> found;
    index.encode(text, found, stops);
    return found;
  });
  return nb::make_tuple(ids, to_numpy(std::move(stops)));
}

class BoundEngine {
 public:
  // Leaves `program` empty.
  BoundEngine(Program& program, const char* kernel, int32_t end)
      : engine_(std::move(program), find_kernel(kernel), end) {}

  nb::bytes start() const { return as_bytes(engine_.start()); }

  nb::tuple step(const nb::bytes& memory, int32_t token) const {
    check({&token, 1});
    const uint8_t* before = checked(memory);
    const auto after = nb::steal<nb::bytes>(PyBytes_FromStringAndSize(nullptr, memory.size()));
    if (!after.is_valid()) throw nb::python_error();
    auto* following = reinterpret_cast<uint8_t*>(PyBytes_AsString(after.ptr()));
    return nb::make_tuple(engine_.step(before, token, following), after);
  }

  auto distribution(const nb::bytes& memory) const {
    const uint8_t* bytes = checked(memory);
    const Doubles probabilities(engine_.token_count());
    {
      const nb::gil_scoped_release released;
      engine_.distribution(bytes, probabilities.data);
    }
    return probabilities.array;
  }

  double score_ids(View<int32_t> ids) const {
    check(ids);
    if (ids.size < kFewestTokensToRelease) return engine_.score(ids);
    const nb::gil_scoped_release released;
    return engine_.score(ids);
  }

  double score_words(const WordIndex& index, const nb::str& line) const {
    const std::vector<int32_t> ids = encode_line(index, line);
    return score_ids({ids.data(), ids.size()});
  }

  auto score_lines(View<int32_t> ids, View<int64_t> stops) const {
    return score_many(ids, stops, Engine::Totals::kByLine);
  }

  auto score_tokens(View<int32_t> ids, View<int64_t> stops) const {
    return score_many(ids, stops, Engine::Totals::kByToken);
  }

  auto sample(size_t count, size_t longest, uint64_t seed) const {
    return released([&] { return engine_.sample(count, longest, seed); });
  }

 private:
  nb::ndarray<nb::numpy, double, nb::ndim<1>> score_many(View<int32_t> ids, View<int64_t> stops,
                                                         Engine::Totals totals) const {
    check(ids);
    check_stops(ids, stops);
    return released([&] { return engine_.score_many(ids, stops, totals); });
  }

  void check(View<int32_t> ids) const {
    uint32_t highest = 0;
    for (size_t at = 0; at < ids.size; at++) highest = std::max<uint32_t>(highest, ids[at]);
    if (highest >= engine_.token_count()) throw std::out_of_range("no token has this id");
  }

  const uint8_t* checked(const nb::bytes& memory) const {
    if (memory.size() != engine_.start().size())
      throw std::invalid_argument("the memory has the wrong size");
    return static_cast<const uint8_t*>(memory.data());
  }

  Engine engine_;
};

}  // namespace
}  // namespace lutlm

NB_MODULE(_native, module) {
  using lutlm::BoundEngine;
  using lutlm::Program;

  // A host may well exit with a model still held by one of its threads.
  nb::set_leak_warnings(false);

  module.def("available_kernels", [] {
    nb::list names;
    for (const lutlm::Kernel* kernel : lutlm::available_kernels()) names.append(kernel->name);
    return names;
  });

  nb::class_<lutlm::WordIndex>(module, "WordIndex")
      .def("__init__", &lutlm::make_index)
      .def("encode", &lutlm::encode_lines);

  lutlm::bind_automata(module);
  lutlm::bind_ngram(module);

  nb::class_<Program>(module, "Program")
      .def(nb::init<>())
      .def("set_frame", &Program::set_frame)
      .def("set_rows", &Program::set_rows)
      .def("add_sparse_sum", &Program::add_sparse_sum)
      .def("add_quantiser", &Program::add_quantiser)
      .def("add_table", &Program::add_table)
      .def("add_direct", &Program::add_direct)
      .def("add_codebook", &Program::add_codebook)
      .def("add_total", &Program::add_total)
      .def("set_output_tree", &Program::set_output_tree)
      .def("set_root_addend", &Program::set_root_addend);

  nb::class_<BoundEngine>(module, "Engine")
      .def(nb::init<Program&, const char*, int32_t>())
      .def("start", &BoundEngine::start)
      .def("step", &BoundEngine::step)
      .def("distribution", &BoundEngine::distribution)
      .def("score_ids", &BoundEngine::score_ids)
      .def("score_words", &BoundEngine::score_words)
      .def("score_lines", &BoundEngine::score_lines)
      .def("score_tokens", &BoundEngine::score_tokens)
      .def("sample", &BoundEngine::sample);
}
