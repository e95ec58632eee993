"""The stages of an assembly. Each writes one named signal, a vector of bytes, for every token.

A stage checks its own arrays as it is made, and the signals it reads in `writes`. The kernels
follow these indices without looking, so nothing may reach them that has not passed here.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

BLOCK_ROWS = 16
BLOCK_COLUMNS = 4
VECTOR_BYTES = 64  # the widest kernel's; every signal and bank is a multiple of it
CODES = 16  # states, values and outputs are nibbles
GATE_CODES = 4
BIAS_FRACTION_BITS = 4
MULTIPLIER_BITS = 15

# These keep every sum inside its integer, and every logit inside float32.
_MAX_WIDTH = 1 << 14
_MAX_SUM_BIAS = 1 << 30
_MAX_FLOAT = 1e6


@dataclass(frozen=True)
class Signal:
    """`sums` are int8; `symbols` count up from 0; `levels` are machines' outputs, 0 to 127."""

    kind: Literal["sums", "symbols", "levels"]
    width: int
    symbols: int = 0


@dataclass(frozen=True, eq=False)
class RowLookup:
    """A row of sums for each token, defined from a small embedding in exact integers."""

    tag: ClassVar[str] = "row_lookup"
    name: str
    embedding: NDArray[np.int8]  # (tokens, features)
    token_multipliers: NDArray[np.int16]  # (tokens,)
    projection: NDArray[np.int8]  # (width, features)
    multipliers: NDArray[np.int16]  # (width,)
    shift: int
    bias: NDArray[np.int16]  # (width,), with BIAS_FRACTION_BITS below the point

    def __post_init__(self) -> None:
        tokens, features = _check(self, "embedding", np.int8, (None, None))
        width, _ = _check(self, "projection", np.int8, (None, features))
        _check(self, "token_multipliers", np.int16, (tokens,))
        _check(self, "multipliers", np.int16, (width,))
        _check(self, "bias", np.int16, (width,))
        _check_number(self, "shift", 62)
        _check_width(self, width)
        _require(self, features <= _MAX_WIDTH, f"it has over {_MAX_WIDTH} features")

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        return Signal("sums", len(self.projection))

    def rows(self) -> NDArray[np.int8]:
        # Floats hold these whole numbers exactly, in any order of adding, and BLAS is far faster.
        exact: Any = np.float32 if self.embedding.shape[1] * 128 * 128 <= 1 << 24 else np.float64
        projection = self.projection.T.astype(exact)
        multipliers = self.multipliers.astype(np.int64)
        bias = self.bias.astype(np.int64) + (1 << BIAS_FRACTION_BITS - 1)
        rows = np.empty((len(self.embedding), len(self.projection)), np.int8)
        for start in range(0, len(rows), 128):  # few enough to stay in cache
            part = slice(start, start + 128)
            sums = (self.embedding[part].astype(exact) @ projection).astype(np.int64)
            sums *= multipliers
            sums *= self.token_multipliers[part, None].astype(np.int64)
            sums >>= self.shift
            sums += bias
            sums >>= BIAS_FRACTION_BITS
            rows[part] = sums.clip(-128, 127, out=sums)
        return rows


