"""Three ways to round a machine's state to one of its codes (Shopov & Mihov 2023).

States lie in [-1, 1]. Points are (bank, point, width), and each bank has its own codes.
"""

from __future__ import annotations

import dataclasses
import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from lutlm.training.config.recipe import QuantisationConfig
from lutlm.training.torch.layers.step import Step

# Adam moves a parameter by about the learning rate, whatever it stands for.
_CODE_SCALE, _PRECISION_SCALE = 0.25, 2.0
# Machines rest at the code nearest to this. At 0, rounding errors would choose between two.
NEAR_ZERO = -1e-4


class Quantiser(nn.Module, ABC):
    def __init__(
        self, config: QuantisationConfig, banks: int, width: int, generator: torch.Generator
    ) -> None:
        super().__init__()

    @abstractmethod
    def codes(self) -> Tensor:
        """(bank, code, width). Codes of width 1 ascend. A code may be repeated."""

    def is_noisy(self, step: Step | None) -> bool:
        """Whether it adds noise in this step, in place of rounding."""
        return False

    def penalty(self, step: Step) -> Tensor | float:
        return 0.0

    @torch.no_grad()
    def nearest(self, points: Tensor) -> Tensor:
        """The number of each point's code."""
        codes = self.codes()
        if codes.shape[2] == 1:
            borders = (codes[:, 1:, 0] + codes[:, :-1, 0]) / 2
            borders.masked_fill_(codes[:, 1:, 0] == codes[:, :-1, 0], math.inf)
            borders = borders.flip(1).cummin(1).values.flip(1)
            return torch.searchsorted(borders, points[..., 0].contiguous())
        return torch.baddbmm(codes.square().sum(2)[:, None], points, codes.mT, alpha=-2).argmin(2)

    def code_at(self, numbers: Tensor) -> Tensor:
        return self.codes().take_along_dim(numbers[..., None], 1)

    def forward(self, points: Tensor, step: Step | None = None) -> Tensor:
        return self.code_at(self.nearest(points)) + (points - points.detach())


class Uniform(Quantiser):
    """An even grid."""

    def __init__(
        self, config: QuantisationConfig, banks: int, width: int, generator: torch.Generator
    ) -> None:
        super().__init__(config, banks, width, generator)
        self.most_levels: int = round(config.codes ** (1 / width))
        places = self.most_levels ** torch.arange(width)
        digits = torch.arange(config.codes)[:, None] // places % self.most_levels
        self.digits: Tensor
        self.register_buffer("digits", digits.float().repeat(banks, 1, 1), persistent=False)

    def codes(self) -> Tensor:
        return 2 * self.digits / (self.most_levels - 1) - 1


class Codebook(Quantiser):
    """Learnt codes. The gradient goes both to the point and to its code."""

    def __init__(
        self, config: QuantisationConfig, banks: int, width: int, generator: torch.Generator
    ) -> None:
        super().__init__(config, banks, width, generator)
        if width == 1:
            first = torch.linspace(-1, 1, config.codes)[:, None].repeat(banks, 1, 1)
        else:
            first = torch.rand(banks, config.codes, width, generator=generator) - 0.5
        self.points = nn.Parameter(first / _CODE_SCALE)

    def codes(self) -> Tensor:
        codes = _CODE_SCALE * self.points
        codes = codes + (codes.clamp(-1, 1) - codes).detach()
        return codes.sort(1).values if codes.shape[2] == 1 else codes


class MixedPrecision(Uniform):
    """An even grid with a learnt number of levels.

    Until the run settles, noise of a learnt size δ stands for rounding to 1 + 1/δ levels, and each
    bit costs something. From then on it rounds.
    """

    def __init__(
        self, config: QuantisationConfig, banks: int, width: int, generator: torch.Generator
    ) -> None:
        super().__init__(config, banks, width, generator)
        self.bit_cost = config.bit_cost
        self.precision = nn.Parameter(torch.full((banks, 1, 1), 1 / _PRECISION_SCALE))

    def bits(self) -> Tensor:
        """log2(1/δ)."""
        return math.log2(self.most_levels - 1) * torch.sigmoid(_PRECISION_SCALE * self.precision)

    def codes(self) -> Tensor:
        gaps = self.bits().detach().exp2().round()
        return 2 * self.digits.minimum(gaps) / gaps - 1

    def is_noisy(self, step: Step | None) -> bool:
        return step is not None and not step.settled

    def penalty(self, step: Step) -> Tensor | float:
        return self.bit_cost * self.bits().mean() if self.is_noisy(step) else 0.0

    def forward(self, points: Tensor, step: Step | None = None) -> Tensor:
        if step is None or not self.is_noisy(step):
            return super().forward(points)
        return (points + (2 * step.uniform(points) - 1) / self.bits().exp2()).clamp(-1, 1)


QUANTISERS: dict[str, type[Uniform | Codebook]] = {
    "uniform": Uniform,
    "codebook": Codebook,
    "mixed": MixedPrecision,
}


def make_quantiser(
    config: QuantisationConfig, layers: int, banks: int, width: int, generator: torch.Generator
) -> Quantiser:
    """For one of so many layers. The loss has the mean of their bits' costs."""
    own = dataclasses.replace(config, bit_cost=config.bit_cost / layers)
    return QUANTISERS[config.quantiser](own, banks, width, generator)
