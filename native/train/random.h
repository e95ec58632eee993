// SplitMix64 (Steele, Lea & Flood 2014), which gives the same numbers with every compiler.
#pragma once

#include <cstdint>

namespace lutlm {

class Random {
 public:
  Random(uint64_t seed, uint64_t stream) : state_(seed) {
    state_ = bits() + stream, state_ = bits();
  }

  uint64_t bits() {
    uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
    return mixed ^ mixed >> 31;
  }
  float uniform() { return static_cast<float>(static_cast<int32_t>(bits() >> 40)) * 0x1p-24f; }

 private:
  uint64_t state_;
};

}  // namespace lutlm
