"""Encodings with one step for each symbol, whose state a matrix L decodes: L h is one-hot.

Each target state has the matrix of the (source, symbol) cells that lead to it. A unit is a
detector of that matrix, which sees the source through L and the symbol through the input.

Lines also serve a non-deterministic acceptor, where L h is above 0 in each state that it may be in.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from lutlm.automata.graph import Graph
from lutlm.errors import AutomatonError
from lutlm.rnn.encodings import covers
from lutlm.rnn.encodings.covers import Cells, Detectors
from lutlm.rnn.encodings.plan import (
    Options,
    Parts,
    Plan,
    decoded_output,
    one_hot_output,
    ones,
    output_weights,
)
from lutlm.support.arrays import distinct


def minsky(graph: Graph, options: Options) -> Plan:
    """As in Svete & Cotterell (2023): unit q k + y means that state q was entered by symbol y."""
    states, symbols = graph.states, graph.alphabet_size
    if not symbols:
        raise AutomatonError("Minsky's network has no units without symbols; use compact.")
    units = states * symbols

    def build() -> Parts:
        entered = graph.targets * symbols + graph.symbols
        left = graph.sources[:, None] * symbols + np.arange(symbols)
        used = distinct(entered)
        parts = {
            "recurrent": ones(entered[:, None], left, (units, units)),
            "input": ones(used, used % symbols, (units, symbols)),
            "bias": np.full(units, -1.0),
            "initial": np.isin(np.arange(units), graph.starts * symbols),
            **one_hot_output(graph, np.arange(units) // symbols, options),
        }
        return _gated(parts) if graph.nondeterminism else parts

    return Plan(units, graph.arcs * symbols + units + output_weights(graph, units), build)


def compact(graph: Graph, options: Options) -> Plan:
    """A unit for each target and symbol that occur together."""
    return from_detectors(graph, covers.column_lines(_entrances(graph)), options)


def pairs(graph: Graph, options: Options) -> Plan:
    """A unit for each source and target that occur together."""
    return from_detectors(graph, covers.row_lines(_entrances(graph)), options)


def lines(graph: Graph, options: Options) -> Plan:
    """For each target, the best mixture of the two above."""
    return from_detectors(graph, covers.fewest_lines(_entrances(graph)), options)


def grid(graph: Graph, options: Options) -> Plan:
    """At most 1 + n sqrt(8 k) Heaviside units, of which several are active at once."""
    detectors = covers.lines_and_layers(_entrances(graph), options.activation)
    return from_detectors(graph, detectors, options)


def from_detectors(graph: Graph, detectors: Detectors, options: Options) -> Plan:
    """The detectors, and last a unit that is active only at the start."""
    units, states = len(detectors) + 1, np.append(detectors.matrix, graph.starts)
    fan_in = np.bincount(states, minlength=graph.states)[detectors.by_row.indices].sum()

    def build() -> Parts:
        signs = np.append(detectors.sign, np.ones(len(graph.starts)))
        owners = np.arange(len(states)).clip(max=units - 1)
        decoder = sparse.csr_array((signs, (states, owners)), (graph.states, units))
        recurrent, from_input = detectors.by_row @ decoder, detectors.by_column.copy()
        recurrent.resize(units, units)
        from_input.resize(units, from_input.shape[1])
        is_one_hot = (signs == 1).all() and not graph.nondeterminism
        parts = {
            "recurrent": recurrent,
            "input": from_input,
            "bias": np.append(detectors.bias, 0),
            "initial": np.arange(units) == units - 1,
        } | (
            one_hot_output(graph, states, options)
            if is_one_hot
            else decoded_output(graph, decoder, options)
        )
        return _gated(parts) if graph.nondeterminism else parts

    return Plan(units, int(fan_in) + detectors.by_column.nnz + output_weights(graph, units), build)


def _gated(parts: Parts) -> Parts:
    """Several of a unit's sources may be active, so its symbol must weigh as much as they all."""
    most = np.maximum(parts["recurrent"].sum(axis=1), 1)
    return parts | {"input": sparse.diags(most) @ parts["input"], "bias": -most}


def _entrances(graph: Graph) -> Cells:
    shape = graph.states, graph.alphabet_size
    return Cells(graph.targets, graph.sources, graph.symbols, graph.states, shape)
