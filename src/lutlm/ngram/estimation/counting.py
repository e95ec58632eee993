"""Counting the n-grams of every order: runs of the text are sorted, and then merged."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutlm.errors import TooLargeError
from lutlm.ngram.estimation.scratch import ScratchArray, Workspace
from lutlm.ngram.levels import MOST_NGRAMS
from lutlm.support import extension
from lutlm.support.memory import require_memory
from lutlm.text.id_arrays import IdFile, Ids

# An n-gram's last word, its count, and how many distinct words come before it and after it.
NODE = np.dtype([(name, np.int32) for name in ("word", "raw", "lefts", "children")])
_WORDS_PER_PACKED_NGRAM = 8  # so that a part of long windows is no larger than one of short ones
_BYTES_PER_TOKEN, _BYTES_PER_NGRAM = 20, 36  # in memory: measured at the peak, and rounded up


class Counts(NamedTuple):
    """The distinct n-grams of one order, sorted. The unigrams are all the words, and then `<s>`."""

    nodes: ScratchArray
    lefts: ScratchArray  # the words that come before each, in turn; the top order has none


def count(ids: Ids | IdFile, begin: int, end: int, order: int, space: Workspace) -> list[Counts]:
    def require_room(ngrams: int) -> None:
        if not space.on_disk:
            require_memory(
                _BYTES_PER_TOKEN * len(ids) + _BYTES_PER_NGRAM * ngrams,
                f"Counting up to order {order} in {len(ids):,} tokens",
                "use a lower order or less text, or count on disk with `lutlm ngram --memory 2G`",
            )

    require_room(0)
    runs, windows = _sorted_runs(ids, begin, end, order, space)
    file = space.new_file()
    orders = [Counts(ScratchArray(NODE, file), ScratchArray(np.int32, file)) for _ in range(order)]
    for merged in _merge(runs, orders, begin, space):
        require_room(sum(len(counts.nodes) for counts in orders) * windows // merged)
    return [orders[0]._replace(nodes=_with_every_word(orders[0].nodes[:], begin)), *orders[1:]]


def _sorted_runs(
    ids: Ids | IdFile, begin: int, end: int, order: int, space: Workspace
) -> tuple[list[ScratchArray], int]:
    """Also the number of windows in them: one starts at each token, and at each `<s>`."""
    read: Callable[[int, int], Ids] = (
        ids.read if isinstance(ids, IdFile) else lambda first, stop: ids[first:stop]
    )
    file, runs, windows = space.new_file(), list[ScratchArray](), len(ids)
    for first in range(0, len(ids), space.run):
        size = min(space.run, len(ids) - first)
        # With the token before the run, and all that its last windows reach.
        text = read(max(0, first - 1), first + size + order - 1)
        text = text if first else np.insert(text, 0, end)
        openings = np.flatnonzero(text == end) + 1
        sentences = int(openings.searchsorted(size, "right"))
        if (windows := windows + sentences) > MOST_NGRAMS:
            raise TooLargeError(f"The text has over {MOST_NGRAMS:,} tokens; use a part of it.")
        longest = min(order, 1 + int(np.diff(openings, prepend=0, append=len(text)).max()))
        text = np.insert(text, openings, begin)
        del openings
        places = extension.core.sort_windows(text, 1 + size + sentences, longest, begin + 1)
        runs.append(ScratchArray(np.int32, file))
        step = 1 + space.part * _WORDS_PER_PACKED_NGRAM // max(longest, _WORDS_PER_PACKED_NGRAM)
        for at in range(0, len(places), step):
            runs[-1].append(extension.core.pack_windows(text, places[at : at + step], order, end))
        del places
    return runs, windows


def _merge(
    runs: list[ScratchArray], orders: list[Counts], begin: int, space: Workspace
) -> Iterator[int]:
    """Fills `orders`, and now and then yields the number of windows that it has merged."""
    counter = extension.core.NgramCounter(len(runs), len(orders), begin)
    # All the runs' buffers together hold an eighth as many numbers as one run has tokens.
    buffer = 1 + space.run // 8 // len(runs)
    unread, fed = [run.parts(buffer) for run in runs], 0
    while True:
        run = counter.count()
        if run < 0 or (fed >= len(runs) and counter.windows):
            for counts, (nodes, lefts) in zip(orders, counter.take_found(), strict=True):
                counts.nodes.append(np.frombuffer(nodes, NODE))
                counts.lefts.append(np.frombuffer(lefts, np.int32))
            fed = 0
            yield counter.windows
        if run < 0:
            return
        counter.feed(next(unread[run], np.zeros(0, np.int32)))
        fed += 1


def _with_every_word(seen: NDArray[Any], begin: int) -> ScratchArray:
    nodes, array = np.zeros(begin + 1, NODE), ScratchArray(NODE, None)
    nodes[seen["word"]] = seen
    nodes["word"], nodes["raw"][begin] = np.arange(begin + 1), 0  # `<s>` is never predicted
    array.append(nodes)
    return array
