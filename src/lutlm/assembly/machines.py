"""A machine: a transducer, and where each of its tapes comes from."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from lutlm.assembly.compiled.stages import (
    HIGHEST_LEVEL,
    MAX_SUM_BIAS,
    MOST_SYMBOLS,
    MULTIPLIER_BITS,
)
from lutlm.assembly.transducer import Transducer, places_in, require_type
from lutlm.errors import AssemblyError

INPUT = "<input>"
_ONE = 1 << MULTIPLIER_BITS


@dataclass(frozen=True)
class Delayed:
    """What a machine wrote for the token before."""

    machine: str


Edge: TypeAlias = str | Delayed


@dataclass(frozen=True, eq=False)
class Sum:
    """Rounds a weighted sum of any number of machines' levels to one symbol.

    The total is `round(scale * (bias + Σ weight * level)) + offset`, with the inner sum held to 16
    bits and the total to 8. The symbol is the tape's i-th if the total exceeds i `thresholds`.

    Args:
        weights: A whole number from -128 to 127 for each machine's name, or `Delayed` name.
        thresholds: Whole numbers in that range too.
        scale: From 0 to 1, in steps of 2^-15.
        offset: A number in that range for each input symbol, or another `Sum`, whose total it is.
    """

    weights: Mapping[Edge, int]
    thresholds: Sequence[int] = ()
    bias: int = 0
    scale: float = 1.0
    offset: Sequence[int] | Sum | None = None

    def __post_init__(self) -> None:
        require_type(self.weights, Mapping, "A sum's first argument", "a dict of weights")
        _require_whole("A sum's weights", list(self.weights.values()), -128, 127)
        _require_whole("A sum's thresholds", self.thresholds, -128, 127)
        _require_whole("A sum's bias", [self.bias], -MAX_SUM_BIAS, MAX_SUM_BIAS)
        if not (isinstance(self.scale, numbers.Real) and 0 <= self.scale <= 1):
            raise AssemblyError(f"A sum's scale is {self.scale}; give one from 0 to 1.")
        if len(self.thresholds) >= MOST_SYMBOLS:
            raise AssemblyError(f"A sum has too many thresholds; give under {MOST_SYMBOLS}.")
        if self.offsets is not None:
            _require_whole("A sum's offsets", self.offsets, -128, 127)
            object.__setattr__(self, "offset", np.array(self.offset, np.int8))
        object.__setattr__(self, "weights", {edge: int(w) for edge, w in self.weights.items()})
        object.__setattr__(self, "thresholds", tuple(map(int, self.thresholds)))

    @property
    def multiplier(self) -> int:
        return round(self.scale * _ONE)

    @property
    def offsets(self) -> Sequence[int] | None:
        """The offset, if it is one for each input symbol."""
        return None if isinstance(self.offset, Sum) else self.offset

    def chain(self) -> Iterator[Sum]:
        """This sum, and each that is another's offset."""
        yield self
        if isinstance(self.offset, Sum):
            yield from self.offset.chain()

    def total(self, level: Callable[[Edge], int], symbol: int) -> int:
        inner = int(self.bias) + sum(w * level(edge) for edge, w in self.weights.items())
        total = (min(max(inner, -_ONE), _ONE - 1) * self.multiplier + _ONE // 2) // _ONE
        if isinstance(self.offset, Sum):
            total += self.offset.total(level, symbol)
        elif self.offset is not None:
            total += int(self.offset[symbol])
        return min(max(total, -128), 127)


@dataclass(frozen=True, eq=False)
class Machine:
    """A named transducer, with a source for each of its tapes.

    A machine that reads `INPUT` is initial. A direct machine has no weighted sum, so its table is
    indexed by its few inputs. A summing machine has a tape that comes from a `Sum` with weights,
    and so may read any number of others.

    Args:
        name: One word.
        reads: For each tape: `INPUT`, a machine's name, a `Delayed` name, or a `Sum`.
        levels: What a sum takes each output symbol for, 0 to 127. By default 0, 1, 2 and so on.
        first_output: What a delayed edge carries at first. By default the first output symbol.
    """

    name: str
    transducer: Transducer
    reads: Sequence[Edge | Sum] = (INPUT,)
    levels: Sequence[int] | None = field(default=None, kw_only=True)
    first_output: Hashable = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        name, transducer = self.name, self.transducer
        if not isinstance(name, str) or name.split() != [name] or name == INPUT:
            raise AssemblyError(f"A machine is named {name!r}; give one word, other than {INPUT}.")
        wanted = "a Transducer, or put one that writes strings in a StringAssembly"
        require_type(transducer, Transducer, f"The transducer of {name!r}", wanted)
        alone = isinstance(self.reads, str | Delayed | Sum)
        object.__setattr__(self, "reads", (self.reads,) if alone else tuple(self.reads))
        if len(self.reads) != len(transducer.tapes):
            raise AssemblyError(
                f"Machine {name!r} has {len(transducer.tapes)} tapes and reads {len(self.reads)} "
                "things; give one for each tape."
            )
        if self.levels is not None:
            _require_whole(f"The levels of machine {name!r}", self.levels, 0, HIGHEST_LEVEL)
            if len(self.levels) != len(transducer.outputs):
                raise AssemblyError(f"Give machine {name!r} a level for each output symbol.")
            object.__setattr__(self, "levels", tuple(map(int, self.levels)))
        if self.first_output is None:
            object.__setattr__(self, "first_output", transducer.outputs[0])
        places_in(transducer.outputs, [self.first_output], f"{name!r} first writes", "its alphabet")

    @property
    def is_direct(self) -> bool:
        return not any(each.weights for each in self.sums)

    @property
    def sums(self) -> list[Sum]:
        return [each for read in self.reads if isinstance(read, Sum) for each in read.chain()]

    @property
    def edges(self) -> list[Edge]:
        """All that it reads, on a tape or through a sum."""
        edges = [read for read in self.reads if not isinstance(read, Sum)]
        for each in self.sums:
            edges += each.weights
            if each.offsets is not None:
                edges.append(INPUT)
        return edges

    def level(self, output: int) -> int:
        return output if self.levels is None else self.levels[output]


def source_of(edge: Edge) -> str:
    return edge.machine if isinstance(edge, Delayed) else edge


def _require_whole(name: str, values: Any, lowest: int, highest: int) -> None:
    array = np.asarray(values)
    if array.ndim != 1 or (
        array.size
        and not (array.dtype.kind in "iu" and lowest <= array.min() and array.max() <= highest)
    ):
        raise AssemblyError(f"{name} must be whole numbers from {lowest:,} to {highest:,}.")
