"""`Assembly`: machines on an ordered graph (Shopov & Mihov 2023)."""

from __future__ import annotations

import graphlib
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.compiled.stages import HIGHEST_LEVEL
from lutlm.assembly.machines import INPUT, Delayed, Edge, Machine, Sum, source_of
from lutlm.assembly.transducer import Alphabet, as_alphabet, numbered, places_in, require_type
from lutlm.errors import AssemblyError, suggest

# By their numbers: each machine's state, and the last output of each that a delayed edge leaves.
Memory = tuple[tuple[int, ...], tuple[int, ...]]


class Assembly:
    """Machines on a graph, as Shopov & Mihov (2023) define it, with sums and delayed edges added.

    For each input symbol every machine steps once, after those that it reads without delay. The
    graph is checked as it is made: every name, the alphabet on every edge, and that every cycle has
    a delay.

    Args:
        alphabet: The input symbols.
        machines: In any order.
        finals: The machines whose outputs are the result. By default, those that no other reads.

    `machines` then maps names to machines in the order in which they step, and `initials` names
    those that read the input.
    """

    def __init__(
        self,
        alphabet: Iterable[Hashable],
        machines: Iterable[Machine],
        finals: Iterable[str] | None = None,
    ) -> None:
        self.alphabet = as_alphabet(alphabet, "The input alphabet")
        given = list(machines)
        for machine in given:
            require_type(machine, Machine, "One of the machines", "a list of Machine objects")
        for name, count in Counter(machine.name for machine in given).items():
            if count > 1:
                raise AssemblyError(f"{count} machines are named {name!r}; give each its own name.")
        self.machines = {machine.name: machine for machine in given}
        for machine in given:
            self._check_edges(machine)
        self.machines = {name: self.machines[name] for name in self._order()}
        self.initials = tuple(machine.name for machine in given if INPUT in machine.edges)
        if not self.initials:
            raise AssemblyError("No machine reads the input; let one read INPUT.")

        if finals is None:
            read = {source_of(e) for m in given for e in m.edges if source_of(e) != m.name}
            finals = [machine.name for machine in given if machine.name not in read]
        self.finals = (finals,) if isinstance(finals, str) else tuple(finals)
        if not self.finals:
            raise AssemblyError("The assembly has no final machine; name one in `finals`.")
        for name in self.finals:
            self._require_machine(name, "`finals` names")

        self._symbols = numbered(self.alphabet)
        self._tapes = {machine.name: self._match_tapes(machine) for machine in given}
        late = (edge.machine for m in given for edge in m.edges if isinstance(edge, Delayed))
        self._delayed = tuple(dict.fromkeys(late))

    def start(self) -> Memory:
        transducers = [machine.transducer for machine in self.machines.values()]
        delayed = [self.machines[name] for name in self._delayed]
        return (
            tuple(each.states.index(each.start) for each in transducers),
            tuple(each.transducer.outputs.index(each.first_output) for each in delayed),
        )

    def step(self, state: Memory, symbol: Hashable) -> tuple[Memory, Alphabet]:
        """The next state, and the final machines' outputs."""
        if symbol not in self._symbols:
            places_in(self.alphabet, [symbol], "The input has", "the alphabet")
        written: dict[Edge, int] = dict(zip(map(Delayed, self._delayed), state[1], strict=True))
        written[INPUT], following = self._symbols[symbol], []

        def level(edge: Edge) -> int:
            return self.machines[source_of(edge)].level(written[edge])

        def arriving(read: Edge | Sum) -> int:
            if not isinstance(read, Sum):
                return written[read]
            total = read.total(level, written[INPUT])
            return sum(total > threshold for threshold in read.thresholds)

        for (name, machine), own in zip(self.machines.items(), state[0], strict=True):
            tapes = zip(self._tapes[name], machine.reads, strict=True)
            entry = own, *(places[arriving(read)] for places, read in tapes)
            following.append(int(machine.transducer.targets[entry]))
            written[name] = int(machine.transducer.writes[entry])
        outputs = tuple(self.machines[n].transducer.outputs[written[n]] for n in self.finals)
        return (tuple(following), tuple(written[name] for name in self._delayed)), outputs

    def run(self, string: Iterable[Hashable]) -> list[Alphabet]:
        """The final machines' outputs for each symbol."""
        state, written = self.start(), []
        for symbol in string:
            state, outputs = self.step(state, symbol)
            written.append(outputs)
        return written

    def __repr__(self) -> str:
        return f"<lutlm Assembly: {len(self.machines):,} machines, {len(self.alphabet):,} symbols>"

    def _require_machine(self, name: Any, subject: str) -> None:
        if not isinstance(name, str) or name not in self.machines:
            remedy = suggest(name, list(self.machines))
            raise AssemblyError(f"{subject} {name!r}, which is no machine; {remedy}")

    def _check_edges(self, machine: Machine) -> None:
        subject = f"Machine {machine.name!r}"
        if Delayed(INPUT) in machine.edges or any(INPUT in each.weights for each in machine.sums):
            raise AssemblyError(
                f"{subject} delays or weighs the input, and only a machine's output can be; read "
                "it through a machine that copies it, or give the sum an `offset`."
            )
        for edge in machine.edges:
            if edge != INPUT:
                self._require_machine(source_of(edge), f"{subject} reads")
        for each in machine.sums:
            if each.offsets is not None and len(each.offsets) != len(self.alphabet):
                raise AssemblyError(
                    f"{subject} has a sum with {len(each.offsets):,} offsets; give one for each of "
                    f"the {len(self.alphabet):,} input symbols."
                )
            for source in (self.machines[source_of(edge)] for edge in each.weights):
                if source.levels is None and len(source.transducer.outputs) > HIGHEST_LEVEL + 1:
                    raise AssemblyError(
                        f"{subject} sums {source.name!r}, which has too many symbols to number "
                        "as levels; give it `levels`."
                    )

    def _order(self) -> list[str]:
        waits_for = {
            name: [edge for edge in machine.edges if isinstance(edge, str) and edge != INPUT]
            for name, machine in self.machines.items()
        }
        try:
            return list(graphlib.TopologicalSorter(waits_for).static_order())
        except graphlib.CycleError as error:
            cycle = error.args[1]
            raise AssemblyError(
                f"The machines {' -> '.join(map(repr, cycle))} form a cycle with no delay; let "
                f"{cycle[1]!r} read Delayed({cycle[0]!r})."
            ) from None

    def _match_tapes(self, machine: Machine) -> list[NDArray[np.intp]]:
        """For each tape, where in its alphabet each symbol of its source is."""
        matched = []
        for read, tape in zip(machine.reads, machine.transducer.tapes, strict=True):
            if isinstance(read, Sum):
                if len(read.thresholds) + 1 != len(tape):
                    raise AssemblyError(
                        f"Machine {machine.name!r} has a tape of {len(tape)} symbols that a sum "
                        f"with {len(read.thresholds)} thresholds feeds; give it {len(tape) - 1}."
                    )
                matched.append(np.arange(len(tape)))
                continue
            if read == INPUT:
                subject, symbols = "The input has", self.alphabet
            else:
                source = self.machines[source_of(read)]
                subject, symbols = f"Machine {source.name!r} writes", source.transducer.outputs
            matched.append(places_in(tape, symbols, subject, f"what {machine.name!r} reads"))
        return matched
