"""The stages of the default model: a context machine, machines that blend, and a binary tree.

They come only together, in that order. The runtime checks them when a model is made of them.

Machines are stored in slices of 64. A slice's nibbles fill 32 bytes, with its first 32 machines
in the low halves.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.compiled.signals import FrozenStage, Signal
from lutlm.assembly.compiled.stages import CODES, VECTOR_BYTES, padded

SLICE = VECTOR_BYTES  # machines are stored in whole slices
# native/src/kernels/tree_kernel.h explains these. A tree that keeps within them scores faster.
SHORT_SUMS, HEAVIEST_SUM, MOST_LIGHT_SLICES = 16, 145, 4
PARTS = ("value", "keep", "gate")
MIDDLE_STATE, HIGHEST_CODE = 7, CODES - 1
LOWEST_OUTPUT = -MIDDLE_STATE * HIGHEST_CODE
HIGHEST_OUTPUT = (HIGHEST_CODE - MIDDLE_STATE) * HIGHEST_CODE
CONTEXT_BYTES = 4
LONGEST_RUN = 8

BYTE_ZERO, NIBBLE_ZERO = 32, 8  # the stored weights that stand for 0
LOGIT_STEPS = 64  # to a nat
LARGEST_LOGIT = 16 * LOGIT_STEPS
MULTIPLIER_BITS = 16
SCORE_UNIT = 2.0**-26  # of log10


@dataclass(frozen=True, eq=False)
class ContextMachine(FrozenStage):
    """One machine. Its state, a context, is the longest kept run of tokens that ends the text.

    Context i is token i alone, and the runs follow the tokens. A run is an earlier context, its
    prefix, and one more token. Without its first token, it must be an earlier context too.

    A run has at most 8 tokens, and its last is never `</s>`.
    """

    tag: ClassVar[str] = "context"
    name: str
    tokens: int
    prefixes: NDArray[np.int32]  # (runs,)
    last_tokens: NDArray[np.int32]

    @property
    def contexts(self) -> int:
        return self.tokens + len(self.prefixes)

    @functools.cached_property
    def suffixes(self) -> NDArray[np.int64]:
        """For each context, the one without its first token; -1 for a token alone."""
        suffixes, shorter = np.full(self.contexts, -1), np.arange(self.contexts) < self.tokens
        for length in range(2, LONGEST_RUN + 1):
            (runs,) = np.nonzero(shorter[self.prefixes] & ~shorter[self.tokens :])
            found = self.last_tokens[runs].astype(np.int64)
            if length > 2:
                found = self.extended(suffixes[self.prefixes[runs]], found)
            suffixes[self.tokens + runs], shorter[self.tokens + runs] = found, True
        return suffixes

    def extended(self, contexts: Any, tokens: Any) -> NDArray[np.int64]:
        """The run that is each context and then its token, or -1 if that is not kept."""
        keys, runs = self._sorted_keys
        wanted = np.asarray(contexts, np.int64) * self.tokens + tokens
        places = keys.searchsorted(wanted)
        return np.where(keys[places] == wanted, runs[places], -1)

    def following(self, contexts: Any, tokens: Any) -> NDArray[np.int64]:
        """The next state, for arrays of states and tokens or for one of each."""
        found = np.full(np.broadcast(contexts, tokens).shape, -1)
        while (is_open := (found < 0) & (contexts >= 0)).any():
            found = np.where(is_open, self.extended(contexts, tokens), found)
            contexts = np.where(is_open, self.suffixes[contexts], -1)
        return np.where(found < 0, tokens, found)

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        return Signal("context", 1, self.contexts)

    @property
    def _runs(self) -> NDArray[np.int64]:
        return np.arange(self.tokens, self.contexts)

    @functools.cached_property
    def _sorted_keys(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """They end with one above any that is looked for."""
        keys = self.prefixes.astype(np.int64) * self.tokens + self.last_tokens
        order = keys.argsort()
        return np.append(keys[order], 1 << 62), np.append(self._runs[order], -1)


@dataclass(frozen=True, eq=False)
class Blend(FrozenStage):
    """Machines that each read three nibbles from the context's row, and do not read each other.

    The next state is `(keep * state + (15 - keep) * value) / 15`, rounded, and the output is
    `(state - 7) * gate`. A machine's cell is a byte: 16 * its state + its gate.
    """

    tag: ClassVar[str] = "blend"
    name: str
    source: str
    machines: int
    context_rows: NDArray[np.int32]  # (contexts,): rare ones share rows
    rows: NDArray[np.uint8]  # (rows, slices, PARTS, SLICE / 2), as `pack_nibbles` gives them

    @property
    def slices(self) -> int:
        return padded(self.machines) // SLICE

    @property
    def output(self) -> Signal:
        return Signal("products", self.machines)

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        return self.output

    def codes(self, rows: Any) -> NDArray[np.uint8]:
        """(..., part, machine) for some rows, with the machines that pad the last slice."""
        nibbles = unpack_nibbles(self.rows[rows]).swapaxes(-3, -2)
        return nibbles.reshape(*nibbles.shape[:-2], -1)


@dataclass(frozen=True, eq=False)
class BinaryTree(FrozenStage):
    """A token's probability is the product of a sigmoid at each node on its path from node 0.

    A node's logit for its second child, in 64ths of a nat and held to 16 nats, is
    `round((weights @ source) * multiplier / 2^16) + bias`, wrapped to 16 bits. The first nodes
    have a byte for each weight, the next a nibble, and the rest none. A turn is 2 * node + side.

    The rounding adds 2^15 and shifts right. Each log10 sigmoid on the path is rounded to a
    multiple of 2^-26, and they are added. A path has at most 128 nodes. Weights stand for zero
    for the machines that pad the last slice.
    """

    tag: ClassVar[str] = "binary_tree"
    name: str
    source: str
    children: NDArray[np.int32]  # (nodes, 2): a later node, or ~token
    byte_weights: NDArray[np.uint8]  # (nodes, slices, SLICE), each plus BYTE_ZERO, to 63
    nibble_weights: NDArray[np.uint8]  # (nodes, slices, SLICE / 2), each plus NIBBLE_ZERO
    multipliers: NDArray[np.int32]  # (nodes,)
    biases: NDArray[np.int16]

    @property
    def tokens(self) -> int:
        return len(self.children) + 1

    @functools.cached_property
    def levels(self) -> list[NDArray[np.int32]]:
        """The nodes at each depth."""
        levels = [np.zeros(1, np.int32)]
        while len(below := (below := self.children[levels[-1]])[below >= 0]):
            levels.append(below)
        return levels

    def path(self, token: int) -> NDArray[np.int64]:
        turns = [self._turns_into[~token]]
        while node := turns[-1] // 2:
            turns.append(self._turns_into[node])
        return np.array(turns[::-1])

    def weights(self, nodes: NDArray[Any]) -> NDArray[np.int8]:
        """(node, machine), with the machines that pad the last slice."""
        in_bytes, slices, _ = self.byte_weights.shape
        weights = np.zeros((len(nodes), slices, SLICE), np.int8)
        first, second = nodes < in_bytes, nodes < in_bytes + len(self.nibble_weights)
        second &= ~first
        weights[first] = self.byte_weights[nodes[first]].view(np.int8) - BYTE_ZERO
        nibbles = unpack_nibbles(self.nibble_weights[nodes[second] - in_bytes])
        weights[second] = nibbles.view(np.int8) - NIBBLE_ZERO
        return weights.reshape(len(nodes), -1)

    def scores(self, nodes: NDArray[Any], products: NDArray[Any]) -> NDArray[np.int64]:
        """(node, side), in SCORE_UNIT, given each node's weights times the source."""
        scaled = products.astype(np.int64) * self.multipliers[nodes] + (1 << MULTIPLIER_BITS - 1)
        logits = ((scaled >> MULTIPLIER_BITS) + self.biases[nodes]).astype(np.int16)
        return np.asarray(_LOG_SIGMOIDS[logits.clip(-LARGEST_LOGIT, LARGEST_LOGIT) + LARGEST_LOGIT])

    @functools.cached_property
    def _turns_into(self) -> NDArray[np.int64]:
        return turns_into(self.children)


