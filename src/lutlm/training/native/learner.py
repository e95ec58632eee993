"""Gradient steps on a network, on this process's threads and its part of the text."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from lutlm.core import runtime
from lutlm.text.id_arrays import Ids, as_plain
from lutlm.training.config.tree_recipe import TreeRecipe
from lutlm.training.group import Group
from lutlm.training.native.network import OUTPUT_ONE, Network, aligned_zeros
from lutlm.training.native.synchronising import Synchroniser
from lutlm.training.native.word_tree import WordTree

_LONGEST_SEARCH = 1 << 10  # for the end of a sentence to cut at
# Threads that sleep so much while they wait for each other lack cores, and one is then faster.
_MOST_ASLEEP, _STEPS_ALONE = 0.3, 16
_TOKENS_PER_CALL = 1 << 18  # training stops for Ctrl-C between calls, where nothing is lost


def cut_evenly(ids: Ids, parts: int, end: int) -> list[Ids]:
    """Between sentences, unless one is very long."""
    cuts = np.arange(1, parts) * len(ids) // parts
    for number, cut in enumerate(cuts.tolist()):
        after = as_plain(ids[max(0, cut - 1) : cut + min(_LONGEST_SEARCH, len(ids) // parts)], end)
        cuts[number] += (after == end).argmax()
    return np.split(ids, cuts)


class Learner:
    def __init__(
        self, network: Network, recipe: TreeRecipe, end: int, group: Group, threads: int
    ) -> None:
        self.network, self._end, self._group, self._threads = network, end, group, threads
        kernel = runtime.native_kernel(runtime.choose_kernel())
        self.trainer = network.trainer(recipe, end, kernel)
        self._synchroniser = Synchroniser(network, group) if group.size > 1 else None
        self._balance, self._steps_alone = recipe.balance, 0

    def learn(self, ids: Ids, seed: list[int], first_scale: float, last_scale: float) -> float:
        """The loss for each token, in nats. The rates go from the first scale to the last."""
        own = cut_evenly(ids, self._group.size, self._end)[self._group.rank]
        number = int(np.random.default_rng([*seed, self._group.rank]).integers(1 << 63))
        loss, asleep = self.trainer.learn(own, number, first_scale, last_scale, self._threads_now())
        self._steps_alone = _STEPS_ALONE if asleep > _MOST_ASLEEP else max(0, self._steps_alone - 1)
        if self._synchroniser:
            self._synchroniser.after_step(len(ids), first_scale)
        return self._group.total(loss)[0] / max(1, len(ids))

    def synchronise(self) -> None:
        """Afterwards every process has the same network."""
        if self._synchroniser:
            self._synchroniser.synchronise_all()

    def perplexity(self, ids: Ids) -> float:
        loss = sum(self.trainer.measure(part, self._threads_now()) for part in self._own_parts(ids))
        return math.exp(min(self._group.total(loss)[0] / len(ids), 700))

    def better_tree(self, text: Iterable[Ids]) -> WordTree:
        self.synchronise()
        slices, nodes, width = self.network.weights.shape
        sums = aligned_zeros((slices, nodes + 1, width), np.int64)
        counts = np.zeros(nodes + 1, np.int64)
        for ids in text:
            counts += np.bincount(as_plain(ids, self._end), minlength=len(counts))
            for part in self._own_parts(ids):
                self.trainer.add_outputs(part, sums, self._threads)
        outputs = np.divide(sums.swapaxes(0, 1), OUTPUT_ONE, dtype=np.float32, order="C")
        outputs = outputs.reshape(nodes + 1, -1)
        del sums  # which for a large vocabulary are over a hundred megabytes
        self._group.add_up(outputs)
        return self.network.tree.regrown(outputs, counts, self._balance, self._threads)

    def _own_parts(self, ids: Ids) -> list[Ids]:
        parts = cut_evenly(ids, self._group.size * (1 + len(ids) // _TOKENS_PER_CALL), self._end)
        return parts[self._group.rank :: self._group.size]

    def _threads_now(self) -> int:
        return 1 if self._steps_alone else self._threads
