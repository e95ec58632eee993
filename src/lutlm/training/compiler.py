"""From a trained network to an assembly of integer tables."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lutlm.assembly import stages
from lutlm.assembly.graph import Assembly
from lutlm.training import machines, pruning
from lutlm.training.network import EMBEDDING_GAIN, Network
from lutlm.training.recurrence import TOP_CODE, ZERO_CODE

Floats = NDArray[np.float64]

# An int8 sum spans ±8 in these steps, well past where tanh and the sigmoid stop changing symbol.
_STEPS_PER_UNIT = 16
_INT16_MAX = (1 << 15) - 1
_OUTPUTS = "machines"


@torch.no_grad()
def compile_network(network: Network, density: float) -> Assembly:
    """Keeps the strongest `density` of the feedback blocks; training has zeroed the rest."""
    layer = network.machines
    word_class = _to_numpy(network.word_class, np.int32)
    embedding, scales = _quantise_rows(_to_numpy(network.embedding[network.word_row]))
    from_classes = EMBEDDING_GAIN * network.class_embedding @ layer.projection.T + layer.bias

    encoder: list[stages.EncoderStage] = []
    for name, rows, top_code, gain in (
        ("value", slice(layer.count), TOP_CODE, machines.VALUE_GAIN),
        ("gate", slice(layer.count, None), stages.GATE_CODES - 1, machines.GATE_GAIN),
    ):
        projection = EMBEDDING_GAIN * _to_numpy(layer.projection[rows])
        offsets = _to_numpy(from_classes[:, rows])
        encoder += [
            _row_lookup(f"{name}_row", embedding, scales, projection, word_class, offsets),
            _feedback(f"{name}_sum", f"{name}_row", layer.feedback[rows], density),
            _quantiser(name, f"{name}_sum", top_code, gain),
        ]
    encoder.append(_table(layer))

    class_weights, class_scales = _quantise_rows(_to_numpy(network.class_weights))
    word_bias = _to_numpy(network.word_bias[network.word_row])
    decoder = stages.OutputTree(
        "decoder",
        _OUTPUTS,
        np.zeros(len(class_weights), np.int32),
        *_logit_rows(class_weights, class_scales, _to_numpy(network.class_bias)),
        word_class + 1,
        *_logit_rows(embedding, scales, word_bias),
    )
    return Assembly(tuple(encoder), decoder)


def _to_numpy(tensor: Tensor, dtype: type[np.generic] = np.float64) -> NDArray[Any]:
    return tensor.detach().cpu().numpy().astype(dtype)


def _row_scales(matrix: Floats) -> Floats:
    return np.asarray(np.maximum(np.abs(matrix).max(1), 1e-9) / 127)


def _quantise_rows(matrix: Floats) -> tuple[NDArray[np.int8], Floats]:
    scales = _row_scales(matrix)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales


def _row_lookup(
    name: str,
    embedding: NDArray[np.int8],
    scales: Floats,
    projection: Floats,
    word_class: NDArray[np.int32],
    class_offsets: Floats,
) -> stages.RowLookup:
    fine_steps = _STEPS_PER_UNIT << stages.OFFSET_FRACTION_BITS
    weights, weight_scales = _quantise_rows(projection * fine_steps)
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
        token_bits + weight_bits,
        word_class,
        np.rint(class_offsets * fine_steps).clip(-_INT16_MAX, _INT16_MAX).astype(np.int16),
    )


def _feedback(name: str, addend: str, matrix: Tensor, density: float) -> stages.SparseSum:
    wanted = _to_numpy(matrix) * (_STEPS_PER_UNIT << stages.MULTIPLIER_BITS) / ZERO_CODE
    # The weights are rounded against the multiplier as it is stored, so its error cancels.
    multipliers = np.ceil(_row_scales(wanted)).clip(1, _INT16_MAX)
    whole = np.rint(wanted / multipliers[:, None]).clip(-127, 127).astype(np.int8)
    kept = _to_numpy(pruning.strongest_blocks(matrix, density), np.int16)
    blocks = whole.reshape(len(kept), stages.BLOCK_ROWS, -1, stages.BLOCK_COLUMNS).swapaxes(1, 2)
    weights = np.ascontiguousarray(blocks[np.arange(len(kept))[:, None], kept])
    # Levels are stored from 0 up, so the bias takes their offset away again.
    bias = (-ZERO_CODE * weights.sum((1, 3))).ravel().astype(np.int32)
    columns = kept * np.int16(stages.BLOCK_COLUMNS)
    return stages.SparseSum(
        name, _OUTPUTS, addend, weights, columns, bias, multipliers.astype(np.int16)
    )


def _quantiser(name: str, source: str, top_code: int, gain: float) -> stages.Quantiser:
    sums = np.arange(-128, 128)
    symbols = np.rint(top_code / (1 + np.exp(-gain * sums / _STEPS_PER_UNIT))).astype(np.int64)
    return stages.Quantiser(name, source, sums[:-1].repeat(np.diff(symbols)).astype(np.int8))


def _table(layer: machines.Machines) -> stages.Table:
    state, output = np.rint(ZERO_CODE * (_to_numpy(layer.tables()[0]) + 1))
    transitions = (stages.CODES * state + output).astype(np.uint8)
    levels = np.arange(stages.CODES, dtype=np.int8).clip(max=TOP_CODE)
    return stages.Table(
        _OUTPUTS,
        "gate",
        "value",
        layer.count,
        transitions,
        np.tile(levels, (len(transitions), 1)),
        initial_cell=stages.CODES * ZERO_CODE + ZERO_CODE,
    )


def _logit_rows(
    weights: NDArray[np.int8], scales: Floats, bias: Floats
) -> tuple[NDArray[np.int8], NDArray[np.float32], NDArray[np.float32]]:
    """From nats over levels in [-1, 1] to bits over levels stored from 0 up."""
    biases = (bias - scales * weights.sum(1)) / math.log(2)
    return weights, (scales / ZERO_CODE / math.log(2)).astype(np.float32), biases.astype(np.float32)
