"""An Elman network run by whole matrix products, which suits units that are never 0."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from lutlm.core.hooks import line_totals
from lutlm.core.sampling import lines_at_once
from lutlm.rnn.recurrence import Recurrence, Rows, with_restarts
from lutlm.rnn.stepper import activate, in_range, pack, project, unpack
from lutlm.rnn.weights import Matrix, Weights
from lutlm.support.arrays import Floats
from lutlm.support.memory import require_memory
from lutlm.text.id_arrays import Ids, Stops

_SMALL_MATRIX = 1 << 14


class DenseRecurrence(Recurrence):
    def __init__(self, weights: Weights) -> None:
        self._weights, self.units, self.first = weights, weights.units, weights.initial[None]
        self.lines_at_once = lines_at_once(weights.tokens)
        require_memory(16 * weights.units * weights.tokens, "The inputs", "use a smaller network")
        inputs = _quickest(weights.input) @ _quickest(weights.symbol_codes)
        self._symbol_inputs = (inputs.toarray() if sparse.issparse(inputs) else inputs).T.copy()
        self._recurrent = _quickest(weights.recurrent)
        self._readout = [(_quickest(matrix), bias) for matrix, bias in weights.readout]
        output, forbidden = weights.output.copy(), weights.output.copy()
        forbidden.data = np.isneginf(output.data).astype(np.float64)
        output.data[forbidden.data > 0] = 0
        self._output = _quickest(output)
        self._forbidden = _quickest(forbidden) if forbidden.data.any() else None
        self._mask = _quickest(weights.mask) if weights.mask.nnz else None

    def advance(self, rows: Rows, tokens: Ids) -> Rows:
        weights, inputs = self._weights, self._symbol_inputs[tokens]
        with np.errstate(over="ignore", invalid="ignore"):
            for _ in range(weights.substeps):
                sums = rows @ self._recurrent.T + inputs + weights.bias
                rows = activate(weights.activation, sums)
            if weights.rescale:
                totals = in_range(rows.sum(1, keepdims=True))
                rows /= np.where(totals == 0, 1, totals)
        return rows

    def log_probabilities(self, rows: Rows) -> Floats:
        weights = self._weights
        with np.errstate(over="ignore", invalid="ignore"):
            for matrix, bias in self._readout:
                rows = activate(weights.activation, rows @ matrix.T + bias)
            logits = in_range(rows @ self._output.T + weights.output_bias)
            if self._forbidden is not None:
                logits[(rows != 0) @ self._forbidden.T > 0] = -np.inf
            if self._mask is not None:
                logits[rows @ self._mask.T > 0] = -np.inf
            return project(weights.projection, logits)


class DenseEngine:
    """What `ElmanNetwork` asks of the native engine."""

    def __init__(self, weights: Weights) -> None:
        self.recurrence, self._end = DenseRecurrence(weights), weights.tokens - 1

    def advance(self, memory: bytes, symbol: int) -> bytes:
        return pack(self.recurrence.advance(self.rows([memory]), np.array([symbol]))[0])

    def log_probabilities(self, memory: bytes) -> Floats:
        return np.asarray(self.recurrence.log_probabilities(self.rows([memory]))[0])

    def score_lines(self, ids: Ids, stops: Stops, each_token: bool) -> Floats:
        logs = self.recurrence.token_logs(ids, with_restarts(ids, stops, self._end))
        return logs if each_token else line_totals(logs, stops)

    def rows(self, memories: list[bytes]) -> Rows:
        units = self.recurrence.units
        return np.array([unpack(memory, units) for memory in memories]).reshape(
            len(memories), units
        )


def _quickest(matrix: Matrix) -> Any:
    """Dense, unless it is large and mostly 0."""
    size = matrix.shape[0] * matrix.shape[1]
    return matrix.toarray() if size <= max(_SMALL_MATRIX, 8 * matrix.nnz) else matrix
