// Which kernels this CPU can run.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/kernel.h"

namespace lutlm {

// Fastest first.
std::vector<const Kernel*> available_kernels();

// Throws a Refusal unless the kernel is available.
const Kernel& find_kernel(std::string_view name);

}  // namespace lutlm
