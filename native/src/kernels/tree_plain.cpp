// The reference for the other tree kernels, for any CPU.
#include <algorithm>
#include <cstring>

#include "kernel.h"

namespace lutlm {
namespace {

constexpr int kMostMachines = kMostSlices * kSlice;

void write_outputs(const uint8_t* cells, int width, int16_t* outputs) {
  for (int i = 0; i < width; i++)
    outputs[i] = static_cast<int16_t>(((cells[i] >> 4) - kMiddleState) * (cells[i] & 15));
}

int32_t entry(const int8_t* weights, const int16_t* outputs, int width, NodeScale scale, int side) {
  int32_t product = 0;
  for (int i = 0; i < width; i++) product += weights[i] * outputs[i];
  const auto scaled = static_cast<int32_t>(product * scale.multiplier + scale.offset);
  return 2 * std::clamp(scaled >> kMultiplierBits, -kLargestLogit, kLargestLogit) + side;
}

void blend(const uint8_t* row, bool restarts, uint8_t* cells) {
  uint8_t parts[3][kSlice];
  for (uint8_t* part : parts)
    for (int i = 0; i < kNibbleBytes; i++, row++)
      part[i] = *row & 15, part[kNibbleBytes + i] = *row >> 4;
  const auto& [values, keeps, gates] = parts;
  for (int i = 0; i < kSlice; i++) {
    const uint8_t state = restarts ? kMiddleState : cells[i] >> 4;
    const auto total = static_cast<uint8_t>(keeps[i] * state + (15 - keeps[i]) * values[i] + 7);
    cells[i] = static_cast<uint8_t>(total / 15 * 16 + gates[i]);
  }
}

void walk(const TreeTables& tables, TreeStep* steps, int count, const uint8_t* cells,
          uint8_t* following) {
  int16_t outputs[kMostMachines];
  std::memmove(following, cells, size_t{kSlice} * tables.slices);
  for (TreeStep* step = steps; step != steps + count; step++) {
    write_outputs(following, kSlice * tables.slices, outputs);
    step->score = step->leg->rest;
    for (const Leg* leg = step->leg; leg != tables.legs; leg = &tables.legs[leg->before])
      for (int n = 0; n < kTurnsAtOnce; n++)
        step->score += tables.scores[entry(tables.weights + kWeightUnit * leg->weights[n], outputs,
                                           kSlice * tables.slices,
                                           {leg->multipliers[n], leg->offsets[n]}, leg->sides[n])];
    for (int slice = 0; slice < tables.slices; slice++)
      blend(step->row + slice * kSliceRowBytes, step->restarts, following + slice * kSlice);
  }
}

void entries(const TreeTables& tables, const uint32_t* turns, int count, const uint8_t* cells,
             int32_t* entries) {
  int16_t outputs[kMostMachines];
  const int width = kSlice * tables.slices;
  write_outputs(cells, width, outputs);
  for (int at = 0; at < count; at++) {
    const size_t node = turns[at] / 2;
    entries[at] =
        entry(tables.weights + node * width, outputs, width, tables.scales[node], turns[at] % 2);
  }
}

}  // namespace

const TreeKernel kPlainTreeKernel{0, walk, entries};

}  // namespace lutlm
