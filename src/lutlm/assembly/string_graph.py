"""`StringAssembly`: transducers that write strings, on an ordered acyclic graph."""

from __future__ import annotations

import graphlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from lutlm.assembly.machines import INPUT, Delayed, Sum
from lutlm.assembly.string_transducer import (
    String,
    StringTransducer,
    UndefinedError,
    input_string,
    writing_strings,
)
from lutlm.assembly.transducer import Alphabet, Transducer, as_alphabet, places_in, require_type
from lutlm.errors import AssemblyError, suggest


class StringAssembly:
    """A finite-state assembly as Shopov & Mihov (2023) define it: a function on strings.

    There is a round for each input symbol. In it a machine reads what its predecessors have written
    in that round, joined in their order, so it may take many steps or none. The final machines'
    strings, joined in their order, are added to the result. In a round before the first symbol each
    machine writes its initial output and then reads, and in one after the last it reads and then
    writes its final output. Joining whole outputs instead would not be finite-state: two copying
    machines would turn w into ww.

    The graph must have no cycle, and each machine must be able to read all that its predecessors
    may write. With `Transducer`s alone the result is that of an `Assembly` on the same graph, with
    the tuples joined. Only an `Assembly` can have a `Sum`, a `Delayed` edge, a cost or a decoder.

    Args:
        alphabet: The input symbols.
        machines: A transducer for each name. A `Transducer` writes strings of one symbol, and reads
            a symbol for each of its tapes in turn.
        reads: For a machine's name, its predecessors in order, among which may be `INPUT`. A
            machine that is left out reads the input.
        finals: The machines whose outputs are the result. By default, those that no other reads.

    `machines` is then in the order in which they run, and `initials` names those that read the
    input.
    """

    def __init__(
        self,
        alphabet: Iterable[Hashable],
        machines: Mapping[str, StringTransducer | Transducer],
        reads: Mapping[str, str | Sequence[str]] | None = None,
        finals: str | Sequence[str] | None = None,
    ) -> None:
        self.alphabet = as_alphabet(alphabet, "The input alphabet")
        require_type(machines, Mapping, "`machines`", "a dict from names to transducers")
        if not machines:
            raise AssemblyError("The assembly has no machine; give one or more.")
        for name in machines:
            if not isinstance(name, str) or name == INPUT:
                raise AssemblyError(f"A machine is named {name!r}; give a str other than {INPUT}.")
        given = {n: writing_strings(each, f"Machine {n!r}") for n, each in machines.items()}

        reads = {} if reads is None else reads
        require_type(reads, Mapping, "`reads`", "a dict from a name to its predecessors' names")
        if reads:
            _names(list(reads), list(given), "`reads` names")
        self.reads = {
            name: _names(reads.get(name, INPUT), [*given, INPUT], f"Machine {name!r} reads")
            for name in given
        }
        self.machines = {name: given[name] for name in _order(self.reads)}
        self.initials = tuple(name for name in given if INPUT in self.reads[name])
        if finals is None:
            read = {source for sources in self.reads.values() for source in sources}
            finals = [name for name in given if name not in read]
        self.finals = _names(finals, list(given), "`finals` names")

        for name, machine in given.items():
            for source in self.reads[name]:
                subject = "The input has" if source == INPUT else f"Machine {source!r} writes"
                symbols = self.alphabet if source == INPUT else given[source].outputs
                places_in(machine.alphabet, symbols, subject, f"what {name!r} reads")

    def run(self, string: Iterable[Hashable]) -> list[Hashable]:
        """The result for a string."""
        states, first = self._begin()
        result = list(first)
        for symbol in input_string(string, self.alphabet):
            states, written = self._round(states, (symbol,))
            result += written
        return [*result, *self._round(states, (), is_last=True)[1]]

    def __repr__(self) -> str:
        sizes = f"{len(self.machines):,} machines, {len(self.alphabet):,} symbols"
        return f"<lutlm StringAssembly: {sizes}>"

    def _begin(self) -> tuple[Alphabet, String]:
        return self._round(tuple(each.start for each in self.machines.values()), (), is_first=True)

    def _round(
        self, states: Alphabet, symbols: String, is_first: bool = False, is_last: bool = False
    ) -> tuple[Alphabet, String]:
        written, following = {INPUT: symbols}, []

        def joined(names: Sequence[str]) -> String:
            return tuple(symbol for name in names for symbol in written[name])

        for (name, machine), state in zip(self.machines.items(), states, strict=True):
            subject = f"Machine {name!r}"
            state, string = machine._read(state, joined(self.reads[name]), subject)
            before = machine.initial if is_first else ()
            after = machine._finish(state, subject) if is_last else ()
            written[name] = before + string + after
            following.append(state)
        return tuple(following), joined(self.finals)


def flatten_strings(assembly: StringAssembly, budget: int) -> StringTransducer:
    """A state is a tuple of the machines' states."""

    def round_if_defined(states: Alphabet, *symbols: Hashable) -> Any:
        try:
            return assembly._round(states, symbols, is_last=not symbols)
        except UndefinedError:
            return None

    def final(states: Alphabet) -> String | None:
        last = round_if_defined(states)
        return None if last is None else last[1]

    start, initial = assembly._begin()
    return StringTransducer(
        round_if_defined,
        assembly.alphabet,
        start=start,
        initial=initial,
        final=final,
        budget=budget,
    )


def compose_strings(
    first: StringTransducer | Transducer, second: StringTransducer | Transducer, budget: int
) -> StringTransducer:
    first = writing_strings(first, "A part")
    machines = {"first": first, "second": writing_strings(second, "A part")}
    return flatten_strings(StringAssembly(first.alphabet, machines, {"second": "first"}), budget)


def _names(given: Any, known: list[str], subject: str) -> tuple[str, ...]:
    names: Any = (given,) if isinstance(given, str | Delayed | Sum) else given
    if not isinstance(names, Sequence) or not names:  # a set has no order to join in
        raise AssemblyError(f"{subject} {given!r}; give a list of one or more names, in order.")
    for name in names:
        if isinstance(name, Delayed | Sum):
            raise AssemblyError(
                f"{subject} a {type(name).__name__}. Only an Assembly can have one; put a "
                "transducer that does its work in its place."
            )
        if name not in known:
            raise AssemblyError(f"{subject} {name!r}, which is no machine; {suggest(name, known)}")
    return tuple(names)


def _order(reads: Mapping[str, Sequence[str]]) -> list[str]:
    try:
        return [name for name in graphlib.TopologicalSorter(reads).static_order() if name != INPUT]
    except graphlib.CycleError as error:
        raise AssemblyError(
            f"The machines {' -> '.join(map(repr, error.args[1]))} form a cycle; remove one of its "
            "edges. Only an Assembly can have feedback."
        ) from None
