// Which kernels this CPU can run.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/kernel.h"

namespace lutlm {

// Fastest first.
const std::vector<const Kernel*>& available_kernels();

// Throws std::invalid_argument unless the kernel is available.
const Kernel& find_kernel(std::string_view name);

}  // namespace lutlm
