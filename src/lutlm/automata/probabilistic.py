"""`Automaton`: a probabilistic automaton, which is a `LanguageModel`."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from lutlm.automata.exact_model import ExactModel, LineScorer
from lutlm.automata.graph import Graph
from lutlm.automata.weighted import WeightedAutomaton
from lutlm.core import container
from lutlm.errors import AutomatonError
from lutlm.support import extension
from lutlm.support.arrays import Floats, Indices, first_true, log, sum_by

ALLOWED_MISS = 1e-5  # OpenFst keeps weights in float32
_ROUNDING = 1e-13
_PUSH = (
    "correct them, or push the weights to make a distribution of them "
    "(`lutlm automaton push`, or `push` on a WeightedAutomaton)."
)


class Automaton(WeightedAutomaton, ExactModel):
    """A weighted automaton in which each state's weights, with its final one, sum to 1.

    A sum may miss 1 by 1e-5, and is then scaled to 1. It takes `WeightedAutomaton`'s arguments.

    It is a `LanguageModel`. A symbol that is not in the alphabet has probability 0, unless the
    alphabet has `<unk>`, which then stands for it. After an impossible token every probability is
    0. Strings are scored in logarithms, so a long one does not underflow.
    """

    kind = "automaton"
    _origin: Mapping[str, Any]  # a record for `info` of how it was made

    def _adopt(self, graph: Graph) -> None:
        totals, start_total = graph.row_sums(), graph.initial.sum()
        require_sums_of_one(graph, totals, _PUSH)
        # A sum that is 1 but for rounding is left alone, so that loading changes no weight.
        totals[abs(totals - 1) < _ROUNDING] = 1
        self._graph = graph.changed(
            initial=graph.initial / (1 if abs(start_total - 1) < _ROUNDING else start_total),
            final=graph.final / totals,
            weights=graph.weights / totals[graph.sources],
        )
        self._origin = {}
        ExactModel.__init__(self, graph.vocabulary)

    @classmethod
    def _recorded(cls, graph: Graph, origin: Mapping[str, Any]) -> Automaton:
        automaton = cls._of(graph)
        automaton._origin = dict(origin)
        return automaton

    # A deterministic automaton's memory is its state's number. Any other's is its forward vector,
    # scaled to sum to 1 and held in logarithms, so that no path is lost to underflow.
    def _first_memory(self) -> Hashable:
        graph = self._graph
        if self.is_deterministic:
            return int(graph.starts[0])
        return graph.starts.tobytes(), log(graph.initial[graph.starts]).tobytes()

    def _next_memory(self, memory: Any, symbol: int) -> Hashable:
        if self.is_deterministic:
            return int(self._graph.targets[self._arc(memory, symbol)])
        states, logs = self._graph.advance(*self._vector(memory), symbol)
        return states.tobytes(), (logs - np.logaddexp.reduce(logs)).tobytes()

    def _log_probability(self, memory: Any, token: int) -> float:
        graph = self._graph
        if self.is_deterministic and token != graph.vocabulary.end:
            arc = self._arc(memory, token)
            return -math.inf if arc is None else float(graph.log_weights[arc])
        states, logs = self._vector(memory)
        if token == graph.vocabulary.end:
            return float(np.logaddexp.reduce(logs + graph.log_final[states]))
        return float(np.logaddexp.reduce(graph.advance(states, logs, token)[1]))

    def _probabilities(self, memory: Any) -> Floats:
        graph, (states, logs) = self._graph, self._vector(memory)
        forward, (owners, arcs) = np.exp(logs), graph.arcs_from(states)
        weights = forward[owners] * graph.weights[arcs]
        probabilities = sum_by(graph.symbols[arcs], weights, len(self.vocabulary))
        probabilities[-1] = forward @ graph.final[states]
        return probabilities

    def _arc(self, state: int, symbol: int) -> int | None:
        keys, key = self._graph.keys, state * self._graph.alphabet_size + symbol
        arc = int(keys.searchsorted(key))
        return arc if arc < len(keys) and keys[arc] == key else None

    def _vector(self, memory: Any) -> tuple[Indices, Floats]:
        if self.is_deterministic:
            return np.array([memory]), np.zeros(1)
        return np.frombuffer(memory[0], np.int64), np.frombuffer(memory[1], np.float64)

    def _line_scorer(self) -> LineScorer | None:
        none = np.zeros(self.states)
        return forward_scorer(self._graph, np.full(self.states, -1), none, none)

    def _as_graph(self) -> Graph:
        return self._graph

    def _details(self) -> dict[str, Any]:
        details = {
            "states": self.states,
            "arcs": self._graph.arcs,
            "deterministic": self.is_deterministic,
        }
        return details | {name: dict(record) for name, record in self._origin.items()}

    def _to_contents(self) -> container.Contents:
        """As in `Graph.to_stored`, with `origin`, a record of learning or approximation."""
        description, arrays = self._graph.to_stored()
        description |= {"origin": self._origin}
        return container.Contents(
            self.kind, description, arrays, version=self._vocabulary.format_version
        )

    @classmethod
    def _from_contents(cls, contents: container.Contents) -> Automaton:
        origin = {
            name: dict(record) for name, record in dict(contents.description["origin"]).items()
        }
        return cls._recorded(Graph.from_stored(contents.description, contents.arrays), origin)


def require_sums_of_one(
    graph: Graph, totals: Floats, remedy: str, allowed_miss: float = ALLOWED_MISS
) -> None:
    if not abs(graph.initial.sum() - 1) <= ALLOWED_MISS:
        raise AutomatonError(f"The start weights sum to {graph.initial.sum():.7g}, not 1; {remedy}")
    if (state := first_true(~(abs(totals - 1) <= allowed_miss))) is not None:
        raise AutomatonError(
            f"The weights of state {graph.name(state)} sum to {totals[state]:.7g}, not 1; {remedy}"
        )


def forward_scorer(
    graph: Graph, fallbacks: Indices, log_fallback_weights: Floats, log_totals: Floats
) -> LineScorer | None:
    """The native forward algorithm. See `BackoffAutomaton` for the last three arguments."""
    extension.warn_if_missing()
    if extension.MISSING:
        return None
    arcs = graph.offsets, graph.symbols, graph.targets, graph.log_weights
    ends = log(graph.initial), graph.log_final
    failures = fallbacks.astype(np.int64), log_fallback_weights, log_totals
    return extension.core.Forward(graph.vocabulary.end, *arcs, *ends, *failures).score_lines
