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
from lutlm.training.machines import GATE, SYMBOLS, VALUE, Machines, Symbol
from lutlm.training.network import SHORTCUT_STEPS, Network
from lutlm.training.recurrence import TOP_CODE, ZERO_CODE

Floats = NDArray[np.float64]

_INT16_MAX = (1 << 15) - 1
_OUTPUTS, _SHORTCUT = "machines", "shortcut"


@torch.no_grad()
def compile_network(network: Network) -> Assembly:
    layer = network.machines
    words = torch.arange(len(network.word_row), device=network.word_row.device)
    features = _quantise_rows(_to_numpy(network.features(words)))

    encoder: list[stages.EncoderStage] = []
    for rows, symbol in zip((slice(layer.count), slice(layer.count, None)), SYMBOLS, strict=True):
        name, steps = symbol.name, symbol.steps
        projection, bias = _to_numpy(layer.projection[rows]), _to_numpy(layer.bias[rows])
        encoder.append(_row_lookup(f"{name}_row", *features, steps * projection, steps * bias))
        if len(feedback := _to_numpy(layer.feedback[rows])):
            encoder.append(_feedback(f"{name}_sum", f"{name}_row", steps * feedback))
        encoder.append(_quantiser(symbol, encoder[-1].name))
    shortcut = SHORTCUT_STEPS * _to_numpy(network.shortcut)
    shortcut = np.pad(shortcut, ((0, -len(shortcut) % stages.VECTOR_BYTES), (0, 0)))
    encoder += [_table(layer), _row_lookup(_SHORTCUT, *features, shortcut, np.zeros(len(shortcut)))]

    word_weights = network.embedding[network.word_row, : network.recipe.word_columns]
    decoder = stages.OutputTree(
        "decoder",
        _OUTPUTS,
        np.zeros(len(network.class_bias), np.int32),
        *_logit_rows(network.class_weights, network.class_bias),
        _to_numpy(network.word_class + 1, np.int32),
        *_logit_rows(word_weights, network.word_bias[network.word_row]),
        addend=_SHORTCUT,
        addend_scale=1 / SHORTCUT_STEPS / math.log(2),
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
    bias: Floats,
) -> stages.RowLookup:
    fine_steps = 1 << stages.BIAS_FRACTION_BITS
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
        np.rint(bias * fine_steps).clip(-_INT16_MAX, _INT16_MAX).astype(np.int16),
    )


def _feedback(name: str, addend: str, matrix: Floats) -> stages.SparseSum:
    wanted = matrix * (1 << stages.MULTIPLIER_BITS) / ZERO_CODE
    # The weights are rounded against the multiplier as it is stored, so its error cancels.
    multipliers = np.ceil(_row_scales(wanted)).clip(1, _INT16_MAX)
    whole = np.rint(wanted / multipliers[:, None]).clip(-127, 127).astype(np.int8)
    block_rows = len(matrix) // stages.BLOCK_ROWS
    blocks = whole.reshape(block_rows, stages.BLOCK_ROWS, -1, stages.BLOCK_COLUMNS).swapaxes(1, 2)
    used = blocks.any((2, 3))
    kept = np.argsort(~used, 1, kind="stable")[:, : max(1, used.sum(1).max())].astype(np.int16)
    weights = np.ascontiguousarray(blocks[np.arange(block_rows)[:, None], kept])
    # Levels are stored from 0 up, so the bias takes their offset away again.
    bias = (-ZERO_CODE * weights.sum((1, 3))).ravel().astype(np.int32)
    columns = kept * np.int16(stages.BLOCK_COLUMNS)
    return stages.SparseSum(
        name, _OUTPUTS, addend, weights, columns, bias, multipliers.astype(np.int16)
    )


def _quantiser(symbol: Symbol, source: str) -> stages.Quantiser:
    sums = np.arange(-128, 128)
    codes = np.rint(symbol.top_code / (1 + np.exp(-symbol.gain * sums / symbol.steps)))
    thresholds = sums[:-1].repeat(np.diff(codes).astype(np.int64))
    return stages.Quantiser(symbol.name, source, thresholds.astype(np.int8))


def _table(layer: Machines) -> stages.Table:
    state = _to_numpy(layer.tables()[0], np.uint8)
    transitions = np.uint8(stages.CODES) * state + state
    levels = np.arange(stages.CODES, dtype=np.int8).clip(max=TOP_CODE)
    return stages.Table(
        _OUTPUTS,
        GATE.name,
        VALUE.name,
        layer.count,
        transitions,
        np.tile(levels, (len(transitions), 1)),
        initial_cell=stages.CODES * ZERO_CODE + ZERO_CODE,
    )


def _logit_rows(
    matrix: Tensor, bias: Tensor
) -> tuple[NDArray[np.int8], NDArray[np.float32], NDArray[np.float32]]:
    """From nats over levels in [-1, 1] to bits over levels stored from 0 up."""
    weights, scales = _quantise_rows(_to_numpy(matrix) / math.log(2))
    biases = _to_numpy(bias) / math.log(2) - scales * weights.sum(1)
    return weights, (scales / ZERO_CODE).astype(np.float32), biases.astype(np.float32)
