"""The stages of an assembly. Each writes one named signal, a vector of bytes, for every token.

A stage checks its own arrays as it is made, and the signals it reads in `writes`. The kernels
follow these indices without looking, so nothing may reach them that has not passed here.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.signals import Signal, check_array, check_number, read_signal, require

BLOCK_ROWS = 16
BLOCK_COLUMNS = 4
VECTOR_BYTES = 64  # the widest kernel's; a bank is a multiple of it, and signals are padded to one
CODES = 16  # states, values and outputs are nibbles
FEW_GATES, MANY_GATES = 4, 16  # a table has room for one or the other
BIAS_FRACTION_BITS = 4
MULTIPLIER_BITS = 15
HIGHEST_LEVEL = 127
MOST_SYMBOLS = 256

# These keep every sum inside its integer, and every logit inside float32.
MAX_WIDTH = 1 << 14
MAX_SUM_BIAS = 1 << 30
_MAX_FLOAT = 1e6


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
        tokens, features = check_array(self, "embedding", np.int8, (None, None))
        width, _ = check_array(self, "projection", np.int8, (None, features))
        check_array(self, "token_multipliers", np.int16, (tokens,))
        check_array(self, "multipliers", np.int16, (width,))
        check_array(self, "bias", np.int16, (width,))
        check_number(self, "shift", 62)
        _check_width(self, width)
        require(self, features <= MAX_WIDTH, f"it has over {MAX_WIDTH} features")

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
    addend: str | None
    weights: NDArray[np.int8]  # (rows of blocks, blocks in each, BLOCK_ROWS, BLOCK_COLUMNS)
    columns: NDArray[np.int16]  # (rows of blocks, blocks in each): each block's first column
    bias: NDArray[np.int32]  # (width,)
    multipliers: NDArray[np.int16]  # (width,), with MULTIPLIER_BITS below the point

    def __post_init__(self) -> None:
        shape = check_array(self, "weights", np.int8, (None, None, BLOCK_ROWS, BLOCK_COLUMNS))
        _check_sum(self, shape[0] * BLOCK_ROWS, shape[:2])
        require(self, shape[1] * BLOCK_COLUMNS <= MAX_WIDTH, "it has too many blocks")

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        return _sum_writes(self, signals, BLOCK_COLUMNS)


@dataclass(frozen=True, eq=False)
class WireSum:
    """A `SparseSum` whose weights are kept singly."""

    tag: ClassVar[str] = "wire_sum"
    name: str
    source: str
    addend: str | None
    weights: NDArray[np.int8]  # (width, wires in each row)
    columns: NDArray[np.int16]  # the same shape, ascending in each row
    bias: NDArray[np.int32]
    multipliers: NDArray[np.int16]

    def __post_init__(self) -> None:
        shape = check_array(self, "weights", np.int8, (None, None))
        _check_sum(self, shape[0], shape)
        require(self, bool((np.diff(self.columns) > 0).all()), "its columns do not ascend")

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        return _sum_writes(self, signals, 1)


@dataclass(frozen=True, eq=False)
class Quantiser:
    """Turns each sum into a symbol: the number of thresholds that it exceeds."""

    tag: ClassVar[str] = "quantiser"
    name: str
    source: str
    thresholds: NDArray[np.int8]

    def __post_init__(self) -> None:
        (count,) = check_array(self, "thresholds", np.int8, (np.size(self.thresholds),))
        require(self, count < MOST_SYMBOLS, f"it has over {MOST_SYMBOLS - 1} thresholds")

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        source = read_signal(self, signals, self.source, "sums")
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
        banks, gates, *_ = check_array(self, "transitions", np.uint8, (None, None, CODES, CODES))
        require(self, gates in (FEW_GATES, MANY_GATES), f"its tables have {gates} gates")
        check_array(self, "levels", np.int8, (banks, CODES), (0, HIGHEST_LEVEL))
        check_number(self, "initial_cell", 255)
        check_number(self, "machines", MAX_WIDTH)
        require(self, self.machines % banks == 0, "its banks are not equal")
        _check_width(self, self.machines)
        require(self, self.bank_size % VECTOR_BYTES == 0, f"a bank has {self.bank_size} machines")

    @property
    def bank_size(self) -> int:
        return self.machines // len(self.transitions)

    @property
    def output(self) -> Signal:
        return Signal("levels", self.machines, int(self.levels.max()) + 1)

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        for name, most in ((self.value, CODES), (self.gate, self.transitions.shape[1])):
            read = read_signal(self, signals, name, "symbols", self.machines)
            require(self, read.symbols <= most, f"{name!r} has over {most} symbols")
        return self.output


@dataclass(frozen=True, eq=False)
class Gating:
    """Gives each of a table's outputs a new level, which depends on a gate symbol."""

    tag: ClassVar[str] = "gating"
    name: str
    gate: str
    source: str
    levels: NDArray[np.uint8]  # (gate, the source's level)

    def __post_init__(self) -> None:
        gates, _ = check_array(self, "levels", np.uint8, (None, CODES), (0, HIGHEST_LEVEL))
        require(self, gates in (FEW_GATES, MANY_GATES), f"its table has {gates} gates")

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        source = read_signal(self, signals, self.source, "levels")
        gate = read_signal(self, signals, self.gate, "symbols", source.width)
        require(self, source.symbols <= CODES, f"{self.source!r} has over {CODES} levels")
        require(self, gate.symbols <= len(self.levels), f"{self.gate!r} has too many symbols")
        require(self, source.width % VECTOR_BYTES == 0, f"it is {source.width} wide")
        return Signal("levels", source.width, int(self.levels.max()) + 1)


