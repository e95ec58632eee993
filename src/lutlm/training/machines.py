"""One layer of finite-state machines, with gradients passed straight through its roundings."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from lutlm.assembly.stages import CODES, GATE_CODES
from lutlm.training.recurrence import TOP_CODE, ZERO_CODE, run_tables

BANK_SIZE = 64
# A symbol is round(top code * sigmoid(gain * sum)). For values that is tanh, rounded to 15 levels.
VALUE_GAIN, GATE_GAIN = 2.0, 1.0


def _rounded(levels: Tensor) -> Tensor:
    """To the nearest seventh, with a gradient of 1."""
    return levels + (torch.round(ZERO_CODE * levels) / ZERO_CODE - levels).detach()


def cell(p: Tensor, s: Tensor, u: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
    """(state s, value u, gate z) to (next state, output). Gates span ±1/2, and the rest ±1.

    It is only ever evaluated to fill tables, so a richer one would cost next to nothing.
    """
    keep = torch.sigmoid(p[0] + p[1] * z + p[2] * u + p[3] * s)
    following = _rounded(u + keep * (s - u))
    mixed = (p[4] + p[6] * z) * following + (p[5] + p[7] * z) * u + p[8] * s
    return following, _rounded(torch.tanh(mixed))


class Machines(nn.Module):
    """Each machine reads two sums: one gives its value symbol and the other its gate symbol."""

    def __init__(self, count: int, generator: torch.Generator) -> None:
        super().__init__()
        self.count = count
        banks = count // BANK_SIZE
        self.projection = nn.Parameter(torch.randn(2 * count, count, generator=generator))
        self.feedback = nn.Parameter(torch.randn(2 * count, count, generator=generator))
        self.bias = nn.Parameter(torch.zeros(2 * count))
        self.cell = nn.Parameter(torch.zeros(9, banks))
        with torch.no_grad():
            self.projection /= count**0.5
            self.feedback *= 0.3 / count**0.5
            # Banks start with memories of different lengths.
            self.cell[0] = torch.linspace(-2, 1, banks) if banks > 1 else -0.5
            self.cell[1], self.cell[4], self.cell[5] = 4.0, 1.2, 0.5

    def tables(self) -> tuple[Tensor, Tensor]:
        """The cell for every (bank, gate, state, value), as `run_tables` takes it."""
        shape = self.cell.shape[1], GATE_CODES, CODES, CODES
        # The sixteenth code is never reached; it copies the fifteenth.
        levels = torch.arange(CODES).to(self.cell).clamp(max=TOP_CODE) / ZERO_CODE - 1
        gates = torch.arange(GATE_CODES).to(self.cell) / (GATE_CODES - 1) - 0.5
        grids = levels, gates[:, None, None], levels[:, None]
        u, z, s = inputs = [grid.expand(shape).clone().requires_grad_() for grid in grids]
        with torch.enable_grad():
            results = cell(self.cell[..., None, None, None], s, u, z)
            slopes = [
                torch.stack(torch.autograd.grad(result.sum(), inputs, retain_graph=True))
                for result in results
            ]
        return torch.stack(results), torch.stack(slopes)

    def sums(self, features: Tensor) -> Tensor:
        """A word's part of the sums, as `forward` takes it."""
        return self._gains() * nn.functional.linear(features, self.projection, self.bias)

    def forward(self, sums: Tensor, continues: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs and a new memory: see `run_tables`."""
        feedback = self._gains()[:, None] * self.feedback
        return run_tables(sums, feedback, *self.tables(), continues, memory)

    def _gains(self) -> Tensor:
        return self.bias.new_tensor([VALUE_GAIN, GATE_GAIN]).repeat_interleave(self.count)
