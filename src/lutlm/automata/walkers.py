"""Seeing any model as a deterministic automaton whose states are made as they are asked for."""

from __future__ import annotations

import functools
import math
import pickle
from abc import ABC, abstractmethod
from array import array
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lutlm.automata.graph import BYTES_PER_ARC, Graph
from lutlm.core.model import LanguageModel
from lutlm.errors import AutomatonError, BudgetError, require_at_least
from lutlm.support.arrays import Floats, Indices, log, log_sum_by, run_starts
from lutlm.support.memory import require_memory
from lutlm.text.tokenizing.tokenizers import END
from lutlm.text.vocabulary import Vocabulary

DEFAULT_BUDGET = 100_000
_TARGETS_AT_ONCE = 64  # few enough that a search can stop before a large vocabulary is done
_LEAST_LOG = math.log(np.finfo(float).tiny)
_FINEST_GRID = 1e-13  # below this, rounding alone would make new states for ever


class Walker(ABC):
    """Weights are natural logarithms. Symbols are numbered as in `vocabulary`, with `</s>` last."""

    vocabulary: Vocabulary
    start: Hashable
    log_initial: float = 0.0

    @abstractmethod
    def log_final(self, state: Any) -> float: ...

    @abstractmethod
    def arcs(self, state: Any) -> Iterable[tuple[int, float, Hashable]]:
        """The symbol, weight and target of each arc whose weight is above 0."""

    def bytes_in(self, state: Any) -> int:
        return len(pickle.dumps(state))


class ModelWalker(Walker):
    """Any language model, through its public states."""

    def __init__(self, model: LanguageModel) -> None:
        self._model, self.start = model, model.start()
        self.vocabulary = with_end_last(model._vocabulary)
        self._tokens = np.array(
            [model._vocabulary.ids[token] for token in self.vocabulary.tokens[:-1]], int
        )
        # A search asks for a state's final weight, and then for its arcs.
        self._logs = functools.lru_cache(1)(lambda state: model._log_distributions([state])[0])

    def log_final(self, state: Any) -> float:
        return float(self._logs(state)[self._model._vocabulary.end])

    def arcs(self, state: Any) -> Iterable[tuple[int, float, Hashable]]:
        logs = self._logs(state)[self._tokens]
        symbols = np.flatnonzero(logs > -np.inf)
        targets = self._targets(state, self._tokens[symbols].tolist())
        return zip(symbols.tolist(), logs[symbols].tolist(), targets, strict=True)

    def _targets(self, state: Hashable, tokens: list[int]) -> Iterator[Hashable]:
        for first in range(0, len(tokens), _TARGETS_AT_ONCE):
            some = tokens[first : first + _TARGETS_AT_ONCE]
            yield from self._model._advance([state] * len(some), some)


class TableWalker(Walker):
    """A deterministic automaton that has a start state."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self.vocabulary, self.start = graph, graph.vocabulary, int(graph.starts[0])
        self.log_initial = math.log(graph.initial[self.start])

    def log_final(self, state: Any) -> float:
        return float(self._graph.log_final[state])

    def arcs(self, state: Any) -> Iterable[tuple[int, float, Hashable]]:
        graph = self._graph
        arcs = slice(graph.offsets[state], graph.offsets[state + 1])
        columns = graph.symbols[arcs], graph.log_weights[arcs], graph.targets[arcs]
        return zip(*(column.tolist() for column in columns), strict=True)


@dataclass(frozen=True)
class Vector:
    """A forward vector that sums to 1. Two are the same state if they round alike."""

    rounded: bytes
    states: Indices = field(compare=False)
    logs: Floats = field(compare=False)


class VectorWalker(Walker):
    """Any automaton, by the weighted subset construction.

    Vectors are compared in logarithms. Rounded as plain numbers, or left to underflow, a series
    that never repeats would seem to.
    """

    def __init__(self, graph: Graph, tolerance: float) -> None:
        self._graph, self.vocabulary, self._grid = (
            graph,
            graph.vocabulary,
            max(tolerance, _FINEST_GRID),
        )
        self.log_initial = float(log(graph.initial.sum()))
        logs = log(graph.initial[graph.starts]) - self.log_initial
        self.start = self._vector(graph.starts, logs)

    def log_final(self, state: Any) -> float:
        return float(np.logaddexp.reduce(state.logs + self._graph.log_final[state.states]))

    def arcs(self, state: Any) -> Iterable[tuple[int, float, Hashable]]:
        graph = self._graph
        owners, arcs = graph.arcs_from(state.states)
        keys = graph.symbols[arcs] * graph.states + graph.targets[arcs]
        keys, logs = log_sum_by(keys, state.logs[owners] + graph.log_weights[arcs])
        symbols, targets = np.divmod(keys, graph.states)
        firsts = run_starts(symbols).tolist()
        totals = np.logaddexp.reduceat(logs, np.array(firsts, int)).tolist()
        for first, stop, total in zip(firsts, [*firsts[1:], len(keys)], totals, strict=False):
            vector = self._vector(targets[first:stop], logs[first:stop] - total)
            yield int(symbols[first]), total, vector

    def bytes_in(self, state: Any) -> int:
        return 2 * len(state.rounded)

    def _vector(self, states: Indices, logs: Floats) -> Vector:
        rounded = np.rint(logs / self._grid) + 0.0  # the sum turns -0 into 0
        return Vector(states.tobytes() + rounded.tobytes(), states, logs)


def walker_of(graph: Graph, tolerance: float) -> Walker:
    is_table = graph.nondeterminism is None and len(graph.starts)
    return TableWalker(graph) if is_table else VectorWalker(graph, tolerance)


def with_end_last(vocabulary: Vocabulary) -> Vocabulary:
    return Vocabulary(
        vocabulary.tokenizer, (*(token for token in vocabulary.tokens if token != END), END)
    )


def enumerate_states(walker: Walker, budget: int, remedy: str) -> Graph:
    """Every state that can be reached, breadth-first, or an error: never a part of them."""
    require_at_least("The budget", budget, 1)
    numbers, queue, held_bytes = {walker.start: 0}, [walker.start], 0
    sources, symbols, targets, logs, log_final = array("q"), array("q"), array("q"), array("d"), []
    for source, state in enumerate(queue):
        log_final.append(walker.log_final(state))
        for symbol, log_weight, target in walker.arcs(state):
            number = numbers.setdefault(target, len(queue))
            if number == len(queue):
                queue.append(target)
                held_bytes += walker.bytes_in(target)
            if len(queue) > budget:
                raise BudgetError(
                    f"The model has more than {budget:,} states, the budget. {remedy}"
                )
            sources.append(source)
            symbols.append(symbol)
            targets.append(number)
            logs.append(log_weight)
        require_memory(
            held_bytes + len(logs) * BYTES_PER_ARC,
            "The states found so far",
            "approximate the model with `lutlm extract --states N`",
        )
    least = min(np.min(logs, initial=0), min(filter(math.isfinite, log_final), default=0))
    if least < _LEAST_LOG:
        raise AutomatonError(
            f"The model gives a token the probability e^{least:.0f}, which an automaton's float64 "
            "cannot hold; make it impossible, or likelier."
        )
    initial = np.where(np.arange(len(queue)) == 0, math.exp(walker.log_initial), 0)
    arcs = sources, symbols, targets, np.exp(logs)
    return Graph.build(walker.vocabulary, initial, np.exp(log_final), arcs)
