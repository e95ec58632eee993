"""Synchronising several processes, each of which trains its own copy on its part of the text."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm.support.arrays import Floats
from lutlm.training.group import Group
from lutlm.training.native.network import Network

# The most visited rows and nodes drift apart soonest, and are few, so they are sent most often:
# each of these fractions of them after so many steps.
_TIERS = ((1 / 256, 2), (1 / 32, 16), (1 / 6, 96), (1, 384))
_VISITS_TO_SETTLE = 30
_NUMBERS_PER_MESSAGE = 1 << 21


@dataclass(frozen=True)
class _Part:
    """Some rows or nodes of one array. The second axis numbers them."""

    own: NDArray[Any]
    agreed: NDArray[Any]  # as they were when they were last synchronised
    frequencies: Floats  # visits for each token


class Synchroniser:
    def __init__(self, network: Network, group: Group) -> None:
        self._group, self._steps, total = group, 0, network.tree.counts.sum()
        rows, nodes = network.chains.visits / total, network.tree.taken.sum(1) / total
        arrays: list[tuple[NDArray[Any], Floats]] = [
            (network.deltas, rows),
            (network.weights, nodes),
            (network.biases[None], nodes),
        ]
        self._tiers: list[list[_Part]] = []
        for first, stop in itertools.pairwise([0, *(fraction for fraction, _ in _TIERS)]):
            spans = [slice(math.ceil(first * len(f)), math.ceil(stop * len(f))) for _, f in arrays]
            self._tiers.append(
                [
                    _Part(a[:, s], a[:, s].copy(), f[s])
                    for (a, f), s in zip(arrays, spans, strict=True)
                ]
            )
        self._tokens = [0.0] * len(_TIERS)  # since each was sent, weighted by their rate

    def after_step(self, tokens: int, rate_scale: float) -> None:
        self._steps += 1
        for tier, (_, steps) in enumerate(_TIERS):
            self._tokens[tier] += tokens * rate_scale
            if self._steps % steps == 0:
                self._synchronise(tier)

    def synchronise_all(self) -> None:
        for tier, tokens in enumerate(self._tokens):
            if tokens:
                self._synchronise(tier)

    def _synchronise(self, tier: int) -> None:
        """Changes to a row that was seldom visited add up. Those to one that has had time to settle
        in each process all say the same, so they are averaged."""
        processes, tokens, self._tokens[tier] = self._group.size, self._tokens[tier], 0
        for part in self._tiers[tier]:
            settling = part.frequencies * tokens / processes / _VISITS_TO_SETTLE + 1e-9
            in_all = np.expm1(-processes * settling) / np.expm1(-settling)
            scales = (in_all / processes).astype(np.float32).reshape(-1, *[1] * (part.own.ndim - 2))
            size = max(1, _NUMBERS_PER_MESSAGE // max(1, part.own[:, :1].size))
            for first in range(0, len(scales), size):
                own, agreed = (each[:, first : first + size] for each in (part.own, part.agreed))
                changes = np.subtract(own, agreed, dtype=np.float32)
                self._group.add_up(changes)
                changes *= scales[first : first + size]
                changes += agreed
                if own.dtype == np.int16:
                    np.rint(changes, out=changes).clip(-32767, 32767, out=changes)
                agreed[...] = changes
                own[...] = agreed
