// The part of `lutlm._native` that suggests words, for the runtime's engines and Python's own
// kinds.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "completion/completer.h"
#include "python/binding.h"

namespace lutlm {
namespace {

// A `LanguageModel` as an engine, for one call. A state is the number of one of the model's.
class HostedEngine final : public Engine {
 public:
  HostedEngine(nb::handle model, const Vocabulary& vocabulary)
      : Engine(vocabulary, nb::cast<bool>(model.attr("_traits").attr("carries_state"))),
        model_(model),
        vocabulary_(vocabulary) {
    start_ = numbered(call("start"));
  }

  double step(const uint8_t* state, int32_t token, uint8_t* next) const override {
    const nb::object result = call("step", state_at(state), as_str(vocabulary_.token(token)));
    std::memcpy(next, numbered(result[1]).data(), sizeof(size_t));
    return nb::cast<double>(result[0]);
  }

  void distribution(const uint8_t* state, double* probabilities) const override {
    const auto found = nb::cast<nb::ndarray<const double, nb::c_contig, nb::device::cpu>>(
        call("distribution", state_at(state)));
    require(found.size() == token_count_, "the distribution does not fit the vocabulary");
    std::copy_n(found.data(), token_count_, probabilities);
  }

  void read(State& state, View<int32_t> tokens) const override {
    state = numbered(call("_read", state_at(state.data()), copy_of(tokens)));
  }

  State empty_context() const override { return numbered(call("_empty_context")); }

  Ranker ranker(const uint8_t* state) const override {
    return [this, rank = call("_ranker", state_at(state))](size_t count, View<int32_t> among,
                                                           double least) {
      const auto ranking = nb::cast<Ranking>(call_python(rank, count, copy_of(among), least));
      for (const auto& each : ranking) require_range<int32_t>({&each.first, 1}, 0, token_count_);
      return ranking;
    };
  }

 private:
  template <typename... Arguments>
  nb::object call(const char* method, Arguments&&... arguments) const {
    return call_python(model_.attr(method), std::forward<Arguments>(arguments)...);
  }
  static nb::object copy_of(View<int32_t> tokens) {
    return nb::cast(to_numpy(std::vector<int32_t>(tokens.begin(), tokens.end())));
  }
  nb::handle state_at(const uint8_t* state) const { return states_[unaligned<size_t>(state)]; }
  State numbered(nb::object state) const {
    const size_t number = states_.size();
    states_.push_back(std::move(state));
    State bytes(sizeof number);
    std::memcpy(bytes.data(), &number, sizeof number);
    return bytes;
  }

  const nb::handle model_;
  const Vocabulary& vocabulary_;
  mutable std::vector<nb::object> states_;
};

class BoundCompleter {
 public:
  BoundCompleter(const Tokenizer& tokenizer, const nb::dict& spellings,
                 const BoundCompleter* earlier)
      : vocabulary_(tokenizer.vocabulary()),
        spellings_(arrays_of(spellings)),
        completer_(tokenizer, spellings_, earlier ? &earlier->completer_ : nullptr) {}

  nb::list complete(nb::handle model, bool forgets, const nb::str& text, size_t count) const {
    std::optional<HostedEngine> hosted;
    const Engine& engine = nb::isinstance<Engine>(model) ? nb::cast<const Engine&>(model)
                                                         : hosted.emplace(model, vocabulary_);
    require(engine.token_count() == vocabulary_.size(), "the vocabulary does not suit the engine");
    nb::object spare;
    nb::list words;
    for (const auto& [word, probability] :
         completer_.complete(engine, forgets, decoded(utf8_of(text, spare)), count))
      words.append(nb::make_tuple(as_str(encoded(word)), probability));
    return words;
  }

  auto closing() const { return to_numpy(completer_.pieces().closing()); }

 private:
  const Vocabulary& vocabulary_;
  const Spellings spellings_;
  const Completer completer_;
};

}  // namespace

void bind_completion(nb::module_& module) {
  nb::class_<BoundCompleter>(module, "Completer")
      .def(nb::init<const Tokenizer&, const nb::dict&, const BoundCompleter*>(), nb::arg(),
           nb::arg(), nb::arg().none(), nb::keep_alive<1, 2>(), nb::keep_alive<1, 4>())
      .def("complete", &BoundCompleter::complete)
      .def("closing", &BoundCompleter::closing);
}

}  // namespace lutlm
