"""Block pruning of the feedback matrix."""

from __future__ import annotations

import torch
from torch import Tensor

from lutlm.assembly.stages import BLOCK_COLUMNS, BLOCK_ROWS

_STARTS_AT, FINISHES_AT = 0.05, 0.5


def density_at(progress: float, final_density: float) -> float:
    """Cubic, so that most blocks go early, while the rest can still make up for them."""
    remaining = min(1.0, max(0.0, (FINISHES_AT - progress) / (FINISHES_AT - _STARTS_AT)))
    return final_density + (1 - final_density) * remaining**3


def strongest_blocks(matrix: Tensor, density: float) -> Tensor:
    """For each row of blocks, the ascending numbers of the blocks to keep: as many in each."""
    rows, columns = matrix.shape
    blocks = matrix.detach().view(rows // BLOCK_ROWS, BLOCK_ROWS, -1, BLOCK_COLUMNS)
    kept = max(1, round(density * columns / BLOCK_COLUMNS))
    return blocks.square().sum((1, 3)).topk(kept, 1).indices.sort(1).values


def block_mask(matrix: Tensor, density: float) -> Tensor:
    rows, columns = matrix.shape
    mask = torch.zeros(rows // BLOCK_ROWS, columns // BLOCK_COLUMNS, device=matrix.device)
    mask.scatter_(1, strongest_blocks(matrix, density), 1.0)
    return mask.repeat_interleave(BLOCK_ROWS, 0).repeat_interleave(BLOCK_COLUMNS, 1)
