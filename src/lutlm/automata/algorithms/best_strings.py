"""The most probable strings of a deterministic automaton. For others the problem is NP-hard."""

from __future__ import annotations

import heapq
import itertools
import math
from typing import Any

from lutlm.automata.algorithms.connectivity import incoming
from lutlm.automata.graph import Graph
from lutlm.automata.kinds import AnyAutomaton, probabilistic_graph, require_deterministic
from lutlm.errors import require_at_least

_STOP = -1  # in place of an arc


def most_probable_strings(automaton: AnyAutomaton, count: int = 10) -> list[tuple[str, float]]:
    """Up to `count` strings with their probabilities, likeliest first.

    The automaton must be deterministic, since for others the problem is NP-hard.
    """
    require_at_least("The number of strings", count, 0)
    graph = probabilistic_graph(automaton)
    require_deterministic(graph, "Finding the most probable strings")
    costs, best_arcs = _cheapest_endings(graph)
    start, ages = int(graph.starts[0]), itertools.count()
    # An entry is a prefix, as a linked list of arcs, at the cost of its cheapest ending. Taking it
    # gives one string, and queues each way of leaving that string's path.
    queue: list[tuple[float, int, Any, int]] = [(costs[start], next(ages), (), start)]
    found: list[tuple[str, float]] = []
    while queue and len(found) < count and queue[0][0] < math.inf:
        cost, _, prefix, state = heapq.heappop(queue)
        while state != _STOP:
            spent, best = cost - costs[state], best_arcs[state]
            if best != _STOP:
                heapq.heappush(queue, (spent - graph.log_final[state], next(ages), prefix, _STOP))
            for arc in range(graph.offsets[state], graph.offsets[state + 1]):
                if arc != best:
                    target = int(graph.targets[arc])
                    total = spent - graph.log_weights[arc] + costs[target]
                    heapq.heappush(queue, (total, next(ages), (prefix, arc), target))
            if best == _STOP:
                break
            prefix, state = (prefix, best), int(graph.targets[best])
        found.append((_spell(graph, prefix), math.exp(-cost)))
    return found


def _cheapest_endings(graph: Graph) -> tuple[list[float], list[int]]:
    """Dijkstra's search, backwards: each state's least -ln p of ending, and its first arc."""
    offsets, arcs = incoming(graph)
    costs, best_arcs = (-graph.log_final).tolist(), [_STOP] * graph.states
    queue = sorted((cost, state) for state, cost in enumerate(costs) if cost < math.inf)
    while queue:
        cost, state = heapq.heappop(queue)
        if cost > costs[state]:
            continue
        entering = arcs[offsets[state] : offsets[state + 1]]
        totals = cost - graph.log_weights[entering].clip(max=0)
        columns = entering.tolist(), graph.sources[entering].tolist(), totals.tolist()
        for arc, source, total in zip(*columns, strict=True):
            if total < costs[source]:
                costs[source], best_arcs[source] = total, arc
                heapq.heappush(queue, (total, source))
    return costs, best_arcs


def _spell(graph: Graph, prefix: Any) -> str:
    tokens = []
    while prefix:
        prefix, arc = prefix
        tokens.append(graph.vocabulary.tokens[graph.symbols[arc]])
    return graph.vocabulary.tokenizer.join(reversed(tokens))
