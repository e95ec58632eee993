"""The forward algorithm in a ReLU network, for any probabilistic automaton."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from lutlm.automata.graph import Graph
from lutlm.rnn.encodings import plan
from lutlm.rnn.encodings.plan import Options, Parts, Plan

# The forward mass is at most 1, or a rounding error more. A gate of +1 on the unit's own symbol
# with a bias of -1 would lose every small value, as (x + 1) - 1.
_SILENCE = -2.0


def forward(graph: Graph, options: Options) -> Plan:
    """A unit holds the mass that entered one state by one symbol, and the last holds the start.

    The output is divided by its sum, which is outside Svete & Cotterell's model.
    """
    size = graph.alphabet_size
    _, firsts, entered = np.unique(graph.targets * size + graph.symbols, True, True)
    units, states = len(firsts) + 1, graph.targets[firsts]
    fan_in = (np.bincount(states, minlength=graph.states) + 1)[graph.sources].sum()

    def build() -> Parts:
        held = plan.ones(states, np.arange(units - 1), (graph.states, units - 1))
        decoder = sparse.hstack([held, sparse.csr_array(graph.initial[:, None])], format="csr")
        steps = sparse.csr_array((graph.weights, (entered, graph.sources)), (units, graph.states))
        gates = np.full((units, size), _SILENCE)
        gates[np.arange(units - 1), graph.symbols[firsts]] = 0
        return {
            "recurrent": steps @ decoder,
            "input": gates,
            "bias": np.zeros(units),
            "initial": np.arange(units) == units - 1,
            "output": sparse.csr_array(plan.predictions(graph)) @ decoder,
            "activation": "relu",
            "projection": "normalise",
            "rescale": True,
        }

    return Plan(units, int(fan_in) + 2 * plan.output_weights(graph, units), build)
