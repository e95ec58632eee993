"""Ambiguous paths and the twins test (Allauzen & Mohri 2003), from pairs of states."""

from __future__ import annotations

import numpy as np

from lutlm.automata.algorithms.connectivity import can_stop, strong_components, trimmed
from lutlm.automata.algorithms.product import Product, product
from lutlm.automata.graph import TOLERANCE, Graph
from lutlm.automata.kinds import AnyAutomaton, graph_of


def has_ambiguous_paths(automaton: AnyAutomaton) -> bool:
    """Whether some string has two accepting paths. This is not `check`'s `unambiguous`."""
    pairs, shape = _square(automaton)
    return bool((can_stop(shape) & (pairs.first_states != pairs.second_states)).any())


def has_twins_property(automaton: AnyAutomaton, *, tolerance: float = TOLERANCE) -> bool:
    """Whether any two states that one string reaches give equal weights to their common loops.

    If there are no ambiguous paths, determinisation ends exactly when this holds. If there are, it
    is only a hint. Like `has_ambiguous_paths`, it looks only at states that can stop.
    """
    pairs, shape = _square(automaton)
    if not shape.states:
        return True
    components = strong_components(shape)
    inner = components[pairs.sources] == components[pairs.targets]
    logs = pairs.first.log_weights
    gains = (logs[pairs.first_arcs] - logs[pairs.second_arcs])[inner].tolist()
    offsets = np.searchsorted(pairs.sources[inner], np.arange(shape.states + 1)).tolist()
    targets = pairs.targets[inner].tolist()
    # Every cycle's gains sum to 0 exactly if each pair can be given a potential.
    potentials: dict[int, float] = {}
    for root in np.unique(components, return_index=True)[1].tolist():
        potentials[root], queue = 0.0, [root]
        for pair in queue:
            for arc in range(offsets[pair], offsets[pair + 1]):
                potential = potentials[pair] + gains[arc]
                if targets[arc] not in potentials:
                    queue.append(targets[arc])
                if abs(potentials.setdefault(targets[arc], potential) - potential) > tolerance:
                    return False
    return True


def _square(automaton: AnyAutomaton) -> tuple[Product, Graph]:
    graph = trimmed(graph_of(automaton))
    pairs = product(graph, graph)
    return pairs, pairs.graph()
