"""How far on a run is: by its steps, or by the clock if a time limit says that is further."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass

SETTLES_AT = 0.5  # by then the wires and the numbers of levels are chosen
_PRUNING_STARTS_AT = 0.05
_FINISHING_FRACTION = 0.02


@dataclass(frozen=True)
class TimeLimit:
    started: float  # a `time.monotonic` reading
    seconds: float  # may be infinite

    def used(self) -> float:
        return time.monotonic() - self.started

    def left(self) -> float:
        return self.seconds - self.used()

    def fraction_taken(self, step_seconds: float, finishing_seconds: float) -> float:
        """The fraction of the time still free for training that the step just ended has used."""
        if self.seconds == math.inf:
            return 0.0
        left = self.left() - finishing_seconds - _FINISHING_FRACTION * self.seconds
        return step_seconds / (step_seconds + left) if left > 0 else 1.0


def advance(progress: float, steps_left: int, fraction_of_time: float) -> float:
    """Progress after one of `steps_left` steps: its part of the rest, by count or by time."""
    return 1 - (1 - progress) * (1 - max(1 / steps_left, fraction_of_time))


def density_at(progress: float, final_density: float) -> float:
    """Cubic, so that most wires go early, while the rest can still make up for them."""
    remaining = min(1.0, max(0.0, (SETTLES_AT - progress) / (SETTLES_AT - _PRUNING_STARTS_AT)))
    return final_density + (1 - final_density) * remaining**3
