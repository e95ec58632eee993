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
    """Exact counts of what an assembly stores, and of its operations for one token.

    `lutlm.plan` gives the same counts before training. For the presets `fast` and `default`,
    `transitions` and `array_bytes` depend on the runs of words in the text, and the plan gives the
    most that they can be. Their context machine is not among the `machines`, and counts a
    transition for each context. Another trained model differs from its plan only if a word class
    ends up empty, or if it was at its best before pruning had ended.

    Shopov & Mihov (2023) count a transition for each state of a machine with each input that it can
    get, and leave out the decoder and an output gate. With l layers of m machines, k codes, s wires
    into a machine and V tokens, their count is:

    - k V for the monolithic family, and m k V for the Cartesian one.
    - k^m V for the product family, whose parts form one transducer. We store that many for each.
    - m k V + (l - 1) m k^(1 + s) for Cartesian layers, or sparse layers with no feedback. A summing
      machine's gate has wires of its own, so with one s is twice `inputs`, or m if that is less. A
      wire from a total of layers counts as one wire.
    - For a machine built by hand, its states times the size of each alphabet that it reads.

    The Cartesian family stores those very tables. Sparse layers store others: the first layer
    looks a token up as one of 15 values for each machine, and has tables over those values, and the
    decoder's shortcut adds a row of classes for each token. A summing machine rounds its wires to
    one symbol, so its table stays small while the slides' count grows exponentially. A model with
    banks counts only the codes that differ, so learnt codes that have merged put it under its plan.
    From 10^100, `info` and the commands give a string such as "2.949e+19274", in JSON too.

    Attributes:
        machines: The machines that have a table.
        transitions: The entries in each machine's table, shared or not, and in the rows of offsets
            for each token.
        lookups: One for each machine, each sum that is rounded, and each offset.
        multiply_adds: One for each wire into a sum, before the decoder.
        additions: Those of layers' outputs.
        decoder_multiply_adds: For a whole distribution, pruned weights included. Scoring one token
            needs far fewer.
        array_bytes: The file, without its header and vocabulary.
        slides_transitions: Shopov & Mihov's count. It is None with feedback or a `Delayed` edge,
            for the default model, and for floats. Nothing is spent on it, so `==` ignores it.
    """

    machines: int = 0
    transitions: int = 0
    lookups: int = 0
    multiply_adds: int = 0
    additions: int = 0
    decoder_multiply_adds: int = 0
    array_bytes: int = 0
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
