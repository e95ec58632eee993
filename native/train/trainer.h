// Sparse gradient steps. Each thread owns some slices of the machines, and the threads pass two
// barriers in a window to add up their parts of its sums. The result is the same for any number of
// them.
#pragma once

#include <string_view>

#include "train/network.h"

namespace lutlm {

class Trainer {
 public:
  struct Result {
    double loss;    // in nats, over all the tokens, each before its own update
    double asleep;  // the share of the threads' time; it is high if they had too few cores
  };

  // `kernel` is one of `available_kernels()`. Throws std::invalid_argument if the parts do not fit.
  Trainer(Network network, Parameters parameters, std::string_view kernel);

  // One pass over `ids`, which start a sentence. The rates are multiplied by a scale, which goes
  // evenly from the first to the last.
  Result learn(View<int32_t> ids, uint64_t seed, float first_scale, float last_scale, int threads);
  // The loss alone, with no dropout.
  Result measure(View<int32_t> ids, int threads) const;
  // Adds the machines' outputs before each token to its row of `sums`, and changes nothing else.
  Result add_outputs(View<int32_t> ids, int64_t* sums, int threads) const;
  // For each chain's first row, a byte for each machine of each part: (chain, slice, part,
  // machine).
  std::vector<uint8_t> fold(View<int32_t> chains) const;

  const Network& network() const { return network_; }

 private:
  struct Job;
  class Worker;

  Result run(Job& job, int threads) const;

  const Network network_;
  const Parameters parameters_;
  const Passes& passes_;
};

}  // namespace lutlm
