"""Telling a run that has diverged from one that has had a bad batch."""

from __future__ import annotations

import math

_PATIENCE = 20
_MARGIN = 2.0  # in nats


class Divergence:
    """A loss is wild if it is far above that of guessing. Each tame one makes up for a wild one."""

    def __init__(self, vocabulary_size: int) -> None:
        self._highest_loss = math.log(vocabulary_size) + _MARGIN
        self._wild_steps = 0
        self.loss = 0.0

    def note(self, loss: float) -> None:
        self.loss = loss
        self._wild_steps = max(0, self._wild_steps + (-1 if loss <= self._highest_loss else 1))

    @property
    def is_suspected(self) -> bool:
        return self._wild_steps > 0

    @property
    def is_certain(self) -> bool:
        return not math.isfinite(self.loss) or self._wild_steps >= _PATIENCE
