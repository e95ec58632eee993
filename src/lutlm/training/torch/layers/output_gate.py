"""A gate between the machines and the decoder, so that a machine can remember and not show it."""

from __future__ import annotations

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lutlm.assembly.compiled.stages import CODES, room_for_gates
from lutlm.training.config.recipe import EncoderConfig, GatingConfig
from lutlm.training.torch.layers.machines import GATE
from lutlm.training.torch.layers.products import product
from lutlm.training.torch.layers.sparsifiers import PrunedMatrix
from lutlm.training.torch.layers.step import Step

OUTPUT_GAIN = 2.0  # gates start half open


class OutputGate(nn.Module):
    """Scales each state by a symbol, which comes from the word and perhaps from the new states."""

    def __init__(
        self,
        config: GatingConfig,
        encoder: EncoderConfig,
        features: int,
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        self.symbol = GATE._replace(name="output", top_code=encoder.gate_codes - 1)
        self.middle = (config.output_codes - 1) / 2  # the stored level that stands for 0
        self._codes, count = encoder.codes, encoder.machines

        def normal(columns: int) -> Tensor:
            return 0.3 * torch.randn(count, columns, generator=generator) / math.sqrt(columns)

        self.projection = nn.Parameter(normal(features))
        self.bias = nn.Parameter(torch.zeros(count))
        self.from_states = None
        self.fan_in = config.fan_in(encoder)
        if self.fan_in:
            pruning = encoder.sparsity.sparsifier, self.fan_in / count, encoder.sparsity.by_block
            self.from_states = PrunedMatrix(normal(count), *pruning)

    def forward(
        self, levels: Tensor, features: Tensor, word_at: Tensor, step: Step | None = None
    ) -> Tensor:
        """`word_at` has the row of `features` for each place in `levels`."""
        limit, top = 127 / self.symbol.steps, self.symbol.top_code
        sums = (product(features, self.projection) + self.bias).clamp(-limit, limit)
        sums = sums.index_select(0, word_at).view_as(levels)
        if self.from_states:
            sums = sums + product(levels, self.from_states(step))
        openings, middle = torch.sigmoid(sums), self.middle
        outputs = levels * openings
        with torch.no_grad():  # in place, so the gradient passes straight through
            torch.mul(openings, top, out=outputs).round_().mul_(levels).mul_(middle / top)
            outputs.add_(middle).round_().sub_(middle).div_(middle)
        return outputs

    def table(self) -> NDArray[np.uint8]:
        """The stored level, for each symbol and stored level of a state."""
        top, middle = self.symbol.top_code, self.middle
        openings = np.arange(room_for_gates(top + 1)).clip(max=top)[:, None] / top
        levels = (2 * np.arange(CODES) / (self._codes - 1) - 1).clip(max=1)
        return np.asarray(np.rint(middle * (1 + openings * levels)), np.uint8)
