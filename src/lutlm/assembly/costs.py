"""What an assembly costs to keep and to run."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from decimal import Decimal

from lutlm.assembly.compiled.program import AnyProgram, Program, TreeProgram, to_stored
from lutlm.assembly.compiled.stages import (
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
    padded,
)
from lutlm.assembly.compiled.tree_stages import PARTS
from lutlm.assembly.slides_count import count_in_program

_MOST_TO_SPELL_OUT = 10**100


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
    # As Shopov & Mihov count them, where they do. Nothing is spent on these, so `==` ignores them.
    slides_transitions: int | None = field(default=None, compare=False)

    def __add__(self, other: Cost) -> Cost:
        *pairs, _ = zip(dataclasses.astuple(self), dataclasses.astuple(other), strict=True)
        counts = [each.slides_transitions for each in (self, other) if each.machines]
        slides = sum(filter(None, counts)) if counts and None not in counts else None
        return dataclasses.replace(Cost(*map(sum, pairs)), slides_transitions=slides)

    def __repr__(self) -> str:
        return f"Cost({', '.join(f'{name}={count}' for name, count in cost_facts(self).items())})"


def cost_facts(cost: Cost) -> dict[str, int | str]:
    """The counts that are defined. Python refuses to print or parse thousands of digits."""
    return {
        name: count if count < _MOST_TO_SPELL_OUT else f"{Decimal(count):.3e}"
        for name, count in dataclasses.asdict(cost).items()
        if count is not None
    }


@dataclass(frozen=True)
class TreeShape:
    """All that the default model's cost depends on."""

    machines: int
    tokens: int
    runs: int
    rows: int
    byte_nodes: int
    nibble_nodes: int

    @classmethod
    def of(cls, program: TreeProgram) -> TreeShape:
        tree, blend, runs = program.decoder, program.blend, len(program.context.prefixes)
        nodes = len(tree.byte_weights), len(tree.nibble_weights)
        return cls(blend.machines, program.tokens, runs, len(blend.rows), *nodes)

    def cost(self) -> Cost:
        """The context machine has an arc for each context, and is not among the `machines`."""
        contexts, machines, nodes = self.tokens + self.runs, self.machines, self.tokens - 1
        nibbles = len(PARTS) * self.rows + 2 * self.byte_nodes + self.nibble_nodes
        return Cost(
            machines=machines,
            transitions=contexts + machines * (len(PARTS) * self.rows + CODES**3 + CODES**2),
            lookups=1 + machines * (len(PARTS) + 2),
            decoder_multiply_adds=machines * (self.byte_nodes + self.nibble_nodes),
            array_bytes=nibbles * padded(machines) // 2 + 4 * contexts + 8 * self.runs + 14 * nodes,
        )


def program_cost(program: AnyProgram) -> Cost:
    if isinstance(program, TreeProgram):
        return TreeShape.of(program).cost()
    tree = program.decoder
    whole = Cost(
        decoder_multiply_adds=tree.branch_weights.size + tree.token_weights.size,
        array_bytes=sum(array.nbytes for array in to_stored(program)[1].values()),
    )
    stored = sum((_stage_cost(stage, program) for stage in program.encoder), whole)
    return dataclasses.replace(stored, slides_transitions=count_in_program(program))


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
