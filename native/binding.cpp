// The Python module `lutlm._native`: it converts arguments, checks them and releases the GIL.
#include "binding.h"

#include <stdexcept>

#include "dispatch.h"
#include "engine.h"
#include "word_index.h"

namespace lutlm {
namespace {

// A call shorter than this keeps the GIL: winning it back from another thread would take longer.
constexpr size_t kFewestTokensToRelease = 512;

void add_line(Text& text, nb::handle line) {
  Py_ssize_t size;
  if (const char* bytes = PyUnicode_AsUTF8AndSize(line.ptr(), &size))
    return text.add_line({bytes, static_cast<size_t>(size)});
  PyErr_Clear();  // a lone surrogate, which is encoded as `Lexicon.utf8` would
  const auto bytes = nb::cast<nb::bytes>(line.attr("encode")("utf-8", "surrogatepass"));
  text.add_line({bytes.c_str(), bytes.size()});
}

std::vector<std::string_view> views_of(const nb::list& words) {
  std::vector<std::string_view> views;
  for (const nb::handle word : words) {
    const auto bytes = nb::cast<nb::bytes>(word);
    views.emplace_back(bytes.c_str(), bytes.size());
  }
  return views;
}

class BoundEngine {
 public:
  // Leaves `program` empty.
  BoundEngine(Program& program, const char* kernel, const nb::list& words, int32_t end,
              int32_t unknown)
      : engine_(std::move(program), find_kernel(kernel), end),
        index_(views_of(words), end, unknown),
        unknown_(unknown) {}

  nb::bytes start() const { return nb::bytes(engine_.start().data(), engine_.start().size()); }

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

  double score_words(const nb::str& line) const {
    Text text;
    add_line(text, line);
    std::vector<int32_t> ids;
    std::vector<int64_t> stops;
    index_.encode(text, ids, stops);
    return score_ids({ids.data(), ids.size()});
  }

  nb::tuple score_id_lines(View<int32_t> ids, View<int64_t> stops) const {
    check(ids);
    check_stops(ids, stops);
    const Doubles scores(stops.size);
    size_t unknown;
    {
      const nb::gil_scoped_release released;
      engine_.score_lines(ids, stops, scores.data);
      unknown = std::count(ids.data, ids.data + ids.size, unknown_);
    }
    return nb::make_tuple(scores.array, ids.size, unknown);
  }

  nb::tuple score_word_lines(const nb::list& lines) const {
    Text text;
    for (const nb::handle line : lines) add_line(text, line);
    std::vector<int32_t> ids;
    std::vector<int64_t> stops;
    {
      const nb::gil_scoped_release released;
      index_.encode(text, ids, stops);
    }
    return score_id_lines({ids.data(), ids.size()}, {stops.data(), stops.size()});
  }

 private:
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
  WordIndex index_;
  int32_t unknown_;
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

  lutlm::bind_automata(module);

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
      .def(nb::init<Program&, const char*, const nb::list&, int32_t, int32_t>())
      .def("start", &BoundEngine::start)
      .def("step", &BoundEngine::step)
      .def("distribution", &BoundEngine::distribution)
      .def("score_ids", &BoundEngine::score_ids)
      .def("score_words", &BoundEngine::score_words)
      .def("score_id_lines", &BoundEngine::score_id_lines)
      .def("score_word_lines", &BoundEngine::score_word_lines);
}
