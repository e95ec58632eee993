#include "dispatch.h"

#include <stdexcept>
#include <string>

#if defined(LUTLM_ARM_KERNELS) && defined(__linux__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

namespace lutlm {
namespace {

std::vector<const Kernel*> probe() {
  std::vector<const Kernel*> kernels;
#if defined(LUTLM_X86_KERNELS)
  // These also check that the operating system saves the wide registers.
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512vbmi"))
    kernels.push_back(&kAvx512Kernel);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    kernels.push_back(&kAvx2Kernel);
#elif defined(LUTLM_ARM_KERNELS)
#if defined(__linux__)
  if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) kernels.push_back(&kNeonDotKernel);
#elif defined(__APPLE__)
  kernels.push_back(&kNeonDotKernel);  // every Arm Mac has sdot
#endif
  kernels.push_back(&kNeonKernel);
#endif
  kernels.push_back(&kPlainKernel);
  return kernels;
}

}  // namespace

const std::vector<const Kernel*>& available_kernels() {
  static const std::vector<const Kernel*> kernels = probe();
  return kernels;
}

const Kernel& find_kernel(std::string_view name) {
  for (const Kernel* kernel : available_kernels())
    if (name == kernel->name) return *kernel;
  throw std::invalid_argument("this CPU cannot run the kernel " + std::string(name));
}

}  // namespace lutlm
