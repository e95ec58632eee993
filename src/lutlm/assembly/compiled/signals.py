"""What passes between stages, and what all stages share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class Signal:
    """`sums` are int8. `symbols` and `levels` run from 0 to `symbols` - 1; levels can be added.

    A `context` is one of `symbols` too, however many those are, and `products` are signed.
    """

    kind: Literal["sums", "symbols", "levels", "context", "products"]
    width: int
    symbols: int = 0


class FrozenStage:
    """Freezing a dataclass does not protect its arrays, nor the lists that JSON gives."""

    def __post_init__(self) -> None:
        for name, value in list(vars(self).items()):
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
            elif isinstance(value, list):
                object.__setattr__(self, name, tuple(value))
