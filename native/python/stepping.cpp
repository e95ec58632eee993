// The calls that decoders make for each word, whole: a Python frame around one would cost as much
// again. A state is the model's fingerprint, and then the engine's state.
#include "ngram/backoff_engine.h"
#include "python/binding.h"
#include "text/spaces.h"
#include "text/tokenizer.h"

namespace lutlm {
namespace {

class Stepping {
 public:
  // The vocabulary must have `<unk>`. `as_text` takes what is not a string, and `refuse` raises
  // the error for a foreign state.
  Stepping(const Engine& engine, const Tokenizer& tokenizer, const nb::bytes& fingerprint,
           nb::callable as_text, nb::callable refuse)
      : engine_(engine),
        vocabulary_(tokenizer.vocabulary()),
        fingerprint_(from_bytes<uint64_t>(fingerprint).at(0)),
        as_text_(std::move(as_text)),
        refuse_(std::move(refuse)) {
    require(vocabulary_.size() == engine.token_count() && vocabulary_.unknown() != kOutside,
            "the vocabulary does not suit the engine");
  }

 protected:
  // A state may have some `more` bytes after the engine's.
  Py_ssize_t state_bytes(size_t more) const {
    return sizeof fingerprint_ + engine_.start().size() + more;
  }

  const uint8_t* memory_of(nb::handle state, size_t more = 0) const {
    if (PyBytes_CheckExact(state.ptr()) && PyBytes_GET_SIZE(state.ptr()) == state_bytes(more)) {
      const char* bytes = PyBytes_AS_STRING(state.ptr());
      if (unaligned<uint64_t>(bytes) == fingerprint_)
        return reinterpret_cast<const uint8_t*>(bytes + sizeof fingerprint_);
    }
    call_python(refuse_);
    throw std::logic_error("the state was not refused");
  }

  nb::object new_state(uint8_t*& memory, size_t more = 0) const {
    nb::object state = owned(PyBytes_FromStringAndSize(nullptr, state_bytes(more)));
    char* bytes = PyBytes_AS_STRING(state.ptr());
    std::memcpy(bytes, &fingerprint_, sizeof fingerprint_);
    memory = reinterpret_cast<uint8_t*>(bytes + sizeof fingerprint_);
    return state;
  }

  int32_t id_of(nb::handle token) const {
    nb::object spare;
    if (!PyUnicode_Check(token.ptr())) token = spare = call_python(as_text_, token);
    return vocabulary_.id_of(utf8_of(token, spare));
  }

  const Engine& engine_;
  const Vocabulary& vocabulary_;

 private:
  const uint64_t fingerprint_;
  const nb::callable as_text_, refuse_;
};

// `LanguageModel.step` and `step_batch`. They pass over `<s>`.
class Stepper : public Stepping {
 public:
  // `reduce` pickles it.
  Stepper(const Engine& engine, const Tokenizer& tokenizer, const nb::bytes& fingerprint,
          nb::callable as_text, nb::callable refuse, nb::callable reduce)
      : Stepping(engine, tokenizer, fingerprint, as_text, refuse), reduce_(std::move(reduce)) {}

  nb::object reduce() const { return call_python(reduce_); }

  nb::tuple step(nb::handle state, nb::handle token) const {
    const uint8_t* memory = memory_of(state);
    const int32_t id = id_of(token);
    if (id == vocabulary_.begin()) return nb::make_tuple(0.0, state);
    uint8_t* following;
    const nb::object next = new_state(following);
    return nb::make_tuple(engine_.step(memory, id, following), next);
  }

  // Tuples, which no other thread can change under it.
  nb::tuple step_batch(const nb::tuple& states, const nb::tuple& tokens) const {
    require(states.size() == tokens.size(), "each state needs a token");
    nb::list nexts;
    std::vector<size_t> places;
    std::vector<int32_t> ids;
    std::vector<const uint8_t*> memories;
    std::vector<uint8_t*> following;
    for (size_t at = 0; at < states.size(); at++) {
      const uint8_t* memory = memory_of(states[at]);
      if (const int32_t id = id_of(tokens[at]); id == vocabulary_.begin()) {
        nexts.append(states[at]);
      } else {
        places.push_back(at);
        ids.push_back(id);
        memories.push_back(memory);
        nexts.append(new_state(following.emplace_back()));
      }
    }
    std::vector<double> stepped(ids.size()), scores(states.size());
    engine_.step_many(view_of(ids), memories.data(), following.data(), stepped.data());
    for (size_t at = 0; at < places.size(); at++) scores[places[at]] = stepped[at];
    return nb::make_tuple(to_numpy(std::move(scores)), nexts);
  }

 private:
  const nb::callable reduce_;
};

// What `_PythonCalls` in `adapters/kenlm.py` does, for a model of words without folding.
// A holder's `_context` is None for the empty context, or a state and then a count of its words.
class KenlmCalls : public Stepping {
 public:
  // `order` is the longest length that a word can report.
  KenlmCalls(const Engine& engine, const Tokenizer& tokenizer, const nb::bytes& fingerprint,
             nb::callable as_text, nb::callable refuse, uint16_t order)
      : Stepping(engine, tokenizer, fingerprint, as_text, refuse),
        tokenizer_(tokenizer),
        backoff_(dynamic_cast<const BackoffEngine*>(&engine)),
        order_(order),
        size_(engine.start().size()),
        start_(with_count(engine.start(), 1)),
        empty_(with_count(engine.empty_context(), 0)) {}

