"""Weighted L* (Weiss, Goldberg & Yahav 2019), on a discrimination tree in place of a table.

A state is a prefix. Each inner node of the tree has a suffix, and sorts prefixes by the model's
predictions along it; each leaf is a state. An arc leads to the leaf at which its prefix and symbol
arrive. A counterexample splits one leaf, which is found by bisection (Rivest & Schapire 1993).
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from lutlm.automata.learning.oracle import Oracle, Prefix, Word
from lutlm.support.arrays import Floats, Indices, first_true

Gaps: TypeAlias = Callable[[Floats, Floats], Floats]

_LEAST = np.finfo(float).smallest_subnormal
_SKETCH = 8
_FIRST_ROUNDS = 16  # times smaller than the last, since most counterexamples are easy to find


def relative_gaps(first: Floats, second: Floats) -> Floats:
    return np.asarray(abs(first - second) / (np.maximum(first, second) + _LEAST))


def support_gaps(first: Floats, second: Floats) -> Floats:
    return np.asarray((first > 0) != (second > 0), np.float64)


def absolute_gaps(first: Floats, second: Floats) -> Floats:
    """What is impossible is far from what is merely rare."""
    return np.asarray(np.maximum(abs(first - second), support_gaps(first, second)))


class OutOfBudget(Exception):
    """The learner needs more states or more queries than it may have."""


@dataclass(slots=True, eq=False)
class _Node:
    state: int  # as long as it has no children
    suffix: Word = ()
    answers: list[Floats] = field(default_factory=list)  # one for each child
    children: list[_Node] = field(default_factory=list)
    # A few numbers from each answer, which rule most of the children out cheaply.
    sketches: Floats = field(default_factory=lambda: np.zeros((0, _SKETCH)))

    def add_leaf(self, state: int, answer: Floats) -> _Node:
        self.answers.append(answer)
        self.sketches = np.vstack([self.sketches, _sketch(answer)])
        self.children.append(_Node(state))
        return self.children[-1]


def _sketch(answer: Floats) -> Floats:
    return answer.take(np.arange(1, _SKETCH + 1) * (answer.size - 1) // _SKETCH)


class Learner:
    def __init__(
        self, oracle: Oracle, gaps: Gaps, tolerance: float, most_states: int, most_queries: int
    ) -> None:
        self._oracle, self._gaps, self._tolerance = oracle, gaps, tolerance
        self._most_states, self._last_query = most_states, oracle.queries + most_queries
        self._prefixes, self._words = [oracle.root], list[Word]([()])
        self._tree = _Node(0)
        self._tree.add_leaf(0, oracle.along(oracle.root, ()))
        # Where each arc has got to in the tree. It goes further down only when it is needed.
        self._arcs: list[dict[int, _Node]] = [{}]
        self.outgrown = False  # it has told apart more prefixes than it may have states

    @property
    def states(self) -> int:
        return len(self._prefixes)

    def predictions(self) -> Floats:
        return np.array([prefix.prediction for prefix in self._prefixes])

    def transitions(self) -> Indices:
        """A target for each state and token, or -1 where none was needed. `</s>` leads to 0."""
        table = np.full((self.states, self._oracle.symbols + 1), -1)
        for state, arcs in enumerate(self._arcs):
            table[state, list(arcs)] = [node.state for node in arcs.values()]
        table[:, -1] = 0
        return table

    def converges(self, tokens: int, random: np.random.Generator) -> bool:
        """Learn every arc, until about `tokens` new queries find no counterexample."""
        words: list[Word] = []
        try:
            for size in tokens // _FIRST_ROUNDS, tokens:
                before = 0
                while before < self.states:
                    self._close()
                    before, longest = self.states, max(2 * self._most_states, size // 50)
                    words += self._oracle.probes(self._words, size, min(longest, size), random)
                    self.agree_on(words)
                    self._close()
        except OutOfBudget:
            return False
        return True

    def agree_on(self, words: Sequence[Word]) -> None:
        before = 0
        while before < self.states:
            before = self.states
            for word in words:
                truth = self._oracle.along(self._oracle.root, word)
                while path := self._path_to_mistake(word, truth):
                    self._split(word[: len(path) - 1], path)

    def _close(self) -> None:
        for state, prefix in enumerate(self._prefixes):
            for symbol in np.flatnonzero(prefix.prediction[:-1]).tolist():
                self._target(state, symbol)

    def _path_to_mistake(self, word: Word, truth: Floats) -> list[int]:
        """The states up to the first whose prediction is wrong, or none."""
        path = [0]
        for symbol in word:
            if not self._prefixes[path[-1]].prediction[symbol]:
                break
            path.append(self._target(path[-1], symbol))
        guesses = np.array([self._prefixes[state].prediction for state in path])
        wrong = first_true(self._gaps(guesses, truth[: len(path)]).max(axis=1) > self._tolerance)
        return [] if wrong is None else path[: wrong + 1]

    def _target(self, state: int, symbol: int) -> int:
        node = self._arcs[state].get(symbol, self._tree)
        while node.children:
            answer = self._oracle.along(self._extended(state, symbol), node.suffix)
            near = self._gaps(node.sketches, _sketch(answer)).max(axis=1) <= self._tolerance
            distances = [
                (self._gaps(node.answers[at], answer).max(), at) for at in near.nonzero()[0]
            ]
            distance, nearest = min(distances, default=(np.inf, 0))
            if distance > self._tolerance:
                node = self._add_state(state, symbol, node, answer)
            else:
                node = node.children[nearest]
            self._arcs[state][symbol] = node
        return node.state

    def _split(self, word: Word, path: list[int]) -> None:
        """Find an arc of the path whose prefix and target differ on the rest of the word."""

        @functools.cache
        def ending(at: int) -> Floats:
            return self._oracle.path(self._prefixes[path[at]], word[at:])[-1].prediction

        def gap(first: int, second: int) -> float:
            return float(self._gaps(ending(first), ending(second)).max())

        # From the end, since a short suffix makes every later query cheaper.
        low, high = len(word) - 1, len(word)
        while gap(low, high) <= self._tolerance:
            low = max(0, 2 * low - high)
        while high - low > 1:
            middle = (low + high) // 2
            later = gap(middle, high) > self._tolerance or gap(middle, high) > gap(low, middle)
            low, high = (middle, high) if later else (low, middle)
        state, symbol, suffix = path[low], word[low], word[high:]
        leaf = self._arcs[state][symbol]
        answer = self._oracle.along(self._extended(state, symbol), suffix)
        self._arcs[state][symbol] = self._add_state(state, symbol, leaf, answer)
        leaf.suffix = suffix
        leaf.add_leaf(leaf.state, self._oracle.along(self._prefixes[leaf.state], suffix))

    def _extended(self, state: int, symbol: int) -> Prefix:
        if self._oracle.queries > self._last_query:
            raise OutOfBudget
        return self._oracle.after(self._prefixes[state], symbol)

    def _add_state(self, source: int, symbol: int, parent: _Node, answer: Floats) -> _Node:
        if self.states >= self._most_states:
            self.outgrown = True
            raise OutOfBudget
        self._prefixes.append(self._oracle.after(self._prefixes[source], symbol))
        self._words.append((*self._words[source], symbol))
        self._arcs.append({})
        return parent.add_leaf(self.states - 1, answer)
