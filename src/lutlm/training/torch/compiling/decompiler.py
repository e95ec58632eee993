"""From a compiled model back to a network's weights, to train on from. See `pretrained.py`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lutlm.assembly.compiled import stages
from lutlm.assembly.compiled.blocks import dense_weights
from lutlm.assembly.compiled.program import Program
from lutlm.support.arrays import Floats
from lutlm.training.config.recipe import VALUE_CODES
from lutlm.training.pretrained import LAYER, OUTPUT, SHORTCUT, named_stages
from lutlm.training.torch.layers.machines import Machines, cell
from lutlm.training.torch.layers.output_gate import OUTPUT_GAIN
from lutlm.training.torch.network import EMBEDDING_GAIN, Network

_STEPS = (VALUE_CODES - 1) / 2  # a stored level is `_STEPS` times the level, plus as much
_FINE = 1 << stages.BIAS_FRACTION_BITS
_SEARCH_POINTS, _SEARCH_WIDTHS = 25, (12.0, 2.0, 0.3)


@torch.no_grad()
def load_compiled(network: Network, program: Program) -> None:
    """The feature layer is gone, so its results become the embedding, and it starts again at 0."""
    found = named_stages(program)
    layer, by_class = network.layers[0], network.word_row.argsort().cpu().numpy()
    first = found[f"{LAYER}_value_row"]
    features = first.embedding * first.token_multipliers[:, None].astype(np.float64)
    unit = math.sqrt(np.square(features).mean()) or 1.0
    _set(network.embedding, features[by_class] / unit / EMBEDDING_GAIN)
    network.class_embedding.zero_()
    network.narrow.zero_()

    def projection(rows: stages.RowLookup, steps: float) -> Floats:
        scales = np.ldexp(rows.multipliers * unit, -rows.shift) / _FINE / steps
        return np.asarray(rows.projection * scales[:, None])

    lookups = [(found[f"{LAYER}_{symbol.name}_row"], symbol.steps) for symbol in layer.symbols]
    _set(layer.projection.weights, np.vstack([projection(*each) for each in lookups]))
    _set(layer.bias, np.hstack([rows.bias / _FINE / steps for rows, steps in lookups]))
    if network.shortcut is not None:
        steps = 1 / (program.decoder.addend_scale * math.log(2))  # in a nat
        _set(network.shortcut, projection(found[SHORTCUT], steps)[: len(network.shortcut)])
    if layer.feedback:
        fed = layer.symbols[: network.config.encoder.fed_sums]
        sums = [_dense(found[f"{LAYER}_{s.name}_sum"], layer.count) / s.steps for s in fed]
        _set(layer.feedback.weights, np.vstack(sums))
    _fit_cells(layer, found[LAYER])
    if gate := network.output_gate:
        rows, steps = found[f"{OUTPUT}_row"], gate.symbol.steps
        _set(gate.projection, projection(rows, steps))
        _set(gate.bias, rows.bias / _FINE / steps)
        if gate.from_states:
            _set(gate.from_states.weights, _dense(found[f"{OUTPUT}_sum"], layer.count) / steps)

    tree, read = program.decoder, (gate.middle, OUTPUT_GAIN) if gate else (_STEPS, 1.0)
    classes = _in_nats(tree.branch_weights, tree.branch_scales, tree.branch_biases, *read)
    words = _in_nats(tree.token_weights, tree.token_scales, tree.token_biases, *read)
    assert network.word_weights is not None
    for parameter, values in (
        *zip((network.class_weights.weights, network.class_bias), classes, strict=True),
        (network.word_weights, words[0][by_class]),
        (network.word_bias, words[1][by_class]),
    ):
        _set(parameter, values)


def _set(parameter: Tensor, values: Floats) -> None:
    parameter.copy_(torch.from_numpy(values))


def _dense(stage: stages.SparseSum, columns: int) -> Floats:
    scales = stage.multipliers * _STEPS / (1 << stages.MULTIPLIER_BITS)
    return np.asarray(dense_weights(stage, columns) * scales[:, None])


def _in_nats(
    weights: Any, scales: Any, biases: Any, middle: float, gain: float
) -> tuple[Floats, Floats]:
    matrix = weights * scales[:, None].astype(np.float64) * middle * math.log(2)
    return matrix / gain, biases * math.log(2) + matrix.sum(1)


def _fit_cells(layer: Machines, table: stages.Table) -> None:
    """For each bank, the cell whose results lie least far outside their rounding to its table."""
    fractions, gates = torch.linspace(0, 1, VALUE_CODES), layer.symbols[1].top_code + 1
    symbols = (
        2 * fractions[:, None] - 1,
        fractions,
        torch.linspace(0, 1, gates)[:, None, None],
    )
    offsets = torch.cartesian_prod(*[torch.linspace(-1, 1, _SEARCH_POINTS)] * 2).T
    for bank, transitions in enumerate(table.transitions[:, :gates, :VALUE_CODES, :VALUE_CODES]):
        wanted, best = torch.tensor(transitions >> 4), torch.tensor([0.0, 6.0])
        for width in _SEARCH_WIDTHS:
            tried = best[:, None] + width * offsets
            misses = ((cell(tried[..., None, None, None], *symbols) + 1) * _STEPS - wanted).abs()
            best = tried[:, (misses - 0.49).relu().sum((1, 2, 3)).argmin()]
        layer.cell[:, bank] = best.to(layer.cell)