  double total(const nb::str& sentence, bool bos, bool eos) const {
    nb::object spare;
    const std::string_view text = utf8_of(sentence, spare);
    // KenLM scores a marker in the text as a word, where lutlm's own scoring drops it.
    if (bos && eos && text.find("s>") == kNowhere) return score_line(engine_, tokenizer_, text);
    double total = 0;
    walk(text, bos, eos, [&](Scored word) { total += word.log10_prob; });
    return total;
  }

  nb::list full_scores(const nb::str& sentence, bool bos, bool eos) const {
    nb::object spare;
    nb::list scores;
    walk(utf8_of(sentence, spare), bos, eos, [&](Scored word) { scores.append(word.as_tuple()); });
    return scores;
  }

  void begin_sentence(nb::handle holder) const {
    uint8_t* context;
    const nb::object state = new_state(context, sizeof(Count));
    std::copy(start_.begin(), start_.end(), context);
    nb::setattr(holder, slot_, state);
  }

  double base_score(nb::handle in_state, nb::handle word, nb::handle out_state) const {
    return advance(in_state, word, out_state).log10_prob;
  }

  nb::tuple base_full_score(nb::handle in_state, nb::handle word, nb::handle out_state) const {
    return advance(in_state, word, out_state).as_tuple();
  }

 private:
  using Count = uint16_t;
  struct Scored {
    double log10_prob;
    size_t length;
    bool is_unknown;

    nb::tuple as_tuple() const { return nb::make_tuple(log10_prob, length, is_unknown); }
  };

  static State with_count(State state, Count words) {
    state.resize(state.size() + sizeof words);
    std::memcpy(&state[state.size() - sizeof words], &words, sizeof words);
    return state;
  }

  Scored step(const uint8_t* context, int32_t word, uint8_t* next) const {
    Scored scored{0, 1, word == vocabulary_.unknown()};
    Count words = 0;
    if (backoff_) {
      const BackoffEngine::Match match = backoff_->follow(context, word, next);
      scored.log10_prob = match.log10_prob, scored.length = match.length;
    } else if (word != vocabulary_.begin()) {
      scored.length = words = std::min<int>(unaligned<Count>(context + size_) + 1, order_);
      scored.log10_prob = engine_.step(context, word, next);
    }
    std::memcpy(next + size_, &words, sizeof words);
    if (!backoff_ && (word == vocabulary_.begin() || word == vocabulary_.end()))
      std::copy(start_.begin(), start_.end(), next);
    return scored;
  }

  template <typename Take>
  void walk(std::string_view text, bool bos, bool eos, Take take) const {
    State context = bos ? start_ : empty_;
    for_each_word(text, [&](std::string_view word) {
      take(step(context.data(), vocabulary_.id_of(word), context.data()));
    });
    if (eos) take(step(context.data(), vocabulary_.end(), context.data()));
  }

  Scored advance(nb::handle in_state, nb::handle word, nb::handle out_state) const {
    const int32_t id = id_of(word);
    const nb::object before = owned(PyObject_GetAttr(in_state.ptr(), slot_.ptr()));
    uint8_t* next;
    const nb::object after = new_state(next, sizeof(Count));
    const Scored scored =
        step(before.is_none() ? empty_.data() : memory_of(before, sizeof(Count)), id, next);
    const bool is_empty = backoff_ && BackoffEngine::is_empty(next);
    if (PyObject_SetAttr(out_state.ptr(), slot_.ptr(), is_empty ? Py_None : after.ptr()))
      throw nb::python_error();
    return scored;
  }

  const Tokenizer& tokenizer_;
  const BackoffEngine* const backoff_;  // if the engine is one
  const Count order_;
  const size_t size_;
  const State start_, empty_;
  const nb::object slot_ = owned(PyUnicode_InternFromString("_context"));
};

}  // namespace

void bind_stepping(nb::module_& module) {
  nb::class_<Stepper>(module, "Stepper")
      .def(nb::init<const Engine&, const Tokenizer&, const nb::bytes&, nb::callable, nb::callable,
                    nb::callable>(),
           nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
      .def("__reduce__", &Stepper::reduce)
      .def("step", &Stepper::step, nb::arg("state").none(), nb::arg("token").none(),
           "The token's log10 probability, and the state after it.")
      .def("step_batch", &Stepper::step_batch);

  nb::class_<KenlmCalls>(module, "KenlmCalls")
      .def(nb::init<const Engine&, const Tokenizer&, const nb::bytes&, nb::callable, nb::callable,
                    uint16_t>(),
           nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
      .def("total", &KenlmCalls::total)
      .def("full_scores", &KenlmCalls::full_scores)
      .def("begin_sentence", &KenlmCalls::begin_sentence)
      .def("base_score", &KenlmCalls::base_score)
      .def("base_full_score", &KenlmCalls::base_full_score);
}

}  // namespace lutlm
