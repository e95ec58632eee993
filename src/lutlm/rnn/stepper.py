"""The definition of how a network runs, in NumPy. `native/automata/elman.cpp` is its fast twin."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lutlm.arrays import Floats, log
from lutlm.rnn.weights import Matrix, Weights

# Rounding leaks about 1e-16 onto outputs that should be 0, which would change the support.
SPARSEMAX_FLOOR = 1e-12
_ACTIVITY = np.dtype([("unit", np.int64), ("value", np.float64)])


def pack(hidden: Floats) -> bytes:
    """A hidden vector as a hashable memory: its units that are not 0, with their values."""
    units = hidden.nonzero()[0]
    activities = np.empty(len(units), _ACTIVITY)
    activities["unit"], activities["value"] = units, hidden[units]
    return activities.tobytes()


def unpack(memory: bytes, units: int) -> Floats:
    activities, hidden = np.frombuffer(memory, _ACTIVITY), np.zeros(units)
    hidden[activities["unit"]] = activities["value"]
    return hidden


def sparsemax(logits: ArrayLike) -> Floats:
    """The distribution nearest to `logits` (Martins & Astudillo 2016)."""
    shifted = np.asarray(logits, np.float64) - np.max(logits)
    falling = np.sort(shifted[shifted > -1])[::-1]
    totals = falling.cumsum()
    kept = np.count_nonzero(1 + np.arange(1, len(falling) + 1) * falling > totals)
    excess = shifted - (totals[kept - 1] - 1) / kept
    return np.where(excess > SPARSEMAX_FLOOR, excess, 0)


@dataclass(frozen=True)
class Stepper:
    """A sum that leaves the range of float64 raises `OverflowError`."""

    weights: Weights

    def advance(self, memory: bytes, symbol: int) -> bytes:
        weights, hidden = self.weights, unpack(memory, self.weights.units)
        heard = weights.symbol_input[:, [symbol]].toarray()[:, 0]
        for _ in range(weights.substeps):
            hidden = self._activate(_product(weights.recurrent, hidden) + heard + weights.bias)
        if weights.rescale and hidden.any():
            hidden /= _in_range(hidden.cumsum())[-1]  # added in order, as the native twin does
        return pack(hidden)

    def log_probabilities(self, memory: bytes) -> Floats:
        weights, features = self.weights, unpack(memory, self.weights.units)
        for matrix, bias in weights.readout:
            features = self._activate(_product(matrix, features) + bias)
        logits = _in_range(_product(weights.output, features) + weights.output_bias)
        logits[_product(weights.mask, features) > 0] = -np.inf
        if logits.max() == -np.inf:
            return logits
        if weights.projection == "softmax":
            logits -= logits.max()
            return logits - log(np.exp(logits).sum())
        if weights.projection == "sparsemax":
            return log(sparsemax(logits))
        amounts = logits.clip(min=0)
        return log(amounts) - log(amounts.sum() or 1)

    def _activate(self, sums: Floats) -> Floats:
        active = _in_range(sums) > 0
        return np.where(active, 1.0 if self.weights.activation == "heaviside" else sums, 0.0)


def _product(matrix: Matrix, values: Floats) -> Floats:
    """Only active columns are added, which is the rule 0 * -inf = 0."""
    active = values.nonzero()[0]
    return np.asarray(matrix[:, active] @ values[active])


def _in_range(values: Floats) -> Floats:
    if not (values < np.inf).all():
        raise OverflowError("a sum is infinite or undefined")
    return values
