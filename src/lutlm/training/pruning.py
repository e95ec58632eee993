"""Block pruning."""

from __future__ import annotations

import torch
from torch import Tensor

from lutlm.assembly.stages import BLOCK_COLUMNS, BLOCK_ROWS

_STARTS_AT, FINISHES_AT = 0.05, 0.5


def density_at(progress: float, final_density: float) -> float:
    """Cubic, so that most blocks go early, while the rest can still make up for them."""
    remaining = min(1.0, max(0.0, (FINISHES_AT - progress) / (FINISHES_AT - _STARTS_AT)))
    return final_density + (1 - final_density) * remaining**3


def block_mask(matrix: Tensor, density: float) -> Tensor:
    """Ones on the strongest blocks, as many in each row of blocks, and zeros elsewhere."""
    rows, columns = matrix.shape
    whole = torch.nn.functional.pad(matrix.detach(), (0, 0, 0, -rows % BLOCK_ROWS))
    strength = (
        whole.view(-1, BLOCK_ROWS, columns // BLOCK_COLUMNS, BLOCK_COLUMNS).square().sum((1, 3))
    )
    kept = strength.topk(max(1, round(density * strength.shape[1])), 1).indices
    mask = torch.zeros_like(strength).scatter_(1, kept, 1.0)
    return mask.repeat_interleave(BLOCK_ROWS, 0).repeat_interleave(BLOCK_COLUMNS, 1)[:rows]
