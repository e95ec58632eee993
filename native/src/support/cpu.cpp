#include "support/cpu.h"

#include <array>
#include <cstdint>

#if defined(LUTLM_X86_KERNELS) && defined(_MSC_VER)
#include <intrin.h>
#elif defined(LUTLM_X86_KERNELS)
#include <cpuid.h>
#elif defined(LUTLM_ARM_KERNELS) && defined(__linux__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

namespace lutlm {
namespace {

#if defined(LUTLM_X86_KERNELS)

using Registers = std::array<uint32_t, 4>;

#if defined(_MSC_VER)
Registers identify(int leaf) {
  Registers found;
  __cpuidex(reinterpret_cast<int*>(found.data()), leaf, 0);
  return found;
}
uint32_t saved_registers() { return static_cast<uint32_t>(_xgetbv(0)); }
#else
Registers identify(int leaf) {
  Registers found;
  __cpuid_count(leaf, 0, found[0], found[1], found[2], found[3]);
  return found;
}
uint32_t saved_registers() {
  uint32_t low, high;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}
#endif

template <int... Bits>
bool has(uint32_t flags) {
  return ((flags >> Bits & 1) && ...);
}

Cpu probe() {
  Cpu cpu;
  if (identify(0)[0] < 7) return cpu;
  const uint32_t basic = identify(1)[2], extended = identify(7)[1], later = identify(7)[2];
  cpu.sha256 = has<9, 19>(basic) && has<29>(extended);  // SSSE3 and SSE4.1 too
  // The operating system must save the wide registers as well.
  const uint32_t saved = has<27>(basic) ? saved_registers() : 0;
  cpu.avx2 = has<1, 2>(saved) && has<12, 28>(basic) && has<5>(extended);
  cpu.avx512 =
      cpu.avx2 && has<5, 6, 7>(saved) && has<16, 17, 30, 31>(extended) && has<1, 11>(later);
  return cpu;
}

#else

Cpu probe() {
  Cpu cpu;
#if defined(LUTLM_ARM_KERNELS) && defined(__linux__)
  cpu.arm_dot = getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
  cpu.sha256 = getauxval(AT_HWCAP) & HWCAP_SHA2;
#elif defined(LUTLM_ARM_KERNELS) && defined(__APPLE__)
#if __ARM_FEATURE_DOTPROD  // every Arm Mac, but not every iPhone
  cpu.arm_dot = true;
#endif
  cpu.sha256 = true;
#endif
  return cpu;
}

#endif

}  // namespace

const Cpu& this_cpu() {
  static const Cpu cpu = probe();
  return cpu;
}

}  // namespace lutlm
