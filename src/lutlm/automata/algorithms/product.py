"""Running two automata side by side, and intersection with a DFA."""

from __future__ import annotations

from dataclasses import dataclass
from typing import overload

import numpy as np

from lutlm.automata.acceptor import Acceptor
from lutlm.automata.algorithms.determinisation import deterministic_language
from lutlm.automata.graph import BYTES_PER_ARC, Graph
from lutlm.automata.kinds import AnyAutomaton, graph_of, require_deterministic
from lutlm.automata.weighted import WeightedAutomaton
from lutlm.support.arrays import Indices
from lutlm.support.memory import require_memory


@dataclass(frozen=True)
class Product:
    """The pairs of states that some string reaches, and the pairs of arcs between them."""

    first: Graph
    second: Graph
    first_states: Indices
    second_states: Indices
    sources: Indices
    targets: Indices
    first_arcs: Indices
    second_arcs: Indices

    def graph(self) -> Graph:
        """With the first automaton's weights, wherever the second's are not 0."""
        first, second = self.first, self.second
        return Graph.build(
            first.vocabulary,
            first.initial[self.first_states] * (second.initial[self.second_states] > 0),
            first.final[self.first_states] * (second.final[self.second_states] > 0),
            (
                self.sources,
                first.symbols[self.first_arcs],
                self.targets,
                first.weights[self.first_arcs],
            ),
        )


@overload
def intersect(automaton: Acceptor, dfa: Acceptor | AnyAutomaton) -> Acceptor: ...
@overload
def intersect(automaton: AnyAutomaton, dfa: Acceptor | AnyAutomaton) -> WeightedAutomaton: ...
def intersect(
    automaton: Acceptor | AnyAutomaton, dfa: Acceptor | AnyAutomaton
) -> Acceptor | WeightedAutomaton:
    """Keep the weights of the strings that `dfa` accepts, and give all others 0.

    `dfa`'s own weights count only as zero or not. `total_weight` of the result is the probability
    of its language, and `push` gives the model conditioned on it. `dfa` need not be deterministic
    if either of the two is an `Acceptor`, and if `automaton` is one then so is the result.
    """
    if isinstance(automaton, Acceptor):
        return Acceptor._of(product(automaton._graph, Acceptor.of(dfa)._graph).graph())
    language = deterministic_language(dfa) if isinstance(dfa, Acceptor) else graph_of(dfa)
    require_deterministic(language, "The language to intersect with")
    pairs = product(graph_of(automaton), language)
    return WeightedAutomaton._of(pairs.graph())


def product(first: Graph, second: Graph) -> Product:
    """Symbols are matched by name. Pairs are found a breadth-first level at a time."""
    renamed = np.array([second.vocabulary.ids.get(token, -1) for token in first.vocabulary.tokens])
    most_choices = int(np.unique(second.keys, return_counts=True)[1].max(initial=1))
    frontier = (first.starts[:, None] * second.states + second.starts).ravel()
    numbers = {pair: number for number, pair in enumerate(frontier.tolist())}
    parts, arc_count = [(np.zeros(0, np.int64),) * 4], 0
    while len(frontier):
        done = len(numbers) - len(frontier)
        left, right = np.divmod(frontier, second.states)
        coming = int((first.offsets[left + 1] - first.offsets[left]).sum()) * most_choices
        require_memory(
            (arc_count + coming) * 2 * BYTES_PER_ARC,
            f"Pairing the automata's states, with over {arc_count:,} arcs,",
            "minimise them first",
        )
        owners, first_arcs = first.arcs_from(left)
        matched, second_arcs = second.arcs_for(right[owners], renamed[first.symbols[first_arcs]])
        owners, first_arcs = owners[matched], first_arcs[matched]
        reached = first.targets[first_arcs] * second.states + second.targets[second_arcs]
        pairs, which = np.unique(reached, return_inverse=True)
        known = len(numbers)
        found = np.array([numbers.setdefault(pair, len(numbers)) for pair in pairs.tolist()], int)
        parts.append((done + owners, found[which], first_arcs, second_arcs))
        frontier, arc_count = pairs[found >= known], arc_count + len(owners)
    states = np.divmod(np.array(list(numbers), np.int64), max(second.states, 1))
    return Product(first, second, *states, *map(np.concatenate, zip(*parts, strict=True)))
