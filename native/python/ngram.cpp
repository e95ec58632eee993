// The part of `lutlm._native` that serves n-gram models.
#include "automata/ngram/arpa.h"
#include "ngram/trie.h"
#include "python/binding.h"

namespace lutlm {
namespace {

nb::tuple follow(const BackoffEngine& engine, const nb::bytes& memory, int32_t word) {
  require_range<int32_t>({&word, 1}, 0, engine.token_count() + 1);
  State next(memory.size());
  const BackoffEngine::Match match = engine.follow(state_in(memory, engine), word, next.data());
  return nb::make_tuple(match.log10_prob, as_bytes(next), match.length);
}

nb::tuple score_with_bands(const BackoffEngine& engine, View<int32_t> ids) {
  require_range(ids, 0, engine.token_count());
  std::vector<uint8_t> bands(ids.size);
  const auto scores = released([&] {
    std::vector<double> found(ids.size);
    engine.score_tokens(engine.start().data(), ids, found.data(), bands.data());
    return found;
  });
  return nb::make_tuple(scores, to_numpy(std::move(bands)));
}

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
  nb::class_<BackoffEngine, Engine>(module, "BackoffEngine")
      .def("follow", &follow)
      .def("score_with_bands", &score_with_bands);
  nb::class_<Trie, BackoffEngine>(module, "Trie");
}

}  // namespace lutlm
