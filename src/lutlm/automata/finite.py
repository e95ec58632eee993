"""What automata with and without weights share."""

from __future__ import annotations

from typing import TypeVar

from lutlm.automata import drawing
from lutlm.automata.graph import Graph

_Automaton = TypeVar("_Automaton", bound="FiniteAutomaton")


class FiniteAutomaton:
    _graph: Graph

    @property
    def alphabet(self) -> tuple[str, ...]:
        return self._graph.vocabulary.tokens[:-1]

    @property
    def states(self) -> int:
        """How many states there are. They are numbered from 0."""
        return self._graph.states

    @property
    def state_names(self) -> tuple[str, ...]:
        """What each state was called when the automaton was written down."""
        return tuple(map(self._graph.name, range(self.states)))

    @property
    def is_deterministic(self) -> bool:
        return self._graph.nondeterminism is None

    def __repr__(self) -> str:
        graph = self._graph
        return (
            f"<lutlm {type(self).__name__}: {graph.states:,} states, {graph.arcs:,} arcs, "
            f"{graph.alphabet_size:,} symbols>"
        )

    def _repr_svg_(self) -> str | None:
        """How a notebook draws the automaton. For None, it falls back on `repr`."""
        return drawing.to_svg(self._graph) if drawing.is_small(self._graph) else None

    @classmethod
    def _of(cls: type[_Automaton], graph: Graph) -> _Automaton:
        automaton = cls.__new__(cls)
        automaton._adopt(graph)
        return automaton

    def _adopt(self, graph: Graph) -> None:
        self._graph = graph
