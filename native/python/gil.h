// Letting go of the GIL, and calling back into Python, in ways that survive Python's exit.
//
// Python before 3.14 ends a daemon thread that wants the GIL at exit by unwinding its stack. That
// aborts the process if it meets C++ frames, so here such a thread sleeps until the process is
// gone, as it does from 3.14 on.
#pragma once

#include <nanobind/nanobind.h>

namespace nb = nanobind;

namespace lutlm {

class ReleasedGil {
 public:
  ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ~ReleasedGil();
};

// For `atexit`. SentencePiece's own binding ends such a thread in `std::terminate`, which from then
// on makes it sleep too.
void outlast_daemon_threads();

// For `on_interrupt_check`. It throws what a signal's handler raises.
void check_signals();

nb::object call_with(nb::handle function, const nb::tuple& arguments);

template <typename... Arguments>
nb::object call_python(nb::handle function, Arguments&&... arguments) {
  return call_with(function, nb::make_tuple(std::forward<Arguments>(arguments)...));
}

}  // namespace lutlm
