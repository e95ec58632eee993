"""`BackoffAutomaton`: a deterministic automaton with failure arcs, as OpenGrm writes n-grams."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from lutlm.automata.exact_model import ExactModel, LineScorer
from lutlm.automata.graph import BYTES_PER_ARC, Graph
from lutlm.automata.probabilistic import ALLOWED_MISS, forward_scorer, require_sums_of_one
from lutlm.core import container
from lutlm.core.guarantees import ROUNDING_MISS, Guarantees
from lutlm.errors import AutomatonError
from lutlm.support.arrays import Floats, Indices, log, sum_by
from lutlm.support.memory import require_memory

NO_FALLBACK = -1
NGRAM_MISS = 2 * ROUNDING_MISS  # allowed in one that was a normalised n-gram model
_LONGEST_CHAIN = 1000


class FailureGraph(NamedTuple):
    """A graph with a failure arc from some of its states. The weights may be any."""

    graph: Graph
    fallbacks: Indices
    fallback_weights: Floats

    @classmethod
    def plain(cls, graph: Graph) -> FailureGraph:
        return cls(graph, np.full(graph.states, NO_FALLBACK), np.zeros(graph.states))

    def failure_arcs(self) -> list[tuple[int, int, float]]:
        """Each one's source, target and weight."""
        pairs = zip(self.fallbacks.tolist(), self.fallback_weights.tolist(), strict=True)
        return [(q, target, p) for q, (target, p) in enumerate(pairs) if target != NO_FALLBACK]


