"""Interpolated modified Kneser-Ney (Chen & Goodman 1998), as KenLM's `lmplz` estimates it.

Each order is read from start to end, a part at a time, so the same steps serve on disk.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lutlm.errors import LutlmWarning
from lutlm.ngram.estimation.counting import NODE, Counts, count
from lutlm.ngram.estimation.scratch import ScatteredFloats, ScratchArray, ScratchFile, Workspace
from lutlm.ngram.levels import Level, Nodes, to_logs
from lutlm.support import extension
from lutlm.support.arrays import Flags, Floats, Indices, sum_by
from lutlm.text.id_arrays import IdFile, Ids
from lutlm.text.vocabulary import Vocabulary

FALLBACK_DISCOUNTS = 0.5, 1.0, 1.5

_Records: TypeAlias = NDArray[Any]  # of `NODE`


class ScratchLevel(NamedTuple):
    """The arrays of a `Level`."""

    words: ScratchArray
    log_probs: ScratchArray
    backoffs: ScratchArray
    children: ScratchArray

    @classmethod
    def empty(cls, file: ScratchFile | None) -> ScratchLevel:
        return cls(
            *(ScratchArray(dtype, file) for dtype in (np.int32, np.float32, np.float32, np.int32))
        )

    def read(self) -> Level:
        return Level(*(array[:] for array in self))


def kneser_ney(
    ids: Ids | IdFile, vocabulary: Vocabulary, order: int, prune: Sequence[int] = ()
) -> tuple[Vocabulary, list[Level]]:
    """`prune` has a threshold for each order, or none. It may take words out of the vocabulary."""
    vocabulary, levels = kneser_ney_in(Workspace(), ids, vocabulary, order, prune)
    return vocabulary, [levels.pop(0).read() for _ in range(order)]


def kneser_ney_in(
    space: Workspace, ids: Ids | IdFile, vocabulary: Vocabulary, order: int, prune: Sequence[int]
) -> tuple[Vocabulary, list[ScratchLevel]]:
    begin, prune = len(vocabulary.tokens), prune or [0] * order
    orders = count(ids, begin, vocabulary.end, order, space)
    kept_words = orders[0].nodes[:]["raw"] > (prune[0] or -1)
    kept_words[[vocabulary.end, vocabulary.unknown, begin]] = True
    word_numbers = kept_words.cumsum(dtype=np.int32) - 1

    def kept_of(depth: int, nodes: _Records) -> Flags:
        return np.asarray(nodes["raw"] > prune[depth] if depth else kept_words[nodes["word"]])

    file, failed = space.new_file(), []
    levels = [ScratchLevel.empty(file) for _ in range(order)]
    below = ScratchArray(NODE, None)  # the empty context, whose children are the unigrams
    below.append(np.array([(0, 0, 0, begin + 1)], NODE))
    lower: Floats | ScatteredFloats = np.broadcast_to(1 / (kept_words.sum() - 1), begin + 1)
    for depth, level in enumerate(levels):
        counts = orders.pop(0)
        discounts = _discounts(counts.nodes.parts(space.part))
        if discounts is None and len(counts.nodes):
            failed.append(depth + 1)
        upper = ScatteredFloats(len(counts.lefts), space)
        send_up = _sender_to_next_order(counts, upper, begin, space.part)
        for parents, span in _families(below, space.part):
            nodes, owners = counts.nodes[span], np.arange(len(parents)).repeat(parents["children"])
            kept = kept_of(depth, nodes)
            probabilities, left_over = _interpolate(
                owners, len(parents), _adjusted(nodes), kept, discounts, lower[span]
            )
            if depth:
                sizes = np.bincount(owners[kept], minlength=len(parents))
                firsts = len(level.words) + sizes.cumsum() - sizes
                kept_parents = kept_of(depth - 1, parents)
                levels[depth - 1].children.append(firsts[kept_parents])
                levels[depth - 1].backoffs.append(to_logs(left_over[kept_parents]))
            else:
                probabilities[begin] = 1
            level.words.append(word_numbers[nodes["word"][kept]])
            level.log_probs.append(to_logs(probabilities[kept]))
            send_up(nodes["lefts"], probabilities)
        if depth:
            levels[depth - 1].children.append(np.array([len(level.words)]))
        below, lower = counts.nodes, upper
    _warn_of_fallback(failed)
    if not kept_words.all():
        tokens = (
            token for token, stays in zip(vocabulary.tokens, kept_words, strict=False) if stays
        )
        vocabulary = Vocabulary(vocabulary.tokenizer, tuple(tokens))
    return vocabulary, levels


def _families(parents: ScratchArray, most: int) -> Iterator[tuple[_Records, slice]]:
    """Some parents at a time, and where all their children are."""
    first = 0
    for part in parents.parts(most):
        for span, size in _spans(part["children"], most):
            yield part[span], slice(first, first := first + size)


def _spans(sizes: Nodes, most: int) -> Iterator[tuple[slice, int]]:
    """Stretches that add up to `most` or less, or else are one item, each with its sum."""
    totals, first, before = sizes.cumsum(dtype=np.int64), 0, 0
    while first < len(sizes):
        stop = max(first + 1, int(totals.searchsorted(before + most, "right")))
        yield slice(first, stop), int(totals[stop - 1]) - before
        first, before = stop, int(totals[stop - 1])


def _sender_to_next_order(
    counts: Counts, upper: ScatteredFloats, begin: int, most: int
) -> Callable[[Nodes, Floats], None]:
    """Gives each n-gram's probability, in turn, to those of the next order that end with it.

    The n-grams that start with one word are sorted by the rest, so each word needs only a cursor.
    """
    sizes, first = np.zeros(begin + 1, np.int32), 0
    for lefts in counts.lefts.parts(most):
        extension.core.take_places(sizes, lefts)
    cursors = sizes.cumsum(dtype=np.int32) - sizes

    def send_up(lefts: Nodes, probabilities: Floats) -> None:
        nonlocal first
        for span, size in _spans(lefts, most):
            words = counts.lefts[first : (first := first + size)]
            places = extension.core.take_places(cursors, words)
            upper.put(places, probabilities[span].repeat(lefts[span]))

    return send_up


def _adjusted(nodes: _Records) -> Nodes:
    """Below the top order, the number of distinct words before an n-gram, if any can be."""
    return np.where(nodes["lefts"], nodes["lefts"], nodes["raw"])


def _discounts(parts: Iterator[_Records]) -> tuple[float, ...] | None:
    """For counts of 1, 2, and 3 or more. None where the formula gives nothing usable."""
    each = (np.bincount(np.minimum(_adjusted(nodes), 5), minlength=6) for nodes in parts)
    tally = sum(each, np.zeros(6, np.int64)).tolist()
    if not all(tally[1:4]):
        return None
    ratio = tally[1] / (tally[1] + 2 * tally[2])
    discounts = tuple(k - (k + 1) * ratio * tally[k + 1] / tally[k] for k in (1, 2, 3))
    return discounts if min(discounts) > 0 else None


def _interpolate(
    parents: Indices,
    contexts: int,
    adjusted: Nodes,
    kept: Flags,
    discounts: tuple[float, ...] | None,
    lower: Floats,
) -> tuple[Floats, Floats]:
    """Each n-gram's probability, and the mass that each context leaves to the order below."""
    taken = np.array([0, *(discounts or FALLBACK_DISCOUNTS)])[np.minimum(adjusted, 3)]
    taken[~kept] = adjusted[~kept]
    totals = sum_by(parents, adjusted, contexts)
    left_over = np.ones(contexts)
    np.divide(sum_by(parents, taken, contexts), totals, left_over, where=totals > 0)
    probabilities = np.subtract(adjusted, taken, out=taken)
    probabilities /= totals[parents]
    probabilities += left_over[parents] * lower
    return probabilities, left_over


def _warn_of_fallback(orders: list[int]) -> None:
    if orders:
        warnings.warn(
            "The text is too small, too repetitive or has too few distinct tokens to estimate "
            f"discounts for order {', '.join(map(str, orders))}, so they fall back to 0.5, 1 and "
            "1.5. The model is still normalised.",
            LutlmWarning,
            stacklevel=5,
        )
