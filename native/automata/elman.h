// An Elman network run on its active units alone, so that a step costs what their columns hold.
// rnn/stepper.py is its readable twin.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "support/memory.h"

namespace lutlm {

struct Activity {
  int64_t unit;
  double value;
};
using Activities = std::vector<Activity>;  // in order of unit, with no zeros

// Weights in compressed columns, and a bias for each row.
struct Layer {
  Layer(View<int64_t> offsets, View<int32_t> rows, View<double> weights, View<double> bias);

  size_t inputs() const { return offsets.size() - 1; }
  size_t outputs() const { return bias.size(); }

  std::vector<int64_t> offsets;
  std::vector<int32_t> rows;
  std::vector<double> weights, bias;
  std::vector<int32_t> restless;  // the rows that are active with no input
};

// A sum that leaves the range of a double throws std::overflow_error.
class Elman {
 public:
  // `recurrence` reads the hidden units and then the symbols. The last output closes a sentence.
  Elman(Layer recurrence, std::vector<Layer> readout, Layer output, Layer mask, Activities start,
        std::string_view activation, std::string_view projection, int substeps, bool rescale);

  size_t tokens() const { return output_.outputs(); }
  void check(const Activities& hidden) const;
  void advance(Activities& hidden, int32_t symbol) const;
  void log_probabilities(const Activities& hidden, double* logs) const;
  // An id of -1 is impossible.
  // Each token's own score goes into `by_token`, unless that is null.
  void score_lines(View<int32_t> ids, View<int64_t> stops, double* scores, double* by_token) const;

 private:
  enum class Projection { kSoftmax, kSparsemax, kNormalise };

  void apply(const Layer& layer, Activities& values) const;

  Layer recurrence_;
  std::vector<Layer> readout_;
  Layer output_, mask_;
  Activities start_;
  bool heaviside_;
  Projection projection_;
  int substeps_;
  bool rescale_;
};

}  // namespace lutlm
