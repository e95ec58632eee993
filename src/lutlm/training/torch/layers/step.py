"""What the layers may know of a training step: how far on the run is, and random numbers."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from lutlm.training.schedule import SETTLES_AT
from lutlm.training.torch import device

_STEPS_BETWEEN_PRUNINGS = 10


class Step:
    """Its randomness follows from the seed and its number, so a resumed run repeats exactly.

    A GPU draws its own random numbers, so a seed gives another model there than on the CPU.
    """

    def __init__(self, seed: int, number: int, progress: float, rank: int = 0) -> None:
        self.progress = progress
        self.settled = progress >= SETTLES_AT
        self.prunes = number % _STEPS_BETWEEN_PRUNINGS == 0  # ranking wires costs as much as a step
        self._random = np.random.default_rng([seed, number, 1, *([rank] if rank else [])])
        self._on_device: torch.Generator | None = None

    def seed(self) -> int:
        return int(self._random.integers(1 << 63))

    def uniform(self, like: Tensor) -> Tensor:
        if not device.is_launch_bound(like):
            return torch.from_numpy(self._random.random(like.shape, np.float32)).to(like)
        if self._on_device is None:
            self._on_device = torch.Generator(like.device).manual_seed(self.seed())
        return torch.rand(
            like.shape, generator=self._on_device, dtype=like.dtype, device=like.device
        )

    def dropout_mask(self, like: Tensor, rate: float) -> Tensor:
        return (self.uniform(like) >= rate).to(like) / (1 - rate)
