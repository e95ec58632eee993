"""Ways to round a hidden vector to one of finitely many."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from lutlm.errors import OptionError, require_at_least
from lutlm.support.arrays import Floats

_LARGEST_VALUE = 1e100  # so that squared distances are finite


class Codebook:
    """Rounds some units together, to the nearest row of `codes`. A tie goes to the earlier row."""

    def __init__(self, codes: ArrayLike) -> None:
        self.codes = _numbers(codes, 2, "A codebook is a matrix, with a row for each code")
        self.units: int = self.codes.shape[1]

    def __repr__(self) -> str:
        return f"<lutlm Codebook: {len(self.codes):,} codes for {self.units:,} units>"

    def _round(self, hidden: Floats) -> Floats:
        return np.asarray(self.codes[cdist(hidden, self.codes, "sqeuclidean").argmin(1)])


class Grid:
    """Rounds each of `units` units to the nearest of `levels`. A tie goes to the lower level.

    By default it takes every unit that the other quantisers leave.
    """

    def __init__(self, levels: ArrayLike, units: int | None = None) -> None:
        self.levels = np.unique(_numbers(levels, 1, "A grid is a list of levels, such as [0, 1]"))
        self.levels.flags.writeable = False
        self.units = None if units is None else operator.index(units)
        if self.units is not None:
            require_at_least("The number of units", self.units, 1)
        self._borders = (self.levels[:-1] + self.levels[1:]) / 2

    def __repr__(self) -> str:
        units = "" if self.units is None else f" for {self.units:,} units"
        return f"<lutlm Grid: {len(self.levels):,} levels{units}>"

    def _round(self, hidden: Floats) -> Floats:
        return self.levels[self._borders.searchsorted(hidden)]


Quantiser: TypeAlias = Codebook | Grid


class Product:
    """Quantisers side by side, which between them take each of `units` units once, in order."""

    def __init__(self, given: Quantiser | Iterable[Quantiser], units: int) -> None:
        parts = list(given) if isinstance(given, Iterable) else [given]
        if not parts or not all(isinstance(part, Codebook | Grid) for part in parts):
            raise OptionError(
                "That is not a quantiser; give rnn.Codebook(codes), rnn.Grid(levels), or a list "
                "of them."
            )
        unsized = sum(part.units is None for part in parts)
        if unsized > 1:
            raise OptionError("Several grids have no `units`; give it to all of them but one.")
        left = units - sum(part.units or 0 for part in parts)
        if left < 1 if unsized else left:
            raise OptionError(
                f"The quantisers take {units - left + unsized:,} units{' or more' * unsized}, but "
                f"the network's state has {units:,}; give each unit to one quantiser."
            )
        self.parts: list[Quantiser] = [
            Grid(part.levels, part.units or left) if isinstance(part, Grid) else part
            for part in parts
        ]
        borders = itertools.accumulate((part.units or left for part in parts), initial=0)
        self._spans = [slice(*pair) for pair in itertools.pairwise(borders)]

    @property
    def bits(self) -> float:
        """The base-2 logarithm of the number of vectors that it can give."""
        return sum(
            math.log2(len(values_of(part))) * (part.units or 0 if isinstance(part, Grid) else 1)
            for part in self.parts
        )

    def least(self) -> Floats:
        """The lowest value that each unit can have."""
        lowest = (np.broadcast_to(values_of(p).min(0), p.units or 0) for p in self.parts)
        return np.concatenate(list(lowest))

    def round(self, rows: Floats) -> Floats:
        """Any columns after the units are kept."""
        rounded = rows.copy()
        for part, span in zip(self.parts, self._spans, strict=True):
            rounded[:, span] = part._round(rows[:, span])
        return rounded


def values_of(part: Quantiser) -> Floats:
    return part.levels if isinstance(part, Grid) else part.codes


def _numbers(values: ArrayLike, dimensions: int, rule: str) -> Floats:
    try:
        array = np.array(values, np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise OptionError(f"{rule}, but this holds no plain numbers ({error}).") from error
    if array.ndim != dimensions or not array.size:
        raise OptionError(f"{rule}, but this has the shape {array.shape}.")
    if len(faulty := array[~(abs(array) <= _LARGEST_VALUE)]):
        raise OptionError(f"A quantiser holds {faulty[0]}; give numbers within ±{_LARGEST_VALUE}.")
    array += 0.0  # so that -0 and 0 are one state
    array.flags.writeable = False
    return array
