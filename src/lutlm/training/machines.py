"""One layer of finite-state machines, with gradients passed straight through its roundings."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn

from lutlm.assembly.stages import CODES, GATE_CODES
from lutlm.training.recurrence import TOP_CODE, run_tables

BANK_SIZE = 64


class Symbol(NamedTuple):
    """One of a machine's inputs: round(top_code * sigmoid(gain * sum))."""

    name: str
    top_code: int
    gain: float
    steps: int  # of a compiled sum, in one unit


# This is tanh in 15 levels. With 21 steps, its first thresholds fall almost midway between two.
VALUE = Symbol("value", TOP_CODE, gain=2.0, steps=21)
GATE = Symbol("gate", GATE_CODES - 1, gain=1.0, steps=16)
SYMBOLS = VALUE, GATE  # in the order of their sums


def cell(p: Tensor, state: Tensor, value: Tensor, gate: Tensor) -> Tensor:
    """The next state, which is also the output: the gate says how far to move to the value.

    All four are whole-number codes. Any other function would train and run as well, as it only
    fills a table; but the AVX2 and NEON kernels have a far quicker way for one of this form.
    """
    keep = torch.sigmoid(p[0] + p[1] * (gate / (GATE_CODES - 1) - 0.5))
    kept = keep * (state - value)
    return value + (kept.round().detach() + (kept - kept.detach()))


class Machines(nn.Module):
    """Each machine reads two sums: one gives its value symbol and the other its gate symbol."""

    def __init__(self, count: int, gate_feedback: bool, generator: torch.Generator) -> None:
        super().__init__()
        self.count = count
        banks, fed_sums = count // BANK_SIZE, 2 * count if gate_feedback else count
        self.projection = nn.Parameter(torch.randn(2 * count, count, generator=generator))
        self.feedback = nn.Parameter(torch.randn(fed_sums, count, generator=generator))
        self.bias = nn.Parameter(torch.zeros(2 * count))
        self.cell = nn.Parameter(torch.full((2, banks), 4.0))
        with torch.no_grad():
            self.projection.div_(count**0.5)
            self.feedback.mul_(0.3 / count**0.5)
            # Banks start with memories of different lengths.
            self.cell[0] = torch.linspace(-2, 1, banks) if banks > 1 else -0.5

    def tables(self) -> tuple[Tensor, Tensor]:
        """The cell at every (bank, gate, state, value), and its slopes by value, gate, state."""
        shape = self.cell.shape[1], GATE_CODES, CODES, CODES
        codes = torch.arange(CODES).to(self.cell)
        grids = codes, codes[:GATE_CODES, None, None], codes[:, None]
        value, gate, state = inputs = [
            grid.expand(shape).clone().requires_grad_() for grid in grids
        ]
        with torch.enable_grad():
            table = cell(self.cell[..., None, None, None], state, value, gate)
            return table, torch.stack(torch.autograd.grad(table.sum(), inputs, retain_graph=True))

    def sums(self, features: Tensor) -> Tensor:
        """A word's part of the sums, as `forward` takes it."""
        gains = self._by_sum(VALUE.gain, GATE.gain)
        sums = nn.functional.linear(features, gains[:, None] * self.projection, gains * self.bias)
        # To what an int8 holds once compiled, since feedback can bring a far sum back into play.
        limits = gains * 127 / self._by_sum(VALUE.steps, GATE.steps)
        return sums.clamp(-limits, limits)

    def forward(self, sums: Tensor, continues: Tensor, memory: Tensor) -> Tensor:
        """The states, as levels from -1 to 1: see `run_tables`."""
        feedback = self._by_sum(VALUE.gain, GATE.gain)[: len(self.feedback), None] * self.feedback
        return run_tables(sums, feedback, *self.tables(), continues, memory)

    def _by_sum(self, for_values: float, for_gates: float) -> Tensor:
        return self.bias.new_tensor([for_values, for_gates]).repeat_interleave(self.count)
