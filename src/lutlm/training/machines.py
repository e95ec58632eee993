"""One layer of finite-state machines, with gradients passed straight through its roundings.

Symbols are kept as whole numbers: -7 to 7 for states, values and outputs, and 0 to 3 for gates.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

BANK_SIZE = 64
TOP_LEVEL = 7
GATES = 4


def round_in_place(levels: Tensor) -> Tensor:
    """Round with a gradient of 1. The operation that made `levels` must not have saved it."""
    levels.detach().round_()
    return levels


def value_symbol(sums: Tensor) -> Tensor:
    return round_in_place(TOP_LEVEL * torch.tanh(sums))


def gate_symbol(sums: Tensor) -> Tensor:
    return round_in_place((GATES - 1) * torch.sigmoid(sums))


def transition(p: tuple[Tensor, ...], s: Tensor, u: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
    """(state s, value u, gate z) to (next state, output), given `Machines.coefficients`."""
    keep = torch.sigmoid(p[0].addcmul(p[1], z).addcmul(p[2], u).addcmul(p[3], s))
    following = round_in_place(torch.lerp(u, s, keep))
    mixed = (p[8] * s).addcmul(p[4].addcmul(p[6], z), following).addcmul(p[5].addcmul(p[7], z), u)
    return following, value_symbol(mixed)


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

    def coefficients(self) -> Tensor:
        """The cell's nine numbers for each bank, for whole-number symbols.

        They are learnt for levels in [-1, 1] and gates in [-1/2, 1/2], where one learning rate
        suits them all.
        """
        p, level, gate = self.cell, 1 / TOP_LEVEL, 1 / (GATES - 1)
        return torch.stack(
            [
                *(p[0] - p[1] / 2, p[1] * gate, p[2] * level, p[3] * level),
                *((p[4] - p[6] / 2) * level, (p[5] - p[7] / 2) * level),
                *(p[6] * gate * level, p[7] * gate * level, p[8] * level),
            ]
        )

    def forward(self, inputs: Tensor, continues: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Run over `inputs` (time, stream, machine), giving outputs in [-1, 1] and a new memory.

        `memory` (2, stream, machine) is the states and outputs left by the batch before.
        `continues` (time, stream, 1) is 0 where a sentence starts, which clears them.
        """
        p = self.coefficients().repeat_interleave(BANK_SIZE, 1).unbind()
        feedback = self.feedback.T / TOP_LEVEL
        from_words = nn.functional.linear(inputs, self.projection, self.bias)
        state, output = memory.unbind()
        outputs = []
        for from_word, kept in zip(from_words.unbind(), continues.unbind(), strict=True):
            values, gates = torch.addmm(from_word, output * kept, feedback).chunk(2, 1)
            state, output = transition(p, state * kept, value_symbol(values), gate_symbol(gates))
            outputs.append(output)
        return torch.stack(outputs) / TOP_LEVEL, torch.stack([state, output]).detach()
