#include "automata/refine.h"

#include <numeric>
#include <utility>

#include "support/checks.h"
#include "support/interrupt_check.h"

namespace lutlm {
namespace {

// A block is a range of `states`, with its marked ones first.
struct Partition {
  struct Block {
    size_t first, stop, marked;
  };

  explicit Partition(View<int64_t> given) : states(given.size), place(given.size), of(given.size) {
    std::iota(states.begin(), states.end(), 0);
    std::sort(states.begin(), states.end(),
              [&](size_t a, size_t b) { return given[a] < given[b]; });
    for (size_t at = 0; at < states.size(); at++) {
      if (!at || given[states[at]] != given[states[at - 1]]) blocks.push_back({at, at, 0});
      blocks.back().stop++;
      place[states[at]] = at;
      of[states[at]] = blocks.size() - 1;
    }
  }

  void mark(size_t state) {
    Block& block = blocks[of[state]];
    const size_t slot = block.first + block.marked;
    if (place[state] < slot) return;
    if (!block.marked++) touched.push_back(of[state]);
    const size_t other = states[slot];
    std::swap(states[slot], states[place[state]]);
    std::swap(place[other], place[state]);
  }

  // The smaller part becomes the new block, so a state is in a new block at most log2(n) times.
  void split_marked() {
    for (const size_t number : touched) {
      Block& block = blocks[number];
      const size_t middle = block.first + std::exchange(block.marked, 0);
      if (middle == block.stop) continue;
      const Block part = middle - block.first <= block.stop - middle
                             ? Block{std::exchange(block.first, middle), middle, 0}
                             : Block{middle, std::exchange(block.stop, middle), 0};
      for (size_t at = part.first; at < part.stop; at++) of[states[at]] = blocks.size();
      blocks.push_back(part);
    }
    touched.clear();
  }

  std::vector<size_t> states, place, touched;
  std::vector<int64_t> of;
  std::vector<Block> blocks;
};

}  // namespace

std::vector<int64_t> refine(View<int64_t> blocks, View<int64_t> sources, View<int64_t> labels,
                            View<int64_t> targets) {
  require(sources.size == labels.size && sources.size == targets.size, "the arcs differ in size");
  require_range(sources, 0, blocks.size);
  require_range(targets, 0, blocks.size);

  using Entrance = std::pair<int64_t, int64_t>;  // label, source
  std::vector<size_t> offsets(blocks.size + 2);
  for (const int64_t target : targets) offsets[target + 2]++;
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<Entrance> entrances(targets.size), gathered;
  for (size_t arc = 0; arc < targets.size; arc++)
    entrances[offsets[targets[arc] + 1]++] = {labels[arc], sources[arc]};

  // Every block splits the others once. Hopcroft may skip one, but only if no arc is missing.
  Partition partition(blocks);
  InterruptCheck interrupts;
  for (size_t splitter = 0; splitter < partition.blocks.size(); splitter++) {
    interrupts.check(1 + gathered.size());
    gathered.clear();
    const Partition::Block block = partition.blocks[splitter];
    for (size_t at = block.first; at < block.stop; at++) {
      const size_t state = partition.states[at];
      gathered.insert(gathered.end(), entrances.begin() + offsets[state],
                      entrances.begin() + offsets[state + 1]);
    }
    std::sort(gathered.begin(), gathered.end());
    for (size_t at = 0; at < gathered.size(); at++) {
      partition.mark(gathered[at].second);
      if (at + 1 == gathered.size() || gathered[at + 1].first != gathered[at].first)
        partition.split_marked();
    }
  }
  return std::move(partition.of);
}

}  // namespace lutlm
