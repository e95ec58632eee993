#include "train/run_counter.h"

#include "support/checks.h"

namespace lutlm {

RunCounter::RunCounter(Contexts contexts, View<uint8_t> extendable, int length, int32_t end,
                       int bits)
    : contexts_(std::move(contexts)),
      extendable_(extendable.begin(), extendable.end()),
      end_(end),
      shift_(64 - bits),
      context_(end) {
  require(extendable.size == contexts_.size() && 4 <= bits && bits <= 30, "a size is out of range");
  require_range<int32_t>({&end, 1}, 0, contexts_.tokens());
  for (size_t context = 0; context < extendable.size; context++)
    if (contexts_.length(static_cast<int32_t>(context)) != length) extendable_[context] = 0;
  slots_ = allocate_large<Run>(size_ = size_t{1} << bits);
  std::fill_n(slots_.get(), size_, Run{});
}

void RunCounter::add(View<int32_t> ids) {
  require_range(ids, 0, contexts_.tokens());
  int32_t contexts[Contexts::kMostToMatch + 1];
  Run runs[Contexts::kMostToMatch];
  for (size_t first = 0; first < ids.size; first += Contexts::kMostToMatch) {
    const View<int32_t> part{&ids[first], std::min(ids.size - first, Contexts::kMostToMatch)};
    contexts_.match(contexts[0] = context_, part, contexts + 1);
    context_ = contexts[part.size];
    size_t count = 0;
    for (size_t at = 0; at < part.size; at++) {
      runs[count] = {contexts[at], part[at], 0};
      count += extendable_[contexts[at]] && extendable_[contexts[at + 1]] && part[at] != end_;
    }
    for (size_t n = 0; n < count; n++) prefetch(&slots_[home(runs[n].prefix, runs[n].token)]);
    for (size_t n = 0; n < count; n++) {
      Run& run = slot(runs[n].prefix, runs[n].token);
      used_ += !run.count;
      run = {runs[n].prefix, runs[n].token, run.count + (run.count < INT32_MAX)};
      if (used_ > size_ / 2) forget_rarest();
    }
  }
}

std::vector<RunCounter::Run> RunCounter::seen_at_least(uint32_t count) const {
  std::vector<Run> runs;
  for (size_t at = 0; at < size_; at++)
    if (slots_[at].count && slots_[at].count >= count) runs.push_back(slots_[at]);
  return runs;
}

RunCounter::Run& RunCounter::slot(int32_t prefix, int32_t token) {
  for (size_t at = home(prefix, token);; at = (at + 1) & (size_ - 1))
    if (Run& run = slots_[at]; !run.count || (run.prefix == prefix && run.token == token))
      return run;
}

void RunCounter::forget_rarest() {
  std::vector<Run> kept = seen_at_least(2);
  for (uint32_t least = 3; kept.size() > size_ / 4; least += least / 2) kept = seen_at_least(least);
  std::fill_n(slots_.get(), size_, Run{});
  for (const Run& run : kept) slot(run.prefix, run.token) = run;
  used_ = kept.size();
}

}  // namespace lutlm
