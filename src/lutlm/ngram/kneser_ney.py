"""Interpolated modified Kneser-Ney (Chen & Goodman 1998), as KenLM's `lmplz` estimates it."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm.arrays import Flags, Floats, Indices, run_starts, sum_by
from lutlm.errors import LutlmWarning, TooLargeError
from lutlm.memory import require_memory
from lutlm.ngram.levels import MOST_NGRAMS, Level, Nodes, to_logs, with_children
from lutlm.text.corpus import Ids
from lutlm.text.lexicon import Lexicon

FALLBACK_DISCOUNTS = 0.5, 1.0, 1.5
_KEYS_PER_PART = 1 << 14
_BYTES_PER_TOKEN, _BYTES_PER_NGRAM = 80, 36  # measured at the peak, and rounded up


@dataclass
class _Counts:
    """The distinct n-grams of one order, sorted."""

    parents: Nodes
    words: Nodes
    suffixes: Nodes
    raw: NDArray[np.int32]
    openers: slice  # those that start with `<s>`, which sorts last


def kneser_ney(
    ids: Ids, lexicon: Lexicon, order: int, prune: Sequence[int] = ()
) -> tuple[Lexicon, list[Level]]:
    """`prune` has a threshold for each order, or none. It may take words out of the lexicon."""
    orders = _count(ids, len(lexicon.tokens), lexicon.end, order)
    levels: list[Level] = []
    failed, lower, lower_kept = [], np.ones(1), np.ones(1, bool)  # the order below the first
    for depth in range(order):
        counts = orders.pop(0)
        adjusted = _adjusted(counts, orders[0] if orders else None)
        kept = counts.raw > prune[depth] if prune and prune[depth] else np.ones(len(adjusted), bool)
        if not depth:
            adjusted[-1] = 0  # `<s>` is never predicted
            kept[[lexicon.end, lexicon.unknown, -1]] = True
            word_numbers, lower = _numbers(kept), lower / (kept.sum() - 1)
            tokens = (token for token, stays in zip(lexicon.tokens, kept, strict=False) if stays)
            lexicon = Lexicon(lexicon.tokenizer, tuple(tokens))
        discounts = _discounts(adjusted)
        if discounts is None and len(adjusted):
            failed.append(depth + 1)
        probabilities, left_over = _interpolate(counts, adjusted, kept, discounts, lower)
        if depth:
            parents = _numbers(lower_kept)[counts.parents[kept]]
            levels[-1] = with_children(levels[-1], parents, to_logs(left_over[lower_kept]))
        else:
            probabilities[-1] = 1
        levels.append(Level(word_numbers[counts.words[kept]], to_logs(probabilities[kept])))
        lower, lower_kept = probabilities, kept
    _warn_of_fallback(failed)
    return lexicon, levels


def _count(ids: Ids, begin: int, end: int, order: int) -> list[_Counts]:
    text = np.insert(ids, np.append(0, np.flatnonzero(ids[:-1] == end) + 1), begin)
    if len(text) > MOST_NGRAMS:
        raise TooLargeError(f"The text has over {MOST_NGRAMS:,} tokens; use a part of it.")
    words, none = np.arange(begin + 1, dtype=np.int32), np.zeros(begin + 1, np.int32)
    raw = np.bincount(text, minlength=begin + 1).astype(np.int32)
    orders = [_Counts(none, words, none, raw, slice(begin, None))]
    # Where each occurrence starts, and the node that starts at each place of the text.
    starts, node_at = np.arange(len(text), dtype=np.int32), text.copy()
    for length in range(2, order + 1):
        starts = starts[text[starts + (length - 2)] != end]
        most_ngrams = len(starts) + sum(len(counts.words) for counts in orders)
        require_memory(
            _BYTES_PER_TOKEN * len(text) + _BYTES_PER_NGRAM * most_ngrams,
            f"Counting up to order {length} in {len(ids):,} tokens",
            "use a lower order or less text, or estimate on disk with lmplz and convert its file",
        )
        keys = node_at[starts].astype(np.int64) << 32 | text[starts + (length - 1)]
        for part in _unsorted_parts(keys) if length > 2 else [slice(None)]:
            by_key = keys[part].argsort()
            keys[part], starts[part] = keys[part][by_key], starts[part][by_key]
        del by_key
        firsts = run_starts(keys)
        raw = np.diff(firsts, append=len(keys)).astype(np.int32)
        keys = keys[firsts]
        parents, words = (keys >> 32).astype(np.int32), keys.astype(np.int32)
        openers = slice(int(parents.searchsorted(orders[-1].openers.start)), None)
        orders.append(_Counts(parents, words, node_at[starts[firsts] + 1], raw, openers))
        node_at[starts] = np.arange(len(raw), dtype=np.int32).repeat(raw)
    return orders


def _unsorted_parts(keys: Indices) -> list[slice]:
    """The keys' parents are in order already, so they can be sorted in parts that fit the cache."""
    cuts = keys.searchsorted(keys[_KEYS_PER_PART::_KEYS_PER_PART] >> 32 << 32).tolist()
    return [slice(first, stop) for first, stop in itertools.pairwise([0, *cuts, len(keys)])]


def _adjusted(counts: _Counts, above: _Counts | None) -> NDArray[Any]:
    """Below the top order, the number of distinct words before an n-gram, if any can be."""
    if above is None:
        return counts.raw.copy()
    adjusted = np.bincount(above.suffixes, minlength=len(counts.raw))
    adjusted[counts.openers] = counts.raw[counts.openers]
    return adjusted


def _discounts(adjusted: NDArray[Any]) -> tuple[float, ...] | None:
    """For counts of 1, 2, and 3 or more. None where the formula gives nothing usable."""
    tally = np.bincount(np.minimum(adjusted, 5), minlength=6).tolist()
    if not all(tally[1:4]):
        return None
    ratio = tally[1] / (tally[1] + 2 * tally[2])
    discounts = tuple(k - (k + 1) * ratio * tally[k + 1] / tally[k] for k in (1, 2, 3))
    return discounts if min(discounts) > 0 else None


def _interpolate(
    counts: _Counts,
    adjusted: NDArray[Any],
    kept: Flags,
    discounts: tuple[float, ...] | None,
    lower: Floats,
) -> tuple[Floats, Floats]:
    """Each n-gram's probability, and the share that each context leaves to the order below."""
    taken = np.array([0, *(discounts or FALLBACK_DISCOUNTS)])[np.minimum(adjusted, 3)]
    taken[~kept] = adjusted[~kept]
    totals = sum_by(counts.parents, adjusted, len(lower))
    left_over = np.ones(len(lower))
    np.divide(sum_by(counts.parents, taken, len(lower)), totals, left_over, where=totals > 0)
    probabilities = np.subtract(adjusted, taken, out=taken)
    probabilities /= totals[counts.parents]
    probabilities += left_over[counts.parents] * lower[counts.suffixes]
    return probabilities, left_over


def _numbers(kept: Flags) -> Nodes:
    return np.asarray(kept.cumsum(dtype=np.int32) - 1)


def _warn_of_fallback(orders: list[int]) -> None:
    if orders:
        warnings.warn(
            "The text is too small, too repetitive or has too few distinct tokens to estimate "
            f"discounts for order {', '.join(map(str, orders))}, so they fall back to 0.5, 1 and "
            "1.5. The model is still normalised.",
            LutlmWarning,
            stacklevel=4,
        )
