"""From a compiled default model back to a network that scores the same, to train on from."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.compiled.program import TreeProgram
from lutlm.assembly.compiled.stages import CODES
from lutlm.assembly.compiled.tree_stages import (
    HIGHEST_CODE,
    LOGIT_STEPS,
    MIDDLE_STATE,
    SLICE,
    unpack_nibbles,
)
from lutlm.training.data.corpus import TrainingData
from lutlm.training.native.compiler import TO_MULTIPLIER
from lutlm.training.native.contexts import count_contexts
from lutlm.training.native.network import RUN, TOP, WEIGHT_ONE, WORD, Chains, Network
from lutlm.training.native.word_tree import WordTree

_EARLIER_VISITS = 20  # that each row and token is taken to have had, which slows the rarest
_LARGEST_SUM = 1.999  # it has the highest code, and the gap between any two sums then fits a delta
_ROWS_PER_PART = 4096


def decompile(program: TreeProgram, data: TrainingData, groups: int) -> Network:
    """Each stored row's parent is the row of its first context's suffix, or else a new group's."""
    machine, blend, decoder = program.context, program.blend, program.decoder
    contexts = count_contexts(data, machine)
    tree = WordTree(decoder.children, contexts.token_counts + _EARLIER_VISITS)
    owners = np.sort(np.unique(blend.context_rows, return_index=True)[1])
    row_numbers = np.zeros(len(blend.rows), np.int64)
    row_numbers[blend.context_rows[owners]] = groups + np.arange(len(owners))
    first_rows, group = row_numbers[blend.context_rows], tree.cut(groups)
    above = np.append(group, first_rows[machine.suffixes[machine.tokens :]])
    visits = np.bincount(first_rows, contexts.counts) + _EARLIER_VISITS
    visits[:groups] = np.bincount(group, tree.counts)
    kinds = np.append(np.full(groups, TOP), np.where(owners < machine.tokens, WORD, RUN))
    chains = Chains.in_order(
        first_rows, np.append(np.full(groups, -1), above[owners]), kinds, visits
    )
    network = Network.blank(machine, chains, tree, blend.machines)

    sums, parts = _sums_of_codes(), np.arange(3)[:, None]
    for first in range(0, len(owners), _ROWS_PER_PART):
        own = owners[first : first + _ROWS_PER_PART]
        deltas = sums[parts, unpack_nibbles(blend.rows[blend.context_rows[own]])]
        shorter = machine.suffixes[own]
        shorter_rows = blend.rows[blend.context_rows[shorter[shorter >= 0]]]
        deltas[shorter >= 0] -= sums[parts, unpack_nibbles(shorter_rows)]
        network.deltas[:, chains.first_rows[own]] = deltas.swapaxes(0, 1)

    nodes = np.arange(len(decoder.children))
    steps = (decoder.multipliers * (WEIGHT_ONE / TO_MULTIPLIER)).astype(np.float32)
    weights = np.rint(decoder.weights(nodes) * steps[:, None]).clip(-32767, 32767)
    network.weights[...] = weights.reshape(len(nodes), -1, SLICE).swapaxes(0, 1)
    network.biases[...] = decoder.biases / LOGIT_STEPS
    return network


def _sums_of_codes() -> NDArray[np.int16]:
    """(part, code): the inverse of the squashing in `native/train/passes.cpp`."""
    codes = np.arange(CODES)
    fifteenths = 2 * codes / HIGHEST_CODE - 1
    squashed = np.stack([(codes / MIDDLE_STATE - 1).clip(max=1), fifteenths, fifteenths])
    sums = np.sign(squashed) * np.minimum(4 * (1 - (1 - abs(squashed)) ** 0.25), _LARGEST_SUM)
    return np.asarray(np.rint(WEIGHT_ONE * sums), np.int16)
