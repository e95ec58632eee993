"""Separable automata, where no two arcs join the same two states (Svete & Cotterell 2023)."""

from __future__ import annotations

from typing import overload

import numpy as np

from lutlm.automata.acceptor import Acceptor
from lutlm.automata.algorithms.connectivity import reachable
from lutlm.automata.algorithms.determinisation import deterministic_language
from lutlm.automata.graph import BYTES_PER_ARC, Graph
from lutlm.automata.kinds import AnyAutomaton, graph_of, of_same_kind, require_deterministic
from lutlm.automata.weighted import WeightedAutomaton
from lutlm.support.arrays import Indices, distinct
from lutlm.support.memory import require_memory


def is_separable(automaton: Acceptor | AnyAutomaton) -> bool:
    """Whether a deterministic automaton has no two arcs between the same two states."""
    graph = automaton._graph if isinstance(automaton, Acceptor) else graph_of(automaton)
    require_deterministic(graph, "Separability")
    return separable(graph)


@overload
def separate(automaton: Acceptor) -> Acceptor: ...
@overload
def separate(automaton: AnyAutomaton) -> WeightedAutomaton: ...
def separate(automaton: Acceptor | AnyAutomaton) -> Acceptor | WeightedAutomaton:
    """An equivalent separable automaton: a new start, and a state for each way into an old one.

    An automaton with weights must be deterministic, and an acceptor is determinised first. With n
    states and k symbols, the result has at most n k + 1 states.
    """
    if isinstance(automaton, Acceptor):
        return Acceptor._of(separated(deterministic_language(automaton)))
    graph = graph_of(automaton)
    require_deterministic(graph, "Separation")
    return of_same_kind(automaton, separated(graph))


def separable(graph: Graph) -> bool:
    return len(distinct(graph.sources * graph.states + graph.targets)) == graph.arcs


def separated_size(graph: Graph) -> tuple[int, int]:
    """The states and arcs that `separated` would make."""
    graph = graph.with_states(reachable(graph))
    return _size(graph, _copies(graph)[0])


def separated(graph: Graph) -> Graph:
    graph = graph.with_states(reachable(graph))
    originals, entered = _copies(graph)
    states, arc_count = _size(graph, originals)
    require_memory(
        arc_count * BYTES_PER_ARC,
        f"The separated automaton, with {states:,} states and {arc_count:,} arcs,",
        "minimise the automaton first",
    )
    sources, arcs = graph.arcs_from(originals)
    initial = np.where(np.arange(states) == 0, graph.initial.sum(), 0)
    copied = sources, graph.symbols[arcs], entered[arcs], graph.weights[arcs]
    return Graph.build(graph.vocabulary, initial, graph.final[originals], copied)


def _size(graph: Graph, originals: Indices) -> tuple[int, int]:
    return len(originals), int(np.diff(graph.offsets)[originals].sum())


def _copies(graph: Graph) -> tuple[Indices, Indices]:
    """The old state behind each new one, and the new state that each old arc enters."""
    entrances = graph.targets * graph.alphabet_size + graph.symbols
    _, arcs, entered = np.unique(entrances, return_index=True, return_inverse=True)
    return np.concatenate([graph.starts, graph.targets[arcs]]), entered + 1
