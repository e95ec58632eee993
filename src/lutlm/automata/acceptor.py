"""`Acceptor`: an automaton without weights, which accepts a string or does not."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from lutlm.automata.finite import FiniteAutomaton
from lutlm.automata.graph import BYTES_PER_ARC, Graph
from lutlm.automata.kinds import AnyAutomaton, as_model, known_graph
from lutlm.automata.walkers import DEFAULT_BUDGET, ModelWalker, Walker, enumerate_states
from lutlm.automata.weighted import written_graph
from lutlm.errors import AutomatonError
from lutlm.support.arrays import Flags, Indices, distinct, run_starts
from lutlm.support.memory import require_memory
from lutlm.text.sources import as_text

_Arc: TypeAlias = tuple[Hashable, str, Hashable]


class Acceptor(FiniteAutomaton):
    """A string is accepted if some path for it leads from a start state to a final state.

    A string is rejected where an arc is missing, or a symbol is not in the alphabet. A
    `WeightedAutomaton` whose weights are all 1 is not an acceptor: it counts each string's paths,
    so the algorithms give other results for it.

    `formats.write` writes an acceptor as OpenFst text or as a drawing, and `formats.read_acceptor`
    reads one. OpenFst has one start state, so several are replaced by a new one.

    Args:
        arcs: `(source, symbol, target)` each. A state is any number or name. An arc whose symbol
            is "" or None reads nothing, and is replaced by the arcs that it leads to.
        final: A state, or a list of states.
        start: A state, or a list of states. By default, the first arc's source.
        alphabet: The symbols in order. By default, those of the arcs, sorted.
        unit: How text is cut into symbols: "word" reads "a b", and "char" reads "ab".
    """

    def __init__(
        self,
        arcs: Iterable[Sequence[Any]],
        final: Hashable | Iterable[Hashable],
        start: Hashable | Iterable[Hashable] = None,
        *,
        alphabet: Iterable[Any] | None = None,
        unit: str = "word",
    ) -> None:
        written = list(map(_read_arc, arcs))
        named = [state for source, _, target in written for state in (source, target)]
        finals = _read_states(final, named)
        starts = [*named, *finals, 0][:1] if start is None else _read_states(start, named)
        written, finals = _without_epsilons(written, finals)
        self._adopt(written_graph(written, finals, dict.fromkeys(starts, 1.0), alphabet, unit))

    @classmethod
    def of(cls, model: Acceptor | AnyAutomaton, *, budget: int = DEFAULT_BUDGET) -> Acceptor:
        """The support of an automaton, network or other model: its strings of weight above 0.

        Where the states have to be searched for, more than `budget` are a `BudgetError`.
        """
        if isinstance(model, Acceptor):
            return cls._of(model._graph)
        if graph := known_graph(model):
            return cls._of(graph)
        as_model(model)._guarantees().require_listable()
        return cls._of(enumerate_states(ModelWalker(as_model(model)), budget, "Raise --budget."))

    @property
    def initial(self) -> Flags:
        return self._graph.initial > 0

    @property
    def final(self) -> Flags:
        return self._graph.final > 0

    def arcs(self) -> list[tuple[int, str, int]]:
        """`(source, symbol, target)` for each arc, with the states' numbers."""
        graph = self._graph
        symbols = map(graph.vocabulary.tokens.__getitem__, graph.symbols.tolist())
        return list(zip(graph.sources.tolist(), symbols, graph.targets.tolist(), strict=True))

    def accepts(self, line: str | bytes) -> bool:
        graph, states = self._graph, self._graph.starts
        for symbol in graph.vocabulary.encode([as_text(line)])[0][:-1].tolist():
            if symbol == graph.vocabulary.end:
                return False
            states = distinct(graph.targets[graph.arcs_for(states, symbol)[1]])
        return bool(graph.final[states].any())

    def _adopt(self, graph: Graph) -> None:
        self._graph = graph.unweighted()


class SubsetWalker(Walker):
    """An acceptor, by the subset construction. A state is the bytes of a sorted set of states."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self.vocabulary, self.start = graph, graph.vocabulary, graph.starts.tobytes()

    def log_final(self, state: Any) -> float:
        return 0.0 if self._graph.final[self._members(state)].any() else -math.inf

    def arcs(self, state: Any) -> Iterable[tuple[int, float, Hashable]]:
        graph = self._graph
        arcs = graph.arcs_from(self._members(state))[1]
        keys = distinct(graph.symbols[arcs] * graph.states + graph.targets[arcs])
        symbols, targets = np.divmod(keys, graph.states)
        firsts = run_starts(symbols).tolist()
        for first, stop in zip(firsts, [*firsts[1:], len(keys)], strict=False):
            yield int(symbols[first]), 0.0, targets[first:stop].tobytes()

    def bytes_in(self, state: Any) -> int:
        return len(state)

    @staticmethod
    def _members(state: bytes) -> Indices:
        return np.frombuffer(state, np.int64)


def _read_arc(arc: Sequence[Any]) -> _Arc:
    match arc:
        case (source, symbol, target):
            return source, "" if symbol is None else str(symbol), target
    raise AutomatonError(
        f"{arc!r} is not an acceptor's arc; give (source, symbol, target). Weights need a "
        "WeightedAutomaton."
    )


def _read_states(given: Any, named: list[Hashable]) -> list[Hashable]:
    """A tuple or a frozen set is one state if some arc has it."""
    if isinstance(given, Mapping):
        raise AutomatonError(
            "An acceptor's start and final states have no weights; give a list of states."
        )
    is_one = isinstance(given, str) or (isinstance(given, tuple | frozenset) and given in named)
    return list(given) if isinstance(given, Iterable) and not is_one else [given]


def _without_epsilons(
    arcs: list[_Arc], finals: list[Hashable]
) -> tuple[list[_Arc], list[Hashable]]:
    """A state gets the arcs of those that it reaches for nothing, and is final if any is."""
    skips, leaving = defaultdict(list), defaultdict(list)
    for source, symbol, target in arcs:
        if symbol:
            leaving[source].append((symbol, target))
        else:
            skips[source].append(target)
    kept, finals, ends = [arc for arc in arcs if arc[1]], list(finals), set(finals)
    for state in list(skips):
        queue, seen = [state], {state}
        for reached in queue:
            for further in skips[reached]:
                if further not in seen:
                    seen.add(further)
                    queue.append(further)
                    kept += [(state, symbol, target) for symbol, target in leaving[further]]
        if seen & ends:
            finals.append(state)
        require_memory(
            len(kept) * 3 * BYTES_PER_ARC, "Removing the epsilon arcs", "write fewer of them"
        )
    return kept, finals
