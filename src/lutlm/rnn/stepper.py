"""The definition of how a network runs, in NumPy. `native/automata/elman.cpp` is its fast twin."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from lutlm.errors import NetworkError
from lutlm.rnn.weights import Matrix, Weights
from lutlm.support.arrays import Floats, log

# Rounding leaks about 1e-16 onto outputs that should be 0, which would change the support.
SPARSEMAX_FLOOR = 1e-12
OVERFLOW = (
    "On some string the network's values grow beyond float64; make its recurrent weights smaller, "
    "or have it rescale."
)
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


def activate(activation: str, sums: Floats) -> Floats:
    in_range(sums)
    if activation == "tanh":
        return np.tanh(sums)
    if activation == "sigmoid":
        return np.asarray(expit(sums))
    return np.where(sums > 0, 1.0 if activation == "heaviside" else sums, 0.0)


def project(projection: str, logits: Floats) -> Floats:
    """Natural log-probabilities, along the last axis. Where all logits are -inf, so are they."""
    highest = logits.max(-1, keepdims=True)
    if (stuck := highest == -np.inf).any():
        return np.where(stuck, -np.inf, project(projection, np.where(stuck, 0, logits)))
    if projection == "softmax":
        logits = logits - highest
        return np.asarray(logits - np.log(np.exp(logits).sum(-1, keepdims=True)))
    if projection == "sparsemax":
        return log(sparsemax(logits))
    amounts = logits.clip(min=0)
    totals = amounts.sum(-1, keepdims=True)
    return log(amounts) - log(np.where(totals == 0, 1, totals))


def sparsemax(logits: ArrayLike) -> Floats:
    """The distribution nearest to `logits`, along the last axis (Martins & Astudillo 2016)."""
    shifted = np.asarray(logits, np.float64) - np.max(logits, -1, keepdims=True)
    falling = np.sort(shifted.clip(min=-2))[..., ::-1]  # nothing below -1 is kept
    totals, ranks = falling.cumsum(-1), np.arange(1, falling.shape[-1] + 1)
    kept = np.count_nonzero(1 + ranks * falling > totals, axis=-1, keepdims=True)
    excess = shifted - (np.take_along_axis(totals, kept - 1, -1) - 1) / kept
    return np.where(excess > SPARSEMAX_FLOOR, excess, 0)


@dataclass(frozen=True)
class Stepper:
    weights: Weights

    def advance(self, memory: bytes, symbol: int) -> bytes:
        weights, hidden = self.weights, unpack(memory, self.weights.units)
        inputs = weights.symbol_input[:, [symbol]].toarray()[:, 0]
        for _ in range(weights.substeps):
            hidden = self._activate(_product(weights.recurrent, hidden) + inputs + weights.bias)
        if weights.rescale and hidden.any():
            hidden /= in_range(hidden.cumsum())[-1]  # added in order, as the native twin does
        return pack(hidden)

    def log_probabilities(self, memory: bytes) -> Floats:
        weights, features = self.weights, unpack(memory, self.weights.units)
        for matrix, bias in weights.readout:
            features = self._activate(_product(matrix, features) + bias)
        logits = in_range(_product(weights.output, features) + weights.output_bias)
        logits[_product(weights.mask, features) > 0] = -np.inf
        return project(weights.projection, logits)

    def _activate(self, sums: Floats) -> Floats:
        return activate(self.weights.activation, sums)


def _product(matrix: Matrix, values: Floats) -> Floats:
    """Only active columns are added, which is the rule 0 * -inf = 0."""
    active = values.nonzero()[0]
    return np.asarray(matrix[:, active] @ values[active])


def in_range(values: Floats) -> Floats:
    if not (values < np.inf).all():
        raise NetworkError(OVERFLOW)
    return values
