"""Telling a run that has diverged from one that has had a bad batch."""

from __future__ import annotations

import math

_PATIENCE = 20
_MARGIN = 2.0  # in nats


class Divergence:
    """A step is bad if its loss is far above that of guessing. Each good one cancels a bad one."""

    def __init__(self, vocabulary_size: int) -> None:
        self._highest_loss = math.log(vocabulary_size) + _MARGIN
        self._bad_steps = 0
        self.loss = 0.0

    def note(self, loss: float) -> None:
        self.loss = loss
        self._bad_steps = max(0, self._bad_steps + (-1 if loss <= self._highest_loss else 1))

    @property
    def is_suspected(self) -> bool:
        return self._bad_steps > 0

    @property
    def is_certain(self) -> bool:
        return not math.isfinite(self.loss) or self._bad_steps >= _PATIENCE
