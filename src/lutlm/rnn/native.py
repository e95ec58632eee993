"""Handing a network's weights to the native engine."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from lutlm.rnn.stepper import pack
from lutlm.rnn.weights import Matrix, Weights
from lutlm.support import extension
from lutlm.support.arrays import Floats


def build_engine(weights: Weights) -> extension.core.Elman:
    recurrence = sparse.hstack([weights.recurrent, weights.symbol_input], format="csc")
    return extension.core.Elman(
        _layer(recurrence, weights.bias),
        [_layer(*layer) for layer in weights.readout],
        _layer(weights.output, weights.output_bias),
        _layer(weights.mask, np.zeros(weights.tokens)),
        pack(weights.initial),
        weights.activation,
        weights.projection,
        weights.substeps,
        bool(weights.rescale),
    )


def _layer(matrix: Matrix, bias: Floats) -> extension.core.Layer:
    offsets, rows = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False)
    return extension.core.Layer(offsets, rows, matrix.data, bias)
