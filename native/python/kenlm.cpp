// KenLM's binary files.
#include "python/binding.h"

namespace lutlm {

void bind_kenlm(nb::module_&) {}

}  // namespace lutlm
