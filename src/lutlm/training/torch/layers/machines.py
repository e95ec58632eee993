"""A layer of the sparse family, with gradients passed straight through its roundings."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from lutlm.training.config.recipe import VALUE_CODES, EncoderConfig
from lutlm.training.torch.layers.products import product
from lutlm.training.torch.layers.quantisers import NEAR_ZERO, make_quantiser
from lutlm.training.torch.layers.recurrence import Start, Tables, run_tables
from lutlm.training.torch.layers.sparsifiers import PrunedMatrix
from lutlm.training.torch.layers.step import Step


class Symbol(NamedTuple):
    """One of a machine's inputs: round(top_code * sigmoid(gain * sum))."""

    name: str
    top_code: int
    gain: float
    steps: int  # of a compiled sum, in one unit


# This is tanh in 15 levels. With 21 steps, its first thresholds fall almost midway between two.
VALUE = Symbol("value", VALUE_CODES - 1, gain=2.0, steps=21)
GATE = Symbol("gate", 0, gain=1.0, steps=16)  # the configuration gives its top code


def cell(p: Tensor, state: Tensor, value: Tensor, gate: Tensor | None = None) -> Tensor:
    """The next state before rounding. The symbols come as fractions of their top codes.

    Any other function would train and run as well, as it only fills a table; but the AVX2 and NEON
    kernels have a far quicker way for the one with a gate, on a uniform grid.
    """
    value = 2 * value - 1
    if gate is None:
        keep = p[0] + (p[1] + p[2] * value) * value + p[3] * state
    else:
        keep = p[0] + p[1] * (gate - 0.5)
    return value + torch.sigmoid(keep) * (state - value)


class Machines(nn.Module):
    """Each machine rounds one sum to its value symbol, and perhaps another to its gate symbol."""

    def __init__(
        self,
        config: EncoderConfig,
        features: int,
        is_first: bool,
        generator: torch.Generator,
        feedback_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.count, banks = config.machines, config.banks
        self.feedback_dropout = feedback_dropout
        self.symbols = (VALUE, GATE._replace(top_code=config.gates - 1))[: config.sums]

        def matrix(
            sums: int, columns: int, deviation: float, fan_in: int, scale: float = 1.0
        ) -> PrunedMatrix:
            weights = torch.randn(sums * self.count, columns, generator=generator)
            pruning = config.sparsity.sparsifier, fan_in / columns, config.sparsity.by_block
            tied = sums if config.direct else 1
            return PrunedMatrix(weights * deviation / columns**0.5, *pruning, tied, scale)

        if is_first:
            self.projection = matrix(config.sums, features, 1.0, features)
        else:
            self.projection = matrix(config.sums, self.count, 1.0, config.fan_in, config.layer_pace)
        self.feedback = None
        if config.feedback:
            self.feedback = matrix(config.fed_sums, self.count, 0.3, config.feedback_fan_in)
        self.bias = nn.Parameter(torch.zeros(config.sums * self.count))
        # Banks start with memories of different lengths.
        memories = torch.linspace(-2, 1, banks) if banks > 1 else torch.tensor([-0.5])
        # More gate symbols can span a wider range without growing coarser.
        others = [2 * math.log2(config.gates)] if config.gate else [0.0, 0.0, 0.0]
        self.cell = nn.Parameter(torch.stack([memories, *(0 * memories + p for p in others)]))
        self.quantiser = make_quantiser(config.quantisation, config.layers, banks, 1, generator)

    def tables(self) -> Tables:
        codes = self.quantiser.codes().detach()[:, None]
        value, *gate = (
            torch.arange(top + 1, dtype=codes.dtype, device=codes.device) / top
            for top in (symbol.top_code for symbol in self.symbols)
        )
        grids = torch.broadcast_tensors(value, *(each[:, None, None] for each in gate), codes)
        *symbols, state = inputs = [grid.clone().requires_grad_() for grid in grids]
        with torch.enable_grad():
            moved = cell(self.cell[..., None, None, None], state, *symbols)
            slopes = torch.stack(torch.autograd.grad(moved.sum(), inputs, retain_graph=True))
        states = self.quantiser.nearest(moved.flatten(1)[..., None])
        levels = self.quantiser.code_at(states).view_as(moved) + (moved - moved.detach())
        return Tables(states.view_as(moved), levels, slopes)

    def rest(self) -> Start:
        """Where the machines are before a sentence."""
        start = self._start_near(self.bias.new_full((1, self.count), NEAR_ZERO))
        return Start(start.states[0], start.levels[0])

    def sums(self, inputs: Tensor, step: Step | None = None) -> Tensor:
        """The part of the sums that comes from below, as `forward` takes it."""
        gains = self.gains()
        sums = product(inputs, gains[:, None] * self.projection(step)) + gains * self.bias
        if self.feedback is None:
            return sums
        limits = self.limits()
        return sums.clamp(-limits, limits)

    def limits(self) -> Tensor:
        """What an int8 holds once compiled. Feedback can bring a far sum back into play."""
        return self._by_sum([symbol.gain * 127 / symbol.steps for symbol in self.symbols])

    def feedback_weights(self, step: Step | None = None) -> Tensor:
        """From the previous levels to the first sums; no rows without feedback."""
        if self.feedback is None:
            return self.bias.new_zeros(0, self.count)
        weights: Tensor = self.feedback(step)
        if step and self.feedback_dropout:
            weights = weights * step.dropout_mask(weights, self.feedback_dropout)
        return self.gains()[: len(weights), None] * weights

    def gains(self) -> Tensor:
        return self._by_sum([symbol.gain for symbol in self.symbols])

    def forward(
        self, sums: Tensor, continues: Tensor, memory: Tensor, step: Step | None = None
    ) -> Tensor:
        """The states, as levels from -1 to 1: see `run_tables`."""
        feedback = self.feedback_weights(step)
        if self.quantiser.is_noisy(step):
            return self._run_with_noise(sums, feedback, continues, memory, step)
        starts = self.rest(), self._start_near(memory)
        return run_tables(sums, feedback, self.tables(), continues, *starts)

    def _run_with_noise(
        self, sums: Tensor, feedback: Tensor, continues: Tensor, level: Tensor, step: Step | None
    ) -> Tensor:
        """A state with noise in it is no code, so no table can step it."""
        p = self.cell.repeat_interleave(self.count // self.cell.shape[1], 1)
        tops = self._by_sum([symbol.top_code for symbol in self.symbols])
        feedback, levels = nn.functional.pad(feedback, (0, 0, 0, len(tops) - len(feedback))), []
        for now, kept in zip(sums, continues, strict=True):
            level = level * kept
            fractions = torch.sigmoid(now.addmm(level, feedback.T) if self.feedback else now)
            fractions = fractions + ((fractions * tops).round() / tops - fractions).detach()
            moved = cell(p, level, *fractions.split(self.count, 1))
            level = self._by_machine(self.quantiser(self._by_bank(moved), step))
            levels.append(level)
        return torch.stack(levels)

    def _start_near(self, levels: Tensor) -> Start:
        states = self.quantiser.nearest(self._by_bank(levels))
        return Start(*map(self._by_machine, (states, self.quantiser.code_at(states).detach())))

    def _by_bank(self, levels: Tensor) -> Tensor:
        return levels.T.reshape(self.cell.shape[1], -1, 1)

    def _by_machine(self, points: Tensor) -> Tensor:
        return points.reshape(self.count, -1).T.contiguous()

    def _by_sum(self, by_symbol: list[float]) -> Tensor:
        return torch.cat([self.bias.new_full((self.count,), each) for each in by_symbol])
