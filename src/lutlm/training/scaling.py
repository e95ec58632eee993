"""Finding the scale for some of a model's logits that suits the validation text best."""

from __future__ import annotations

from collections.abc import Callable

_STEP, _FURTHEST = 0.08, 0.2


def best_scale(loss: Callable[[float], float], furthest: float = _FURTHEST) -> float:
    """The lowest point of the parabola through three. The loss is convex, and 0 at a scale of 1."""
    below, above = loss(1 - _STEP), loss(1 + _STEP)
    if below + above <= 1e-9:  # the logits make no difference
        return 1.0
    return 1 + min(max(_STEP / 2 * (below - above) / (below + above), -furthest), furthest)
