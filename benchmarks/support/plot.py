"""Perplexity against speed."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure


class Point(NamedTuple):
    name: str
    tokens_a_second: float
    perplexity: float
    is_peer: bool


def draw(points: list[Point], path: Path) -> None:
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for point in points:
        place = point.tokens_a_second / 1e6, point.perplexity
        axes.plot(
            *place, "s" if point.is_peer else "o", color="#777" if point.is_peer else "#0a66c2"
        )
        axes.annotate(point.name, place, xytext=(6, -3), textcoords="offset points", fontsize=9)
    axes.set_xlim(0, 1.3 * max(point.tokens_a_second for point in points) / 1e6)
    axes.set_xlabel("millions of tokens a second, on one thread (in brackets: CPU time to build)")
    axes.set_ylabel("test perplexity (lower is better)")
    axes.spines[["top", "right"]].set_visible(False)
    # As text and not outlines, and with nothing that differs from run to run.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "lutlm"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
