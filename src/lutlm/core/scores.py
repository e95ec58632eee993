"""What scoring a text gives, and how the work is shared among threads."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from lutlm.errors import require_threads
from lutlm.text.id_arrays import Ids, Stops
from lutlm.text.sources import as_text

Lines: TypeAlias = Iterable[str] | Iterable[bytes]
_Result = TypeVar("_Result")

# Long enough to hide the cost of a call; short enough that memory stays flat.
_LINES_PER_CALL = 4096


class Sums(NamedTuple):
    """Over a part of a text."""

    log10_prob: float = 0.0
    tokens: int = 0
    unknown: int = 0
    known_log10_prob: float = 0.0  # of the tokens that are not unknown
    spelling_log10_prob: float = 0.0  # of how the unknown ones are spelt
    bytes: int = 0  # in UTF-8, with one for each line's end
    lines: int = 0


@dataclass(frozen=True)
class Evaluation:
    """Totals over a text. `tokens` counts each sentence's `</s>`, and unknown tokens too."""

    log10_prob: float
    tokens: int
    unknown: int

    @property
    def perplexity(self) -> float:
        return _perplexity(self.log10_prob, self.tokens)

    @property
    def perplexity_without_unknown(self) -> float:
        return _perplexity(self._sums.known_log10_prob, self.tokens - self.unknown)

    @property
    def bits_per_byte(self) -> float:
        """Unknown words are spelt out, so it compares across vocabularies and units."""
        sums = self._sums
        return -(sums.log10_prob + sums.spelling_log10_prob) * math.log2(10) / sums.bytes

    @classmethod
    def _of(cls, sums: Sums) -> Evaluation:
        vars(evaluation := cls(*sums[:3]))["_sums"] = sums
        return evaluation

    @cached_property
    def _sums(self) -> Sums:
        """No field, since callers unpack those."""
        raise AttributeError("Only the result of `evaluate` has this figure.")


@dataclass(frozen=True)
class LineScores:
    """Each line's total. The counts are worked out only if they are asked for."""

    log10_probs: NDArray[np.float64]
    ids: Ids
    stops: Stops
    unknown_id: int

    @property
    def tokens(self) -> NDArray[np.int64]:
        return np.diff(self.stops, prepend=0)

    @property
    def unknown(self) -> NDArray[np.int64]:
        places = np.flatnonzero(self.ids == self.unknown_id)
        return np.diff(places.searchsorted(self.stops), prepend=0)


def in_parts(work: Callable[[list[str]], _Result], lines: Lines, threads: int) -> Iterator[_Result]:
    require_threads(threads)
    remaining: Iterator[Any] = iter(lines)
    pool = ThreadPoolExecutor(threads)  # it starts no thread until it is given work
    try:
        while batch := list(itertools.islice(remaining, threads * _LINES_PER_CALL)):
            if set(map(type, batch)) != {str}:
                batch = list(map(as_text, batch))
            size = -(-len(batch) // threads)
            parts = [batch[start : start + size] for start in range(0, len(batch), size)]
            others = pool.map(work, parts[1:])
            yield work(parts[0])
            yield from others
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a long line


def _perplexity(log10_prob: float, tokens: int) -> float:
    try:
        return math.pow(10.0, -log10_prob / tokens)
    except OverflowError:
        return math.inf
