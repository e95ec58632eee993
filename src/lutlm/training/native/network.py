"""The default model as it is trained: the arrays that the native steps change, and their rates."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lutlm.assembly.compiled.stages import VECTOR_BYTES, padded
from lutlm.assembly.compiled.tree_stages import PARTS, SLICE, ContextMachine
from lutlm.support import extension
from lutlm.support.arrays import Floats
from lutlm.training.checkpoint import Arrays
from lutlm.training.config.tree_recipe import USUAL_LEARNING_RATE, TreeRecipe
from lutlm.training.native.contexts import NAME, CountedContexts, native_contexts
from lutlm.training.native.word_tree import WordTree

WEIGHT_ONE = 8192  # `native/train/passes.h` explains these two
OUTPUT_ONE = 7 * 15
TOP, GROUP, WORD, RUN = range(4)  # the kinds of row

_FIRST_VALUES = 0.27  # their deviation
_FIRST_KEEPS = -0.85, 1.0  # so that a slice's machines begin with memories of all lengths
_FIRST_GATE = 0.15
_RARE = 10  # a row that is seen no more often is cut at the full chance
_TYPICAL_NODE, _NODE_DECAY_POWER = 100, 0.3
_HIGHEST_RATE = 1e6


@dataclass(frozen=True)
class Chains:
    """A context's row is the sum of the deltas of its first row, that one's parent, and so on."""

    first_rows: NDArray[np.int32]  # for each context
    parents: NDArray[np.int32]  # an earlier row, or -1
    kinds: NDArray[np.uint8]
    visits: Floats

    @classmethod
    def of(
        cls, contexts: CountedContexts, tree: WordTree, groups: tuple[int, ...], rows: int
    ) -> Chains:
        """Runs lead to their suffixes, tokens to their groups, and groups to coarser ones. Only
        the `rows` most useful contexts have a row of their own."""
        machine = contexts.machine
        parents, visits, kinds = (list[NDArray[Any]]() for _ in range(3))
        above = np.full(machine.tokens, -1)
        for level, count in enumerate(groups):
            group = tree.cut(count)
            first = sum(map(len, parents))
            parents.append(above[np.unique(group, return_index=True)[1]])
            visits.append(np.bincount(group, tree.counts))
            kinds.append(np.full(count, GROUP if level else TOP))
            above = first + group
        has_row = contexts.most_useful(rows)
        first_rows = sum(groups) + has_row.cumsum() - 1
        shorter = np.append(above, np.full(len(machine.prefixes), -1))
        runs = slice(machine.tokens, None)
        while True:  # once for each length
            first_rows = np.where(has_row, first_rows, shorter)
            if (shorter >= 0).all():
                break
            shorter[runs] = first_rows[machine.suffixes[runs]]
        parents.append(shorter[has_row])
        visits.append(contexts.counts[has_row])
        kinds.append(np.where(machine.suffixes[has_row] < 0, WORD, RUN))
        return cls.in_order(first_rows, *map(np.concatenate, (parents, kinds, visits)))

    @classmethod
    def in_order(cls, first_rows: Any, parents: Any, kinds: Any, visits: Any) -> Chains:
        """The most visited first, since those are sent to other processes most often."""
        visits = visits.round(3)
        while (is_over := visits > np.append(visits, np.inf)[parents]).any():
            visits[is_over] = visits[parents[is_over]]
        order = np.argsort(-visits, kind="stable")
        numbers = np.append(order.argsort(), -1).astype(np.int32)
        return cls(
            numbers[first_rows],
            numbers[parents[order]],
            kinds[order].astype(np.uint8),
            visits[order],
        )


@dataclass(frozen=True)
class Network:
    machine: ContextMachine
    chains: Chains
    tree: WordTree
    deltas: NDArray[np.int16]  # (slice, row, part, SLICE)
    moments: NDArray[np.float32]  # (row, 2)
    weights: NDArray[np.int16]  # (slice, node, SLICE)
    biases: NDArray[np.float32]  # (node,)

    @classmethod
    def blank(
        cls, machine: ContextMachine, chains: Chains, tree: WordTree, machines: int
    ) -> Network:
        slices, rows = padded(machines) // SLICE, len(chains.parents)
        deltas = aligned_zeros((slices, rows, len(PARTS), SLICE), np.int16)
        weights = aligned_zeros((slices, len(tree.children), SLICE), np.int16)
        return cls(
            machine,
            chains,
            tree,
            deltas,
            np.zeros((rows, 2), np.float32),
            weights,
            tree.prior_logits(),
        )

    def initialise(self, machines: int, random: np.random.Generator) -> None:
        """The machines that pad the last slice get no values, so they never learn any."""
        slices, kinds = len(self.deltas), self.chains.kinds
        groups, tops = np.flatnonzero(kinds <= GROUP), np.flatnonzero(kinds == TOP)
        values = random.normal(0, _FIRST_VALUES, (slices, len(groups), SLICE))
        values[-1, :, machines - (slices - 1) * SLICE :] = 0
        self.deltas[:, groups, 0] = WEIGHT_ONE * values
        keeps = np.resize(np.linspace(*_FIRST_KEEPS, min(machines, SLICE)), SLICE)
        self.deltas[:, tops, 1] = WEIGHT_ONE * keeps
        self.deltas[:, tops, 2] = WEIGHT_ONE * _FIRST_GATE

    def with_tree(self, tree: WordTree) -> Network:
        """It keeps these rows, which is most of what it has learnt, and takes over the arrays."""
        self.weights[...] = 0
        return dataclasses.replace(self, tree=tree, biases=tree.prior_logits())

    def trainer(self, recipe: TreeRecipe, end: int, kernel: str) -> extension.core.Trainer:
        rates, chains = recipe.rates, self.chains
        scale = min(recipe.learning_rate / USUAL_LEARNING_RATE, _HIGHEST_RATE)
        visits, node_visits = chains.visits + 1, np.maximum(self.tree.taken.sum(1), 1)
        by_kind = np.array([1.5 * rates.group, rates.group, rates.word, rates.run])
        row_rates = scale * by_kind[chains.kinds] * visits**-rates.row_power
        cuts = np.array([0, 0, rates.word_cut, rates.run_cut])[chains.kinds]
        cuts *= np.minimum(1, _RARE / visits) ** 0.45
        decays = row_rates * rates.row_decay * np.array([0, 1.7, 1, 1.3])[chains.kinds]
        node_rates = scale * rates.node * node_visits**-rates.node_power
        node_rates[recipe.byte_nodes + recipe.nibble_nodes :] = 0
        node_decays = (
            node_rates * rates.node_decay * (node_visits / _TYPICAL_NODE) ** -_NODE_DECAY_POWER
        )
        return extension.core.Trainer(
            native_contexts(self.machine),
            chains.first_rows,
            chains.parents,
            np.stack([row_rates, cuts, decays], 1, dtype=np.float32),
            self.tree.children,
            np.stack([node_rates, node_decays], 1, dtype=np.float32),
            end,
            recipe.dropout,
            self.deltas,
            self.weights,
            self.biases,
            self.moments,
            kernel,
        )

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Copies of those that change."""
        learnt = {name: getattr(self, name).copy() for name in _LEARNT}
        runs = {"prefixes": self.machine.prefixes, "last_tokens": self.machine.last_tokens}
        tree = {"children": self.tree.children, "counts": self.tree.counts}
        arrays: dict[str, Any] = learnt | runs | tree | vars(self.chains)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays, machines: int) -> Network:
        tree = WordTree(arrays["children"], arrays["counts"])
        machine = ContextMachine(NAME, len(tree.counts), arrays["prefixes"], arrays["last_tokens"])
        native_contexts(machine)  # which checks them
        chains = Chains(**{field.name: arrays[field.name] for field in dataclasses.fields(Chains)})
        network = cls.blank(machine, chains, tree, machines)
        for name in _LEARNT:
            if arrays[name].shape != getattr(network, name).shape:
                raise ValueError(f"{name} has the wrong shape")
            getattr(network, name)[...] = arrays[name]
        return network


_LEARNT = "deltas", "moments", "weights", "biases"


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """So that no two threads write to one cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + VECTOR_BYTES, np.uint8)
    return memory[-memory.ctypes.data % VECTOR_BYTES :][:size].view(dtype).reshape(shape)
