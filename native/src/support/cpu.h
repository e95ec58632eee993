// What this CPU can do, beyond the baseline of its architecture.
#pragma once

namespace lutlm {

struct Cpu {
  bool avx2 = false;    // with FMA
  bool avx512 = false;  // F, BW, DQ, VL, VNNI and VBMI
  bool arm_dot = false;
  bool sha256 = false;
};

const Cpu& this_cpu();

}  // namespace lutlm
