"""Which states can be reached and which can stop; trimming. All in O(n + m)."""

from __future__ import annotations

from typing import overload

import numpy as np

from lutlm.automata.acceptor import Acceptor
from lutlm.automata.graph import Graph
from lutlm.automata.kinds import AnyAutomaton, graph_of
from lutlm.automata.weighted import WeightedAutomaton
from lutlm.support.arrays import Flags, Indices


@overload
def trim_states(automaton: Acceptor) -> Acceptor: ...
@overload
def trim_states(automaton: AnyAutomaton) -> WeightedAutomaton: ...
def trim_states(automaton: Acceptor | AnyAutomaton) -> Acceptor | WeightedAutomaton:
    """Keep only the states on a path from a start to a final state, which may be none.

    Every string keeps its weight. A state's weights may no longer sum to 1; `push` restores that.
    """
    if isinstance(automaton, Acceptor):
        return Acceptor._of(trimmed(automaton._graph))
    return WeightedAutomaton._of(trimmed(graph_of(automaton)))


def trimmed(graph: Graph) -> Graph:
    return graph.with_states(reachable(graph) & can_stop(graph))


def reachable(graph: Graph) -> Flags:
    return _flags(breadth_first(graph.offsets, graph.targets, graph.starts), graph.states)


def can_stop(graph: Graph) -> Flags:
    return _flags(backwards_from_finals(graph), graph.states)


def backwards_from_finals(graph: Graph) -> list[int]:
    """The states that can stop, those with the shortest ending first."""
    offsets, arcs = incoming(graph)
    return breadth_first(offsets, graph.sources[arcs], np.flatnonzero(graph.final))


def incoming(graph: Graph) -> tuple[Indices, Indices]:
    """The arcs in order of their targets, and the offset of each target's first."""
    arcs = graph.targets.argsort(kind="stable")
    return np.searchsorted(graph.targets[arcs], np.arange(graph.states + 1)), arcs


def breadth_first(offsets: Indices, neighbours: Indices, starts: Indices) -> list[int]:
    """States in the order they are met. Ties go by the order of `neighbours`."""
    order, bounds, seen = starts.tolist(), offsets.tolist(), bytearray(len(offsets))
    for state in order:
        seen[state] = True
    for state in order:
        for neighbour in neighbours[bounds[state] : bounds[state + 1]].tolist():
            if not seen[neighbour]:
                seen[neighbour] = True
                order.append(neighbour)
    return list(order)


def strong_components(graph: Graph) -> Indices:
    """A label for each state, shared by those that can reach each other."""
    from scipy.sparse import csgraph, csr_matrix

    links = csr_matrix((np.ones(graph.arcs), (graph.sources, graph.targets)), (graph.states,) * 2)
    return np.asarray(csgraph.connected_components(links, connection="strong")[1], np.int64)


def _flags(states: list[int], count: int) -> Flags:
    flags = np.zeros(count, bool)
    flags[states] = True
    return flags
