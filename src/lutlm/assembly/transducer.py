"""Sequential transducers that write one symbol a step, their Cartesian product and composition."""

from __future__ import annotations

import itertools
import math
import reprlib
from array import array
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lutlm.automata.walkers import DEFAULT_BUDGET
from lutlm.errors import AssemblyError, BudgetError, require_at_least, suggest
from lutlm.support.memory import require_memory

Alphabet: TypeAlias = tuple[Hashable, ...]
Rule: TypeAlias = Callable[..., tuple[Any, Any]] | Mapping[Any, tuple[Any, Any]]

_BYTES_PER_TRANSITION = 16


class Transducer:
    """Reads a symbol from each of its tapes, moves to a state, and writes a symbol.

    Args:
        rule: Gives (next state, output) for (state, symbol, ...): a function, or a dict.
        tapes: The alphabet of each tape. States and symbols may be anything hashable.
        outputs: The alphabet that it writes. By default, what the rule gives, sorted if possible.
        start: The first state. Only the states that can be reached from it are kept.
        budget: The most states to allow.

    `targets` and `writes` are its table, (state, tape, ...), in places in `states` and `outputs`.
    """

    tapes: tuple[Alphabet, ...]
    outputs: Alphabet
    states: Alphabet
    start: Hashable
    targets: NDArray[Any]
    writes: NDArray[Any]

    def __init__(
        self,
        rule: Rule,
        *tapes: Iterable[Hashable],
        outputs: Iterable[Hashable] | None = None,
        start: Hashable = 0,
        budget: int = DEFAULT_BUDGET,
    ) -> None:
        require_at_least("The budget", budget, 1)
        require_type(rule, (Mapping, Callable), "The rule", "a function or a dict")
        alphabets = tuple(as_alphabet(tape, "A tape's alphabet") for tape in tapes)
        states, targets, written, writes = _explore(rule, alphabets, start, budget)
        if outputs is None:
            try:
                outputs = sorted(written)
            except TypeError:
                outputs = written
        outputs = as_alphabet(outputs, "The output alphabet")
        places = places_in(outputs, written, "The rule writes", "the output alphabet")
        shape = len(states), *map(len, alphabets)
        table = np.reshape(targets, shape), places[writes].reshape(shape)
        self._adopt(alphabets, outputs, states, start, *table)

    @property
    def transitions(self) -> int:
        return self.targets.size

    def step(self, state: Hashable, *symbols: Hashable) -> tuple[Hashable, Hashable]:
        """The next state and the output."""
        if len(symbols) != len(self.tapes):
            raise AssemblyError(f"Give a symbol for each of the {len(self.tapes)} tapes.")
        try:
            pairs = zip(self._numbers, (state, *symbols), strict=True)
            entry = tuple(numbers[each] for numbers, each in pairs)
        except KeyError as error:
            raise AssemblyError(
                f"The transducer has no state or symbol {error}; see its `states` and `tapes`."
            ) from None
        return self.states[self.targets[entry]], self.outputs[self.writes[entry]]

    def run(self, *strings: Iterable[Hashable]) -> list[Hashable]:
        """What it writes for a string on each tape."""
        state, written, tapes = self.start, [], [list(string) for string in strings]
        if len(set(map(len, tapes))) > 1:
            raise AssemblyError("The strings differ in length; give each tape as many symbols.")
        for symbols in zip(*tapes, strict=True):
            state, output = self.step(state, *symbols)
            written.append(output)
        return written

    def __repr__(self) -> str:
        return f"<lutlm Transducer: {len(self.states):,} states, {self.transitions:,} transitions>"

    @classmethod
    def _of(cls, *parts: Any) -> Transducer:
        transducer = cls.__new__(cls)
        transducer._adopt(*parts)
        return transducer

    def _adopt(self, *parts: Any) -> None:
        self.tapes, self.outputs, self.states, self.start, self.targets, self.writes = parts
        for table in self.targets, self.writes:
            if isinstance(table, np.ndarray):  # a context machine's are worked out when indexed
                table.flags.writeable = False

    @cached_property
    def _numbers(self) -> list[dict[Hashable, int]]:
        return [numbered(each) for each in (self.states, *self.tapes)]


def stateless(tapes: tuple[Alphabet, ...], outputs: Alphabet, writes: Any) -> Transducer:
    table = np.asarray(writes)[None]
    return Transducer._of(tapes, outputs, (0,), 0, np.broadcast_to(0, table.shape), table)


