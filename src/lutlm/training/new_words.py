"""Giving a trained assembly more tokens. They start as copies of `<unk>`, and split its mass."""

from __future__ import annotations

import dataclasses
import heapq
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.compiled.program import Program, TreeProgram
from lutlm.assembly.compiled.stages import RowLookup
from lutlm.assembly.compiled.tree_stages import LOGIT_STEPS, NIBBLE_ZERO, BinaryTree
from lutlm.assembly.language_model import AssemblyModel
from lutlm.support.arrays import Floats
from lutlm.text.vocabulary import Vocabulary


def with_new_tokens(
    model: AssemblyModel, vocabulary: Vocabulary, counts: NDArray[Any]
) -> AssemblyModel:
    """`vocabulary` is the model's and then the new tokens, and `counts` has one for each token."""
    size, unknown = len(model.vocabulary), vocabulary.unknown
    weights = np.append(counts[unknown], counts[size:]) + 1.0
    if isinstance(program := model._program, TreeProgram):
        program = _widened_tree(program, unknown, weights / weights.sum())
    else:
        program = _widened(program, unknown, weights / weights.sum())
    return AssemblyModel(program, vocabulary, model._training, model._traits.carries_state)


def _with_copies(rows: NDArray[Any], token: int, count: int) -> NDArray[Any]:
    return np.concatenate([rows, rows[[token] * count]])


def _widened(program: Program, unknown: int, fractions: Floats) -> Program:
    """`fractions` split the probability of `<unk>`, among itself and then the new tokens."""
    copies: dict[int, NDArray[Any]] = {}  # arrays that stages share stay shared

    def grown(stage: Any, *names: str, **others: Any) -> Any:
        for array in (getattr(stage, name) for name in names):
            copies.setdefault(id(array), _with_copies(array, unknown, len(fractions) - 1))
        return dataclasses.replace(
            stage, **{n: copies[id(getattr(stage, n))] for n in names}, **others
        )

    encoder = (
        grown(stage, "embedding", "token_multipliers") if isinstance(stage, RowLookup) else stage
        for stage in program.encoder
    )
    tree = program.decoder
    biases = _with_copies(tree.token_biases, unknown, len(fractions) - 1)
    biases[[unknown, *range(program.tokens, len(biases))]] += np.log2(fractions)
    decoder = grown(tree, "token_parents", "token_weights", "token_scales", token_biases=biases)
    return Program(tuple(encoder), decoder)


def _widened_tree(program: TreeProgram, unknown: int, fractions: Floats) -> TreeProgram:
    context, blend, size, added = program.context, program.blend, program.tokens, len(fractions) - 1
    prefixes = context.prefixes + np.int32(added) * (context.prefixes >= size)
    context = dataclasses.replace(context, tokens=size + added, prefixes=prefixes)
    own_rows = len(blend.rows) + np.arange(added)
    blend = dataclasses.replace(
        blend,
        context_rows=np.insert(blend.context_rows, size, own_rows),
        rows=_with_copies(blend.rows, blend.context_rows[unknown], added),
    )
    leaves = [unknown, *range(size, size + added)]
    return TreeProgram(context, blend, _with_branch(program.decoder, leaves, fractions))


def _with_branch(tree: BinaryTree, tokens: list[int], fractions: Floats) -> BinaryTree:
    """Huffman's tree of the tokens takes the place of the first of them."""
    first, added = len(tree.children), len(tokens) - 1
    children, logits = np.zeros((added, 2), np.int32), np.zeros(added)
    heap = [(weight, ~token) for weight, token in zip(fractions.tolist(), tokens, strict=True)]
    heapq.heapify(heap)
    for node in reversed(range(added)):
        (low, left), (high, right) = heapq.heappop(heap), heapq.heappop(heap)
        children[node], logits[node] = (left, right), np.log(high / low)
        heapq.heappush(heap, (low + high, first + node))
    # A model that was made to a size has no weights at its last nodes, so these get none either.
    weighted = added * (len(tree.byte_weights) + len(tree.nibble_weights) == first)
    blank = np.full((weighted, *tree.nibble_weights.shape[1:]), 17 * NIBBLE_ZERO, np.uint8)
    return dataclasses.replace(
        tree,
        children=np.concatenate(
            [np.where(tree.children == ~tokens[0], first, tree.children), children]
        ),
        nibble_weights=np.concatenate([tree.nibble_weights, blank]),
        multipliers=np.pad(tree.multipliers, (0, added)),
        biases=np.append(tree.biases, np.rint(LOGIT_STEPS * logits).astype(np.int16)),
    )
