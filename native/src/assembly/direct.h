// The stages that are the same on every CPU: each machine has a table of its own, so no vector
// instruction can step several. `assembly/compiled/stepper.py` defines the answers.
#pragma once

#include "kernels/kernel.h"

namespace lutlm {

struct Direct {
  int target, cells;
  int spare;  // where outputs wait until every machine has read
  int machines, fan_in;
  bool reads_token;
  size_t tokens;           // 1 unless it reads them
  size_t entries;          // in one machine's table
  const int32_t* sources;  // for each machine, where in the frame its inputs are
  const int32_t* radices;
  const uint8_t* transitions;
  const uint8_t* outputs;  // null if each machine writes its new state
};

struct Codebook {
  int target, count, codes, width;
  const int32_t* sources;
  const int8_t* levels;
};

struct Total {
  int target, width, shift, floor, count;
  const int32_t* sources;
};

void run(Direct stage, Frames frames, const int32_t* tokens);
void run(Codebook stage, Frames frames);
void run(Total stage, Frames frames);

}  // namespace lutlm
