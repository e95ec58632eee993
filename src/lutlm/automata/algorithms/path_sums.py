"""The total weight of an automaton, and weight pushing (Mohri 1997)."""

from __future__ import annotations

import sys

from lutlm.automata.algorithms.connectivity import trimmed
from lutlm.automata.algorithms.linear import sum_paths
from lutlm.automata.graph import Graph
from lutlm.automata.kinds import AnyAutomaton, graph_of
from lutlm.automata.probabilistic import Automaton
from lutlm.errors import AutomatonError


def total_weight(automaton: AnyAutomaton) -> float:
    """The sum of every string's weight. It is an error if that is not finite."""
    graph = trimmed(graph_of(automaton))
    total = float(graph.initial @ sum_paths(graph))
    if graph.states and total < sys.float_info.min:
        raise _underflow_error("The automaton's strings")
    return total


def push(automaton: AnyAutomaton) -> Automaton:
    """The tight probabilistic automaton in which the strings keep their relative weights.

    For a model that may never stop, this conditions it on stopping. The total weight must be finite
    and above 0. Path sums are plain float64, so one below 1e-308 is an error.
    """
    graph = trimmed(graph_of(automaton))
    if not graph.states:
        raise AutomatonError(
            "The automaton gives every string the weight 0, so there is no distribution to make "
            "of it; give it a final state that can be reached."
        )
    sums = sum_paths(graph)
    if sums.min() < sys.float_info.min:
        raise _underflow_error(f"The paths from state {graph.name(sums.argmin())}")
    weights = graph.weights * (sums[graph.targets] / sums[graph.sources])
    initial = graph.initial * sums / (graph.initial @ sums)
    arcs = graph.sources, graph.symbols, graph.targets, weights
    return Automaton._of(
        Graph.build(graph.vocabulary, initial, graph.final / sums, arcs, graph.names)
    )


def _underflow_error(paths: str) -> AutomatonError:
    return AutomatonError(
        f"{paths} have a total weight beyond the range of float64; rescale the weights, or ask "
        "about shorter strings."
    )
