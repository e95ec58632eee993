"""Local search for the deterministic automaton nearest to a model's predictions on a sample.

Each state predicts the mean of the model's predictions there. One backward pass gives the loss on
the rest of each string from every state. Sums of those estimate what it would gain to redirect any
arc, to copy any state, or to merge any two.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm.automata.learning.oracle import Oracle, Word
from lutlm.automata.learning.weighing import SMOOTHING
from lutlm.support.arrays import Floats, Indices, run_starts, sum_by

_REDIRECTIONS = 3
_LEAST_GAIN = 0.01  # of the loss, for another round of redirecting


class Sample:
    """Strings end to end, with the model's prediction before each token."""

    def __init__(self, oracle: Oracle, words: Sequence[Word]) -> None:
        self.tokens = np.array([token for word in words for token in (*word, oracle.symbols)])
        self.predictions = np.concatenate([oracle.along(oracle.root, word) for word in words])
        self.background = self.predictions.mean(axis=0) + np.finfo(np.float32).tiny
        self.entropy = -float((self.predictions * _finite_log(self.predictions)).sum())
        self.inner = np.flatnonzero(self.tokens < oracle.symbols)
        places = np.concatenate([np.arange(len(word)) for word in words])
        order = places.argsort(kind="stable")
        # The symbols that come first in their strings, those that come second...
        self.layers = np.split(self.inner[order], run_starts(places[order])[1:])

    def states_along(self, table: Indices) -> Indices:
        states = np.full(len(self.tokens), table[0, -1])
        for layer in self.layers:
            states[layer + 1] = table[states[layer], self.tokens[layer]]
        return states


class Hypothesis:
    """A target for each state and symbol. The start state is held as state 0's for `</s>`."""

    def __init__(self, table: Indices, sample: Sample) -> None:
        visited = sample.states_along(table)
        kept, self._visited = np.unique(visited, return_inverse=True)
        numbers = np.full(len(table), -1)
        numbers[kept] = np.arange(len(kept))
        self.table, self._sample, self.states = numbers[table[kept]], sample, len(kept)
        self.table[:, -1] = self._visited[0]
        # An arc to nowhere goes where its symbol most often leads.
        arrivals = np.zeros(self.table.shape)
        np.add.at(arrivals, (self._visited[sample.inner + 1], sample.tokens[sample.inner]), 1)
        self.table = np.where(self.table < 0, arrivals.argmax(axis=0), self.table)
        counts = _sum_rows(self._visited, sample.predictions)
        self._logs = np.log(_normalised(counts + SMOOTHING * sample.background))
        self.loss = -float((counts * self._logs).sum()) - sample.entropy

    def errors_on(self, sample: Sample, tolerance: float) -> tuple[float, float]:
        """The divergence for each token, and the fraction of predictions beyond the tolerance."""
        logs = self._logs[sample.states_along(self.table)]
        loss = -float((sample.predictions * logs).sum()) - sample.entropy
        misses = (abs(np.exp(logs) - sample.predictions) > tolerance).any(axis=1)
        return max(0.0, loss / len(logs)), float(misses.mean())

    def from_state_0(self) -> Indices:
        """The table, numbered so that the start is state 0."""
        start, swap = self.table[0, -1], np.arange(self.states)
        swap[[0, start]] = start, 0
        table: Indices = swap[self.table[swap]]
        table[:, -1] = 0
        return table

    def settled(self) -> Hypothesis:
        current = self
        for _ in range(_REDIRECTIONS):
            before, current = current, current._redirected()
            if current.loss >= (1 - _LEAST_GAIN) * before.loss:
                break
        return current

    def grown(self, count: int) -> Hypothesis:
        """Give as many as `count` arcs each a copy of its target, for itself alone."""
        sample, (arcs, entered) = self._sample, self._entries
        targets, counts = self.table.ravel()[arcs], _sum_rows(entered, sample.predictions)
        gains = (counts * (_finite_log(_normalised(counts)) - self._logs[targets])).sum(axis=1)
        # The copy may also send each symbol somewhere better.
        width, inner = self.table.shape[1], sample.inner
        pairs, paired = np.unique(
            entered[inner] * width + sample.tokens[inner], return_inverse=True
        )
        losses = _sum_rows(paired, self._losses_ahead()[inner + 1])
        firsts, symbols = np.divmod(pairs, width)
        now = losses[np.arange(len(pairs)), self.table[targets[firsts], symbols]]
        gains += sum_by(firsts, now - losses.min(axis=1), len(arcs))

        order = np.argsort(-gains, kind="stable")
        chosen = order[np.sort(np.unique(targets[order], return_index=True)[1])][:count]
        table = np.vstack([self.table, self.table[targets[chosen]]])
        table.ravel()[arcs[chosen]] = self.states + np.arange(len(chosen))
        return Hypothesis(table, sample).settled()

    def shrunk(self, count: int) -> Hypothesis:
        """Merge as many as `count` states into others."""
        losses = _sum_rows(self._visited, self._losses_ahead())
        costs = losses - losses.diagonal()[:, None]
        np.fill_diagonal(costs, np.inf)
        merged_into, involved = np.arange(self.states), set[int]()
        for state in costs.min(axis=1).argsort(kind="stable")[:count].tolist():
            target = int(costs[state].argmin())
            if state not in involved and merged_into[target] == target:
                merged_into[state] = target
                involved.add(target)
        return Hypothesis(merged_into[self.table], self._sample).settled()

    def _redirected(self) -> Hypothesis:
        arcs, entered = self._entries
        losses = _sum_rows(entered, self._losses_ahead())
        gains = losses[np.arange(len(arcs)), self.table.ravel()[arcs]] - losses.min(axis=1)
        chosen = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains)]
        # Each gain assumes that no other arc moves, so it may be better to move only a few.
        while len(chosen):
            table = self.table.copy()
            table.ravel()[arcs[chosen]] = losses[chosen].argmin(axis=1)
            if (moved := Hypothesis(table, self._sample)).loss < self.loss:
                return moved
            chosen = chosen[: len(chosen) // 2]
        return self

    @cached_property
    def _entries(self) -> tuple[Indices, Indices]:
        """The cells of the table that are used, and which of them led to each token's state."""
        width, inner = self.table.shape[1], self._sample.inner
        cells = np.full(len(self._visited), width - 1)
        cells[inner + 1] = self._visited[inner] * width + self._sample.tokens[inner]
        return np.unique(cells, return_inverse=True)

    def _losses_ahead(self) -> NDArray[np.float32]:
        """For each token and state, the loss on the rest of the string if read from that state."""
        sample, targets = self._sample, self.table.T.copy()
        losses = sample.predictions.astype(np.float32) @ -self._logs.T.astype(np.float32)
        # Only differences between states matter, and float32 holds small sums more exactly.
        losses -= losses[np.arange(len(losses)), self._visited][:, None]
        for layer in reversed(sample.layers):
            cells = targets[sample.tokens[layer]]
            cells += (layer[:, None] + 1) * self.states
            losses[layer] += losses.take(cells)
        return losses


def _sum_rows(groups: Indices, rows: NDArray[Any]) -> Floats:
    from scipy.sparse import csc_matrix

    columns = np.ones(len(groups), rows.dtype), groups, np.arange(len(groups) + 1)
    members = csc_matrix(columns, (groups.max(initial=-1) + 1, len(groups)))
    return np.asarray(members @ rows, np.float64)


def _normalised(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))


def _finite_log(probabilities: Floats) -> Floats:
    return np.asarray(np.log(np.where(probabilities > 0, probabilities, 1)))
