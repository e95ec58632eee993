"""Matrices as images, and series as charts."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lutlm.report.markup import figure, image, tag

SIGNS = "Orange is above 0 and blue below."
_ORANGE, _BLUE, _WHITE = np.array([[217, 95, 2], [33, 102, 172], [255, 255, 255]])
_LARGEST_CELL = 18  # in pixels
_WIDTH, _HEIGHT, _MARGIN = 520, 200, 46


def heat_map(matrix: NDArray[Any], caption: str, size: int = 260) -> Element:
    """A pixel for each entry. A few outliers do not wash the rest out, and -inf is black."""
    sizes = np.abs(matrix[np.isfinite(matrix) & (matrix != 0)].astype(np.float64))
    strengths = (matrix / (np.quantile(sizes, 0.98) if len(sizes) else 1.0)).clip(-1, 1)[..., None]
    pixels = _WHITE + np.abs(strengths) * (np.where(strengths > 0, _ORANGE, _BLUE) - _WHITE)
    pixels[np.isneginf(matrix)] = 0
    cell = min(_LARGEST_CELL, size / max(matrix.shape))
    height, width = (max(1, round(cell * count)) for count in matrix.shape)
    picture = image(_png(pixels), "png", width=width, height=height, alt=caption, class_="matrix")
    return figure(picture, caption)


def line_chart(points: Sequence[Sequence[float]], caption: str) -> Element:
    """Each point's x is a fraction, from 0 to 1."""
    fractions, values = np.array(points).T
    lowest, highest = values.min(), values.max()
    xs = _MARGIN + fractions * (_WIDTH - 2 * _MARGIN)
    ys = _HEIGHT - 30 - (values - lowest) / (highest - lowest or 1) * (_HEIGHT - 45)
    line = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
    dots = (
        tag(
            "circle",
            tag("title", f"{value:.2f} at {fraction:.0%}"),
            cx=f"{x:.1f}",
            cy=f"{y:.1f}",
            r=3,
        )
        for fraction, value, x, y in zip(fractions, values, xs, ys, strict=True)
    )
    labels = [
        *((f"{values[at]:.4g}", _MARGIN / 2, ys[at] + 4) for at in {ys.argmin(), ys.argmax()}),
        ("0%", _MARGIN, _HEIGHT - 6),
        ("100%", _WIDTH - _MARGIN, _HEIGHT - 6),
    ]
    texts = (tag("text", text, x=x, y=f"{y:.1f}") for text, x, y in labels)
    shapes = tag("polyline", points=line), *dots, *texts
    return figure(tag("svg", *shapes, width=_WIDTH, height=_HEIGHT), caption)


def _png(pixels: NDArray[Any]) -> bytes:
    Image.fromarray(pixels.astype(np.uint8)).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()