class BackoffAutomaton(ExactModel):
    """A state with no arc for a token, or no final weight, asks its fallback, at a price.

    An arc of weight 0 is kept: it forbids its symbol. Written out in full the model would have an
    arc for every state and symbol, so it stays in this form until an algorithm needs the other.
    """

    kind = "backoff-automaton"

    def __init__(
        self,
        graph: Graph,
        fallbacks: Indices,
        fallback_weights: Floats,
        *,
        allowed_miss: float = ALLOWED_MISS,
    ) -> None:
        if graph.nondeterminism:
            raise AutomatonError(
                f"Failure arcs need a deterministic automaton, but {graph.nondeterminism}; if they "
                "are true epsilon arcs, remove them with fstrmepsilon."
            )
        if not (
            fallbacks.shape == fallback_weights.shape == (graph.states,)
            and ((fallbacks >= NO_FALLBACK) & (fallbacks < graph.states)).all()
            and ((fallback_weights >= 0) & (fallback_weights < np.inf)).all()
        ):
            raise AutomatonError("A failure arc has an invalid target or weight; correct it.")
        super().__init__(graph.vocabulary)
        self._graph, self._fallbacks, self._fallback_weights = graph, fallbacks, fallback_weights
        self._depth = self._longest_chain()
        self._final = graph.final
        with np.errstate(over="ignore", invalid="ignore"):  # such sums are refused below
            for _ in range(self._depth):
                self._final = np.where(graph.final > 0, graph.final, self._inherited(self._final))
            # Each state's weights are divided by their sum, which may miss 1 a little.
            self._totals = self._symbol_totals() + self._final
        remedy = (
            "epsilon arcs are read as failure arcs, so correct the weights, or remove true "
            "epsilons with fstrmepsilon."
        )
        require_sums_of_one(graph, self._totals, remedy, allowed_miss)

    def _longest_chain(self) -> int:
        states = reached = np.arange(self._graph.states)
        for depth in range(_LONGEST_CHAIN + 1):
            reached = self._fallbacks[reached]
            states, reached = states[reached != NO_FALLBACK], reached[reached != NO_FALLBACK]
            if not len(states):
                return depth
        raise AutomatonError(
            f"The failure arcs from state {self._graph.name(states[0])} go round in a circle, or "
            f"more than {_LONGEST_CHAIN:,} deep; make each lead to a shorter history."
        )

    def _inherited(self, values: Floats) -> Floats:
        return np.where(self._fallbacks < 0, 0, self._fallback_weights * values[self._fallbacks])

    def _symbol_totals(self) -> Floats:
        graph = self._graph
        own = sum_by(graph.sources, graph.weights, graph.states)
        shadowed_weights = self._look_up(self._fallbacks[graph.sources], graph.symbols)
        shadowed = self._fallback_weights * sum_by(graph.sources, shadowed_weights, graph.states)
        totals = own
        for _ in range(self._depth):
            totals = own + self._inherited(totals) - shadowed
        return totals

    def _look_up(self, states: Indices, symbols: Indices) -> Floats:
        """Each symbol's weight, through as many failure arcs as it takes."""
        graph = self._graph
        weights = np.zeros(len(states))
        asking, prices = np.arange(len(states)), np.ones(len(states))
        while (left := states != NO_FALLBACK).any():
            asking, states, prices = asking[left], states[left], prices[left]
            found, arcs = graph.arcs_for(states, symbols[asking])
            weights[asking[found]] = prices[found] * graph.weights[arcs]
            prices, states = prices * self._fallback_weights[states], self._fallbacks[states]
            states[found] = NO_FALLBACK
        return weights

    def _chain(self, state: int) -> Iterator[tuple[slice, float]]:
        """The arcs of a state and of each fallback in turn, with the factor on their weights."""
        offsets, factor = self._graph.offsets, 1 / self._totals[state]
        while state != NO_FALLBACK:
            yield slice(offsets[state], offsets[state + 1]), factor
            state, factor = self._fallbacks[state], factor * self._fallback_weights[state]

    def _arc(self, state: int, symbol: int) -> tuple[float, int | None]:
        graph = self._graph
        for arcs, factor in self._chain(state):
            arc = arcs.start + graph.symbols[arcs].searchsorted(symbol)
            if arc < arcs.stop and graph.symbols[arc] == symbol:
                return factor * graph.weights[arc], int(graph.targets[arc])
        return 0.0, None

    def _row(self, state: int) -> tuple[Floats, Indices]:
        graph, size = self._graph, len(self.vocabulary)
        probabilities, targets = np.zeros(size), np.zeros(size, np.int64)
        for arcs, factor in reversed(list(self._chain(state))):
            probabilities[graph.symbols[arcs]] = factor * graph.weights[arcs]
            targets[graph.symbols[arcs]] = graph.targets[arcs]
        probabilities[-1] = self._final[state] / self._totals[state]
        return probabilities, targets

    def _first_memory(self) -> Hashable:
        return int(self._graph.starts[0])

    def _next_memory(self, memory: Any, symbol: int) -> Hashable:
        return self._arc(memory, symbol)[1]

    def _log_probability(self, memory: Any, token: int) -> float:
        if token == self._vocabulary.end:
            return float(log(self._final[memory] / self._totals[memory]))
        return float(log(self._arc(memory, token)[0]))

    def _probabilities(self, memory: Any) -> Floats:
        return self._row(memory)[0]

    def _line_scorer(self) -> LineScorer | None:
        graph = self._graph.changed(final=self._final)
        return forward_scorer(
            graph, self._fallbacks, log(self._fallback_weights), log(self._totals)
        )

    def _as_graph(self) -> Graph:
        graph = self._graph
        most_arcs = degrees = np.diff(graph.offsets)
        for _ in range(self._depth):
            inherited = np.where(self._fallbacks < 0, 0, most_arcs[self._fallbacks])
            most_arcs = np.minimum(degrees + inherited, graph.alphabet_size)
        require_memory(
            int(most_arcs.sum()) * BYTES_PER_ARC,
            f"Without its failure arcs the automaton has up to {most_arcs.sum():,} arcs, and",
            "prune it first, or approximate it with `lutlm extract --states`",
        )
        parts = []
        for state in range(graph.states):
            probabilities, targets = self._row(state)
            symbols = np.flatnonzero(probabilities[:-1])
            sources = np.full(len(symbols), state)
            parts.append((sources, symbols, targets[symbols], probabilities[symbols]))
        sources, symbols, targets, weights = map(np.concatenate, zip(*parts, strict=True))
        arcs, final = (sources, symbols, targets, weights), self._final / self._totals
        return Graph.build(graph.vocabulary, graph.initial, final, arcs, graph.names)

    def _failure_graph(self) -> FailureGraph:
        return FailureGraph(self._graph, self._fallbacks, self._fallback_weights)

    def _guarantees(self) -> Guarantees:
        graph, last = self._graph, self._fallbacks == NO_FALLBACK
        full_support = (
            graph.weights.all()
            and self._final.all()
            and self._fallback_weights[~last].all()
            and (np.diff(graph.offsets)[last] == graph.alphabet_size).all()
        )
        return Guarantees(True, bool(self._final.all()), bool(full_support))

    def _details(self) -> dict[str, Any]:
        return {
            "states": self._graph.states,
            "arcs": self._graph.arcs,
            "failure_arcs": int((self._fallbacks != NO_FALLBACK).sum()),
            "deterministic": True,
        }

    def _to_contents(self) -> container.Contents:
        """As in `Graph.to_stored`, with the arcs of weight 0 kept.

        `fallbacks` (int32, -1 for none) and `fallback_weights` (float64) have an entry for each
        state.
        """
        description, arrays = self._graph.to_stored()
        arrays["fallbacks"] = self._fallbacks.astype(np.int32)
        arrays["fallback_weights"] = self._fallback_weights
        return container.Contents(
            self.kind, description, arrays, version=self._vocabulary.format_version
        )

    @classmethod
    def _from_contents(cls, contents: container.Contents) -> BackoffAutomaton:
        arrays = contents.arrays
        return cls(
            Graph.from_stored(contents.description, arrays, keep_zeros=True),
            arrays["fallbacks"].astype(np.int64, casting="safe"),
            arrays["fallback_weights"].astype(np.float64),
            allowed_miss=NGRAM_MISS,
        )
