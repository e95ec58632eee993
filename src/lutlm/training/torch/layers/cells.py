"""An Elman or GRU layer. Its state is left in floats, or cut into parts that are each rounded."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from lutlm.training.config.recipe import EncoderConfig
from lutlm.training.torch.layers.products import for_products, product
from lutlm.training.torch.layers.quantisers import NEAR_ZERO, make_quantiser
from lutlm.training.torch.layers.sparsifiers import PrunedMatrix
from lutlm.training.torch.layers.step import Step


class Recurrent(nn.Module):
    """The first layer reads a word's features. Each part of a later one reads a few parts below."""

    projection: nn.Parameter | PrunedMatrix

    def __init__(
        self, config: EncoderConfig, features: int, is_first: bool, generator: torch.Generator
    ) -> None:
        super().__init__()
        self.is_gru, self.parts, units = config.cell == "gru", config.machines, config.units
        sums = 3 * units if self.is_gru else units
        part = torch.arange(units) * self.parts // units
        apart = (part.repeat(sums // units)[:, None] != part) & (config.family == "cartesian")
        self.apart: Tensor
        self.register_buffer("apart", apart, persistent=False)

        def normal(columns: int, scale: float) -> nn.Parameter:
            weights = torch.randn(sums, columns, generator=generator)
            return nn.Parameter(weights * scale / columns**0.5)

        if is_first:
            self.projection = normal(features, 1.0)
        else:
            self.projection = PrunedMatrix(
                normal(units, 1.0).detach(),
                config.sparsity.sparsifier,
                config.fan_in / self.parts,
                by_block=False,
                tied=sums // units,
                scale=config.layer_pace,
                units=units // self.parts,
            )
        self.feedback = normal(units, 0.5)
        self.bias = nn.Parameter(torch.zeros(sums))
        self.quantiser = None
        if config.family != "float":
            self.quantiser = make_quantiser(
                config.quantisation, config.layers, self.parts, units // self.parts, generator
            )

    def sums(self, inputs: Tensor, step: Step | None = None) -> Tensor:
        return product(inputs, self.input_weights(step)) + self.bias

    def input_weights(self, step: Step | None = None) -> Tensor:
        weights = self.projection
        return weights.forward(step) if isinstance(weights, PrunedMatrix) else weights

    def feedback_weights(self) -> Tensor:
        return self.feedback.masked_fill(self.apart, 0)

    def move(self, sums: Tensor, fed: Tensor, state: Tensor) -> Tensor:
        """The next state before rounding. `fed` is the feedback weights' product with `state`."""
        if not self.is_gru:
            return torch.tanh(sums + fed)
        (reset, keep, new), (fed_reset, fed_keep, fed_new) = sums.chunk(3, -1), fed.chunk(3, -1)
        new = torch.tanh(new + torch.sigmoid(reset + fed_reset) * fed_new)
        return new + torch.sigmoid(keep + fed_keep) * (state - new)

    def by_part(self, states: Tensor) -> Tensor:
        return states.reshape(len(states), self.parts, -1).transpose(0, 1)

    def forward(
        self, sums: Tensor, continues: Tensor, state: Tensor, step: Step | None = None
    ) -> Tensor:
        feedback, states = for_products(self.feedback_weights()), []
        rest = self._round(torch.full_like(state[:1], NEAR_ZERO if self.quantiser else 0), step)
        for now, kept in zip(sums, continues, strict=True):
            state = torch.lerp(rest, state, kept)
            state = self._round(self.move(now, product(state, feedback), state), step)
            states.append(state)
        return torch.stack(states)

    def _round(self, states: Tensor, step: Step | None) -> Tensor:
        if self.quantiser is None:
            return states
        return self.quantiser.forward(self.by_part(states), step).transpose(0, 1).flatten(1)
