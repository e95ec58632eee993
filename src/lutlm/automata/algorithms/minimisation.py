"""Minimising a deterministic automaton by Hopcroft's refinement, in O(m log n) splits."""

from __future__ import annotations

from typing import overload

import numpy as np

from lutlm.automata.acceptor import Acceptor
from lutlm.automata.algorithms.connectivity import (
    backwards_from_finals,
    breadth_first,
    reachable,
    trimmed,
)
from lutlm.automata.algorithms.determinisation import deterministic_language
from lutlm.automata.graph import TOLERANCE, Graph
from lutlm.automata.kinds import AnyAutomaton, graph_of, of_same_kind, require_deterministic
from lutlm.automata.weighted import WeightedAutomaton
from lutlm.core.model import LanguageModel
from lutlm.errors import AutomatonError, require_at_least
from lutlm.support import extension
from lutlm.support.arrays import Flags, Floats, Indices, log


@overload
def minimise(automaton: Acceptor, *, tolerance: float = ...) -> Acceptor: ...
@overload
def minimise(automaton: AnyAutomaton, *, tolerance: float = ...) -> WeightedAutomaton: ...
def minimise(
    automaton: Acceptor | AnyAutomaton, *, tolerance: float = TOLERANCE
) -> Acceptor | WeightedAutomaton:
    """The equivalent deterministic automaton with the fewest states, numbered breadth-first.

    An automaton with weights must be deterministic. Weights within a relative `tolerance` count as
    equal, and zero equals only zero. The method is Hopcroft's refinement.

    A probabilistic automaton keeps its predictions after every prefix, so one that is not tight
    still loses the same mass. For such an automaton, another with different predictions may give
    the strings the same probabilities in fewer states.

    An acceptor is determinised first, within the default budget of 100,000 states. As in OpenFst
    the result has no dead state, so the minimal acceptor of the empty language has no states.
    """
    if isinstance(automaton, Acceptor):
        return Acceptor._of(minimised(deterministic_language(automaton)))
    graph = graph_of(automaton)
    require_deterministic(graph, "Minimising")
    if not isinstance(automaton, LanguageModel):
        graph = _standardised(trimmed(graph))
    return of_same_kind(automaton, minimised(graph, tolerance))


def minimised(graph: Graph, tolerance: float = TOLERANCE) -> Graph:
    """Merge the states that give the same weights to everything that follows."""
    require_at_least("The tolerance", tolerance, 0)
    extension.require("Minimising")
    graph = graph.with_states(reachable(graph))
    if not graph.states:
        return graph
    labels = _clusters(graph.symbols, graph.log_weights, tolerance)
    blocks = _clusters(graph.final > 0, log(np.where(graph.final > 0, graph.final, 1)), tolerance)
    while True:
        blocks = extension.core.refine(blocks, graph.sources, labels, graph.targets)
        leaders = np.unique(blocks, return_index=True)[1]
        # Closeness is not transitive: a cluster may be a chain whose ends are far apart.
        if not (far := _far_from(graph, leaders[blocks], tolerance)).any():
            return _quotient(graph, blocks, leaders)
        blocks = np.unique(2 * blocks + far, return_inverse=True)[1]


def _clusters(kinds: Indices | Flags, logs: Floats, tolerance: float) -> Indices:
    """Number the values of each kind, starting a new cluster at each gap above the tolerance."""
    order = np.lexsort((logs, kinds))
    gaps = (np.diff(kinds[order]) != 0) | (np.diff(logs[order]) > tolerance)
    clusters = np.zeros(len(logs), np.int64)
    clusters[order[1:]] = gaps.cumsum()
    return clusters


def _far_from(graph: Graph, leaders: Indices, tolerance: float) -> Flags:
    """States of one block have the same symbols, so their arcs line up."""
    shifts = graph.offsets[leaders] - graph.offsets[:-1]
    partners = np.arange(graph.arcs) + shifts[graph.sources]
    far = abs(graph.final - graph.final[leaders]) > tolerance * graph.final[leaders]
    far[graph.sources[abs(graph.log_weights - graph.log_weights[partners]) > tolerance]] = True
    return far


def _quotient(graph: Graph, blocks: Indices, leaders: Indices) -> Graph:
    owners, arcs = graph.arcs_from(leaders)
    offsets = np.searchsorted(owners, np.arange(len(leaders) + 1))
    order = np.array(breadth_first(offsets, blocks[graph.targets[arcs]], blocks[graph.starts]))
    numbers, leaders = order.argsort()[blocks], leaders[order]
    sources, arcs = graph.arcs_from(leaders)
    initial = np.where(np.arange(len(leaders)) == 0, graph.initial.sum(), 0)
    kept = sources, graph.symbols[arcs], numbers[graph.targets[arcs]], graph.weights[arcs]
    return Graph.build(graph.vocabulary, initial, graph.final[leaders], kept)


def _standardised(graph: Graph) -> Graph:
    """Move weights so that, from each state, the first of its shortest endings weighs 1.

    States whose endings differ by a constant factor then look alike. Unlike pushing, this needs
    no finite total, so it serves for unweighted automata too.
    """
    lengths, logs = np.where(graph.final > 0, 0, graph.states), graph.log_final.copy()
    for state in backwards_from_finals(graph):
        if lengths[state]:
            first, stop = graph.offsets[state : state + 2]
            arc = first + lengths[graph.targets[first:stop]].argmin()
            lengths[state] = lengths[graph.targets[arc]] + 1
            logs[state] = graph.log_weights[arc] + logs[graph.targets[arc]]
    with np.errstate(over="ignore"):
        weights = np.exp(graph.log_weights + logs[graph.targets] - logs[graph.sources])
        initial, final = np.exp(log(graph.initial) + logs), np.exp(graph.log_final - logs)
    moved = np.concatenate([weights, initial[graph.starts]])
    if not ((moved > np.finfo(float).tiny) & (moved < np.inf)).all():
        raise AutomatonError(
            "The automaton's strings have weights beyond the range of float64, so it cannot be "
            "minimised as it is; push its weights first, or rescale them."
        )
    return graph.changed(initial=initial, final=final, weights=weights)
