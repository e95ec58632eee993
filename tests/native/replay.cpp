// Runs the engine without Python, so that it can be built for other CPUs and emulated.
// With no argument it lists the kernels. Given one, it reads from standard input the calls that
// `test_other_cpus.py` recorded, and writes what the engine answers.
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <tuple>

#include "dispatch.h"
#include "engine.h"
#include "train/trainer.h"
#include "tree/tree_engine.h"
#include "word_index.h"

namespace lutlm {
extern const Kernel kEmulatedAvx512Kernel;
}
using namespace lutlm;

namespace {

const Kernel& kernel_named(std::string_view name) {
#ifdef LUTLM_EMULATED_AVX512
  if (name == "emulated-avx512") return kEmulatedAvx512Kernel;
#endif
  return find_kernel(name);
}

enum Call {
  kFrame,
  kRows,
  kSparseSum,
  kQuantiser,
  kTable,
  kDirect,
  kCodebook,
  kTotal,
  kGating,
  kOutputTree,
  kRootAddend,
  kRun,
  kRunTree,
  kTrain
};

void read(void* into, size_t bytes) {
  if (bytes && std::fread(into, 1, bytes, stdin) != bytes) std::exit(2);
}

int number() {
  int32_t value;
  read(&value, sizeof value);
  return value;
}

template <typename T>
View<T> array() {
  static std::deque<std::vector<T>> kept;
  std::vector<T>& items = kept.emplace_back(number() / sizeof(T));
  read(items.data(), items.size() * sizeof(T));
  return {items.data(), items.size()};
}

template <typename T>
struct Argument {
  T value = number();
};
template <typename T>
struct Argument<View<T>> {
  View<T> value = array<T>();
};

template <typename... Types>
void replay(Program& program, void (Program::*method)(Types...)) {
  // Braces, unlike a call's parentheses, are evaluated from left to right.
  const std::tuple<Types...> arguments{Argument<Types>().value...};
  std::apply([&](auto... each) { (program.*method)(each...); }, arguments);
}

std::vector<std::string_view> strings() {
  std::vector<std::string_view> all(number());
  for (std::string_view& string : all) {
    const View<char> bytes = array<char>();
    string = {bytes.data, bytes.size};
  }
  return all;
}

template <typename T>
void write(const std::vector<T>& items) {
  std::fwrite(items.data(), sizeof(T), items.size(), stdout);
}

template <typename Runner>
void run(const Runner& engine) {
  const WordIndex index(strings(), 0, 1);
  Text text;
  for (const std::string_view line : strings()) text.add_line(line);
  std::vector<int32_t> ids;
  std::vector<int64_t> stops;
  index.encode(text, ids, stops);

  std::vector<double> steps, distribution(engine.token_count());
  const std::vector<double> batch =
      engine.score_many({ids.data(), ids.size()}, {stops.data(), stops.size()}, Totals::kByLine);
  std::vector<uint8_t> memory = engine.start();
  for (const int32_t token : ids) {
    uint8_t* bytes = memory.data();
    engine.step({&token, 1}, &bytes, &bytes, &steps.emplace_back());
    write(memory);
  }
  engine.distribution(memory.data(), distribution.data());
  write(batch);
  write(steps);
  write(distribution);
}

void run_tree(const Kernel& kernel) {
  const int slices = number();
  const TreeArrays arrays{
      array<int32_t>(),
      array<int32_t>(),
      array<int32_t>(),
      array<uint8_t>(),
      {array<int32_t>(), array<uint8_t>(), array<uint8_t>(), array<int32_t>(), array<int16_t>()}};
  run(TreeEngine(arrays, slices, kernel, 0, false));
}

template <typename T>
std::vector<T> items() {
  const View<T> view = array<T>();
  return {view.begin(), view.end()};
}

void train(const char* kernel) {
  Network network{Contexts{static_cast<size_t>(number()), array<int32_t>(), array<int32_t>()},
                  items<int32_t>(),
                  items<RowRule>(),
                  Paths(array<int32_t>()),
                  items<NodeRule>(),
                  number(),
                  0,
                  0.25f};
  std::vector<int16_t> deltas = items<int16_t>(), weights = items<int16_t>();
  std::vector<float> biases = items<float>(), moments = items<float>();
  Trainer trainer(std::move(network),
                  {deltas.data(), weights.data(), biases.data(), moments.data()}, kernel);
  trainer.learn(array<int32_t>(), 5, 1, 0, 1);
  write(deltas), write(weights), write(biases);
}

}  // namespace

int main(int count, char** arguments) {
  if (count == 1) {
    for (const Kernel* kernel : available_kernels()) std::puts(kernel->name);
    return 0;
  }
  Program program;
  for (int call; (call = number()) != kRun;) {
    if (call == kRunTree) return run_tree(kernel_named(arguments[1])), 0;
    if (call == kTrain) return train(arguments[1]), 0;
    if (call == kFrame) replay(program, &Program::set_frame);
    if (call == kRows) replay(program, &Program::add_rows);
    if (call == kSparseSum) replay(program, &Program::add_sparse_sum);
    if (call == kQuantiser) replay(program, &Program::add_quantiser);
    if (call == kTable) replay(program, &Program::add_table);
    if (call == kDirect) replay(program, &Program::add_direct);
    if (call == kCodebook) replay(program, &Program::add_codebook);
    if (call == kTotal) replay(program, &Program::add_total);
    if (call == kGating) replay(program, &Program::add_gating);
    if (call == kOutputTree) replay(program, &Program::set_output_tree);
    if (call == kRootAddend) replay(program, &Program::set_root_addend);
  }
  run(Engine(std::move(program), kernel_named(arguments[1]), 0));
}
