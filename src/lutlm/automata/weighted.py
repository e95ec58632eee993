"""`WeightedAutomaton`: any non-negative weights, written down by hand or given as arrays."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from lutlm.automata.finite import FiniteAutomaton
from lutlm.automata.graph import Graph, vocabulary_of
from lutlm.errors import AutomatonError
from lutlm.support.arrays import Floats, first_true, log
from lutlm.text.sources import as_text

_Automaton = TypeVar("_Automaton", bound="WeightedAutomaton")


class WeightedAutomaton(FiniteAutomaton):
    """A string's weight is the sum, over its paths, of the product of their weights.

    Weights are non-negative float64 numbers, and there are no epsilon arcs. This is not a language
    model: `log10_weight` weighs a string, and `push` makes a model of it. In a notebook, an
    automaton of up to 30 states and 120 arcs draws itself.

    Args:
        arcs: `(source, symbol, target, weight)` each, or with no weight for a weight of 1. A state
            is any number or name. Repeated arcs add up.
        final: Each final state's weight, or a list of final states of weight 1.
        start: A state, or each start state's weight. By default, the first arc's source.
        alphabet: The symbols in order. By default, those of the arcs, sorted.
        unit: How text is cut into symbols: "word" reads "a b", and "char" reads "ab".
    """

    def __init__(
        self,
        arcs: Iterable[Sequence[Any]],
        final: Mapping[Any, float] | Iterable[Hashable],
        start: Hashable | Mapping[Any, float] = None,
        *,
        alphabet: Iterable[Any] | None = None,
        unit: str = "word",
    ) -> None:
        self._adopt(written_graph(arcs, final, start, alphabet, unit))

    @classmethod
    def from_table(
        cls: type[_Automaton],
        transitions: ArrayLike,
        weights: ArrayLike,
        alphabet: Iterable[Any] | None = None,
        *,
        start: int = 0,
        unit: str = "word",
    ) -> _Automaton:
        """A deterministic automaton with n states and k symbols, by default "0", "1" and so on.

        `transitions` is n by k, with -1 for no arc. `weights` is n by k + 1, the final ones last.
        """
        transitions, weights = np.asarray(transitions), np.asarray(weights, np.float64)
        states, size = transitions.shape if transitions.ndim == 2 else (0, 0)
        vocabulary = vocabulary_of(range(size) if alphabet is None else alphabet, unit)
        if not (
            weights.shape == (states, size + 1) == (states, len(vocabulary.tokens))
            and transitions.dtype.kind in "iu"
            and 0 <= start < states
        ):
            raise AutomatonError(
                f"The tables are {transitions.shape} and {weights.shape}, for "
                f"{len(vocabulary.tokens) - 1} symbols; give integers of shape (n, k), weights of "
                "shape (n, k + 1), and a start below n."
            )
        sources, symbols = np.nonzero(weights[:, :-1])
        targets = transitions[sources, symbols]
        if (arc := first_true((targets < 0) | (targets >= states))) is not None:
            raise AutomatonError(
                f"State {sources[arc]} has a weight for {vocabulary.tokens[symbols[arc]]!r}, but "
                f"its target is {targets[arc]}; give a state below {states}, or a weight of 0."
            )
        arcs = sources, symbols, targets, weights[sources, symbols]
        return cls._of(Graph.build(vocabulary, np.arange(states) == start, weights[:, -1], arcs))

    @property
    def initial(self) -> Floats:
        return self._graph.initial

    @property
    def final(self) -> Floats:
        return self._graph.final

    def arcs(self) -> list[tuple[int, str, int, float]]:
        """`(source, symbol, target, weight)` for each arc, with the states' numbers."""
        graph = self._graph
        symbols = map(graph.vocabulary.tokens.__getitem__, graph.symbols.tolist())
        columns = graph.sources.tolist(), symbols, graph.targets.tolist(), graph.weights.tolist()
        return list(zip(*columns, strict=True))

    def log10_weight(self, line: str | bytes) -> float:
        """The base-10 logarithm of a string's weight, which is -inf for a weight of 0."""
        graph = self._graph
        states, logs = graph.starts, log(graph.initial[graph.starts])
        for symbol in graph.vocabulary.encode([as_text(line)])[0][:-1].tolist():
            if symbol == graph.vocabulary.end:
                return -math.inf
            states, logs = graph.advance(states, logs, symbol)
        return float(np.logaddexp.reduce(logs + graph.log_final[states])) / math.log(10)


def written_graph(
    arcs: Iterable[Sequence[Any]],
    final: Mapping[Any, float] | Iterable[Hashable],
    start: Hashable | Mapping[Any, float],
    alphabet: Iterable[Any] | None,
    unit: str,
) -> Graph:
    sources, symbols, targets, weights = list(zip(*map(_read_arc, arcs), strict=True)) or [()] * 4
    if isinstance(final, str) or not isinstance(final, Iterable):
        final = [final]
    finals = final if isinstance(final, Mapping) else dict.fromkeys(final, 1.0)
    if start is None:
        start = next(iter([*sources, *finals, 0]))
    starts = start if isinstance(start, Mapping) else {start: 1.0}

    names = list(dict.fromkeys([*starts, *sources, *targets, *finals]))
    if all(isinstance(name, int | np.integer) for name in names):
        names.sort()
    number = {name: position for position, name in enumerate(names)}.__getitem__
    vocabulary = vocabulary_of(sorted(set(symbols)) if alphabet is None else alphabet, unit)
    if strays := set(symbols).difference(vocabulary.tokens[:-1]):
        raise AutomatonError(f"An arc has {min(strays)!r}, which the alphabet lacks; add it there.")
    columns = [*map(number, sources)], [vocabulary.ids[y] for y in symbols], [*map(number, targets)]
    return Graph.build(
        vocabulary,
        [_read_weight(starts.get(name, 0), name) for name in names],
        [_read_weight(finals.get(name, 0), name) for name in names],
        (*columns, weights),
        None if names == list(range(len(names))) else map(str, names),
    )


def _read_arc(arc: Sequence[Any]) -> tuple[Any, str, Any, float]:
    match arc:
        case (source, symbol, target):
            return source, str(symbol), target, 1.0
        case (source, symbol, target, weight):
            return source, str(symbol), target, _read_weight(weight, source)
    raise AutomatonError(f"{arc!r} is not an arc; give (source, symbol, target, weight).")


def _read_weight(weight: Any, state: Any) -> float:
    try:
        return float(weight)
    except (TypeError, ValueError):
        raise AutomatonError(
            f"State {state} has the weight {weight!r}; give a number, last in its arc."
        ) from None