def product(*transducers: Transducer, budget: int = DEFAULT_BUDGET) -> Transducer:
    """All of them side by side on the same input. States and outputs are tuples."""
    if not transducers:
        raise AssemblyError("A product needs a transducer; give one or more.")
    wanted = "Transducers, each as an argument, or put those that write strings in a StringAssembly"
    for each in transducers:
        require_type(each, Transducer, "A factor", wanted)
    tapes = transducers[0].tapes
    for number, other in enumerate(transducers[1:], 2):
        if len(other.tapes) != len(tapes):
            raise AssemblyError(f"Give transducer {number} as many tapes as the first.")
        for own, theirs in zip(tapes, other.tapes, strict=True):
            places_in(theirs, own, "Transducer 1 reads", f"the alphabet of transducer {number}")
            places_in(own, theirs, f"Transducer {number} reads", "the alphabet of transducer 1")

    def rule(states: Alphabet, *symbols: Hashable) -> Any:
        pairs = zip(transducers, states, strict=True)
        return tuple(zip(*(each.step(state, *symbols) for each, state in pairs), strict=True))

    return Transducer(rule, *tapes, start=tuple(each.start for each in transducers), budget=budget)


def compose_symbols(first: Transducer, second: Transducer, budget: int) -> Transducer:
    for each in (first, second):
        require_type(each, Transducer, "A part", "transducers; `flatten` makes one of an assembly")
    if len(second.tapes) != 1:
        raise AssemblyError(
            f"The second transducer has {len(second.tapes)} tapes, and the first writes one; wire "
            "them in an Assembly."
        )
    places_in(
        second.tapes[0], first.outputs, "The first transducer writes", "the second's alphabet"
    )

    def rule(states: Alphabet, *symbols: Hashable) -> Any:
        left, between = first.step(states[0], *symbols)
        right, output = second.step(states[1], between)
        return (left, right), output

    start = first.start, second.start
    return Transducer(rule, *first.tapes, outputs=second.outputs, start=start, budget=budget)


def require_type(value: object, kinds: Any, name: str, wanted: str) -> None:
    if not isinstance(value, kinds):
        raise AssemblyError(f"{name} is {reprlib.repr(value)}; give {wanted}.")


def as_alphabet(symbols: Iterable[Hashable], name: str) -> Alphabet:
    require_type(symbols, Iterable, name, "its symbols")
    alphabet = tuple(symbols)
    for symbol in alphabet:
        require_type(symbol, Hashable, "A symbol", "something hashable, such as a tuple")
    if not alphabet or len(set(alphabet)) < len(alphabet):
        raise AssemblyError(f"{name} is empty or repeats a symbol; give each symbol once.")
    return alphabet


def numbered(alphabet: Iterable[Hashable]) -> dict[Hashable, int]:
    return {symbol: number for number, symbol in enumerate(alphabet)}


def places_in(
    alphabet: Alphabet, symbols: Sequence[Hashable], subject: str, name: str
) -> NDArray[np.intp]:
    """Each symbol's place in the alphabet, or an error that starts with `subject`."""
    if symbols is alphabet:
        return np.broadcast_to(_first_numbers(len(alphabet)), len(alphabet))
    numbers = numbered(alphabet)
    for symbol in symbols:
        if symbol not in numbers:
            raise AssemblyError(
                f"{subject} {symbol!r}, which is not in {name}; {suggest(symbol, alphabet)}"
            )
    return np.array([numbers[symbol] for symbol in symbols], np.intp)


@lru_cache(maxsize=4)
def _first_numbers(count: int) -> NDArray[np.intp]:
    """Shared, since hundreds of machines may read one large alphabet."""
    return np.arange(count)


def _explore(
    rule: Rule, tapes: tuple[Alphabet, ...], start: Hashable, budget: int
) -> tuple[Alphabet, NDArray[Any], list[Any], NDArray[Any]]:
    """The states and each entry's target, then the outputs and each entry's."""
    states, numbers, outputs = [start], {start: 0}, dict[Hashable, int]()
    targets, writes, row = array("i"), array("i"), math.prod(map(len, tapes))
    for state in states:
        require_memory(
            len(states) * row * _BYTES_PER_TRANSITION,
            "The transducer's table",
            "give it fewer states or tapes, or let a Sum read its inputs",
        )
        for symbols in itertools.product(*tapes):
            key = state, *symbols
            result = rule.get(key) if isinstance(rule, Mapping) else rule(*key)
            try:
                target, output = result  # type: ignore[misc]
                targets.append(numbers.setdefault(target, len(states)))
                writes.append(outputs.setdefault(output, len(outputs)))
            except (TypeError, ValueError):
                raise AssemblyError(
                    f"For {key!r} the rule gives {result!r}; give (next state, output), both "
                    "hashable."
                ) from None
            if len(numbers) > len(states):
                states.append(target)
        if len(states) > budget:
            raise BudgetError(
                f"The transducer has more than {budget:,} states, the budget; raise it, or use "
                "fewer or smaller machines."
            )
    return tuple(states), np.asarray(targets), list(outputs), np.asarray(writes)
