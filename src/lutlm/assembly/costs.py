"""What an assembly costs to keep and to run."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

from lutlm.assembly.program import Program
from lutlm.assembly.stages import (
    CODES,
    Direct,
    EncoderStage,
    Gating,
    Quantiser,
    RowLookup,
    SparseSum,
    Table,
    Total,
    WireSum,
)


@dataclass(frozen=True)
class Cost:
    """Exact counts. The operations are those for one token."""

    machines: int = 0
    transitions: int = 0  # entries in each machine's table, and in the tables of tokens' offsets
    lookups: int = 0  # one for each machine, each sum that is rounded, and each offset
    multiply_adds: int = 0  # before the decoder: one for each wire into a sum
    additions: int = 0  # of layers' outputs
    decoder_multiply_adds: int = 0  # for a whole distribution, pruned weights included
    array_bytes: int = 0  # without the vocabulary and the file's header

    def __add__(self, other: Cost) -> Cost:
        pairs = zip(dataclasses.astuple(self), dataclasses.astuple(other), strict=True)
        return Cost(*map(sum, pairs))


def program_cost(program: Program) -> Cost:
    tree = program.decoder
    whole = Cost(
        decoder_multiply_adds=tree.branch_weights.size + tree.token_weights.size,
        array_bytes=sum(array.nbytes for array in program.to_stored()[1].values()),
    )
    return sum((_stage_cost(stage, program) for stage in program.encoder), whole)


def _stage_cost(stage: EncoderStage, program: Program) -> Cost:
    signals, width = program.signals, program.signals[stage.name].width
    match stage:
        case RowLookup():
            return Cost(transitions=program.tokens * width, lookups=width)
        case SparseSum() | WireSum():
            return Cost(multiply_adds=stage.weights.size)
        case Quantiser() if len(stage.thresholds):
            return Cost(lookups=width)
        case Table():
            inputs = signals[stage.gate].symbols * signals[stage.value].symbols
            return Cost(width, width * CODES * inputs, lookups=width)
        case Gating():
            inputs = signals[stage.gate].symbols * signals[stage.source].symbols
            return Cost(transitions=width * inputs, lookups=width)
        case Direct():
            return Cost(width, stage.transitions.size, lookups=width)
        case Total():
            return Cost(additions=width * (len(stage.sources) - 1))
    return Cost()
