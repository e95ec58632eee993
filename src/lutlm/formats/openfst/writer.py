"""Writing acceptors in OpenFst's text form, for the `log` arc type."""

from __future__ import annotations

import math

import numpy as np

from lutlm.automata.backoff import FailureGraph
from lutlm.automata.graph import Graph
from lutlm.core.guarantees import refuse_overflow
from lutlm.formats.labels import labels_of


def unused_epsilon(labels: list[str]) -> str:
    epsilon = "<eps>"
    while epsilon in labels:
        epsilon = f"<{epsilon}>"
    return epsilon


def to_text(automaton: FailureGraph, epsilon: str) -> str:
    """Arcs have all five fields, since four are ambiguous. The first line's state is the start."""
    graph, labels = with_plain_start(automaton.graph), labels_of(automaton.graph.vocabulary)
    lines: list[list[str]] = [[] for _ in range(graph.states)]
    for source, target, weight in automaton.failure_arcs():
        lines[source].append(f"{source}\t{target}\t{epsilon}\t{epsilon}\t{_cost(weight)}\n")
    columns = graph.sources, graph.symbols, graph.targets, graph.weights
    for source, symbol, target, weight in zip(*(c.tolist() for c in columns), strict=True):
        label = labels[symbol]
        lines[source].append(f"{source}\t{target}\t{label}\t{label}\t{_cost(weight)}\n")
    for state, weight in enumerate(graph.final.tolist()):
        if weight or not lines[state]:
            lines[state].append(f"{state}\t{_cost(weight)}\n")
    lines.insert(0, lines.pop(graph.starts[0]))
    return "".join(map("".join, lines))


def _cost(weight: float) -> str:
    if weight == math.inf:
        refuse_overflow()
    return f"{0.0 - math.log(weight):.17g}" if weight else "Infinity"


def with_plain_start(graph: Graph) -> Graph:
    """OpenFst has one start, of weight 1. A new one can take the first step for all the old."""
    if graph.initial[graph.starts].tolist() == [1]:
        return graph
    first = graph.arcs_from(graph.starts)[1]
    new_start, weights = (
        np.full(len(first), graph.states),
        graph.initial[graph.sources[first]] * graph.weights[first],
    )
    arcs = graph.arcs_plus(new_start, graph.symbols[first], graph.targets[first], weights)
    initial, final = np.arange(graph.states + 1) == graph.states, graph.initial @ graph.final
    return Graph.build(graph.vocabulary, initial, np.append(graph.final, final), arcs)
