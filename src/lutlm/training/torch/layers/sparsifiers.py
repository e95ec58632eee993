"""Two ways to choose a matrix's wires (Shopov & Mihov 2023), singly or in blocks.

Both leave every row as many wires, which is what the kernels and a direct machine's table need.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from lutlm.assembly.compiled.stages import BLOCK_COLUMNS, BLOCK_ROWS
from lutlm.training.schedule import density_at
from lutlm.training.torch.layers.step import Step

# The hard concrete distribution's, from Louizos, Welling & Kingma (2018).
_TEMPERATURE, _STRETCH = 2 / 3, 0.1
_FIRST_LOGIT, _CERTAIN_LOGIT = 3.0, 30.0
_LOGIT_SCALE = 10.0  # Adam's steps are too short for a logit to cross its range in time


@dataclass(frozen=True)
class Groups:
    """The weights of a matrix that stay or go together."""

    shape: tuple[int, int]
    by_block: bool
    tied: int = 1  # the matrix is a stack of this many, which all keep the same wires
    units: int = 1  # of a machine: a wire joins all of one machine's to all of another's

    @property
    def size(self) -> tuple[int, int]:
        return (BLOCK_ROWS, BLOCK_COLUMNS) if self.by_block else (self.units, self.units)

    def strengths(self, matrix: Tensor) -> Tensor:
        squares = matrix.detach().square().unflatten(0, (self.tied, -1)).sum(0)
        return nn.functional.avg_pool2d(squares[None], self.size, ceil_mode=True)[0]

    def spread(self, by_group: Tensor) -> Tensor:
        """From a number for each group to one for each weight."""
        rows, columns = self.size
        if rows > 1:
            by_group = by_group.repeat_interleave(rows, 0).repeat_interleave(columns, 1)
        return by_group[: self.shape[0] // self.tied, : self.shape[1]].repeat(self.tied, 1)


class Sparsifier(nn.Module, ABC):
    def __init__(self, groups: Groups, density: float) -> None:
        super().__init__()
        self.groups, self.density = groups, density

    def forward(self, matrix: Tensor, step: Step | None = None) -> Tensor:
        """The weights to use. Without a step, those to compile."""
        return matrix

    def penalty(self, step: Step) -> Tensor | float:
        return 0.0

    @abstractmethod
    def prune(self, matrix: Tensor, step: Step) -> None:
        """Called after each update, to change `matrix` in place."""

    def _best(self, scores: Tensor, step: Step) -> Tensor:
        """Ones on the groups that each row keeps for now."""
        count = max(1, round(density_at(step.progress, self.density) * scores.shape[1]))
        return torch.zeros_like(scores).scatter_(1, scores.topk(count, 1, sorted=False)[1], 1.0)


class Projection(Sparsifier):
    """Keeps each row's largest weights."""

    def __init__(self, groups: Groups, density: float) -> None:
        super().__init__(groups, density)
        self.mask: Tensor
        self.register_buffer("mask", torch.ones(groups.shape))

    def prune(self, matrix: Tensor, step: Step) -> None:
        if step.prunes:
            self.mask = self.groups.spread(self._best(self.groups.strengths(matrix), step))
        matrix.mul_(self.mask)


class L0(Sparsifier):
    """Learns the probability of each wire, through a relaxed Bernoulli mask.

    The loss counts the wires that a row expects to have beyond its target. Once the run settles,
    each row keeps its likeliest.
    """

    def __init__(self, groups: Groups, density: float) -> None:
        super().__init__(groups, density)
        by_group = groups.strengths(torch.zeros(groups.shape))
        self.logits = nn.Parameter(by_group + _FIRST_LOGIT / _LOGIT_SCALE)

    def forward(self, matrix: Tensor, step: Step | None = None) -> Tensor:
        logits = _LOGIT_SCALE * self.logits
        if step is not None and not step.settled:
            logits = (logits + step.uniform(logits).logit(1e-6)) / _TEMPERATURE
        mask = (torch.sigmoid(logits) * (1 + 2 * _STRETCH) - _STRETCH).clamp(0, 1)
        return matrix * self.groups.spread(mask)

    def penalty(self, step: Step) -> Tensor | float:
        if step.settled:
            return 0.0
        target = density_at(step.progress, self.density)
        excess = torch.relu(torch.sigmoid(_LOGIT_SCALE * self.logits).mean(1) - target)
        return excess.square().mean() / target

    def prune(self, matrix: Tensor, step: Step) -> None:
        if step.settled and step.prunes:
            kept = self._best(self.logits, step)
            matrix.copy_(self(matrix))
            self.logits.copy_((2 * kept - 1) * _CERTAIN_LOGIT / _LOGIT_SCALE)


class PrunedMatrix(nn.Module):
    """Weights with their sparsifier, or with none if all are to stay.

    They are `scale` times their parameters, and so start smaller and learn more slowly by as much.
    """

    def __init__(
        self,
        weights: Tensor,
        sparsifier: str,
        density: float,
        by_block: bool,
        tied: int = 1,
        scale: float = 1.0,
        units: int = 1,
    ) -> None:
        super().__init__()
        self.weights, self.scale = nn.Parameter(weights), scale
        groups = Groups((len(weights), weights.shape[1]), by_block, tied, units)
        self.sparsifier = SPARSIFIERS[sparsifier](groups, density) if density < 1 else None

    def forward(self, step: Step | None = None) -> Tensor:
        weights = self.weights if self.scale == 1 else self.scale * self.weights
        return self.sparsifier.forward(weights, step) if self.sparsifier else weights

    @torch.no_grad()
    def prune(self, step: Step) -> None:
        if self.sparsifier:
            self.sparsifier.prune(self.weights, step)


SPARSIFIERS: dict[str, type[Projection | L0]] = {"projection": Projection, "l0": L0}
