// The engines as Python sees them. A state is the model's fingerprint, and then its memory.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "binding.h"
#include "dispatch.h"
#include "engine.h"
#include "tree/classes.h"

namespace lutlm {
namespace {

constexpr int32_t kPassOver = -1;  // `<s>`, which leaves a state as it is

// `Runner` is Engine or TreeEngine.
template <typename Runner>
class BoundEngine {
 public:
  template <typename... Arguments>
  explicit BoundEngine(std::in_place_t, Arguments&&... arguments)
      : engine_(std::forward<Arguments>(arguments)...) {}

  const Runner& engine() const { return engine_; }
  nb::bytes start() const { return as_bytes(engine_.start()); }

  nb::tuple step(const nb::bytes& memory, int32_t token) const {
    return score_from(memory, {&token, 1});
  }

  nb::tuple score_from(const nb::bytes& memory, View<int32_t> ids) const {
    std::vector<uint8_t> following(engine_.start().size());
    const double total = score(checked(memory), ids, following.data());
    return nb::make_tuple(total, as_bytes(following));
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

  double score_ids(View<int32_t> ids) const { return score(engine_.start().data(), ids, nullptr); }

  double score_words(const WordIndex& index, const nb::str& line) const {
    const std::vector<int32_t> ids = encode_line(index, line);
    return score_ids({ids.data(), ids.size()});
  }

  auto score_lines(View<int32_t> ids, View<int64_t> stops) const {
    return score_many(ids, stops, Totals::kByLine);
  }

  auto score_tokens(View<int32_t> ids, View<int64_t> stops) const {
    return score_many(ids, stops, Totals::kByToken);
  }

  auto sample(size_t count, size_t longest, uint64_t seed) const {
    return released([&] { return engine_.sample(count, longest, seed); });
  }

  nb::tuple follow(View<uint8_t> first, View<int32_t> given, View<uint8_t> runs_on,
                   uint64_t seed) const {
    const size_t bytes = engine_.start().size(), streams = first.size / bytes;
    require(streams && first.size % bytes == 0 && given.size % streams == 0 &&
                runs_on.size == given.size,
            "the streams differ in size");
    require_range(given, kDraw, engine_.token_count());
    std::vector<int32_t> tokens(given.begin(), given.end());
    const auto memories = released([&] {
      std::vector<uint8_t> all(first.size + given.size * bytes);
      std::copy(first.begin(), first.end(), all.begin());
      engine_.follow(streams, given.size / streams, tokens.data(), runs_on.data, seed, all.data());
      return all;
    });
    return nb::make_tuple(to_numpy(std::move(tokens)), memories);
  }

  const uint8_t* checked(const nb::bytes& memory) const {
    require(memory.size() == engine_.start().size(), "the memory has the wrong size");
    return static_cast<const uint8_t*>(memory.data());
  }

 private:
  double score(const uint8_t* memory, View<int32_t> ids, uint8_t* following) const {
    check(ids);
    if (ids.size < kFewestTokensToRelease) return engine_.score(memory, ids, following);
    const nb::gil_scoped_release released;
    return engine_.score(memory, ids, following);
  }

  nb::ndarray<nb::numpy, double, nb::ndim<1>> score_many(View<int32_t> ids, View<int64_t> stops,
                                                         Totals totals) const {
    return released([&] {
      check(ids);
      check_stops(ids, stops);
      return engine_.score_many(ids, stops, totals);
    });
  }

  void check(View<int32_t> ids) const {
    uint32_t highest = 0;
    for (size_t at = 0; at < ids.size; at++) highest = std::max<uint32_t>(highest, ids[at]);
    if (highest >= engine_.token_count()) throw std::out_of_range("no token has this id");
  }

  Runner engine_;
};

// A model's `step` and `step_batch`, whole: a Python frame around them would cost as much again.
template <typename Runner>
class StateStepper {
 public:
  // `look_up` gives the id of a token that is not a short string, and `refuse` raises the error
  // for a foreign state. `reduce` pickles it.
  StateStepper(const BoundEngine<Runner>& bound, const nb::bytes& fingerprint,
               const WordIndex& index, nb::callable look_up, nb::callable refuse,
               nb::callable reduce)
      : engine_(bound.engine()),
        fingerprint_(fingerprint.c_str(), fingerprint.size()),
        index_(index),
        look_up_(std::move(look_up)),
        refuse_(std::move(refuse)),
        reduce_(std::move(reduce)) {}

