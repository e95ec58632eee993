"""A back-off model as a trie: one `Level` for each order, and the ways to walk them.

Every prefix and every suffix of an n-gram is listed too. The unigrams are the vocabulary's tokens
in order, and then `<s>`.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lutlm.errors import OptionError
from lutlm.support import extension

Nodes: TypeAlias = NDArray[np.int32]  # places in a level
Rows: TypeAlias = NDArray[np.int32]  # an n-gram's words in each row
Logs: TypeAlias = NDArray[np.float32]

NO_NODE = -1
HIGHEST_ORDER = 1000
MOST_NGRAMS = (1 << 31) - 2  # of one order


class Level(NamedTuple):
    """The n-grams of one order, sorted by their words. Weights are log10.

    The extensions of n-gram i lie from `children[i]` to `children[i + 1]` in the next level. The
    top order's `backoffs` and `children` are empty.
    """

    words: Nodes  # the last of each
    log_probs: Logs
    backoffs: Logs = np.zeros(0, np.float32)
    children: Nodes = np.zeros(0, np.int32)


Levels: TypeAlias = Sequence[Level]


def require_order(order: int) -> None:
    if not 1 <= order <= HIGHEST_ORDER:
        raise OptionError(f"The order is {order}; give one from 1 to {HIGHEST_ORDER}.")


def with_children(level: Level, child_parents: NDArray[Any], backoffs: ArrayLike) -> Level:
    """The level as it is below another, whose nodes have these parents."""
    children = np.zeros(len(level.words) + 1, np.int32)
    children[1:] = np.bincount(child_parents, minlength=len(level.words)).cumsum()
    return level._replace(backoffs=np.asarray(backoffs, np.float32), children=children)


def parents_in(level: Level) -> Nodes:
    """The parent of each node of the level above this one."""
    return np.arange(len(level.words), dtype=np.int32).repeat(np.diff(level.children))


def find(levels: Levels, rows: Rows) -> Nodes:
    """Each row's node, or NO_NODE."""
    nodes = np.ascontiguousarray(rows[:, 0])
    for depth in range(1, rows.shape[1]):
        nodes = _child(levels, depth, nodes, np.ascontiguousarray(rows[:, depth]))
    return nodes


def links(levels: Levels) -> Iterator[tuple[Level, Nodes, Nodes]]:
    """Each level above the first, with its nodes' parents and suffixes in the level below."""
    suffixes = levels[0].words
    for depth in range(1, len(levels)):
        parents, words = parents_in(levels[depth - 1]), levels[depth].words
        suffixes = _child(levels, depth - 1, suffixes[parents], words) if depth > 1 else words
        yield levels[depth], parents, suffixes


def rows_of(levels: Levels, depth: int, part: slice = slice(None)) -> Rows:
    """The words of the nodes at a depth, where 0 is the unigrams."""
    nodes = np.arange(*part.indices(len(levels[depth].words)), dtype=np.int32)
    rows = np.empty((len(nodes), depth + 1), np.int32)
    for column in range(depth, -1, -1):
        rows[:, column] = levels[column].words[nodes]
        if column:
            nodes = levels[column - 1].children.searchsorted(nodes, "right").astype(np.int32) - 1
    return rows


def log_probs_of(levels: Levels, rows: Rows) -> NDArray[np.float64]:
    """The log10 probability of each row's last word after its others, listed or not."""
    logs = levels[0].log_probs[rows[:, -1]].astype(np.float64)
    for depth in range(1, min(len(levels), rows.shape[1])):
        contexts = find(levels, rows[:, -depth - 1 : -1])
        nodes = _child(levels, depth, contexts, np.ascontiguousarray(rows[:, -1]))
        known, listed = contexts != NO_NODE, nodes != NO_NODE
        logs[known] += levels[depth - 1].backoffs[contexts[known]]
        logs[listed] = levels[depth].log_probs[nodes[listed]]
    return logs


def contexts_in_use(levels: Levels, end: int) -> list[NDArray[np.bool_]]:
    """Below the top order, the nodes that a sentence can lead to: no marker is out of place."""
    begin, flags = len(levels[0].words) - 1, [levels[0].words != end]
    for below, level in itertools.pairwise(levels[:-1]):
        flags.append(flags[-1][parents_in(below)] & (level.words != end) & (level.words != begin))
    return flags[: len(levels) - 1]


def to_probabilities(logs: ArrayLike) -> NDArray[np.float64]:
    with np.errstate(over="ignore"):
        return np.asarray(10.0 ** np.asarray(logs, np.float64))


def to_logs(probabilities: ArrayLike) -> Logs:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log10(probabilities), np.float32)


def _child(levels: Levels, depth: int, parents: Nodes, words: Nodes) -> Nodes:
    children = levels[depth - 1].children
    return extension.core.find_children(children, levels[depth].words, parents, words)
