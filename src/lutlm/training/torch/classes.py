"""Word classes for the two-level softmax, by the exchange algorithm (Kneser & Ney 1993)."""

from __future__ import annotations

import math
import time

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

_PASSES = 4


def find_classes(
    ids: NDArray[np.int32],
    vocabulary_size: int,
    classes: int,
    row_cost: float,
    deadline: float = math.inf,
) -> NDArray[np.int64]:
    """Each word's class, numbered from 0 with none empty.

    One word at a time moves to the class that most raises the likelihood of a class bigram model,
    less `row_cost` nats a token for each word in that token's class. Scoring a token takes time
    in step with the size of its class, so the cost steers frequent words into small classes.
    It stops early at `deadline`, a `time.monotonic` reading.
    """
    if classes == vocabulary_size:
        return np.arange(classes, dtype=np.int64)
    if classes == 1:
        return np.zeros(vocabulary_size, np.int64)
    exchange = _Exchange(ids, vocabulary_size, classes, row_cost)
    for word in list(range(vocabulary_size)) * _PASSES:
        if time.monotonic() > deadline:
            break
        exchange.move(word)
    return np.unique(exchange.word_class, return_inverse=True)[1].astype(np.int64)


def _x_log_x(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(counts * np.log(np.maximum(counts, 1)))


class _Exchange:
    def __init__(self, ids: NDArray[np.int32], words: int, classes: int, row_cost: float) -> None:
        self.row_cost = row_cost
        self.word_counts = np.bincount(ids, minlength=words).astype(np.float64)
        # Equal sums of root frequencies give the least expected class size to start from.
        roots = np.sqrt(self.word_counts + 1)
        self.word_class = ((np.cumsum(roots) - roots) / roots.sum() * classes).astype(np.int64)
        self.sizes = np.bincount(self.word_class, minlength=classes).astype(np.float64)
        self.counts = np.bincount(self.word_class, self.word_counts, classes).astype(np.float64)

        ones = np.ones(len(ids) - 1, np.int32)
        bigrams = sparse.csr_matrix((ones, (ids[:-1], ids[1:])), (words, words)).astype(np.float64)
        membership = sparse.identity(classes, format="csr")[self.word_class]
        self.pairs = (membership.T @ bigrams @ membership).toarray()
        self.repeats = bigrams.diagonal()
        self.followers = (bigrams - sparse.diags(self.repeats)).tocsr()
        self.leaders = self.followers.T.tocsr()

    def move(self, word: int) -> None:
        after = self._neighbour_classes(self.followers, word)
        before = self._neighbour_classes(self.leaders, word)
        self._add(word, after, before, -1)
        self.word_class[word] = np.argmax(self._gains(word, after, before))
        self._add(word, after, before, +1)

    def _neighbour_classes(self, neighbours: sparse.csr_matrix, word: int) -> NDArray[np.float64]:
        row = slice(neighbours.indptr[word], neighbours.indptr[word + 1])
        classes = self.word_class[neighbours.indices[row]]
        return np.asarray(np.bincount(classes, neighbours.data[row], len(self.sizes)), np.float64)

    def _add(
        self, word: int, after: NDArray[np.float64], before: NDArray[np.float64], sign: int
    ) -> None:
        home = self.word_class[word]
        self.pairs[home] += sign * after
        self.pairs[:, home] += sign * before
        self.pairs[home, home] += sign * self.repeats[word]
        self.counts[home] += sign * self.word_counts[word]
        self.sizes[home] += sign

    def _gains(
        self, word: int, after: NDArray[np.float64], before: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """The change in the objective from adding the word, now in no class, to each class."""
        count = self.word_counts[word]
        gains = -2 * (_x_log_x(self.counts + count) - _x_log_x(self.counts))
        gains -= self.row_cost * (self.counts + count * self.sizes)
        for pairs, added in ((self.pairs.T, after), (self.pairs, before)):
            (touched,) = added.nonzero()
            rows = pairs[touched]
            gains += (_x_log_x(rows + added[touched, None]) - _x_log_x(rows)).sum(0)
        # A class's pair with itself takes both additions at once, not each apart as above.
        own = self.pairs.diagonal()
        together = own + after + before + self.repeats[word]
        gains += _x_log_x(together) + _x_log_x(own) - _x_log_x(own + after) - _x_log_x(own + before)
        return gains
