#include "kernels/dispatch.h"

#include <string>

#include "support/checks.h"
#include "support/cpu.h"

namespace lutlm {

std::vector<const Kernel*> available_kernels() {
  std::vector<const Kernel*> kernels;
#if defined(LUTLM_X86_KERNELS)
  if (this_cpu().avx512) kernels.push_back(&kAvx512Kernel);
  if (this_cpu().avx2) kernels.push_back(&kAvx2Kernel);
#elif defined(LUTLM_ARM_KERNELS)
  if (this_cpu().arm_dot) kernels.push_back(&kNeonDotKernel);
  kernels.push_back(&kNeonKernel);
#elif defined(LUTLM_WASM_KERNELS)
  kernels.push_back(&kWasmKernel);
#endif
  kernels.push_back(&kPlainKernel);
  return kernels;
}

const Kernel& find_kernel(std::string_view name) {
  std::string names;
  for (const Kernel* kernel : available_kernels()) {
    if (name == kernel->name) return *kernel;
    names.append(names.empty() ? "" : ", ").append(kernel->name);
  }
  throw Refusal("LUTLM_KERNEL is " + in_quotes(name) +
                ", which this library cannot run here; unset it, or choose from " + names + ".");
}

}  // namespace lutlm
