// The part of `lutlm._native` that serves n-gram models.
#include "../binding.h"

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <numeric>
#include <tuple>

#include "ngram/arpa.h"
#include "ngram/trie.h"

namespace lutlm {
namespace {

template <typename T>
using Array = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;
using Arrays = std::tuple<Array<int32_t>, Array<float>, Array<float>, Array<int32_t>>;

template <typename T>
View<T> view_of(const Array<T>& array) {
  return {array.data(), array.size()};
}

class BoundTrie {
 public:
  BoundTrie(std::vector<Arrays> arrays, int32_t end)
      : arrays_(std::move(arrays)), trie_(levels(), end) {}

  nb::bytes start() const { return as_bytes(trie_.start()); }

  nb::tuple follow(const nb::bytes& memory, int32_t word) const {
    require_range(View<int32_t>{&word, 1}, 0, trie_.token_count() + 1);
    Context context = unpack(memory);
    const Trie::Match match = trie_.follow(context, word);
    return nb::make_tuple(match.log10_prob, as_bytes(context), match.length);
  }

  auto distribution(const nb::bytes& memory) const {
    const Context context = unpack(memory);
    const Doubles probabilities(trie_.token_count());
    {
      const nb::gil_scoped_release released;
      trie_.distribution(context, probabilities.data);
    }
    return probabilities.array;
  }

  int band(const nb::bytes& memory) const { return trie_.band(unpack(memory)); }

  nb::tuple score_tokens(View<int32_t> ids) const {
    const Doubles scores(ids.size);
    std::vector<uint8_t> bands(ids.size);
    score_into(ids, scores.data, bands.data());
    return nb::make_tuple(scores.array, to_numpy(std::move(bands)));
  }

  auto score_lines(View<int32_t> ids, View<int64_t> stops) const {
    check_stops(ids, stops);
    std::vector<double> scores(ids.size);
    score_into(ids, scores.data());
    const Doubles totals(stops.size);
    for (size_t line = 0; line < stops.size; line++)
      totals.data[line] = std::accumulate(scores.begin() + (line ? stops[line - 1] : 0),
                                          scores.begin() + stops[line], 0.0);
    return totals.array;
  }

  double score_words(const WordIndex& index, const nb::str& line) const {
    const std::vector<int32_t> ids = encode_line(index, line);
    std::vector<double> scores(ids.size());
    score_into({ids.data(), ids.size()}, scores.data());
    return std::accumulate(scores.begin(), scores.end(), 0.0);
  }

 private:
  std::vector<Level> levels() const {
    std::vector<Level> levels;
    for (const auto& [words, log_probs, backoffs, children] : arrays_)
      levels.push_back({view_of(words), view_of(log_probs), view_of(backoffs), view_of(children)});
    return levels;
  }

  Context unpack(const nb::bytes& memory) const {
    Context context = from_bytes<int32_t>(memory);
    trie_.check(context);
    return context;
  }

  void score_into(View<int32_t> ids, double* scores, uint8_t* bands = nullptr) const {
    require_range(ids, 0, trie_.token_count());
    if (ids.size < kFewestTokensToRelease) return trie_.score_tokens(ids, scores, bands);
    const nb::gil_scoped_release released;
    trie_.score_tokens(ids, scores, bands);
  }

  std::vector<Arrays> arrays_;  // they keep alive what the trie borrows
  Trie trie_;
};

auto children_of(View<int32_t> children, View<int32_t> child_words, View<int32_t> parents,
                 View<int32_t> words) {
  require_offsets(children, child_words.size);
  require_range(parents, kNoNode, children.size - 1);
  require(parents.size == words.size, "each parent needs a word");
  return released([&] {
    std::vector<int32_t> found(parents.size);
    find_children(children, child_words, parents.data, words.data, parents.size, found.data());
    return found;
  });
}

nb::tuple parse_entries(const WordIndex& index, size_t order, const nb::list& lines, size_t first) {
  EntryParser parser(index, order);
  nb::object spare;
  while (first < lines.size() && parser.add(utf8_of(lines[first], spare))) first++;
  return nb::make_tuple(first, as_bytes(parser.words), as_bytes(parser.weights));
}

nb::bytes entry_lines(const WordIndex& index, View<int32_t> words, View<float> log_probs,
                      View<float> backoffs) {
  require_range(words, 0, index.size());
  require(!backoffs.size || backoffs.size == log_probs.size, "each entry needs a back-off");
  return as_bytes(format_entries(index, words, log_probs, backoffs));
}

}  // namespace

void bind_ngram(nb::module_& module) {
  module.attr("BANDS") = kBands;
  module.def("find_children", &children_of);
  module.def("parse_entries", &parse_entries);
  module.def("format_entries", &entry_lines);
  nb::class_<BoundTrie>(module, "Trie")
      .def(nb::init<std::vector<Arrays>, int32_t>())
      .def("start", &BoundTrie::start)
      .def("follow", &BoundTrie::follow)
      .def("distribution", &BoundTrie::distribution)
      .def("band", &BoundTrie::band)
      .def("score_tokens", &BoundTrie::score_tokens)
      .def("score_lines", &BoundTrie::score_lines)
      .def("score_words", &BoundTrie::score_words);
}

}  // namespace lutlm
