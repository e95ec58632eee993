#include "python/gil.h"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <thread>
#include <utility>

namespace lutlm {
namespace {

thread_local PyThreadState* released = nullptr;

[[noreturn]] void sleep_for_ever() {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

// `call` is of Python's C API, out of which nothing comes but the end of the thread.
template <typename Call>
auto surviving_exit(Call call) {
  try {
    return call();
  } catch (...) {
    sleep_for_ever();
  }
}

void take_gil() {
  surviving_exit([] { PyEval_RestoreThread(std::exchange(released, nullptr)); });
}

}  // namespace

ReleasedGil::ReleasedGil() { released = PyEval_SaveThread(); }

ReleasedGil::~ReleasedGil() {
  if (released) take_gil();
}

void outlast_daemon_threads() {
  // Atomic, since ThreadSanitizer cannot see that `set_terminate` publishes them.
  static std::atomic<std::thread::id> exiting;
  static std::atomic<std::terminate_handler> before;
  exiting = std::this_thread::get_id();
  if (!before) before = std::get_terminate();
  std::set_terminate([] {
    if (!Py_IsInitialized() && std::this_thread::get_id() != exiting.load()) sleep_for_ever();
    if (const std::terminate_handler handler = before) handler();
    std::abort();
  });
}

// An error leaves the GIL held, as making and passing it needs.
void check_signals() {
  const bool was_released = released;
  if (was_released) take_gil();
  if (surviving_exit(PyErr_CheckSignals)) throw nb::python_error();
  if (was_released) released = PyEval_SaveThread();
}

nb::object call_with(nb::handle function, const nb::tuple& arguments) {
  PyObject* result =
      surviving_exit([&] { return PyObject_Call(function.ptr(), arguments.ptr(), nullptr); });
  if (!result) throw nb::python_error();
  return nb::steal(result);
}

}  // namespace lutlm
