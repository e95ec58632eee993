#include "support/cpu.h"

const lutlm::Cpu& lutlm::this_cpu() {
  static const Cpu with_every_kernel{true, true};
  return with_every_kernel;
}