@dataclass(frozen=True, eq=False)
class Direct:
    """Machines with a table each, which is indexed by the state, perhaps the token, and a symbol
    from each of `sources`. All the machines read before any writes."""

    tag: ClassVar[str] = "direct"
    name: str
    reads_token: bool
    sources: tuple[str, ...]
    positions: NDArray[np.int16]  # (machines, sources): where in each source a machine reads
    transitions: NDArray[np.uint8]  # (machines, states, inputs), with the last source fastest
    outputs: NDArray[np.uint8] | None  # the same shape; None if each writes its new state
    symbols: int  # that it may write
    initial_states: NDArray[np.uint8]  # (machines,)
    initial_outputs: NDArray[np.uint8]  # what a delayed edge carries at first

    def __post_init__(self) -> None:
        object.__setattr__(self, "sources", tuple(self.sources))
        machines, states, _ = shape = check_array(self, "transitions", np.uint8, (None,) * 3)
        _check_width(self, machines)
        check_number(self, "symbols", MOST_SYMBOLS)
        check_array(self, "positions", np.int16, (machines, len(self.sources)), (0, MAX_WIDTH))
        check_array(self, "transitions", np.uint8, shape, (0, states - 1))
        written = "transitions" if self.outputs is None else "outputs"
        check_array(self, written, np.uint8, shape, (0, self.symbols - 1))
        check_array(self, "initial_states", np.uint8, (machines,), (0, states - 1))
        check_array(self, "initial_outputs", np.uint8, (machines,), (0, self.symbols - 1))
        require(self, type(self.reads_token) is bool, "reads_token is neither true nor false")

    @property
    def machines(self) -> int:
        return len(self.transitions)

    @property
    def output(self) -> Signal:
        return Signal("symbols", self.machines, self.symbols)

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        for name, positions in zip(self.sources, self.positions.T, strict=True):
            source = read_signal(self, signals, name, "symbols")
            require(self, positions.max() < source.width, f"it reads outside {name!r}")
        return self.output

    def check_inputs(self, signals: Mapping[str, Signal], tokens: int) -> None:
        inputs = tokens**self.reads_token * math.prod(signals[s].symbols for s in self.sources)
        require(self, self.transitions.shape[2] == inputs, "its table does not fit what it reads")


@dataclass(frozen=True, eq=False)
class Codebook:
    """Gives each symbol of the joined `sources` its levels: one, or a vector's worth."""

    tag: ClassVar[str] = "codebook"
    name: str
    sources: tuple[str, ...]
    levels: NDArray[np.int8]  # (symbols read, codes, levels for each)

    def __post_init__(self) -> None:
        object.__setattr__(self, "sources", tuple(self.sources))
        check_array(self, "levels", np.int8, (None,) * 3, (0, HIGHEST_LEVEL))
        _check_width(self, self.output.width)

    @property
    def output(self) -> Signal:
        count, _, width = self.levels.shape
        return Signal("levels", count * width, int(self.levels.max()) + 1)

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        sources = [read_signal(self, signals, name, "symbols") for name in self.sources]
        count, codes, _ = self.levels.shape
        fits = sum(s.width for s in sources) == count and all(s.symbols <= codes for s in sources)
        require(self, fits, "its levels do not fit what it reads")
        return self.output

    def look_up(self, symbols: Mapping[str, NDArray[Any]]) -> NDArray[np.int8]:
        joined = np.concatenate([symbols[name] for name in self.sources])
        return np.ravel(self.levels[np.arange(len(joined)), joined])


