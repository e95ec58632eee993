// Gives each signal of an assembly a place in a frame of bytes, and its arrays the kernels' form.
#pragma once

#include "assembly/program.h"
#include "assembly/stages.h"

namespace lutlm {

// A frame starts with the state, in the form that `Program.memory_layout` defines in Python.
Program lay_out(const stages::Assembly& assembly);

}  // namespace lutlm
