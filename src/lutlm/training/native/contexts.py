"""Choosing the runs of tokens that the context machine keeps, in one pass for each length."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.compiled.tree_stages import ContextMachine
from lutlm.support import extension
from lutlm.support.arrays import Flags, Floats
from lutlm.text.id_arrays import Ids, as_plain
from lutlm.training.data.corpus import TrainingData

NAME = "context"
_MINIMUM_COUNT = 3
_WORD_WORTH = 8  # a row does a word as much good as a run that is seen this many times as often
_TABLE_BITS = 16, 23  # of the slots that runs are counted in, each of 12 bytes
_UNSEEN_COUNT = 0.1


@dataclass(frozen=True)
class CountedContexts:
    machine: ContextMachine
    counts: Floats  # how often each context ends a prefix; never more than its suffix or prefix

    @property
    def token_counts(self) -> Floats:
        return self.counts[: self.machine.tokens]

    def most_useful(self, rows: int) -> Flags:
        """With each run come its prefix and its suffix, since of equals the earlier is taken."""
        chosen = np.zeros(len(self.counts), bool)
        chosen[np.argsort(-self._worth(), kind="stable")[:rows]] = True
        return chosen & (self.counts >= 1)

    def keeping(self, rows: int) -> CountedContexts:
        """Every token, and the runs that are worth one of so many rows."""
        tokens, kept = self.machine.tokens, self.most_useful(rows)
        kept[:tokens] = True
        numbers, runs = (kept.cumsum() - 1).astype(np.int32), kept[tokens:]
        prefixes, last_tokens = numbers[self.machine.prefixes[runs]], self.machine.last_tokens[runs]
        return CountedContexts(
            ContextMachine(NAME, tokens, prefixes, last_tokens), self.counts[kept]
        )

    def count_to_beat(self, rows: int) -> int:
        worth = np.sort(self._worth())
        return max(_MINIMUM_COUNT, int(worth[-rows]) if rows <= len(worth) else 0)

    def _worth(self) -> Floats:
        return np.append(_WORD_WORTH * self.token_counts, self.counts[self.machine.tokens :])


def choose_contexts(data: TrainingData, rows: int, longest_run: int) -> CountedContexts:
    none, tokens = np.zeros(0, np.int32), len(data.vocabulary.tokens)
    counts = data.swaps.expected_counts(data.counts) + _UNSEEN_COUNT
    found = CountedContexts(ContextMachine(NAME, tokens, none, none), counts)
    bits = int(np.clip(len(data.train).bit_length(), *_TABLE_BITS))
    for length in range(1, longest_run if rows else 1):
        least, machine = found.count_to_beat(rows), found.machine
        extendable = (found.counts >= least).view(np.uint8)
        counter = extension.core.RunCounter(
            native_contexts(machine), extendable, length, data.vocabulary.end, bits
        )
        for ids in _parts(data):
            counter.add(ids)
        found = _with_runs(found, counter.seen_at_least(least).reshape(-1, 3)).keeping(rows)
    return found


def count_contexts(data: TrainingData, machine: ContextMachine) -> CountedContexts:
    """For contexts that were chosen on another text."""
    native, end = native_contexts(machine), data.vocabulary.end
    counts = np.zeros(machine.contexts)
    for ids in _parts(data):
        counts += np.bincount(native.match(end, ids), minlength=len(counts))
    # A context ends wherever a longer one that ends with it does.
    contexts, longest = np.arange(len(counts)), counts.copy()
    while (is_run := machine.suffixes[contexts] >= 0).any():
        contexts, longest = machine.suffixes[contexts[is_run]], longest[is_run]
        counts += np.bincount(contexts, longest, len(counts))
    return CountedContexts(machine, counts + _UNSEEN_COUNT)


def native_contexts(machine: ContextMachine) -> extension.core.Contexts:
    return extension.core.Contexts(machine.tokens, machine.prefixes, machine.last_tokens)


def _parts(data: TrainingData) -> Iterator[Ids]:
    random = np.random.default_rng(0)
    return (
        as_plain(data.swaps.apply(ids, random), data.vocabulary.end) for ids in data.train.parts()
    )


def _with_runs(found: CountedContexts, runs: NDArray[np.int32]) -> CountedContexts:
    """`runs` has a prefix, a last token and a count for each."""
    prefixes, last_tokens, counts = runs[np.lexsort((runs[:, 1], runs[:, 0], -runs[:, 2]))].T
    old = found.machine
    machine = ContextMachine(
        NAME, old.tokens, np.append(old.prefixes, prefixes), np.append(old.last_tokens, last_tokens)
    )
    # The counts of shorter runs may be a little low.
    shorter = np.minimum(found.counts[prefixes], found.counts[machine.suffixes[old.contexts :]])
    return CountedContexts(machine, np.append(found.counts, np.minimum(counts, shorter)))
