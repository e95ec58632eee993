"""Packing a sparse matrix into the blocks that the kernels multiply by."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.compiled.stages import BLOCK_COLUMNS, BLOCK_ROWS, SparseSum, WireSum

Blocks = tuple[NDArray[np.int8], NDArray[np.int16]]


def pack_blocks(matrix: NDArray[np.int8], at_least: int = 1) -> Blocks:
    """`SparseSum`'s weights and columns. Every row of blocks gets as many as the fullest needs."""
    whole = np.pad(matrix, ((0, -len(matrix) % BLOCK_ROWS), (0, -matrix.shape[1] % BLOCK_COLUMNS)))
    rows = len(whole) // BLOCK_ROWS
    blocks = whole.reshape(rows, BLOCK_ROWS, -1, BLOCK_COLUMNS).swapaxes(1, 2)
    kept = columns_in_use(np.asarray(blocks.any((2, 3))), at_least)
    return blocks[np.arange(rows)[:, None], kept].copy("C"), kept * np.int16(BLOCK_COLUMNS)


def dense_weights(stage: SparseSum | WireSum, columns: int) -> NDArray[np.int32]:
    matrix = np.zeros((len(stage.bias), columns), np.int32)
    rows = np.arange(len(matrix))
    if isinstance(stage, WireSum):
        np.add.at(matrix, (rows[:, None], stage.columns), stage.weights)
    else:
        within = stage.columns[..., None, None] + np.arange(BLOCK_COLUMNS)
        np.add.at(matrix, (rows.reshape(-1, 1, BLOCK_ROWS, 1), within), stage.weights)
    return matrix


def columns_in_use(used: NDArray[np.bool_], at_least: int) -> NDArray[np.int16]:
    """For each row, ascending: its used columns, filled up with others to one length."""
    count = max(at_least, int(used.sum(1).max()))
    return np.sort(np.argsort(~used, 1, kind="stable")[:, :count]).astype(np.int16)
