"""Whether a string's forward vector, in two automata side by side, is independent of those kept.

Neither test is enough alone. In floats, a difference many orders of magnitude below the rest of a
vector is lost. In exact arithmetic, rounding in the weights fills the span with vectors that are
all but equal, and crowds out one that really differs. Each takes O(n^2) for a string.
"""

from __future__ import annotations

import numpy as np

from lutlm.automata.graph import Graph
from lutlm.support.arrays import Floats, Indices, sum_by

_INDEPENDENCE = 1e-12
_PRIME = 8_388_593  # below 2^23, so that sums of products stay inside int64


class RoundedSpan:
    """Gram-Schmidt, twice over."""

    def __init__(self, size: int) -> None:
        self._basis, self._rank = np.zeros((size, size)), 0
        # A state is measured against the weight that it was first met with, so that an unlikely
        # branch counts as much as a likely one.
        self._log_scales = np.full(size, np.nan)

    def add(self, logs: Floats) -> bool:
        """Keep the vector with these logarithms, if it is independent."""
        present, met_before = logs > -np.inf, ~np.isnan(self._log_scales)
        if self._rank == len(logs) or not present.any():
            return False
        if (measured := present & met_before).any():
            logs = logs - (logs - self._log_scales)[measured].max()
        self._log_scales[present & ~met_before] = logs[present & ~met_before]
        vector, basis = (
            np.where(present, np.exp(logs - self._log_scales), 0),
            self._basis[: self._rank],
        )
        for _ in range(2):
            vector -= basis @ vector @ basis
        if (length := np.linalg.norm(vector)) <= _INDEPENDENCE:
            return False
        self._basis[self._rank] = vector / length
        self._rank += 1
        return True


class ExactSpan:
    """Gaussian elimination modulo a prime, where every float is a fraction with an exact value."""

    def __init__(self, first: Graph, second: Graph) -> None:
        self._graphs, size = (first, second), first.states + second.states
        self._weights = _residues(first.weights), _residues(second.weights)
        self._basis, self._pivots = np.zeros((size, size), np.int64), list[int]()
        self.start = _residues(np.concatenate([first.initial, second.initial]))

    def after(self, vector: Indices, token: str) -> Indices:
        halves = []
        parts = np.split(vector, [self._graphs[0].states])
        for graph, weights, part in zip(self._graphs, self._weights, parts, strict=True):
            states = part.nonzero()[0]
            owners, arcs = graph.arcs_for(states, graph.vocabulary.ids.get(token, -1))
            products = part[states[owners]] * weights[arcs] % _PRIME
            halves.append(sum_by(graph.targets[arcs], products, graph.states))
        return np.concatenate(halves).astype(np.int64) % _PRIME

    def add(self, vector: Indices) -> bool:
        """Keep the vector if it is independent. Each kept row is 0 at the others' pivots."""
        basis, amounts = self._basis[: len(self._pivots)], vector[self._pivots]
        rest = (vector - amounts[amounts > 0] @ basis[amounts > 0]) % _PRIME
        if not rest.any():
            return False
        pivot = int(rest.argmax())
        rest = rest * pow(int(rest[pivot]), -1, _PRIME) % _PRIME
        rows = basis[:, pivot].nonzero()[0]
        basis[rows] = (basis[rows] - np.outer(basis[rows, pivot], rest)) % _PRIME
        self._basis[len(self._pivots)] = rest
        self._pivots.append(pivot)
        return True


def _residues(weights: Floats) -> Indices:
    fractions, exponents = np.frexp(weights)
    exponents, which = np.unique(exponents, return_inverse=True)
    powers = np.array([pow(2, int(exponent) - 53, _PRIME) for exponent in exponents], np.int64)
    return np.asarray((fractions * 2.0**53).astype(np.int64) % _PRIME * powers[which] % _PRIME)
