// The Python module `lutlm._native`: it converts arguments, checks them and releases the GIL.
#include "binding.h"

#include "dispatch.h"
#include "pulse.h"
#include "word_index.h"

namespace lutlm {
namespace {

void heed_signals() {
  const nb::gil_scoped_acquire held;
  if (PyErr_CheckSignals()) throw nb::python_error();
}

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

Text text_of(const nb::list& lines) {
  Text text;
  nb::object spare;
  for (const nb::handle line : lines) text.add_line(utf8_of(line, spare));
  return text;
}

template <auto Encode>
nb::tuple encode_lines(WordIndex& index, const nb::list& lines) {
  const Text text = text_of(lines);
  std::vector<int64_t> stops;
  const auto ids = released([&] {
    std::vector<int32_t> found;
    (index.*Encode)(text, found, stops);
    return found;
  });
  return nb::make_tuple(ids, to_numpy(std::move(stops)));
}

nb::tuple encode_noting(const WordIndex& index, const nb::list& lines) {
  const Text text = text_of(lines);
  std::vector<int64_t> stops;
  std::vector<std::string_view> unknown;
  const auto ids = released([&] {
    std::vector<int32_t> found;
    index.encode_noting(text, found, stops, unknown);
    return found;
  });
  nb::list words;
  for (const std::string_view word : unknown) {
    PyObject* decoded = PyUnicode_DecodeUTF8(word.data(), word.size(), "surrogatepass");
    if (!decoded) throw nb::python_error();
    words.append(nb::steal(decoded));
  }
  return nb::make_tuple(ids, to_numpy(std::move(stops)), words);
}

nb::bytes word_of(const WordIndex& index, size_t id) {
  require(id < index.size(), "no word has this id");
  return as_bytes(index.word(static_cast<int32_t>(id)));
}

}  // namespace
}  // namespace lutlm

NB_MODULE(_native, module) {
  // A host may well exit with a model still held by one of its threads.
  nb::set_leak_warnings(false);
  lutlm::heed_host = lutlm::heed_signals;

  module.def("available_kernels", [] {
    nb::list names;
    for (const lutlm::Kernel* kernel : lutlm::available_kernels()) names.append(kernel->name);
    return names;
  });

  nb::class_<lutlm::WordIndex>(module, "WordIndex")
      .def("__init__", &lutlm::make_index)
      .def("__len__", &lutlm::WordIndex::size)
      .def("word", &lutlm::word_of)
      .def("encode", &lutlm::encode_lines<&lutlm::WordIndex::encode>)
      .def("encode_noting", &lutlm::encode_noting)
      .def("encode_adding", &lutlm::encode_lines<&lutlm::WordIndex::encode_adding>);

  lutlm::bind_engine(module);
  lutlm::bind_automata(module);
  lutlm::bind_ngram(module);
  lutlm::bind_training(module);
}
