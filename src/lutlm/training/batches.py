"""From an array of ids to held-out text and shuffled batches."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lutlm.text.corpus import Ids, sentence_stops

PADDING = -1
_HELD_OUT_SHARE = 0.05
_HELD_OUT_TOKENS = (100, 60_000)
_HELD_OUT_STRETCHES = 20
_FEWEST_TOKENS_TO_HOLD_OUT_FROM = 1000
_HIGHEST_UNKNOWN_RATE = 0.7


def hold_out(ids: Ids, end: int) -> tuple[Ids, Ids | None]:
    """Split into training and validation ids; the latter is None if there is too little text.

    The held-out sentences are stretches spread through the text, so that each file of a folder
    has its share. Where sentences are too long for that, the last line is cut.
    """
    if len(ids) < _FEWEST_TOKENS_TO_HOLD_OUT_FROM:
        return ids, None
    wanted = int(np.clip(_HELD_OUT_SHARE * len(ids), *_HELD_OUT_TOKENS))
    stops = sentence_stops(ids, end)
    lengths = np.diff(stops, prepend=0)
    period = len(ids) / _HELD_OUT_STRETCHES
    held = (stops - lengths) % period >= period - wanted / _HELD_OUT_STRETCHES
    if wanted / 2 <= lengths[held].sum() <= 2 * wanted:
        held_tokens = np.repeat(held, lengths)
        return ids[~held_tokens], ids[held_tokens]
    cut = len(ids) - wanted
    nearest_stop = stops[np.abs(stops - cut).argmin()]
    if abs(nearest_stop - cut) <= wanted / 2:
        return ids[:nearest_stop], ids[nearest_stop:]
    return np.append(ids[:cut], np.int32(end)), ids[cut:]


@dataclass(frozen=True)
class UnknownSwaps:
    """Teaches `<unk>` by putting it in place of the rarest words, afresh in each epoch."""

    unknown: int
    positions: NDArray[np.intp]
    rate: float

    @classmethod
    def plan(cls, ids: Ids, end: int, unknown: int, marks_unknowns: bool) -> UnknownSwaps:
        counts = np.bincount(ids, minlength=max(end, unknown) + 1)
        already_taught = marks_unknowns and counts[unknown] > 0
        counts[[end, unknown]] = 0
        if already_taught or not counts.any():
            return cls(unknown, np.zeros(0, np.intp), 0.0)
        positions = np.flatnonzero((counts == counts[counts > 0].min())[ids])
        # Good-Turing: new text has N1 unseen words for every 2 N2 words that were seen once.
        once, twice = int((counts == 1).sum()), int((counts == 2).sum())
        rate = once / (once + 2 * twice) if once else 1 / len(positions)
        return cls(unknown, positions, min(rate, _HIGHEST_UNKNOWN_RATE))

    def apply(self, ids: Ids, random: np.random.Generator) -> Ids:
        swapped = ids.copy()
        swapped[self.positions[random.random(len(self.positions)) < self.rate]] = self.unknown
        return swapped

    def expected_counts(self, ids: Ids, vocabulary_size: int) -> NDArray[np.float64]:
        moved = self.rate * np.bincount(ids[self.positions], minlength=vocabulary_size)
        counts = np.bincount(ids, minlength=vocabulary_size) - moved
        counts[self.unknown] += moved.sum()
        return np.asarray(counts, np.float64)


def shuffle_sentences(ids: Ids, end: int, random: np.random.Generator) -> Ids:
    stops = sentence_stops(ids, end)
    lengths = np.diff(stops, prepend=0)
    order = random.permutation(len(stops))
    sources = np.repeat(stops[order] - np.cumsum(lengths[order]), lengths[order])
    sources += np.arange(len(ids))
    return np.take(ids, sources)


def as_streams(ids: Ids, end: int, streams: int) -> tuple[Ids, Ids]:
    """Inputs and targets, each (time, stream): the text cut into equal parts."""
    length = -(-len(ids) // streams)
    return _side_by_side(ids, end, length * np.arange(1, streams))


def as_sentence_streams(ids: Ids, end: int, streams: int) -> tuple[Ids, Ids]:
    """As `as_streams`, but cut only between sentences, so that no token loses its context."""
    stops = sentence_stops(ids, end)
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
