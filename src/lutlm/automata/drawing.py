"""Pictures of an automaton: Graphviz source, and SVG for notebooks."""

from __future__ import annotations

import cmath
import html
import math
from collections import defaultdict
from collections.abc import Iterable

from lutlm.automata.graph import Graph

_MOST_STATES, _MOST_ARCS = 30, 120
_RADIUS, _SPACING, _MARGIN = 24, 170, 120  # in pixels


def is_small(graph: Graph) -> bool:
    return 0 < graph.states <= _MOST_STATES and graph.arcs <= _MOST_ARCS


def to_dot(graph: Graph, failures: Iterable[tuple[int, int, float]] = ()) -> str:
    """Final states are double circles. `failures` are drawn dashed."""
    # Here, since every automaton imports this module and few are drawn.
    import graphviz  # type: ignore[import-untyped]

    def label(lines: list[str]) -> object:
        # Graphviz reads entities, backslash escapes and <markup> even in a user's text.
        escaped = (graphviz.escape(line.replace("&", "&amp;")) for line in lines)
        return graphviz.nohtml("\\n".join(escaped))

    dot = graphviz.Digraph("automaton", graph_attr={"rankdir": "LR"}, node_attr={"shape": "circle"})
    for state in range(graph.states):
        shape = "doublecircle" if graph.final[state] else None
        dot.node(str(state), label(_state_label(graph, state)), shape=shape)
    for state in graph.starts:
        dot.node(f"start{state}", shape="point", style="invis")
        dot.edge(f"start{state}", str(state), label(_start_label(graph, state)))
    for (source, target), labels in _arc_labels(graph).items():
        dot.edge(str(source), str(target), label(labels))
    for source, target, weight in failures:
        dot.edge(str(source), str(target), f"else/{weight:.4g}", style="dashed")
    return str(dot.source)


def to_svg(graph: Graph) -> str:
    """Laid out by Graphviz's `dot` where it is installed, and otherwise in a ring."""
    import graphviz

    try:
        svg: str = graphviz.pipe_string("dot", "svg", to_dot(graph), encoding="utf-8", quiet=True)
    except (graphviz.ExecutableNotFound, graphviz.CalledProcessError, OSError):
        return _ring(graph)
    return svg[svg.index("<svg") :] if "<svg" in svg else _ring(graph)


def _state_label(graph: Graph, state: int) -> list[str]:
    final = graph.final[state]
    return [_visible(graph.name(state)), *([f"{final:.4g}"] if final not in (0, 1) else [])]


def _start_label(graph: Graph, state: int) -> list[str]:
    return [] if graph.initial[state] == 1 else [f"{graph.initial[state]:.4g}"]


def _arc_labels(graph: Graph) -> dict[tuple[int, int], list[str]]:
    labels = defaultdict(list)
    for source, symbol, target, weight in zip(
        graph.sources.tolist(), graph.symbols, graph.targets.tolist(), graph.weights, strict=True
    ):
        text = _visible(graph.vocabulary.tokens[symbol])
        labels[source, target].append(text if weight == 1 else f"{text}/{weight:.4g}")
    return labels


def _visible(text: str) -> str:
    return text if text.isprintable() and text.strip() else repr(text)


def _ring(graph: Graph) -> str:
    """Points are complex numbers, with the origin in the middle of the picture."""
    ring = _SPACING / (2 * math.sin(math.pi / graph.states)) if graph.states > 1 else 0
    outwards = [-cmath.exp(2j * math.pi * state / graph.states) for state in range(graph.states)]
    shapes, texts = [], []

    def arrow(*points: complex) -> None:
        first, *rest = (f"{point.real:.1f},{point.imag:.1f}" for point in points)
        curve = {1: "L", 2: "Q", 3: "C"}[len(rest)]
        shapes.append(f'<path d="M{first} {curve}{" ".join(rest)}" marker-end="url(#head)"/>')

    def write(lines: list[str], at: complex) -> None:
        for number, line in enumerate(lines):
            y = at.imag + 13 * (number - (len(lines) - 1) / 2) + 4
            texts.append(f'<text x="{at.real:.1f}" y="{y:.1f}">{html.escape(line)}</text>')

    for state, outward in enumerate(outwards):
        centre = ring * outward
        for radius in [_RADIUS, _RADIUS - 3][: 2 if graph.final[state] else 1]:
            shapes.append(f'<circle cx="{centre.real:.1f}" cy="{centre.imag:.1f}" r="{radius}"/>')
        write(_state_label(graph, state), centre)
        if graph.initial[state]:
            rim = _RADIUS * outward * cmath.exp(1j)
            arrow(centre + 2.2 * rim, centre + rim)
            write(_start_label(graph, state), centre + 2.8 * rim)
    for (source, target), labels in _arc_labels(graph).items():
        start, end = ring * outwards[source], ring * outwards[target]
        if source == target:
            rim, turn = _RADIUS * outwards[source], cmath.exp(0.4j)
            arrow(*(start + rim * reach for reach in (turn, 3 * turn, 3 / turn, 1 / turn)))
            write(labels, start + 3.5 * rim)
        else:
            bend = (start + end) / 2 - 0.15j * (end - start)
            leave, arrive = (at + _RADIUS * (bend - at) / abs(bend - at) for at in (start, end))
            arrow(leave, bend, arrive)
            write(labels, bend)
    half = round(ring + _MARGIN)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{2 * half}" height="{2 * half}" '
        f'viewBox="{-half} {-half} {2 * half} {2 * half}">'
        '<marker id="head" markerWidth="9" markerHeight="8" refX="9" refY="4" orient="auto">'
        '<path d="M0,0 L9,4 L0,8 z"/></marker>'
        f'<rect x="{-half}" y="{-half}" width="{2 * half}" height="{2 * half}" fill="white"/>'
        f'<g fill="none" stroke="black">{"".join(shapes)}</g>'
        f'<g font-family="sans-serif" font-size="12" text-anchor="middle">'
        f"{''.join(texts)}</g></svg>"
    )
