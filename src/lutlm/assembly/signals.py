"""What passes between stages, and the checks that every stage makes on what it is given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np


@dataclass(frozen=True)
class Signal:
    """`sums` are int8. `symbols` and `levels` run from 0 to `symbols` - 1; levels can be added.

    A `context` is one of `symbols` too, however many those are, and `products` are signed.
    """

    kind: Literal["sums", "symbols", "levels", "context", "products"]
    width: int
    symbols: int = 0


class Named(Protocol):
    @property
    def name(self) -> str: ...


def require(stage: Named, holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(f"stage {stage.name!r}: {fault}")


def check_array(
    stage: Named,
    field: str,
    dtype: type[np.generic],
    shape: tuple[int | None, ...],
    bounds: tuple[float, float] | None = None,
) -> tuple[int, ...]:
    """Check an array and make it read-only. None in `shape` is any size above 0."""
    array = getattr(stage, field)
    typed = isinstance(array, np.ndarray) and array.dtype == dtype and array.ndim == len(shape)
    require(stage, typed, f"{field} is not a {len(shape)}-dimensional {dtype.__name__} array")
    sizes = zip(array.shape, shape, strict=True)
    fits = all(size > 0 if wanted is None else size == wanted for size, wanted in sizes)
    require(stage, fits, f"{field} has the wrong shape, {array.shape}")
    if bounds and array.size:
        inside = bounds[0] <= array.min() and array.max() <= bounds[1]
        require(stage, inside, f"{field} has a value outside {bounds[0]} to {bounds[1]}")
    array.flags.writeable = False
    return tuple(array.shape)


def check_number(stage: Named, field: str, highest: int) -> None:
    number = getattr(stage, field)
    require(stage, type(number) is int and 0 <= number <= highest, f"{field} is {number!r}")


def read_signal(
    stage: Named, signals: Mapping[str, Signal], name: str, kind: str, width: int | None = None
) -> Signal:
    require(stage, name in signals, f"it reads {name!r}, which nothing has written")
    signal = signals[name]
    require(stage, signal.kind == kind, f"it needs {kind}, but {name!r} holds {signal.kind}")
    require(stage, width in (None, signal.width), f"{name!r} is not {width} wide")
    return signal