@dataclass(frozen=True, eq=False)
class Total:
    """Adds its sources' levels, takes `floor` away, drops `shift` bits, and saturates."""

    tag: ClassVar[str] = "total"
    name: str
    sources: tuple[str, ...]
    shift: int
    floor: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "sources", tuple(self.sources))
        check_number(self, "shift", 8)
        check_number(self, "floor", MAX_WIDTH)
        require(self, 0 < len(self.sources) <= 256, "it needs from 1 to 256 sources")

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        width = read_signal(self, signals, self.sources[0], "levels").width
        sources = [read_signal(self, signals, name, "levels", width) for name in self.sources]
        highest = self.rounded(sum(source.symbols - 1 for source in sources))
        return Signal("levels", width, int(highest) + 1)

    def rounded(self, total: Any) -> Any:
        return np.clip(
            (total - self.floor + (1 << self.shift) // 2) >> self.shift, 0, HIGHEST_LEVEL
        )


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
        tokens, _ = check_array(self, "token_weights", np.int8, (None, None))
        branches = np.size(self.branch_parents)
        check_array(self, "branch_weights", np.int8, (branches, None))
        for child, count in (("branch", branches), ("token", tokens)):
            check_array(self, f"{child}_parents", np.int32, (count,), (0, branches))
            check_array(self, f"{child}_scales", np.float32, (count,), (-_MAX_FLOAT, _MAX_FLOAT))
            check_array(self, f"{child}_biases", np.float32, (count,), (-_MAX_FLOAT, _MAX_FLOAT))
        require(self, abs(self.addend_scale) <= _MAX_FLOAT, "addend_scale is out of range")
        ordered = bool((self.branch_parents <= np.arange(branches)).all())
        require(self, ordered, "a branch comes before its parent")
        children = np.bincount(self.stacked("parents"), minlength=branches + 1)
        require(self, bool(children.all()), "a node has no children")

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
        source = read_signal(self, signals, self.source, "levels")
        require(self, columns <= source.width, f"its weights are wider than {self.source!r}")
        if self.addend is not None:
            addend = read_signal(self, signals, self.addend, "sums")
            covered = (self.stacked("parents") == 0).sum() <= addend.width
            require(self, covered, f"{self.addend!r} is too narrow for the root")


EncoderStage: TypeAlias = (
    RowLookup | SparseSum | WireSum | Quantiser | Table | Gating | Direct | Codebook | Total
)
Stage: TypeAlias = EncoderStage | OutputTree


def _check_width(stage: Stage, width: int) -> None:
    require(stage, 0 < width <= MAX_WIDTH, f"its width, {width}, is not from 1 to {MAX_WIDTH}")


def _check_sum(stage: SparseSum | WireSum, width: int, columns: tuple[int, ...]) -> None:
    _check_width(stage, width)
    check_array(stage, "columns", np.int16, columns, (0, MAX_WIDTH))
    check_array(stage, "bias", np.int32, (width,), (-MAX_SUM_BIAS, MAX_SUM_BIAS))
    check_array(stage, "multipliers", np.int16, (width,), (0, (1 << MULTIPLIER_BITS) - 1))


def _sum_writes(stage: SparseSum | WireSum, signals: Mapping[str, Signal], reach: int) -> Signal:
    source = read_signal(stage, signals, stage.source, "levels")
    inside = int(stage.columns.max()) + reach <= source.width
    require(stage, inside, f"a weight lies outside {stage.source!r}")
    if stage.addend is not None:
        read_signal(stage, signals, stage.addend, "sums", len(stage.bias))
    return Signal("sums", len(stage.bias))


def fits_nibbles(embedding: NDArray[np.int8]) -> bool:
    """Whether a file can hold two of its features in each byte."""
    is_paired = embedding.size > 0 and embedding.shape[1] % 2 == 0
    return bool(is_paired and embedding.min() >= -8 and embedding.max() <= 7)


def room_for_gates(symbols: int) -> int:
    return FEW_GATES if symbols <= FEW_GATES else MANY_GATES


def padded(width: int) -> int:
    return -(-width // VECTOR_BYTES) * VECTOR_BYTES


def reads(stage: EncoderStage) -> tuple[str, ...]:
    """The names of the signals that a stage reads."""
    match stage:
        case RowLookup():
            return ()
        case SparseSum() | WireSum():
            return (stage.source,) if stage.addend is None else (stage.source, stage.addend)
        case Quantiser():
            return (stage.source,)
        case Table():
            return stage.gate, stage.value
        case Gating():
            return stage.gate, stage.source
    return stage.sources