@dataclass(frozen=True, eq=False)
class SparseSum:
    """`addend` plus a block-sparse product with `source`, rescaled and saturated to int8.

    `source` may be a later stage's: that edge is delayed by one token.
    """

    tag: ClassVar[str] = "sparse_sum"
    name: str
    source: str
    addend: str
    weights: NDArray[np.int8]  # (rows of blocks, blocks in each, BLOCK_ROWS, BLOCK_COLUMNS)
    columns: NDArray[np.int16]  # (rows of blocks, blocks in each): each block's first column
    bias: NDArray[np.int32]  # (width,)
    multipliers: NDArray[np.int16]  # (width,), with MULTIPLIER_BITS below the point

    def __post_init__(self) -> None:
        shape = _check(self, "weights", np.int8, (None, None, BLOCK_ROWS, BLOCK_COLUMNS))
        width = shape[0] * BLOCK_ROWS
        _check(self, "columns", np.int16, shape[:2], (0, _MAX_WIDTH))
        _check(self, "bias", np.int32, (width,), (-_MAX_SUM_BIAS, _MAX_SUM_BIAS))
        _check(self, "multipliers", np.int16, (width,), (0, (1 << MULTIPLIER_BITS) - 1))
        _require(self, shape[1] * BLOCK_COLUMNS <= _MAX_WIDTH, "it has too many blocks")

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        source = _read(self, signals, self.source, "levels")
        inside = int(self.columns.max()) + BLOCK_COLUMNS <= source.width
        _require(self, inside, f"a block lies outside {self.source!r}")
        return _read(self, signals, self.addend, "sums", len(self.bias))


@dataclass(frozen=True, eq=False)
class Quantiser:
    """Turns each sum into a symbol: the number of thresholds that it exceeds."""

    tag: ClassVar[str] = "quantiser"
    name: str
    source: str
    thresholds: NDArray[np.int8]

    def __post_init__(self) -> None:
        (count,) = _check(self, "thresholds", np.int8, (None,))
        _require(self, count < CODES, f"it has over {CODES - 1} thresholds")

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        source = _read(self, signals, self.source, "sums")
        return Signal("symbols", source.width, len(self.thresholds) + 1)


@dataclass(frozen=True, eq=False)
class Table:
    """Machines in equal banks. A machine's cell is a byte: 16 * its state + its output code."""

    tag: ClassVar[str] = "table"
    name: str
    gate: str
    value: str
    machines: int
    transitions: NDArray[np.uint8]  # (banks, gate, state, value): the next cell
    levels: NDArray[np.int8]  # (banks, CODES): the value of each output code
    initial_cell: int

    def __post_init__(self) -> None:
        banks, *_ = _check(self, "transitions", np.uint8, (None, GATE_CODES, CODES, CODES))
        _check(self, "levels", np.int8, (banks, CODES), (0, 127))
        _check_number(self, "initial_cell", 255)
        _check_number(self, "machines", _MAX_WIDTH)
        _require(self, self.machines % banks == 0, "its banks are not equal")
        _check_width(self, self.bank_size)

    @property
    def bank_size(self) -> int:
        return self.machines // len(self.transitions)

    @property
    def output(self) -> Signal:
        return Signal("levels", self.machines)

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        _read(self, signals, self.value, "symbols", self.machines)
        gate = _read(self, signals, self.gate, "symbols", self.machines)
        _require(self, gate.symbols <= GATE_CODES, f"its gate has over {GATE_CODES} symbols")
        return self.output


