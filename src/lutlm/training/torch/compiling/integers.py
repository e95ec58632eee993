"""Rounding float weights to the integers of a stage."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from lutlm.assembly.compiled import blocks, stages
from lutlm.support.arrays import Floats

Rows = tuple[NDArray[np.int8], Floats]

_INT16_MAX = (1 << 15) - 1
# A sum is held to 16 bits before it is rescaled. With this multiplier or more, one that is cut
# there is still too large for any addend to bring back among the thresholds.
_LEAST_MULTIPLIER = 170
_DEVIATIONS = 2.5  # of a total of layers that each write -1 or 1 at random


class Levels(NamedTuple):
    """A signal whose stored numbers stand for (number - zero) / steps."""

    name: str
    steps: float
    zero: float
    highest: int

    def store(self, levels: Floats) -> NDArray[np.int8]:
        return np.rint(levels * self.steps + self.zero).astype(np.int8)


def to_numpy(tensor: Tensor, dtype: type[np.generic] = np.float64) -> NDArray[Any]:
    return tensor.detach().cpu().numpy().astype(dtype, "C")


def quantise_rows(matrix: Floats, bits: int = 8) -> Rows:
    scales = _row_scales(matrix, bits)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales


def row_lookup(name: str, features: Rows, projection: Floats, bias: Floats) -> stages.RowLookup:
    fine_steps, (embedding, scales) = 1 << stages.BIAS_FRACTION_BITS, features
    weights, weight_scales = quantise_rows(projection * fine_steps)
    # Each set of scales gets as many bits as an int16 has room for.
    token_bits, weight_bits = (
        min(31, math.floor(math.log2(_INT16_MAX / each.max()))) for each in (scales, weight_scales)
    )
    return stages.RowLookup(
        name,
        embedding,
        np.rint(np.ldexp(scales, token_bits)).astype(np.int16),
        weights,
        np.rint(np.ldexp(weight_scales, weight_bits)).astype(np.int16),
        max(0, token_bits + weight_bits),  # rows that would need less are saturated anyway
        np.rint(bias * fine_steps).clip(-_INT16_MAX, _INT16_MAX).astype(np.int16),
    )


def sparse_sum(
    name: str,
    source: Levels,
    addend: str | None,
    matrix: Floats,
    bias: Floats | float,
    *,
    fan_in: int,
    by_block: bool,
) -> stages.SparseSum | stages.WireSum:
    """It has `fan_in` wires in each row, or more if the matrix is not yet pruned."""
    one = 1 << stages.MULTIPLIER_BITS
    wanted = matrix * one / source.steps
    # The weights are rounded against the multiplier as it is stored, so its error cancels.
    multipliers = np.ceil(_row_scales(wanted)).clip(_LEAST_MULTIPLIER, _INT16_MAX)
    whole = np.rint(wanted / multipliers[:, None]).clip(-127, 127).astype(np.int8)
    # Levels are stored from 0 up, so the bias takes their offset away again.
    offsets = np.rint(bias * one / multipliers - source.zero * whole.sum(1))
    offsets = offsets.clip(-stages.MAX_SUM_BIAS, stages.MAX_SUM_BIAS)
    scaling = offsets.astype(np.int32), multipliers.astype(np.int16)
    if by_block:
        kept = blocks.pack_blocks(whole, fan_in // stages.BLOCK_COLUMNS)
        return stages.SparseSum(name, source.name, addend, *kept, *scaling)
    columns = blocks.columns_in_use(whole != 0, fan_in)
    weights = np.take_along_axis(whole, columns.astype(np.intp), 1)
    return stages.WireSum(name, source.name, addend, weights, columns, *scaling)


def total(name: str, parts: list[Levels], may_saturate: bool) -> tuple[stages.Total, Levels]:
    """Of signals with the same steps, in as many bits as fit."""
    highest, shift = sum(part.highest for part in parts), 0
    # Many layers are almost never all at one end, so to cut the ends off gains precision.
    span = highest * min(1, _DEVIATIONS / math.sqrt(len(parts))) if may_saturate else highest
    while span > stages.HIGHEST_LEVEL << shift:
        shift += 1
    floor = max(0, highest - (stages.HIGHEST_LEVEL << shift)) // 2
    stage = stages.Total(name, tuple(part.name for part in parts), shift, floor)
    zero = sum(part.zero for part in parts) - floor + 0.5 * (shift > 0)  # halves are rounded up
    steps = parts[0].steps / 2**shift
    return stage, Levels(name, steps, zero / 2**shift, int(stage.rounded(highest)))


def logit_rows(
    matrix: Floats, bias: Floats, source: Levels
) -> tuple[NDArray[np.int8], NDArray[np.float32], NDArray[np.float32]]:
    """From nats over levels to bits over the numbers that stand for them."""
    weights, scales = quantise_rows(matrix / math.log(2) / source.steps)
    biases = bias / math.log(2) - source.zero * scales * weights.sum(1)
    return weights, scales.astype(np.float32), biases.astype(np.float32)


def _row_scales(matrix: Floats, bits: int = 8) -> Floats:
    return np.asarray(np.maximum(np.abs(matrix).max(1), 1e-9) / ((1 << bits - 1) - 1))
