// States come from the caller, so every index is held inside its table whatever a frame holds.
#include "assembly/direct.h"

#include <algorithm>
#include <cstring>

namespace lutlm {
namespace {

constexpr int kAnyFanIn = -1;

template <int FanIn>
void step_machines(const Direct stage, uint8_t* frame, size_t token) {
  const int fan_in = FanIn == kAnyFanIn ? stage.fan_in : FanIn;
  uint8_t *cells = frame + stage.cells, *outputs = stage.outputs ? frame + stage.spare : cells;
  for (ptrdiff_t machine = 0; machine < stage.machines; machine++) {
    size_t entry = cells[machine] * stage.tokens + token;
    for (int input = 0; input < fan_in; input++)
      entry = entry * stage.radices[input] + frame[stage.sources[machine * fan_in + input]];
    entry = machine * stage.entries + std::min(entry, stage.entries - 1);
    cells[machine] = stage.transitions[entry];
    if (stage.outputs) outputs[machine] = stage.outputs[entry];
  }
  std::memcpy(frame + stage.target, outputs, stage.machines);
}

}  // namespace

void run(const Direct stage, Frames frames, const int32_t* tokens) {
  constexpr decltype(&step_machines<0>) kUnrolled[] = {step_machines<0>, step_machines<1>,
                                                       step_machines<2>, step_machines<3>};
  const auto step = stage.fan_in < 4 ? kUnrolled[stage.fan_in] : step_machines<kAnyFanIn>;
  for (int lane = 0; lane < frames.count; lane++)
    step(stage, frames.first + lane * frames.stride, stage.reads_token ? tokens[lane] : 0);
}

void run(const Codebook stage, Frames frames) {
  for (int lane = 0; lane < frames.count; lane++) {
    uint8_t* frame = frames.first + lane * frames.stride;
    const auto code = [&](ptrdiff_t at) {
      return at * stage.codes + std::min<int>(frame[stage.sources[at]], stage.codes - 1);
    };
    if (stage.width == 1)
      for (ptrdiff_t at = 0; at < stage.count; at++)
        frame[stage.target + at] = static_cast<uint8_t>(stage.levels[code(at)]);
    else
      for (ptrdiff_t at = 0; at < stage.count; at++)
        std::memcpy(frame + stage.target + at * stage.width, stage.levels + code(at) * stage.width,
                    stage.width);
  }
}

void run(const Total stage, Frames frames) {
  for (int lane = 0; lane < frames.count; lane++) {
    uint8_t* frame = frames.first + lane * frames.stride;
    for (int first = 0; first < stage.width; first += kVectorBytes) {
      int32_t totals[kVectorBytes];
      std::fill_n(totals, kVectorBytes, (1 << stage.shift >> 1) - stage.floor);
      for (int source = 0; source < stage.count; source++) {
        const uint8_t* levels = frame + stage.sources[source] + first;
        for (int at = 0; at < kVectorBytes; at++) totals[at] += levels[at];
      }
      // Not the padding, which must stay 0 where the signal is part of a state.
      const int count = std::min(kVectorBytes, stage.width - first);
      for (int at = 0; at < count; at++)
        frame[stage.target + first + at] =
            static_cast<uint8_t>(std::clamp(totals[at] >> stage.shift, 0, int{INT8_MAX}));
    }
  }
}

}  // namespace lutlm
