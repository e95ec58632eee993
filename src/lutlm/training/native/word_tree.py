"""The binary tree of the tokens: growing one, and what follows from it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.compiled.tree_stages import is_tree, turns_into
from lutlm.support import extension
from lutlm.support.arrays import Floats, Indices

_RANDOM_FEATURES, _FIRST_BALANCE = 16, 0.3
_PRIOR_SIGHTINGS = 3.0  # that a token's group's mean counts for, beside its own
_GROUPS_FOR_PRIOR = 512


@dataclass(frozen=True)
class WordTree:
    children: NDArray[np.int32]  # as in `BinaryTree`, with the most visited nodes first
    counts: Floats  # of the tokens

    def __post_init__(self) -> None:
        if self.children.shape != (len(self.counts) - 1, 2) or not is_tree(self.children):
            raise ValueError("the tokens' tree is not one")

    @classmethod
    def grown(
        cls, features: NDArray[Any], counts: Floats, balance: float, threads: int
    ) -> WordTree:
        floats = np.ascontiguousarray(features, np.float32), counts.astype(np.float32)
        return cls(extension.core.grow_tree(*floats, balance, threads).reshape(-1, 2), counts)

    @classmethod
    def at_random(cls, counts: Floats, random: np.random.Generator, threads: int) -> WordTree:
        return cls.grown(
            random.normal(size=(len(counts), _RANDOM_FEATURES)), counts, _FIRST_BALANCE, threads
        )

    def regrown(
        self, sums: NDArray[Any], sightings: NDArray[Any], balance: float, threads: int
    ) -> WordTree:
        """From the sums of a model's outputs before each token, so that tokens which are expected
        in the same places share their paths. A rare one's mean is drawn towards its group's."""
        groups = self.cut(min(_GROUPS_FOR_PRIOR, max(1, len(sums) // 8)))
        order = groups.argsort(kind="stable")
        by_group = np.add.reduceat(
            sums[order], np.searchsorted(groups[order], range(groups.max() + 1))
        )
        priors = by_group / np.maximum(np.bincount(groups, sightings), 1)[:, None]
        means = (_PRIOR_SIGHTINGS * priors).astype(np.float32)[groups]
        means += sums
        means /= (sightings + _PRIOR_SIGHTINGS)[:, None]
        return self.grown(means, self.counts, balance, threads)

    def cut(self, parts: int) -> Indices:
        """Each token's group, where the groups are what hangs from the first `parts` - 1 nodes."""
        if parts == 1:
            return np.zeros(len(self.counts), np.int64)
        turns = self._turns_into[~np.arange(len(self.counts))]
        while (is_below := turns // 2 >= parts - 1).any():
            turns[is_below] = self._turns_into[turns[is_below] // 2]
        return np.unique(turns, return_inverse=True)[1]

    @cached_property
    def taken(self) -> Floats:
        """(node, side): how often each turn is taken."""
        taken = np.zeros(self.children.size)
        turns, counts = self._turns_into[~np.arange(len(self.counts))], self.counts
        while len(turns):
            taken += np.bincount(turns, counts, len(taken))
            turns, counts = self._turns_into[turns[turns > 1] // 2], counts[turns > 1]
        return taken.reshape(-1, 2)

    def prior_logits(self) -> NDArray[np.float32]:
        return np.log(self.taken[:, 1] / self.taken[:, 0]).astype(np.float32)

    @cached_property
    def _turns_into(self) -> Indices:
        return turns_into(self.children)