def is_tree(children: NDArray[np.int32]) -> bool:
    nodes = len(children)
    each_once = np.delete(np.arange(-nodes - 1, nodes), nodes + 1)
    ordered = (children < 0) | (children > np.arange(nodes)[:, None])
    return np.array_equal(np.sort(children, None), each_once) and bool(ordered.all())


def turns_into(children: NDArray[np.int32]) -> NDArray[np.int64]:
    """Indexed by a child, so the tokens count back from the end."""
    turns = np.zeros(children.size + 2, np.int64)
    turns[children.ravel()] = np.arange(children.size)
    return turns


def blended(states: Any, values: Any, keeps: Any) -> Any:
    return (keeps * states + (HIGHEST_CODE - keeps) * values + HIGHEST_CODE // 2) // HIGHEST_CODE


def outputs_of(cells: Any) -> Any:
    states, gates = np.divmod(np.asarray(cells, np.int32), CODES)
    return (states - MIDDLE_STATE) * gates


def pack_nibbles(nibbles: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Along the last axis: its first half in the low nibbles, and its second in the high."""
    low, high = np.split(nibbles, 2, -1)
    return np.asarray(low | high << 4)


def unpack_nibbles(packed: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.concatenate([packed & 15, packed >> 4], -1)


def _log_sigmoids() -> NDArray[np.int64]:
    against = np.outer(np.arange(-LARGEST_LOGIT, LARGEST_LOGIT + 1) / LOGIT_STEPS, [1, -1])
    return np.asarray(np.rint(-np.logaddexp(0, against) / np.log(10) / SCORE_UNIT), np.int64)


_LOG_SIGMOIDS = _log_sigmoids()
LOWEST_SCORE = int(_LOG_SIGMOIDS.min())