@dataclass(frozen=True, eq=False)
class OutputTree:
    """A softmax at each node of a tree whose leaves are the tokens.

    Node 0 is the root, and branch i is node i + 1. A child's logit, in bits, is
    `scale * (weights @ source) + bias`. Weights narrower than the source read its start, and
    blocks of zeros cost nothing. The root's i-th child also gets `addend_scale * addend[i]`.
    """

    tag: ClassVar[str] = "output_tree"
    name: str
    source: str
    branch_parents: NDArray[np.int32]  # (branches,): each comes after its parent
    branch_weights: NDArray[np.int8]  # (branches, columns)
    branch_scales: NDArray[np.float32]
    branch_biases: NDArray[np.float32]
    token_parents: NDArray[np.int32]  # (tokens,)
    token_weights: NDArray[np.int8]  # (tokens, columns)
    token_scales: NDArray[np.float32]
    token_biases: NDArray[np.float32]
    addend: str | None = None
    addend_scale: float = 0.0

    def __post_init__(self) -> None:
        tokens, _ = _check(self, "token_weights", np.int8, (None, None))
        branches = np.size(self.branch_parents)
        _check(self, "branch_weights", np.int8, (branches, None))
        for child, count in (("branch", branches), ("token", tokens)):
            _check(self, f"{child}_parents", np.int32, (count,), (0, branches))
            _check(self, f"{child}_scales", np.float32, (count,), (-_MAX_FLOAT, _MAX_FLOAT))
            _check(self, f"{child}_biases", np.float32, (count,), (-_MAX_FLOAT, _MAX_FLOAT))
        _require(self, abs(self.addend_scale) <= _MAX_FLOAT, "addend_scale is out of range")
        ordered = bool((self.branch_parents <= np.arange(branches)).all())
        _require(self, ordered, "a branch comes before its parent")
        children = np.bincount(self.stacked("parents"), minlength=branches + 1)
        _require(self, bool(children.all()), "a node has no children")

    def stacked(self, part: Literal["parents", "scales", "biases"]) -> NDArray[Any]:
        """One array over all children: the branches, then the tokens."""
        return np.concatenate([getattr(self, f"branch_{part}"), getattr(self, f"token_{part}")])

    def stacked_weights(self, width: int) -> NDArray[np.int8]:
        parts = self.branch_weights, self.token_weights
        return np.concatenate(
            [np.pad(part, ((0, 0), (0, width - part.shape[1]))) for part in parts]
        )

    def check_signals(self, signals: Mapping[str, Signal]) -> None:
        columns = max(self.branch_weights.shape[1], self.token_weights.shape[1])
        source = _read(self, signals, self.source, "levels")
        _require(self, columns <= source.width, f"its weights are wider than {self.source!r}")
        if self.addend is not None:
            addend = _read(self, signals, self.addend, "sums")
            covered = (self.stacked("parents") == 0).sum() <= addend.width
            _require(self, covered, f"{self.addend!r} is too narrow for the root")


EncoderStage: TypeAlias = RowLookup | SparseSum | Quantiser | Table
Stage: TypeAlias = EncoderStage | OutputTree


def _require(stage: Stage, holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(f"stage {stage.name!r}: {fault}")


def _check(
    stage: Stage,
    field: str,
    dtype: type[np.generic],
    shape: tuple[int | None, ...],
    bounds: tuple[float, float] | None = None,
) -> tuple[int, ...]:
    """Check an array and make it read-only. None in `shape` is any size above 0."""
    array = getattr(stage, field)
    typed = isinstance(array, np.ndarray) and array.dtype == dtype and array.ndim == len(shape)
    _require(stage, typed, f"{field} is not a {len(shape)}-dimensional {dtype.__name__} array")
    sizes = zip(array.shape, shape, strict=True)
    fits = all(size > 0 if wanted is None else size == wanted for size, wanted in sizes)
    _require(stage, fits, f"{field} has the wrong shape, {array.shape}")
    if bounds and array.size:
        inside = bounds[0] <= array.min() and array.max() <= bounds[1]
        _require(stage, inside, f"{field} has a value outside {bounds[0]} to {bounds[1]}")
    array.flags.writeable = False
    return tuple(array.shape)


def _check_number(stage: Stage, field: str, highest: int) -> None:
    number = getattr(stage, field)
    _require(stage, type(number) is int and 0 <= number <= highest, f"{field} is {number!r}")


def _check_width(stage: Stage, width: int) -> None:
    fits = 0 < width <= _MAX_WIDTH and width % VECTOR_BYTES == 0
    _require(stage, fits, f"{width} is not a multiple of {VECTOR_BYTES} up to {_MAX_WIDTH}")


def _read(
    stage: Stage, signals: Mapping[str, Signal], name: str, kind: str, width: int | None = None
) -> Signal:
    _require(stage, name in signals, f"it reads {name!r}, which nothing has written")
    signal = signals[name]
    _require(stage, signal.kind == kind, f"it needs {kind}, but {name!r} holds {signal.kind}")
    _require(stage, width in (None, signal.width), f"{name!r} is not {width} wide")
    return signal