  nb::object reduce() const { return reduce_(); }

  nb::tuple step(nb::handle state, nb::handle token) const {
    const uint8_t* memory = memory_of(state);
    const int32_t id = id_of(token);
    if (id == kPassOver) return nb::make_tuple(0.0, state);
    uint8_t* following;
    const nb::object next = new_state(following);
    double score;
    engine_.step({&id, 1}, &memory, &following, &score);
    return nb::make_tuple(score, next);
  }

  // Tuples, which no `look_up` and no other thread can change under it.
  nb::tuple step_batch(const nb::tuple& states, const nb::tuple& tokens) const {
    require(states.size() == tokens.size(), "each state needs a token");
    nb::list nexts;
    std::vector<size_t> places;
    std::vector<int32_t> ids;
    std::vector<const uint8_t*> memories;
    std::vector<uint8_t*> following;
    for (size_t at = 0; at < states.size(); at++) {
      const uint8_t* memory = memory_of(states[at]);
      if (const int32_t id = id_of(tokens[at]); id == kPassOver) {
        nexts.append(states[at]);
      } else {
        places.push_back(at);
        ids.push_back(id);
        memories.push_back(memory);
        nexts.append(new_state(following.emplace_back()));
      }
    }
    std::vector<double> stepped(ids.size()), scores(states.size());
    engine_.step({ids.data(), ids.size()}, memories.data(), following.data(), stepped.data());
    for (size_t at = 0; at < places.size(); at++) scores[places[at]] = stepped[at];
    return nb::make_tuple(to_numpy(std::move(scores)), nexts);
  }

 private:
  Py_ssize_t state_bytes() const { return fingerprint_.size() + engine_.start().size(); }

  const uint8_t* memory_of(nb::handle state) const {
    if (PyBytes_CheckExact(state.ptr()) && PyBytes_GET_SIZE(state.ptr()) == state_bytes()) {
      const char* bytes = PyBytes_AS_STRING(state.ptr());
      if (!std::memcmp(bytes, fingerprint_.data(), fingerprint_.size()))
        return reinterpret_cast<const uint8_t*>(bytes + fingerprint_.size());
    }
    refuse_();
    throw std::logic_error("the state was not refused");
  }

  int32_t id_of(nb::handle token) const {
    nb::object spare;
    const std::string_view word = PyUnicode_Check(token.ptr()) ? utf8_of(token, spare) : "";
    char padded[64] = {};
    int32_t id;
    if (word.empty() || word.size() > sizeof padded - Text::kPadding) {
      id = nb::cast<int32_t>(look_up_(token));
    } else {
      std::copy(word.begin(), word.end(), padded);
      id = index_.id_of({padded, word.size()});
      if (id == static_cast<int32_t>(index_.size()) - 1) id = kPassOver;
    }
    require(id >= kPassOver && id < static_cast<int64_t>(engine_.token_count()), "no such token");
    return id;
  }

  nb::object new_state(uint8_t*& memory) const {
    nb::object state = nb::steal(PyBytes_FromStringAndSize(nullptr, state_bytes()));
    if (!state.is_valid()) throw nb::python_error();
    char* bytes = PyBytes_AS_STRING(state.ptr());
    memory = reinterpret_cast<uint8_t*>(std::copy(fingerprint_.begin(), fingerprint_.end(), bytes));
    return state;
  }

