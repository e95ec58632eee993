"""The graph and the matrices of an automaton or a network, if they are small enough to see."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from lutlm.automata import drawing
from lutlm.automata.algorithms.extraction import extract
from lutlm.automata.exact_model import ExactModel
from lutlm.automata.graph import Graph
from lutlm.errors import LutlmError
from lutlm.report.markup import image, note, section, side_by_side, visible
from lutlm.report.pictures import SIGNS, heat_map

_BUDGET = 300  # states to visit in looking for a small graph
_MOST_ROWS, _MOST_MATRICES = 1024, 32
_MOST_STATES = 128
_TOO_LARGE = "It is too large to draw."
_NETWORK_MATRICES = {
    "recurrent": "U, from units to units",
    "input": "V, from symbols to units",
    "bias": "b",
    "initial": "the first state",
    "output": "E, from units to tokens; black is -∞",
}


def small_model_sections(model: ExactModel) -> Iterator[Element]:
    graph, is_network = None, model.kind == "network"
    is_searched = is_network or model._traits.wrapped
    with contextlib.suppress(LutlmError):
        if is_searched:
            graph = extract(model, budget=_BUDGET)._graph
        elif model.info()["states"] <= _MOST_STATES:
            graph = model._as_graph()
    picture = note(_TOO_LARGE)
    if graph and drawing.is_small(graph):
        picture = image(drawing.to_svg(graph).encode(), "svg+xml", alt="The automaton", id="graph")
    yield section("The automaton that it computes" if is_searched else "Graph", picture)
    if model._traits.wrapped and graph is None:
        return
    maps = list(_network_maps(model) if is_network else _transition_maps(graph))
    yield section("Weights", note(SIGNS if maps else _TOO_LARGE), side_by_side(maps))


def _network_maps(network: Any) -> Iterator[Element]:
    arrays = network.to_arrays(dense=False)
    named = [(caption, arrays[name]) for name, caption in _NETWORK_MATRICES.items()]
    named += [(f"read-out layer {n}", each) for n, (each, _) in enumerate(arrays["readout"], 1)]
    for caption, matrix in named:
        if min(matrix.shape) and max(matrix.shape) <= _MOST_ROWS:
            yield heat_map(matrix[:, None] if matrix.ndim == 1 else matrix.toarray(), caption)


def _transition_maps(graph: Graph | None) -> Iterator[Element]:
    if graph is None:
        return
    yield heat_map(graph.initial[:, None], "initial", 160)
    yield heat_map(graph.final[:, None], "final", 160)
    symbols = np.unique(graph.symbols)
    for symbol in symbols[:_MOST_MATRICES]:
        matrix, arcs = np.zeros((graph.states, graph.states)), graph.symbols == symbol
        np.add.at(matrix, (graph.sources[arcs], graph.targets[arcs]), graph.weights[arcs])
        yield heat_map(matrix, f"on {visible(graph.vocabulary.tokens[symbol])}", 160)
    if len(symbols) > _MOST_MATRICES:
        yield note(f"And {len(symbols) - _MOST_MATRICES:,} more symbols.")
