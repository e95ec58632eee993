"""Threshold units that recognise the cells of 0/1 matrices, for many matrices at once.

A detector fires on cell (row, column) if `by_row[row] + by_column[column] + bias` is above 0. A
cover of a matrix is a list of detectors whose signed firings add up to it on every cell.

A line is some cells of one row or column, and takes one detector. A layer has at most one cell in
each row (or in each column), and takes two, or three with ReLU.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from lutlm.rnn.weights import Matrix
from lutlm.support.arrays import Flags, Floats, Indices, run_starts, spread
from lutlm.support.memory import require_memory

# Each detector's sign, as its bias falls by one: H(x) - H(x - 1) is 1 for x = 1 and otherwise 0.
LAYER_SIGNS = {"heaviside": (1, -1), "relu": (1, -2, 1)}
_BYTES_PER_CELL = 300


@dataclass(frozen=True)
class Cells:
    """The ones of several matrices of the same shape."""

    matrix: Indices
    row: Indices
    column: Indices
    matrices: int
    shape: tuple[int, int]

    def __post_init__(self) -> None:
        require_memory(
            len(self.row) * _BYTES_PER_CELL,
            f"Counting the units for {len(self.row):,} cells",
            "choose another method, or minimise the automaton first",
        )

    @cached_property
    def in_row(self) -> Indices:
        """For each cell, a number shared by the cells of the same row of the same matrix."""
        return _numbered(self.matrix * self.shape[0] + self.row)

    @cached_property
    def in_column(self) -> Indices:
        return _numbered(self.matrix * self.shape[1] + self.column)


@dataclass(frozen=True)
class Detectors:
    matrix: Indices  # the one that each detector is part of
    sign: Floats
    bias: Floats
    by_row: Matrix
    by_column: Matrix

    def __len__(self) -> int:
        return len(self.sign)

    def signed_sums(self, matrices: int) -> Matrix:
        """The weights that add up each matrix's detectors."""
        places = self.matrix, np.arange(len(self))
        return sparse.csc_array((self.sign, places), (matrices, len(self)))


def column_lines(cells: Cells) -> Detectors:
    return _lines(cells, np.zeros(len(cells.row), bool))


def row_lines(cells: Cells) -> Detectors:
    return _lines(cells, np.ones(len(cells.row), bool))


def fewest_lines(cells: Cells) -> Detectors:
    return _lines(cells, _in_covering_row(cells))


def lines_and_layers(cells: Cells, activation: str) -> Detectors:
    """For each matrix, the fewest lines, or its heavy rows as lines and the rest as layers.

    A matrix of w cells takes at most sqrt(8 w) Heaviside detectors.
    """
    signs = LAYER_SIGNS[activation]
    in_covering_row = _in_covering_row(cells)
    line = _line_numbers(cells, in_covering_row)
    owners = cells.matrix[np.unique(line, return_index=True)[1]]
    row_cost, in_heavy_row, row_rank = _layering(cells, cells.in_row, cells.column, len(signs))
    column_cost, in_heavy_column, column_rank = _layering(
        cells, cells.in_column, cells.row, len(signs)
    )
    costs = np.bincount(owners, minlength=cells.matrices), row_cost, column_cost
    choice = np.argmin(costs, axis=0)[cells.matrix]

    is_line = np.choose(choice, [True, in_heavy_row, in_heavy_column])
    along_row = np.choose(choice, [in_covering_row, True, False])
    layer = cells.matrix * max(cells.shape) + np.where(choice == 1, row_rank, column_rank)
    group = _numbered(np.where(is_line, 2 * _line_numbers(cells, along_row), 2 * layer + 1))
    return _detectors(cells, group, np.where(is_line, along_row, choice == 2), is_line, signs)


def _lines(cells: Cells, along_row: Flags) -> Detectors:
    group = _numbered(_line_numbers(cells, along_row))
    return _detectors(cells, group, along_row, np.ones(len(group), bool), (1,))


def _line_numbers(cells: Cells, along_row: Flags) -> Indices:
    rows, columns = cells.shape
    return cells.matrix * (rows + columns) + np.where(along_row, cells.row, rows + cells.column)