  const Runner& engine_;
  const std::string fingerprint_;
  const WordIndex& index_;
  const nb::callable look_up_, refuse_, reduce_;
};

// `Source` is Engine or TreeClasses.
template <typename Source>
auto shares_of(const Source& source, size_t bytes, View<uint8_t> memories, View<int32_t> rows,
               View<int32_t> nodes) {
  require(rows.size == nodes.size, "each memory needs a node");
  require_range(rows, 0, memories.size / bytes);
  require_range(nodes, 0, source.node_count());
  std::vector<const uint8_t*> chosen;
  for (const int32_t row : rows) chosen.push_back(memories.data + row * bytes);
  return released([&] { return source.shares({chosen.data(), chosen.size()}, nodes.data); });
}

// Binds what both engines have, and gives the class for the rest.
template <typename Runner>
auto bind_runner(nb::module_& module, const char* name, const char* stepper_name) {
  using Bound = BoundEngine<Runner>;
  using Stepper = StateStepper<Runner>;
  nb::class_<Bound> bound(module, name);
  bound.def("start", &Bound::start)
      .def("step", &Bound::step)
      .def("distribution", &Bound::distribution)
      .def("score_from", &Bound::score_from)
      .def("score_ids", &Bound::score_ids)
      .def("score_words", &Bound::score_words)
      .def("score_lines", &Bound::score_lines)
      .def("score_tokens", &Bound::score_tokens)
      .def("sample", &Bound::sample)
      .def("follow", &Bound::follow);

  nb::class_<Stepper>(module, stepper_name)
      .def(nb::init<const Bound&, const nb::bytes&, const WordIndex&, nb::callable, nb::callable,
                    nb::callable>(),
           nb::keep_alive<1, 2>(), nb::keep_alive<1, 4>())
      .def("step", &Stepper::step, nb::arg("state").none(), nb::arg("token").none(),
           "The token's log10 probability, and the state after it.")
      .def("__reduce__", &Stepper::reduce)
      .def("step_batch", &Stepper::step_batch);
  return bound;
}

void bind_tree_engine(nb::module_& module) {
  using Bound = BoundEngine<TreeEngine>;
  bind_runner<TreeEngine>(module, "TreeEngine", "TreeStepper")
      .def("__init__",
           [](Bound* bound, const char* kernel, int32_t end, bool carries, int slices,
              View<int32_t> prefixes, View<int32_t> last_tokens, View<int32_t> context_rows,
              View<uint8_t> rows, View<int32_t> children, View<uint8_t> byte_weights,
              View<uint8_t> nibble_weights, View<int32_t> multipliers, View<int16_t> biases) {
             const DecoderArrays decoder{children, byte_weights, nibble_weights, multipliers,
                                         biases};
             const TreeArrays arrays{prefixes, last_tokens, context_rows, rows, decoder};
             new (bound) Bound(std::in_place, arrays, slices, find_kernel(kernel), end, carries);
           })
      .def("top",
           [](const Bound& bound, const nb::bytes& memory, size_t count) {
             return bound.engine().decoder().top(bound.checked(memory), count);
           })
      .def("top_among",
           [](const Bound& bound, const nb::bytes& memory, size_t count, View<int32_t> among,
              double least) {
             require_range(among, 0, bound.engine().token_count());
             return bound.engine().decoder().top_among(bound.checked(memory), count, among, least);
           })
      .def("draw", [](const Bound& bound, const nb::bytes& memory, double uniform) {
        return bound.engine().decoder().draw(bound.checked(memory), uniform);
      });

  nb::class_<TreeClasses>(module, "TreeClasses")
      .def(
          "__init__",
          [](TreeClasses* classes, const Bound& bound, size_t count) {
            new (classes) TreeClasses(bound.engine(), count);
          },
          nb::keep_alive<1, 2>())
      .def("token_classes",
           [](const TreeClasses& classes) { return to_numpy(classes.token_classes()); })
      .def("shares", [](const TreeClasses& classes, View<uint8_t> memories, View<int32_t> rows,
                        View<int32_t> nodes) {
        return shares_of(classes, classes.engine().start().size(), memories, rows, nodes);
      });
}

}  // namespace

void bind_engine(nb::module_& module) {
  nb::class_<Program>(module, "Program")
      .def(nb::init<>())
      .def("set_frame", &Program::set_frame)
      .def("add_rows", &Program::add_rows)
      .def("add_sparse_sum", &Program::add_sparse_sum)
      .def("add_quantiser", &Program::add_quantiser)
      .def("add_table", &Program::add_table)
      .def("add_gating", &Program::add_gating)
      .def("add_direct", &Program::add_direct)
      .def("add_codebook", &Program::add_codebook)
      .def("add_total", &Program::add_total)
      .def("set_output_tree", &Program::set_output_tree)
      .def("set_root_addend", &Program::set_root_addend);

  using Bound = BoundEngine<Engine>;
  bind_runner<Engine>(module, "Engine", "StateStepper")
      .def("__init__",  // which leaves `program` empty
           [](Bound* bound, Program& program, const char* kernel, int32_t end, bool carries) {
             new (bound)
                 Bound(std::in_place, std::move(program), find_kernel(kernel), end, carries);
           })
      .def("shares",
           [](const Bound& bound, View<uint8_t> memories, View<int32_t> rows, View<int32_t> nodes) {
             return shares_of(bound.engine(), bound.engine().start().size(), memories, rows, nodes);
           });
  bind_tree_engine(module);
}

}  // namespace lutlm
