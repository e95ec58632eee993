"""A bound on an assembly's expected length, from the bounds on its logits.

If no sibling's logit tops a child's by more than its gap, the child has at least 1 / Σ 2^gap of its
parent's probability. Along the path to `</s>` that gives a least chance ε of stopping after any
prefix. So the model is tight, and its expected length is at most 1/ε - 1.
"""

from __future__ import annotations

import functools

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.compiled.program import AnyProgram, Program, TreeProgram
from lutlm.assembly.compiled.stages import Codebook, RowLookup, Table
from lutlm.assembly.compiled.tree_stages import (
    HIGHEST_OUTPUT,
    LOWEST_OUTPUT,
    LOWEST_SCORE,
    MULTIPLIER_BITS,
    SCORE_UNIT,
)

_SUM_RANGE = 255


def expected_length_bound(program: AnyProgram, end: int) -> float:
    """Infinity if the bound, which always exists, is beyond float64."""
    if isinstance(program, TreeProgram):
        bits = _most_bits_in_tree(program, end)
    else:
        bits = _most_bits(program, end)
    with np.errstate(over="ignore"):
        return float(np.expm1(bits * np.log(2)))


def _most_bits_in_tree(program: TreeProgram, end: int) -> float:
    nodes, sides = np.divmod(program.decoder.path(end), 2)
    extremes = program.decoder.weights(nodes)[..., None] * np.array([LOWEST_OUTPUT, HIGHEST_OUTPUT])
    products = extremes.min(2).sum(1), extremes.max(2).sum(1)
    worst = np.minimum(*(program.decoder.scores(nodes, each) for each in products))
    reach = np.maximum(*map(abs, products)) * abs(
        program.decoder.multipliers[nodes] / 2**MULTIPLIER_BITS
    )
    worst[reach + abs(program.decoder.biases[nodes].astype(int)) >= np.iinfo(np.int16).max] = (
        LOWEST_SCORE  # it may wrap
    )
    return float(-worst[np.arange(len(nodes)), sides].sum() * SCORE_UNIT * np.log2(10))


def _most_bits(program: Program, end: int) -> float:
    tree, codes = program.decoder, _possible_inputs(program)
    parents, biases = tree.stacked("parents"), tree.stacked("biases").astype(np.float64)
    weights = tree.stacked_weights(program.signals[tree.source].width)
    scales = tree.stacked("scales").astype(np.float64)
    bits, child = 0.0, len(tree.branch_parents) + end
    while child >= 0:
        node = parents[child]
        siblings = np.flatnonzero(parents == node)
        own = int(siblings.searchsorted(child))
        slopes = (scales[siblings, None] * weights[siblings]).reshape(len(siblings), len(codes), -1)
        slopes -= slopes[own].copy()
        by_code = (np.einsum("smw,mw->sm", slopes, code) for code in codes.swapaxes(0, 1))
        gaps = functools.reduce(np.maximum, by_code).sum(1) + biases[siblings] - biases[child]
        if node == 0:
            gaps += _addend_gaps(program, len(siblings), own)
        bits, child = bits + np.logaddexp2.reduce(gaps), node - 1
    return bits


def _possible_inputs(program: Program) -> NDArray[np.float64]:
    """(machine, code, level): all that each part of the decoder's input can be, or its extremes."""
    stage, signal = program.stages[program.decoder.source], program.signals[program.decoder.source]
    if isinstance(stage, Codebook):
        return stage.levels.astype(np.float64)
    if isinstance(stage, Table):
        return stage.levels.repeat(stage.bank_size, 0)[..., None].astype(np.float64)
    return np.tile([[0.0], [signal.symbols - 1.0]], (signal.width, 1, 1))


def _addend_gaps(program: Program, children: int, own: int) -> NDArray[np.float64]:
    tree = program.decoder
    if tree.addend is None:
        return np.zeros(children)
    if not isinstance(stage := program.stages[tree.addend], RowLookup):
        return np.where(np.arange(children) == own, 0, abs(tree.addend_scale) * _SUM_RANGE)
    rows = tree.addend_scale * stage.rows()[:, :children].astype(np.float64)
    return np.asarray((rows - rows[:, own, None]).max(0))
