"""What every encoding takes and gives, and the parts that several share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from lutlm.automata.graph import Graph
from lutlm.rnn.weights import Matrix
from lutlm.support.arrays import Floats, Indices, log

Parts = dict[str, Any]  # some of `ElmanNetwork`'s arguments


@dataclass(frozen=True)
class Options:
    activation: str = "heaviside"
    projection: str = "softmax"
    readout: bool = True
    permutations: int | None = None
    seed: int = 0
    accepting: bool = False  # the output is then one row, which is above 0 in the final states


@dataclass(frozen=True)
class Plan:
    units: int
    weights: int  # at least as many as it will hold that are not 0
    build: Callable[[], Parts]
    substeps: int = 1
    readout_units: int = 0
    keeps_weights: bool = True
    has_output_bias: bool = False


def predictions(graph: Graph) -> Floats:
    """Each state's probability for each token, with a column for each state."""
    table = np.zeros((graph.alphabet_size + 1, graph.states))
    np.add.at(table, (graph.symbols, graph.sources), graph.weights)
    table[-1] = graph.final
    return table


def one_hot_output(graph: Graph, states: Indices, options: Options) -> Parts:
    """For features of which one is active, and stands for its entry in `states`.

    Columns are copied and not multiplied, so -inf survives.
    """
    if options.accepting:
        return {"output": sparse.csc_array(graph.final[None, states])}
    table = predictions(graph)
    logits = log(table) if options.projection == "softmax" else table
    return {"output": sparse.csc_array(logits)[:, states]}


def decoded_output(graph: Graph, decoder: Matrix, options: Options) -> Parts:
    """For features that `decoder` turns into the one-hot state, with signs.

    There -inf would meet its opposite, so zeros are left to the mask.
    """
    if options.accepting:
        return {"output": sparse.csc_array(graph.final[None]) @ decoder}
    table = predictions(graph)
    if options.projection != "softmax":
        return {"output": sparse.csc_array(table) @ decoder}
    logs, zeros = np.log(np.where(table > 0, table, 1)), (table == 0).astype(np.float64)
    return {"output": sparse.csc_array(logs) @ decoder, "mask": sparse.csc_array(zeros) @ decoder}


def output_weights(graph: Graph, features: int) -> int:
    return (graph.alphabet_size + 1) * (features + graph.states)


def ones(rows: Any, columns: Any, shape: tuple[int, int]) -> Matrix:
    rows, columns = np.broadcast_arrays(np.asarray(rows, np.int64), np.asarray(columns, np.int64))
    return sparse.csr_array((np.ones(rows.size), (rows.ravel(), columns.ravel())), shape)


def blocks(sizes: dict[str, int], **wires: Matrix) -> Matrix:
    """A square matrix over named blocks of units. A wire is named `target_from_source`."""
    grid = [
        [
            wires.get(f"{target}_from_{source}", sparse.csr_array((rows, columns)))
            for source, columns in sizes.items()
        ]
        for target, rows in sizes.items()
    ]
    return sparse.bmat(grid, format="csc")


def stacked(sizes: dict[str, int], width: int, **parts: Matrix) -> Matrix:
    """Rows for named blocks of units, with zeros for the blocks that are not given."""
    rows = [parts.get(name, sparse.csr_array((size, width))) for name, size in sizes.items()]
    return sparse.vstack([sparse.csr_array(part) for part in rows], format="csr")


def joined(sizes: dict[str, int], **parts: Any) -> Floats:
    """A vector over named blocks of units, from a number or a vector for each."""
    values = (np.broadcast_to(parts.get(name, 0.0), size) for name, size in sizes.items())
    return np.concatenate([*values], dtype=np.float64)


def bit_count(values: int) -> int:
    """The bits that tell so many values apart, and at least 1."""
    return max(1, (values - 1).bit_length())


def bits_of(values: Indices, count: int) -> Indices:
    """A row for each bit, the most significant first, and a column for each value."""
    return (values >> np.arange(count - 1, -1, -1)[:, None]) & 1


def two_rail_codes(values: int) -> Floats:
    """A column for each value. Row 2 j + v says whether its bit j is v."""
    bits = bits_of(np.arange(values), bit_count(values))
    return np.stack([1 - bits, bits], axis=1).reshape(2 * len(bits), values).astype(np.float64)
