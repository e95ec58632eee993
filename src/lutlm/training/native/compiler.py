"""From a trained network to stages: each chain folded into one row, and the weights rounded."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.compiled.program import TreeProgram, to_stored
from lutlm.assembly.compiled.tree_stages import (
    BYTE_ZERO,
    HEAVIEST_SUM,
    HIGHEST_CODE,
    LOGIT_STEPS,
    MIDDLE_STATE,
    MOST_LIGHT_SLICES,
    MULTIPLIER_BITS,
    NIBBLE_ZERO,
    PARTS,
    SHORT_SUMS,
    SLICE,
    BinaryTree,
    Blend,
    pack_nibbles,
)
from lutlm.core import container, runtime
from lutlm.core.scores import Evaluation
from lutlm.support import extension
from lutlm.text.id_arrays import Ids, as_plain, sentence_stops
from lutlm.text.vocabulary import Vocabulary
from lutlm.training.config.tree_recipe import TreeRecipe
from lutlm.training.native.network import WEIGHT_ONE, Network
from lutlm.training.scaling import best_scale

# From a weight of 1 to its multiplier.
TO_MULTIPLIER = LOGIT_STEPS * (1 << MULTIPLIER_BITS) / (MIDDLE_STATE * HIGHEST_CODE)
_NUMBERS_PER_PART = 1 << 19
# The step that rounds normal numbers to 16 levels best, in deviations (Max 1960).
_NIBBLE_STEP = 0.335
_BANDS = 128, 2048  # the nodes at which a new band starts; each has its own scale
_FEWEST_TOKENS_FOR_BANDS = 1000
_FURTHEST_SCALE = 0.5


def compile_network(
    network: Network, trainer: extension.core.Trainer, recipe: TreeRecipe
) -> TreeProgram:
    slices, nodes, _ = network.weights.shape
    chains, context_rows = np.unique(network.chains.first_rows, return_inverse=True)
    rows = np.empty((len(chains), slices, len(PARTS), SLICE // 2), np.uint8)
    size = max(1, _NUMBERS_PER_PART // (slices * SLICE))
    for first in range(0, len(rows), size):
        codes = trainer.fold(chains[first : first + size])
        rows[first : first + size] = pack_nibbles(codes.reshape(-1, slices, len(PARTS), SLICE))
    blend = Blend(
        "state", network.machine.name, recipe.machines, context_rows.astype(np.int32), rows
    )

    steps, stop = np.zeros(nodes), recipe.byte_nodes + recipe.nibble_nodes
    in_bytes, steps[: recipe.byte_nodes] = _rounded(
        network.weights[:, : recipe.byte_nodes], BYTE_ZERO, recipe.machines
    )
    in_nibbles = np.empty((recipe.nibble_nodes, slices, SLICE // 2), np.uint8)
    for first in range(recipe.byte_nodes, stop, size):
        part = slice(first, min(stop, first + size))
        rounded, steps[part] = _rounded(network.weights[:, part], NIBBLE_ZERO, recipe.machines)
        in_nibbles[first - recipe.byte_nodes :][:size] = pack_nibbles(rounded)
    scales = (
        _whole(steps / WEIGHT_ONE * TO_MULTIPLIER, np.int32),
        _whole(network.biases * LOGIT_STEPS, np.int16),
    )
    tree = BinaryTree("tree", blend.name, network.tree.children, in_bytes, in_nibbles, *scales)
    return TreeProgram(network.machine, blend, tree)


def perplexity_of(
    program: TreeProgram, vocabulary: Vocabulary, ids: Ids, carries_state: bool
) -> float:
    stages, arrays = to_stored(program)
    description = {"stages": stages, "carries_state": carries_state}
    engine = runtime.load_engine(container.Contents("assembly", description, arrays), vocabulary)
    scores = engine.score_lines(as_plain(ids, vocabulary.end), sentence_stops(ids, vocabulary.end))
    return Evaluation(float(scores.sum()), len(ids), 0).perplexity


def calibrated(
    program: TreeProgram,
    priors: NDArray[Any],
    perplexity: Callable[[TreeProgram], float],
    before: float,
    tokens: int,
) -> TreeProgram:
    """Training leaves a model too sure of itself on new text, and most of all at rare nodes. So
    each logit is drawn towards its node's prior, by a scale for its band. `perplexity` scores so
    many `tokens`, and gives `before` for the program as it is."""
    tree = program.decoder
    starts = _BANDS if tokens >= _FEWEST_TOKENS_FOR_BANDS else ()
    bands, priors = np.searchsorted(starts, np.arange(len(priors)), "right"), LOGIT_STEPS * priors

    def scaled(scales: NDArray[Any]) -> TreeProgram:
        multipliers = _whole(tree.multipliers * scales, np.int32)
        biases = _whole(priors + (tree.biases - priors) * scales, np.int16)
        decoder = dataclasses.replace(tree, multipliers=multipliers, biases=biases)
        return TreeProgram(program.context, program.blend, decoder)

    def loss(band: int, scale: float) -> float:
        return math.log(perplexity(scaled(np.where(bands == band, scale, 1))) / before)

    # A token's loss is the sum of its nodes', so each scale is found alone.
    scales = [
        best_scale(functools.partial(loss, band), _FURTHEST_SCALE) for band in range(bands[-1] + 1)
    ]
    return scaled(np.array(scales)[bands])


def _rounded(
    weights: NDArray[np.int16], zero: int, machines: int
) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    """(node, slice, SLICE) with `zero` added, and the step that fits each node's best."""
    exact = weights.swapaxes(0, 1).astype(np.float32, order="C")
    steps = abs(exact).max((1, 2), keepdims=True) / (zero - 1)
    if zero == NIBBLE_ZERO:  # the few largest are clipped, for the sake of the rest
        deviations = np.sqrt((exact * exact).sum((1, 2), keepdims=True) / machines)
        steps = np.clip(_NIBBLE_STEP * deviations, 0.7 * steps, steps)
    elif exact.shape[1] <= MOST_LIGHT_SLICES:
        sums = exact.reshape(len(exact), 2 * exact.shape[1], SHORT_SUMS, 2)
        heaviest = np.maximum(sums.clip(min=0).sum((1, 3)), -sums.clip(max=0).sum((1, 3))).max(1)
        # Rounding may add a half to each weight.
        steps = np.maximum(steps, heaviest[:, None, None] / (HEAVIEST_SUM - 2 * exact.shape[1]))
    whole = np.rint(exact / np.maximum(steps, 1e-3)).clip(-zero, zero - 1)
    fitted = (whole * exact).sum((1, 2)) / np.maximum((whole * whole).sum((1, 2)), 1)
    return (whole + zero).astype(np.uint8), fitted


def _whole(numbers: NDArray[Any], dtype: type[np.signedinteger[Any]]) -> NDArray[Any]:
    limits = np.iinfo(dtype)
    return np.asarray(np.rint(numbers).clip(limits.min, limits.max), dtype)