def _in_covering_row(cells: Cells) -> Flags:
    """Konig's minimum cover: the rows that no alternating path from an unmatched row reaches."""
    if not len(cells.row):
        return np.zeros(0, bool)
    links = _links(
        cells.in_row, cells.in_column, (cells.in_row.max() + 1, cells.in_column.max() + 1)
    )
    partners = csgraph.maximum_bipartite_matching(links, perm_type="row")
    origin = links.shape[0]
    unmatched = np.flatnonzero(np.bincount(partners + 1, minlength=origin + 1)[1:] == 0)
    onward = partners[cells.in_column]
    sources = np.concatenate([cells.in_row[onward >= 0], np.full(len(unmatched), origin)])
    paths = _links(sources, np.concatenate([onward[onward >= 0], unmatched]), (origin + 1,) * 2)
    covering = np.ones(origin + 1, bool)
    covering[csgraph.breadth_first_order(paths, origin, return_predecessors=False)] = False
    return covering[cells.in_row]


def _layering(
    cells: Cells, in_row: Indices, position: Indices, layer_cost: int
) -> tuple[Indices, Flags, Indices]:
    """With the best number of layers for each matrix: its cost, which cells are in rows too heavy
    for them, and each cell's rank in its row, which is its layer."""
    counts = np.bincount(in_row)
    owners = np.zeros_like(counts)
    owners[in_row] = cells.matrix
    heaviest = np.lexsort((-counts, owners))
    owners, layers = owners[heaviest], counts[heaviest]
    costs = layer_cost * layers + _ranks(owners)  # as many layers as this row needs
    cheapest = np.lexsort((costs, owners))[run_starts(owners)]
    best_cost, best_layers = np.zeros((2, cells.matrices), np.int64)
    best_cost[owners[cheapest]], best_layers[owners[cheapest]] = costs[cheapest], layers[cheapest]
    order, ranks = np.lexsort((position, in_row)), np.zeros_like(in_row)
    ranks[order] = _ranks(in_row[order])
    return best_cost, counts[in_row] > best_layers[cells.matrix], ranks


def _detectors(
    cells: Cells, group: Indices, transposed: Flags, is_line: Flags, signs: tuple[int, ...]
) -> Detectors:
    """Number a layer's columns 1 to J. Give a row its cell's number, and column j the weight
    J + 1 - j: their sum is J + 1 on the layer's cells alone. A line is a layer with J = 1, where
    no sum is higher and the first detector is enough."""
    leaders = np.unique(group, return_index=True)[1]
    shared = np.where(transposed, cells.row, cells.column)
    _, sharers, slot = np.unique(group * max(cells.shape) + shared, True, True)
    number = (_ranks(group[sharers]) + 1)[slot]
    widths = np.bincount(group[sharers], minlength=len(leaders))
    is_sharer = np.zeros(len(group), bool)
    is_sharer[sharers] = True

    def weights(positions: Indices, is_shared_side: Flags, size: int) -> Matrix:
        values = np.where(is_shared_side, widths[group] + 1 - number, number).astype(np.float64)
        once = ~is_shared_side | is_sharer
        return sparse.csr_array(
            (values[once], (group[once], positions[once])), (len(leaders), size)
        )

    sizes = np.where(is_line[leaders], 1, len(signs))
    groups, steps = spread(np.zeros_like(sizes), sizes)
    return Detectors(
        cells.matrix[leaders][groups],
        np.array(signs, np.float64)[steps],
        -(widths[groups] + steps).astype(np.float64),
        weights(cells.row, transposed, cells.shape[0])[groups],
        weights(cells.column, ~transposed, cells.shape[1])[groups],
    )


def _links(sources: Indices, targets: Indices, shape: tuple[int, ...]) -> Matrix:
    return sparse.csr_matrix((np.ones(len(sources)), (sources, targets)), shape)


def _numbered(keys: Indices) -> Indices:
    return np.unique(keys, return_inverse=True)[1]


def _ranks(sorted_keys: Indices) -> Indices:
    """Each item's place among those with its key."""
    return np.arange(len(sorted_keys)) - sorted_keys.searchsorted(sorted_keys)
