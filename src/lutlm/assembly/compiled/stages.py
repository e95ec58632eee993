"""The stages of an assembly. Each writes one named signal, a vector of bytes, for every token.

The runtime checks them, in `native/src/assembly/stages.cpp`, when a model is made of them.

A signal holds sums (int8), symbols, or levels from 0 to 127, and is up to MAX_WIDTH wide. In the
definitions below, `sat8` and `sat16` clip to int8 and int16, and `>>` rounds down.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.compiled.signals import FrozenStage, Signal

BLOCK_ROWS = 16
BLOCK_COLUMNS = 4
VECTOR_BYTES = 64  # the widest kernel's; a bank is a multiple of it, and signals are padded to one
CODES = 16  # states, values and outputs are nibbles
FEW_GATES, MANY_GATES = 4, 16  # a table has room for one or the other
BIAS_FRACTION_BITS = 4
MULTIPLIER_BITS = 15
HIGHEST_LEVEL = 127
MOST_SYMBOLS = 256

# These keep every sum inside its integer.
MAX_WIDTH = 1 << 14
MAX_SUM_BIAS = 1 << 30


@dataclass(frozen=True, eq=False)
class RowLookup(FrozenStage):
    """A row of sums for each token, defined from a small embedding in exact integers.

    With `x = (embedding[token] @ projection[i]) * token_multipliers[token] * multipliers[i]`,
    sum i is `sat8(((x >> shift) + bias[i] + 8) >> 4)`. So the rows are the same on every CPU,
    and take no room in the file.
    """

    tag: ClassVar[str] = "row_lookup"
    name: str
    embedding: NDArray[np.int8]  # (tokens, features)
    token_multipliers: NDArray[np.int16]  # (tokens,)
    projection: NDArray[np.int8]  # (width, features)
    multipliers: NDArray[np.int16]  # (width,)
    shift: int
    bias: NDArray[np.int16]  # (width,), with BIAS_FRACTION_BITS below the point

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
class SparseSum(FrozenStage):
    """`addend` plus a block-sparse product with `source`, rescaled and saturated to int8.

    `source` may be a later stage's: that edge is delayed by one token.

    With `x = sat16(bias[i] + weights[i] @ source)`, sum i is `sat8(((x * multipliers[i] + 2^14)
    >> 15) + addend[i])`.
    """

    tag: ClassVar[str] = "sparse_sum"
    name: str
    source: str
    addend: str | None
    weights: NDArray[np.int8]  # (rows of blocks, blocks in each, BLOCK_ROWS, BLOCK_COLUMNS)
    columns: NDArray[np.int16]  # (rows of blocks, blocks in each): each block's first column
    bias: NDArray[np.int32]  # (width,)
    multipliers: NDArray[np.int16]  # (width,), with MULTIPLIER_BITS below the point

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        return Signal("sums", len(self.bias))


@dataclass(frozen=True, eq=False)
class WireSum(FrozenStage):
    """A `SparseSum` whose weights are kept singly."""

    tag: ClassVar[str] = "wire_sum"
    name: str
    source: str
    addend: str | None
    weights: NDArray[np.int8]  # (width, wires in each row)
    columns: NDArray[np.int16]  # the same shape, ascending in each row
    bias: NDArray[np.int32]
    multipliers: NDArray[np.int16]

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        return Signal("sums", len(self.bias))


@dataclass(frozen=True, eq=False)
class Quantiser(FrozenStage):
    """Turns each sum into a symbol: the number of thresholds that it exceeds."""

    tag: ClassVar[str] = "quantiser"
    name: str
    source: str
    thresholds: NDArray[np.int8]

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        return Signal("symbols", signals[self.source].width, len(self.thresholds) + 1)


@dataclass(frozen=True, eq=False)
class Table(FrozenStage):
    """Machines in equal banks. A machine's cell is a byte: 16 * its state + its output code.

    The next cell is `transitions[bank, gate, cell >> 4, value]`, and the level that it writes is
    `levels[bank, cell & 15]`. A bank is a multiple of 64 machines. There is room for 4 or 16
    gate symbols.
    """

    tag: ClassVar[str] = "table"
    name: str
    gate: str
    value: str
    machines: int
    transitions: NDArray[np.uint8]  # (banks, gate, state, value): the next cell
    levels: NDArray[np.int8]  # (banks, CODES): the value of each output code
    initial_cell: int

    @property
    def bank_size(self) -> int:
        return self.machines // len(self.transitions)

    @property
    def output(self) -> Signal:
        return Signal("levels", self.machines, int(self.levels.max()) + 1)

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        return self.output


@dataclass(frozen=True, eq=False)
class Gating(FrozenStage):
    """Gives each of a table's outputs a new level, which depends on a gate symbol.

    It writes `levels[gate, source]`, for a source of up to 16 levels and 4 or 16 gate symbols.
    """

    tag: ClassVar[str] = "gating"
    name: str
    gate: str
    source: str
    levels: NDArray[np.uint8]  # (gate, the source's level)

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        return Signal("levels", signals[self.source].width, int(self.levels.max()) + 1)


@dataclass(frozen=True, eq=False)
class Direct(FrozenStage):
    """Machines with a table each, which is indexed by the state, perhaps the token, and a symbol
    from each of `sources`. All the machines read before any writes.

    The next state is `transitions[machine, state, input]`. `input` numbers the token, if it is
    read, and then the symbol at `positions[machine]` in each source. A machine writes `outputs`
    at the same entry.
    """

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

    @property
    def machines(self) -> int:
        return len(self.transitions)

    @property
    def output(self) -> Signal:
        return Signal("symbols", self.machines, self.symbols)

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        return self.output


@dataclass(frozen=True, eq=False)
class Codebook(FrozenStage):
    """Gives each symbol of the joined `sources` its levels: one, or a vector's worth."""

    tag: ClassVar[str] = "codebook"
    name: str
    sources: tuple[str, ...]
    levels: NDArray[np.int8]  # (symbols read, codes, levels for each)

    @property
    def output(self) -> Signal:
        count, _, width = self.levels.shape
        return Signal("levels", count * width, int(self.levels.max()) + 1)

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        return self.output

    def look_up(self, symbols: Mapping[str, NDArray[Any]]) -> NDArray[np.int8]:
        joined = np.concatenate([symbols[name] for name in self.sources])
        return np.ravel(self.levels[np.arange(len(joined)), joined])


