// The part of `lutlm._native` that serves KenLM's binary files.
#include "kenlm/engine.h"
#include "python/binding.h"
#include "text/hashed_words.h"

namespace lutlm {
namespace {

auto vocabulary_of(View<uint8_t> file) {
  return released([&] {
    const std::string packed =
        kenlm::Binary({reinterpret_cast<const char*>(file.data), file.size}).vocabulary();
    return std::vector<uint8_t>(packed.begin(), packed.end());
  });
}

std::string token_for_hash_of(const nb::str& word) {
  nb::object spare;
  return hashed_token(murmur_hash(utf8_of(word, spare)));
}

// A probing file's are its header's. A trie's are those that it can list.
nb::list counts_of(const KenlmEngine& engine) {
  const auto* trie = std::get_if<kenlm::PackedTrie>(&engine.binary().search());
  const kenlm::Header& header = engine.binary().header();
  nb::list counts;
  for (size_t depth = 0; depth < header.order(); depth++)
    counts.append(trie ? trie->count(depth) : header.counts[depth]);
  return counts;
}

nb::tuple ngrams_of(const KenlmEngine& engine, size_t order, uint64_t first, size_t count) {
  const kenlm::Binary& binary = engine.binary();
  const auto* trie = std::get_if<kenlm::PackedTrie>(&binary.search());
  require(trie && 1 <= order && order <= binary.header().order() &&
              first <= trie->count(order - 1) && count <= trie->count(order - 1) - first,
          "the file does not list these n-grams");
  std::vector<float> log_probs(count), backoffs(count);
  const auto rows = released([&] {
    std::vector<uint32_t> words(count * order);
    trie->list(order - 1, first, count, words.data(), log_probs.data(), backoffs.data());
    std::vector<int32_t> tokens;
    for (const uint32_t word : words) tokens.push_back(binary.token_of(word));
    return tokens;
  });
  return nb::make_tuple(rows, to_numpy(std::move(log_probs)), to_numpy(std::move(backoffs)));
}

}  // namespace

void bind_kenlm(nb::module_& module) {
  module.def("kenlm_vocabulary", &vocabulary_of);
  module.def("hashed_token", &token_for_hash_of);
  nb::class_<KenlmEngine, BackoffEngine>(module, "KenlmEngine")
      .def("type", [](const KenlmEngine& engine) { return +engine.binary().header().type; })
      .def("has_strings",
           [](const KenlmEngine& engine) { return engine.binary().header().has_strings; })
      .def("rest_bytes", [](const KenlmEngine& engine) { return engine.binary().rest().size(); })
      .def("counts", &counts_of)
      .def("ngrams", &ngrams_of);
}

}  // namespace lutlm
