"""Encodings for automata in which two states share at most one arc. The input is a binary code.

Any other automaton is separated first, which gives it a state for each unit of `compact`.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from lutlm.automata.algorithms.separation import separable, separated, separated_size
from lutlm.automata.graph import Graph
from lutlm.rnn.encodings import plan
from lutlm.rnn.encodings.covers import LAYER_SIGNS, Detectors
from lutlm.rnn.encodings.one_step import from_detectors
from lutlm.rnn.encodings.plan import Options, Parts, Plan


def index_matching(graph: Graph, options: Options) -> Plan:
    """2 n + 1 units. A target is entered if the input's number is that of the arc into it."""
    signs, bits = np.array(LAYER_SIGNS[options.activation]), plan.bit_count(graph.alphabet_size)
    states, arcs = _size(graph)
    units = len(signs) * states + 1

    def build() -> Parts:
        apart = _apart(graph)
        targets, steps = np.divmod(np.arange(units - 1), len(signs))
        numbers = sparse.csr_array(
            (apart.symbols + 1.0, (apart.targets, apart.sources)), (states,) * 2
        )
        place_values = sparse.csr_array(np.tile(-(2.0 ** np.arange(bits)[::-1]), (units - 1, 1)))
        detectors = Detectors(
            targets, signs[steps] * 1.0, -1.0 * steps, numbers[targets], place_values
        )
        codes = plan.bits_of(np.arange(apart.alphabet_size), bits)
        return from_detectors(apart, detectors, options).build() | {"symbol_codes": codes}

    # The engine multiplies the codes out, to a weight for each unit and symbol.
    weights = (len(signs) + 1) ** 2 * arcs + units * bits + 3 * plan.output_weights(graph, units)
    return Plan(units, weights, build)


def bit_matching(graph: Graph, options: Options) -> Plan:
    """n (2 B + 1) units for B bits, and two sub-steps: match each bit, then count the matches."""
    codes, (states, arcs) = plan.two_rail_codes(graph.alphabet_size), _size(graph)
    rails, bits = len(codes), len(codes) // 2
    sizes = {"matches": states * rails, "states": states}

    def build() -> Parts:
        apart, matches = _apart(graph), np.arange(sizes["matches"])
        rail, arc = np.nonzero(codes[:, apart.symbols])
        expected = plan.ones(
            apart.targets[arc] * rails + rail, apart.sources[arc], (len(matches), states)
        )
        counted = plan.ones(matches // rails, matches, (states, len(matches)))
        from_input = plan.ones(matches, matches % rails, (len(matches), rails))
        output = plan.one_hot_output(apart, np.arange(states), options)["output"]
        return {
            "recurrent": plan.blocks(
                sizes, matches_from_states=expected, states_from_matches=counted
            ),
            "input": plan.stacked(sizes, rails, matches=from_input),
            "symbol_codes": codes,
            "bias": plan.joined(sizes, matches=-1, states=1 - bits),
            "initial": plan.joined(sizes, states=apart.initial),
            "output": plan.stacked(sizes, output.shape[0], states=output.T).T,
        }

    units = sum(sizes.values())
    return Plan(
        units, arcs * bits + 2 * units + plan.output_weights(graph, units), build, substeps=2
    )


def _size(graph: Graph) -> tuple[int, int]:
    return (graph.states, graph.arcs) if separable(graph) else separated_size(graph)


def _apart(graph: Graph) -> Graph:
    return graph if separable(graph) else separated(graph)
