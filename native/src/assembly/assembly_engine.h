// What both sorts of assembly can do besides: what a student needs of its teacher.
#pragma once

#include <random>

#include "engine.h"

namespace lutlm {

constexpr int32_t kDraw = -1;

class AssemblyEngine : public Engine {
 public:
  // Whole sentences, until there are `count` tokens. One of `longest` tokens is ended there.
  virtual std::vector<int32_t> sample(size_t count, size_t longest, uint64_t seed) const = 0;

  // Steps streams side by side. `tokens` and `runs_on` are (time, stream), and `memories` has one
  // more time, of which the first is given. Each kDraw is replaced by a token of the model's own.
  // An end token leads back to the start unless it runs on and the model carries its state.
  virtual void follow(size_t streams, size_t times, int32_t* tokens, const uint8_t* runs_on,
                      uint64_t seed, uint8_t* memories) const = 0;

 protected:
  using Engine::Engine;
};

inline double uniform(std::mt19937_64& random) {
  return static_cast<double>(random() >> 11) * 0x1p-53;
}

}  // namespace lutlm
