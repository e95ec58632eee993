#include "train/team.h"

#include <thread>
#include <vector>

namespace lutlm {
namespace {

// Workers that all have a core arrive within microseconds. One that is later needs ours.
constexpr std::chrono::microseconds kLongestSpin{200};
constexpr int kSpinsBetweenLooks = 64;

void relax() {
#if defined(__GNUC__) && defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

}  // namespace

double Team::run(int size, const std::function<void(Team&, int)>& work) {
  Team team(size);
  const auto guarded = [&](auto job) {
    try {
      job();
    } catch (const Abandoned&) {
    } catch (...) {
      team.abandon(std::current_exception());
    }
  };
  const Clock::time_point began = Clock::now();
  std::vector<std::thread> others;
  guarded([&] {
    for (int worker = 1; worker < size; worker++)
      others.emplace_back([&, worker] { guarded([&] { work(team, worker); }); });
    work(team, 0);
  });
  for (std::thread& other : others) other.join();
  if (team.error_) std::rethrow_exception(team.error_);
  return team.asleep_.count() / (size * ((Clock::now() - began).count() + 1.0));
}

// A phase of the barrier is known by the count of arrivals that completes it.
Team::Phase Team::arrive() {
  if (size_ == 1) return 0;
  const uint64_t arrived = ++arrivals_, complete = (arrived + size_ - 1) / size_ * size_;
  if (arrived != complete) return complete;
  if (sleepers_) {
    const std::lock_guard<std::mutex> lock(mutex_);
    wake_.notify_all();
  }
  return 0;
}

void Team::wait_for(Phase complete) {
  if (!complete) return;
  Clock::time_point began{};
  do {
    for (int spin = 0; spin < kSpinsBetweenLooks; spin++, relax())
      if (arrivals_ >= complete) return;
    if (began == Clock::time_point{}) began = Clock::now();
  } while (Clock::now() - began < kLongestSpin);

  std::unique_lock<std::mutex> lock(mutex_);
  sleepers_++;
  wake_.wait(lock, [&] { return arrivals_ >= complete || error_; });
  sleepers_--;
  asleep_ += Clock::now() - began;
  if (error_) throw Abandoned{};
}

void Team::abandon(std::exception_ptr error) {
  const std::lock_guard<std::mutex> lock(mutex_);
  if (!error_) error_ = error;
  wake_.notify_all();
}

}  // namespace lutlm
