"""What a back-off model's predictions sum to, and making them sum to 1."""

from __future__ import annotations

import numpy as np

from lutlm.ngram.levels import (
    Level,
    Levels,
    Nodes,
    contexts_in_use,
    links,
    to_logs,
    to_probabilities,
)
from lutlm.support.arrays import Floats, sum_by

_LEAST_MASS = 1e-6  # any less is lost in the rounding of 32-bit logarithms


def range_of_sums(levels: Levels, end: int) -> tuple[float, float]:
    """The least and the greatest sum of the predictions in any context."""
    inherited = _unigram_sums(levels[0])
    extremes, begin = [inherited[0]], len(inherited) - 1
    in_use = contexts_in_use(levels, end)
    for below, used, (level, parents, suffixes) in zip(levels, in_use, links(levels), strict=False):
        own, rest = _masses(below, level, parents, suffixes, inherited, begin)
        sums = own + np.where(rest > 0, to_probabilities(below.backoffs), 0) * rest
        extremes += [sums[used].min(), sums[used].max()] if used.any() else []
        inherited = sums[suffixes]
    return float(min(extremes)), float(max(extremes))


def normalised(levels: Levels) -> list[Level]:
    """Scale the unigrams, and work out each back-off from the probabilities that are listed.

    A context whose listed words leave nothing over, or leave no word out, is scaled as a whole.
    """
    result = [_scaled(levels[0], _unigram_sums(levels[0]))]
    inherited, begin = _unigram_sums(result[0]), len(levels[0].words) - 1
    for level, parents, suffixes in links(levels):
        own, rest = _masses(result[-1], level, parents, suffixes, inherited, begin)
        has_room = (own < 1 - _LEAST_MASS) & (rest > _LEAST_MASS)
        backoffs = to_probabilities(np.minimum(result[-1].backoffs, 0))
        backoffs[has_room] = (1 - own[has_room]) / rest[has_room]
        sums = np.where(has_room, 1, own + backoffs * rest)
        sums[sums == 0] = 1  # nothing can follow, and no scale would change that
        result[-1] = result[-1]._replace(backoffs=to_logs(backoffs / sums))
        result.append(_scaled(level, sums[parents]))
        inherited = np.ones(len(suffixes))
    return result


def _unigram_sums(unigrams: Level) -> Floats:
    return np.full(len(unigrams.words), to_probabilities(unigrams.log_probs[:-1]).sum())


def _masses(
    below: Level, level: Level, parents: Nodes, suffixes: Nodes, inherited: Floats, begin: int
) -> tuple[Floats, Floats]:
    """For each context: what its listed words get, and what the others get one order down."""
    predicted, count = level.words != begin, len(below.words)
    own = sum_by(parents, predicted * to_probabilities(level.log_probs), count)
    shadowed = sum_by(parents, predicted * to_probabilities(below.log_probs)[suffixes], count)
    # Where every word is listed, a huge back-off must not magnify the rounding of this difference.
    complete = sum_by(parents, predicted, count) == begin
    return own, np.where(complete, 0, np.maximum(inherited - shadowed, 0))


def _scaled(level: Level, sums: Floats) -> Level:
    return level._replace(log_probs=np.minimum(level.log_probs - to_logs(sums + (sums == 0)), 0))
