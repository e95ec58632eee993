// From an assembly's stored stages to its engine. The kernels follow its indices without looking,
// so nothing may reach them that has not been checked on this way.
#pragma once

#include "assembly/assembly_engine.h"
#include "container/container.h"

namespace lutlm {

// It keeps nothing of the arrays. Throws std::invalid_argument, or a Refusal.
std::unique_ptr<AssemblyEngine> load_assembly(const Contents& contents,
                                              const Vocabulary& vocabulary, const Kernel& kernel);

}  // namespace lutlm
