// Takes some steps of training without Python, so that it can be built for other CPUs. Given a
// kernel, it reads the arguments that `test_cpus.py` recorded, and writes what is learnt.
#include <cstdio>
#include <cstdlib>

#include "train/trainer.h"

using namespace lutlm;

namespace {

void read(void* into, size_t bytes) {
  if (bytes && std::fread(into, 1, bytes, stdin) != bytes) std::exit(2);
}

int number() {
  int32_t value;
  read(&value, sizeof value);
  return value;
}

template <typename T>
std::vector<T> items() {
  std::vector<T> all(number() / sizeof(T));
  read(all.data(), all.size() * sizeof(T));
  return all;
}

template <typename T>
void write(const std::vector<T>& all) {
  std::fwrite(all.data(), sizeof(T), all.size(), stdout);
}

}  // namespace

int main(int, char** arguments) {
  Network network{
      Contexts{static_cast<size_t>(number()), view_of(items<int32_t>()), view_of(items<int32_t>())},
      items<int32_t>(),
      items<RowRule>(),
      Paths(view_of(items<int32_t>())),
      items<NodeRule>(),
      number(),
      0,
      0.25f};
  std::vector<int16_t> deltas = items<int16_t>(), weights = items<int16_t>();
  std::vector<float> biases = items<float>(), moments = items<float>();
  Trainer trainer(std::move(network),
                  {deltas.data(), weights.data(), biases.data(), moments.data()}, arguments[1]);
  trainer.learn(view_of(items<int32_t>()), 5, 1, 0, 1);
  write(deltas), write(weights), write(biases);
}
