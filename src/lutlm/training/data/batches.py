"""The last stage of a corpus: from ids to held-out text and shuffled batches."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lutlm.support import extension
from lutlm.support.arrays import Flags
from lutlm.text.id_arrays import RUNS_ON, IdFile, Ids, as_plain, sentence_stops

PADDING = -1
_HELD_OUT_SHARE = 0.05
_HELD_OUT_TOKENS = (100, 60_000)
_HELD_OUT_STRETCHES = 20
_FEWEST_TOKENS_TO_HOLD_OUT_FROM = 1000
_HIGHEST_UNKNOWN_RATE = 0.7


def hold_out(ids: IdFile, end: int) -> tuple[IdFile, Ids | None]:
    """Split into training and validation ids; the latter is None if there is too little text.

    The held-out sentences are stretches spread through the text, so that each file of a folder
    has its share. Where sentences are too long for that, the last line is cut.
    """
    if len(ids) < _FEWEST_TOKENS_TO_HOLD_OUT_FROM:
        return ids, None
    wanted = int(np.clip(_HELD_OUT_SHARE * len(ids), *_HELD_OUT_TOKENS))
    train = IdFile()
    if wanted / 2 <= sum(held.sum() for _, held in _stretches(ids, end, wanted)) <= 2 * wanted:
        valid = []
        for part, held in _stretches(ids, end, wanted):
            train.append(part[~held])
            valid.append(part[held])
        return train, np.concatenate(valid)
    cut, first = len(ids) - wanted, len(ids) - 2 * wanted
    stops = first + sentence_stops(as_plain(ids.read(first), end), end)
    nearest_stop = int(stops[np.abs(stops - cut).argmin()])
    cuts_a_line = abs(nearest_stop - cut) > wanted / 2
    cut = cut if cuts_a_line else nearest_stop
    for part in ids.parts(cut - 1 + cuts_a_line):
        train.append(part)
    train.append(np.array([end], np.int32))
    return train, ids.read(cut)


def _stretches(ids: IdFile, end: int, wanted: int) -> Iterator[tuple[Ids, Flags]]:
    """Each part of the text, and whether each of its tokens' sentences starts in a stretch."""
    period, first, last_start = len(ids) / _HELD_OUT_STRETCHES, 0, 0
    for part in ids.parts():
        stops = sentence_stops(part, end)
        starts = np.append(last_start, first + stops)
        held = starts % period >= period - wanted / _HELD_OUT_STRETCHES
        yield part, held.repeat(np.diff(stops, prepend=0, append=len(part)))
        first, last_start = first + len(part), starts[-1]


@dataclass(frozen=True)
class UnknownSwaps:
    """Teaches `<unk>` by putting it in place of the rarest words, afresh in each epoch."""

    unknown: int
    rare: Flags  # for each token of the vocabulary
    rate: float

    @classmethod
    def plan(
        cls, counts: NDArray[np.int64], end: int, unknown: int, marks_unknowns: bool
    ) -> UnknownSwaps:
        already_taught, counts = marks_unknowns and counts[unknown] > 0, counts.copy()
        counts[[end, unknown]] = 0
        if already_taught or not counts.any():
            return cls(unknown, np.zeros(len(counts), bool), 0.0)
        rare = counts == counts[counts > 0].min()
        # Good-Turing: new text has N1 unseen words for every 2 N2 words that were seen once.
        once, twice = int((counts == 1).sum()), int((counts == 2).sum())
        rate = once / (once + 2 * twice) if once else 1 / counts[rare].sum()
        return cls(unknown, rare, min(rate, _HIGHEST_UNKNOWN_RATE))

    def apply(self, ids: Ids, random: np.random.Generator) -> Ids:
        if not self.rare.any():
            return ids.copy()
        swapped, positions = ids.copy(), np.flatnonzero(self.rare[ids] & (ids != RUNS_ON))
        swapped[positions[random.random(len(positions)) < self.rate]] = self.unknown
        return swapped

    def expected_counts(self, counts: NDArray[np.int64]) -> NDArray[np.float64]:
        moved = self.rate * counts * self.rare
        expected = counts - moved
        expected[self.unknown] += moved.sum()
        return np.asarray(expected, np.float64)


def shuffle_sentences(ids: Ids, end: int, random: np.random.Generator) -> Ids:
    stops = sentence_stops(ids, end)
    order = random.permutation(len(stops))
    if not extension.MISSING:
        return extension.core.reorder_lines(ids, stops, order)
    lengths = np.diff(stops, prepend=0)
    sources = np.repeat(stops[order] - np.cumsum(lengths[order]), lengths[order])
    sources += np.arange(len(ids))
    return np.take(ids, sources)


def as_streams(ids: Ids, end: int, streams: int) -> tuple[Ids, Ids]:
    """Inputs and targets, each (time, stream): the text cut into equal parts."""
    length = -(-len(ids) // streams)
    return _side_by_side(ids, end, length * np.arange(1, streams))


def as_sentence_streams(ids: Ids, end: int, streams: int) -> tuple[Ids, Ids]:
    """As `as_streams`, but cut only between sentences, so that no token loses its context.

    A document is cut too, if that keeps the streams even.
    """
    stops = sentence_stops(ids, end)
    if np.diff(stops, prepend=0).max() > 2 * len(ids) / streams:
        stops = sentence_stops(as_plain(ids, end), end)
    cuts = stops[stops.searchsorted(np.linspace(0, len(ids), streams + 1)[1:])]
    return _side_by_side(ids, end, np.unique(cuts)[:-1])


def _side_by_side(ids: Ids, end: int, cuts: NDArray[np.int64]) -> tuple[Ids, Ids]:
    parts = np.split(ids, cuts)
    shape = len(parts), max(map(len, parts))
    inputs, targets = np.full(shape, end, np.int32), np.full(shape, PADDING, np.int32)
    previous = end
    for stream, part in enumerate(parts):
        if len(part):
            inputs[stream, 0], inputs[stream, 1 : len(part)] = previous, part[:-1]
            targets[stream, : len(part)], previous = part, part[-1]
    return inputs.T, targets.T
