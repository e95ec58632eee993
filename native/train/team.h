// Threads that do one piece of work together, with a barrier that spins and then sleeps.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>

namespace lutlm {

class Team {
 public:
  // Calls `work(team, worker)` on each of `size` threads, this one among them, and passes on the
  // first exception. Returns the share of their time that the workers spent asleep at the barrier.
  static double run(int size, const std::function<void(Team&, int)>& work);

  int size() const { return size_; }
  // Waits until every worker has arrived. All that they wrote before is then visible.
  void barrier() { wait_for(arrive()); }
  // The same in two halves, between which a worker may do work of its own.
  using Phase = uint64_t;
  Phase arrive();
  void wait_for(Phase phase);

 private:
  using Clock = std::chrono::steady_clock;
  struct Abandoned {};

  explicit Team(int size) : size_(size) {}
  void abandon(std::exception_ptr error);

  const int size_;
  alignas(64) std::atomic<uint64_t> arrivals_{0};
  alignas(64) std::atomic<int> sleepers_{0};
  std::mutex mutex_;  // for the rest
  std::condition_variable wake_;
  std::exception_ptr error_;
  Clock::duration asleep_{};
};

}  // namespace lutlm
