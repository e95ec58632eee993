"""What can be asked of more than one kind of transducer, assembly or model."""

from __future__ import annotations

import dataclasses
import math
from typing import overload

from lutlm.assembly.costs import Cost, program_cost
from lutlm.assembly.graph import Assembly
from lutlm.assembly.language_model import AssemblyModel
from lutlm.assembly.lifting import lift
from lutlm.assembly.machines import INPUT, Delayed, Machine, Sum, source_of
from lutlm.assembly.string_graph import StringAssembly, compose_strings, flatten_strings
from lutlm.assembly.string_transducer import StringTransducer
from lutlm.assembly.transducer import Transducer, compose_symbols
from lutlm.automata.algorithms.extraction import finite_graph
from lutlm.automata.probabilistic import Automaton
from lutlm.automata.walkers import DEFAULT_BUDGET
from lutlm.core.model import LanguageModel
from lutlm.errors import AssemblyError

_BYTES_PER_WIRE, _BYTES_PER_SUM = 3, 6


def machines_of(model: LanguageModel) -> Assembly:
    """A compiled model's encoder as single machines, whose symbols are numbers.

    The final machines are those that the decoder reads. The shortcut is part of the decoder, and is
    not among the machines. Totals of layers and output gates get machines of their own, with one
    state, so the result's `cost` counts more than the model's.

    The default model becomes these machines:

    - `context` reads the token, and writes the number of its context's row. Its `targets` and
      `writes` are worked out when they are indexed, since whole they would take gigabytes.
    - `value[i]`, `keep[i]` and `gate[i]` have no state, and write that row's nibbles for machine i.
    - `state[i]` reads its value and keep, and writes its next state.
    - `output[i]` writes the product of that state and its gate, which the decoder reads.
    """
    return lift(_as_assembly(model)._program, model.vocabulary)


@overload
def compose(first: Transducer, second: Transducer, *, budget: int = ...) -> Transducer: ...
@overload
def compose(
    first: StringTransducer, second: Transducer | StringTransducer, *, budget: int = ...
) -> StringTransducer: ...
@overload
def compose(
    first: Transducer, second: StringTransducer, *, budget: int = ...
) -> StringTransducer: ...
def compose(
    first: Transducer | StringTransducer,
    second: Transducer | StringTransducer,
    *,
    budget: int = DEFAULT_BUDGET,
) -> Transducer | StringTransducer:
    """`second` reading what `first` writes. States are pairs. It writes strings if either does.

    A `Transducer` may stand on either side of a `StringTransducer`. More than `budget` states are a
    `BudgetError`.
    """
    if isinstance(first, StringTransducer) or isinstance(second, StringTransducer):
        return compose_strings(first, second, budget)
    return compose_symbols(first, second, budget)


@overload
def flatten(assembly: StringAssembly, *, budget: int = ...) -> StringTransducer: ...
@overload
def flatten(assembly: Assembly, *, budget: int = ...) -> Transducer: ...
@overload
def flatten(assembly: LanguageModel, *, budget: int = ...) -> Automaton: ...
def flatten(
    assembly: StringAssembly | Assembly | LanguageModel, *, budget: int = DEFAULT_BUDGET
) -> StringTransducer | Transducer | Automaton:
    """One transducer for an assembly, or one automaton for a compiled model.

    It has every state that can be reached, and is not minimised; `automata.extract` does both for a
    model. More than `budget` states are a `BudgetError`.
    """
    if isinstance(assembly, StringAssembly):
        return flatten_strings(assembly, budget)
    if isinstance(assembly, Assembly):
        return Transducer(assembly.step, assembly.alphabet, start=assembly.start(), budget=budget)
    return Automaton._of(finite_graph(_as_assembly(assembly), budget))


def cost(assembly: Assembly | LanguageModel) -> Cost:
    """For a model, what is in its file. For an assembly, what its machines need, each alone."""
    if isinstance(assembly, Assembly):
        stored = sum(map(_machine_cost, assembly.machines.values()), Cost())
        return dataclasses.replace(stored, slides_transitions=_slides_count(assembly))
    if isinstance(assembly, StringAssembly):
        raise AssemblyError(
            "A StringAssembly has no fixed cost for each symbol; see the `transitions` of each of "
            "its `machines`."
        )
    return program_cost(_as_assembly(assembly)._program)


def _slides_count(assembly: Assembly) -> int | None:
    """None if an edge is delayed, since Shopov & Mihov's graphs have no such edges."""
    sizes = {name: len(each.transducer.outputs) for name, each in assembly.machines.items()}
    sizes[INPUT], count = len(assembly.alphabet), 0
    for machine in assembly.machines.values():
        edges = set(machine.edges)
        if any(isinstance(edge, Delayed) for edge in edges):
            return None
        count += len(machine.transducer.states) * math.prod(sizes[source_of(e)] for e in edges)
    return count


def _machine_cost(machine: Machine) -> Cost:
    table, sums = machine.transducer, machine.sums
    offsets = [len(each.offsets) for each in sums if each.offsets is not None]
    wires = sum(len(each.weights) for each in sums)
    entry_bytes = sum(_bytes_to_number(len(each)) for each in (table.states, table.outputs))
    sum_bytes = sum(_BYTES_PER_SUM + len(each.thresholds) for each in sums)
    return Cost(
        machines=1,
        transitions=table.transitions + sum(offsets),
        lookups=1 + sum(isinstance(read, Sum) for read in machine.reads) + len(offsets),
        multiply_adds=wires,
        array_bytes=table.transitions * entry_bytes
        + sum(offsets)
        + _BYTES_PER_WIRE * wires
        + sum_bytes,
    )


def _bytes_to_number(count: int) -> int:
    return max(1, -(-(count - 1).bit_length() // 8))


def _as_assembly(model: object) -> AssemblyModel:
    if not isinstance(model, AssemblyModel):
        raise AssemblyError(
            f"{model!r} is not a compiled assembly; give a quantised model from `train`, or one "
            "from `with_decoder`."
        )
    return model
