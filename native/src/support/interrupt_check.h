// The one way in which native code hears Ctrl-C: a long loop now and then lets the host stop it.
// The trainer needs no check. Python calls it for one short step at a time, and holds the signal
// back until the step has ended, so that the checkpoint is whole.
#pragma once

#include <chrono>
#include <cstddef>

namespace lutlm {

// Set once by the host. It may throw to end the work, and may itself call into the core.
inline void (*on_interrupt_check)() = nullptr;

class InterruptCheck {
 public:
  // `work` is in tokens or other steps of up to about a millisecond.
  void check(size_t work = 1) {
    if ((work_ += work) < kWorkBetweenChecks) return;
    work_ = 0;
    const Clock::time_point now = Clock::now();
    if (last_ == Clock::time_point{}) last_ = now;
    if (now - last_ < std::chrono::milliseconds{50} || !on_interrupt_check) return;
    on_interrupt_check();
    last_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr size_t kWorkBetweenChecks = 256;

  size_t work_ = 0;
  Clock::time_point last_;
};

}  // namespace lutlm