@dataclass(frozen=True, eq=False)
class Total(FrozenStage):
    """Adds its sources' levels, takes `floor` away, drops `shift` bits, and saturates.

    That is, it divides by 2^`shift` with halves rounded up, and clips to 0 to 127. A file may
    lack `floor`.
    """

    tag: ClassVar[str] = "total"
    name: str
    sources: tuple[str, ...]
    shift: int
    floor: int = 0

    def writes(self, signals: Mapping[str, Signal]) -> Signal:
        sources = [signals[name] for name in self.sources]
        highest = self.rounded(sum(source.symbols - 1 for source in sources))
        return Signal("levels", sources[0].width, int(highest) + 1)

    def rounded(self, total: Any) -> Any:
        return np.clip(
            (total - self.floor + (1 << self.shift) // 2) >> self.shift, 0, HIGHEST_LEVEL
        )


@dataclass(frozen=True, eq=False)
class OutputTree(FrozenStage):
    """A softmax at each node of a tree whose leaves are the tokens.

    Node 0 is the root, and branch i is node i + 1. A child's logit, in bits, is
    `scale * (weights @ source) + bias`. Weights narrower than the source read its start, and
    blocks of zeros cost nothing. The root's i-th child also gets `addend_scale * addend[i]`.

    A node's children are its branches and then its tokens.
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

    def stacked(self, part: Literal["parents", "scales", "biases"]) -> NDArray[Any]:
        """One array over all children: the branches, then the tokens."""
        return np.concatenate([getattr(self, f"branch_{part}"), getattr(self, f"token_{part}")])

    def stacked_weights(self, width: int) -> NDArray[np.int8]:
        parts = self.branch_weights, self.token_weights
        return np.concatenate(
            [np.pad(part, ((0, 0), (0, width - part.shape[1]))) for part in parts]
        )


EncoderStage: TypeAlias = (
    RowLookup | SparseSum | WireSum | Quantiser | Table | Gating | Direct | Codebook | Total
)
Stage: TypeAlias = EncoderStage | OutputTree


def fits_nibbles(embedding: NDArray[np.int8]) -> bool:
    """Whether a file can hold two of its features in each byte."""
    is_paired = embedding.dtype == np.int8 and embedding.size > 0 and embedding.shape[1] % 2 == 0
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
