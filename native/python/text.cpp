// The part of `lutlm._native` that turns lines into ids.
#include "python/binding.h"
#include "text/tokenizer.h"

namespace lutlm {
namespace {

// A `Tokenizer` of Python's, which has the libraries for subwords.
class LentSubwords : public Subwords {
 public:
  explicit LentSubwords(nb::object tokenizer) : tokenizer_(std::move(tokenizer)) {}

  std::vector<std::string> cut(std::string_view line) const override {
    std::vector<std::string> pieces;
    nb::object spare;
    for (const nb::handle piece : call_python(tokenizer_.attr("cut"), as_str(line)))
      pieces.emplace_back(utf8_of(piece, spare));
    return pieces;
  }

  std::string bytes_of(std::string_view token) const override {
    const auto bytes = nb::cast<nb::bytes>(call_python(tokenizer_.attr("bytes_of"), as_str(token)));
    return {bytes.c_str(), bytes.size()};
  }

 private:
  nb::object tokenizer_;
};

void make_tokenizer(Tokenizer* tokenizer, const std::string& unit, const nb::dict& arrays,
                    nb::object subwords) {
  new (tokenizer)
      Tokenizer(unit, arrays_of(arrays),
                subwords.is_none() ? nullptr : std::make_unique<LentSubwords>(subwords));
}

Text text_of(const nb::list& lines) {
  Text text;
  nb::object spare;
  for (const nb::handle line : lines) text.add_line(utf8_of(line, spare));
  return text;
}

nb::tuple encode(const Tokenizer& tokenizer, const nb::list& lines, bool notes_unknown) {
  require(tokenizer.unit() != Unit::kSubword, "subwords are cut in Python");
  const Text text = text_of(lines);
  Encoded found;
  {
    const ReleasedGil released;
    found = tokenizer.encode(text, notes_unknown);
  }
  nb::list unknown;
  for (const std::string& word : found.unknown) unknown.append(as_str(word));
  return nb::make_tuple(to_numpy(std::move(found.ids)), to_numpy(std::move(found.stops)), unknown);
}

void make_index(WordIndex* index, const nb::list& words, int32_t end, int32_t unknown) {
  std::vector<std::string_view> views;
  for (const nb::handle word : words) {
    const auto bytes = nb::cast<nb::bytes>(word);
    views.emplace_back(bytes.c_str(), bytes.size());
  }
  new (index) WordIndex(views, end, unknown);
}

template <auto Encode>
nb::tuple encode_words(WordIndex& index, const nb::list& lines) {
  const Text text = text_of(lines);
  std::vector<int64_t> stops;
  const auto ids = released([&] {
    std::vector<int32_t> found;
    (index.*Encode)(text, found, stops);
    return found;
  });
  return nb::make_tuple(ids, to_numpy(std::move(stops)));
}

nb::bytes word_of(const WordIndex& index, size_t id) {
  require(id < index.size(), "no word has this id");
  return as_bytes(index.word(static_cast<int32_t>(id)));
}

}  // namespace

Arrays arrays_of(const nb::dict& arrays) {
  using Any = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
  const auto held = std::make_shared<std::vector<Any>>();
  Arrays found(held);
  nb::object spare;
  for (const auto [name, value] : arrays) {
    const Any& array = held->emplace_back(nb::cast<Any>(value));
    // DLPack's codes, in order. The names are those of safetensors.
    const std::string type =
        "IUF?"[std::min<int>(array.dtype().code, 3)] + std::to_string(array.dtype().bits);
    require(reinterpret_cast<uintptr_t>(array.data()) % array.itemsize() == 0,
            "an array is not aligned");
    found.add(
        std::string(utf8_of(name, spare)),
        {type, {array.shape_ptr(), array.shape_ptr() + array.ndim()}, array.data(), array.size()});
  }
  return found;
}

void bind_text(nb::module_& module) {
  nb::class_<Tokenizer>(module, "Tokenizer")
      .def("__init__", &make_tokenizer, nb::arg(), nb::arg(), nb::arg().none())
      .def("encode", &encode);

  nb::class_<WordIndex>(module, "WordIndex")
      .def("__init__", &make_index)
      .def("__len__", &WordIndex::size)
      .def("word", &word_of)
      .def("encode", &encode_words<&WordIndex::encode>)
      .def("encode_adding", &encode_words<&WordIndex::encode_adding>);
}

}  // namespace lutlm
