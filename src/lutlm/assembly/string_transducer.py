"""Sequential transducers that write a string at each step (Shopov & Mihov 2023)."""

from __future__ import annotations

import reprlib
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from lutlm.assembly.transducer import Alphabet, Transducer, as_alphabet, places_in, require_type
from lutlm.automata.walkers import DEFAULT_BUDGET
from lutlm.errors import AssemblyError

String: TypeAlias = tuple[Hashable, ...]
Lookup: TypeAlias = Callable[..., Any] | Mapping[Any, Any]


class UndefinedError(AssemblyError):
    """A string lies outside the domain of a transducer's function."""


class StringTransducer:
    """Reads a symbol, moves to a state, and writes any number of symbols, or none.

    A string is a tuple or a list of symbols. A `str` stands for its characters, so write `["up"]`
    for the one symbol "up". The function may be partial: where there is no transition or no final
    output, `run` raises an error that names the state.

    Args:
        rule: Gives (next state, string) for (state, symbol): a function, or a dict. Where it gives
            None, or has no entry, there is no transition.
        alphabet: The symbols that it reads.
        outputs: The symbols that it may write. By default, those that it does.
        start: The first state. Only the states that can be reached from it are kept.
        initial: The string that it writes before it reads.
        final: Gives the string that a state writes when the input ends: a function, or a dict.
            Where it gives None, or has no entry, the input may not end. By default the input may
            end anywhere, and nothing more is written.
        budget: The most states to allow.

    `arcs` then maps (state, symbol) to (next state, string), and `final` is a dict.
    """

    alphabet: Alphabet
    outputs: Alphabet
    states: Alphabet
    start: Hashable
    initial: String
    arcs: Mapping[tuple[Hashable, Hashable], tuple[Hashable, String]]
    final: Mapping[Hashable, String]

    def __init__(
        self,
        rule: Lookup,
        alphabet: Iterable[Hashable],
        *,
        outputs: Iterable[Hashable] | None = None,
        start: Hashable = 0,
        initial: Sequence[Hashable] = (),
        final: Lookup | None = None,
        budget: int = DEFAULT_BUDGET,
    ) -> None:
        require_type(rule, (Mapping, Callable), "The rule", "a function or a dict")
        if final is not None:
            wanted = "a function or a dict from a state to its last string"
            require_type(final, (Mapping, Callable), "`final`", wanted)
        require_type(start, Hashable, "The first state", "something hashable, such as a tuple")
        self.alphabet, self.start = as_alphabet(alphabet, "The input alphabet"), start
        self.initial = _as_string(initial, "The initial output")
        if isinstance(rule, Mapping):
            _check_keys(rule, self.alphabet)
        arcs = {}

        def target(*key: Any) -> tuple[Hashable, int]:
            result = rule.get(key) if isinstance(rule, Mapping) else rule(*key)
            if result is None:
                return key[0], 0
            arcs[key] = _as_arc(result, key)
            return arcs[key][0], 0

        self.states = Transducer(target, self.alphabet, start=start, budget=budget).states
        self.arcs, self.final = arcs, _final_outputs(final, self.states)
        strings = self.initial, *(string for _, string in arcs.values()), *self.final.values()
        self.outputs = tuple(dict.fromkeys(symbol for string in strings for symbol in string))
        if outputs is not None:
            written, self.outputs = self.outputs, as_alphabet(outputs, "The output alphabet")
            places_in(self.outputs, written, "The transducer writes", "the output alphabet")

    @property
    def transitions(self) -> int:
        return len(self.arcs)

    def run(self, string: Iterable[Hashable]) -> list[Hashable]:
        """All that it writes for a string: the initial output, each step's, and the final one."""
        symbols = input_string(string, self.alphabet)
        state, written = self._read(self.start, symbols, "The transducer")
        return [*self.initial, *written, *self._finish(state, "The transducer")]

    def __repr__(self) -> str:
        sizes = f"{len(self.states):,} states, {self.transitions:,} transitions"
        return f"<lutlm StringTransducer: {sizes}>"

    def _read(
        self, state: Hashable, symbols: Iterable[Hashable], subject: str
    ) -> tuple[Hashable, String]:
        written: list[Hashable] = []
        for symbol in symbols:
            if (arc := self.arcs.get((state, symbol))) is None:
                raise UndefinedError(
                    f"{subject} has no transition for {symbol!r} in state {state!r}, so there is "
                    "no result; add one to its rule, or give another string."
                )
            state = arc[0]
            written += arc[1]
        return state, tuple(written)

    def _finish(self, state: Hashable, subject: str) -> String:
        if state not in self.final:
            raise UndefinedError(
                f"{subject} ends in state {state!r}, which has no final output, so there is no "
                "result; add one to its `final`, or give another string."
            )
        return self.final[state]


def writing_strings(transducer: Transducer | StringTransducer, name: str) -> StringTransducer:
    """A `Transducer` reads a symbol for each of its tapes in turn, and then writes its one."""
    wanted = "a StringTransducer or a Transducer; `flatten` makes one of an assembly"
    require_type(transducer, (StringTransducer, Transducer), name, wanted)
    if isinstance(transducer, StringTransducer):
        return transducer
    tapes = [set(tape) for tape in transducer.tapes]

    def one_tape(state: Hashable, *symbols: Hashable) -> tuple[Hashable, String]:
        target, output = transducer.step(state, *symbols)
        return target, (output,)

    def in_turn(state: tuple[Hashable, String], symbol: Hashable) -> Any:
        own, held = state[0], (*state[1], symbol)
        if symbol not in tapes[len(held) - 1]:
            return None
        if len(held) < len(tapes):
            return (own, held), ()
        target, string = one_tape(own, *held)
        return (target, ()), string

    is_single = len(tapes) == 1
    return StringTransducer(
        one_tape if is_single else in_turn,
        dict.fromkeys(symbol for tape in transducer.tapes for symbol in tape),
        outputs=transducer.outputs,
        start=transducer.start if is_single else (transducer.start, ()),
        final=None if is_single else {(state, ()): () for state in transducer.states},
        budget=sys.maxsize,  # it is no larger than the table that exists
    )


def input_string(string: Iterable[Hashable], alphabet: Alphabet) -> String:
    require_type(string, Iterable, "The input", "a string of symbols")
    symbols = _as_string(tuple(string), "The input")
    places_in(alphabet, symbols, "The input has", "the alphabet")
    return symbols


def _as_string(string: Any, name: str) -> String:
    if not isinstance(string, Sequence) or not _is_hashable(tuple(string)):
        raise AssemblyError(
            f"{name} is {reprlib.repr(string)}; give a string of hashable symbols: a tuple, a list "
            "or a str. For one symbol give [symbol], and for none give []."
        )
    return tuple(string)


def _is_hashable(value: object) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def _as_arc(result: Any, key: tuple[Hashable, ...]) -> tuple[Hashable, String]:
    if not (isinstance(result, tuple | list) and len(result) == 2 and _is_hashable(result[0])):
        raise AssemblyError(
            f"For {key!r} the rule gives {reprlib.repr(result)}; give (next state, string), with a "
            "hashable state."
        )
    return result[0], _as_string(result[1], f"For {key!r} the output")


def _check_keys(rule: Mapping[Any, Any], alphabet: Alphabet) -> None:
    """A mistyped key would otherwise pass for a transition that is left out."""
    for key in rule:
        if not (isinstance(key, tuple) and len(key) == 2):
            raise AssemblyError(f"The rule has the key {key!r}; give (state, symbol).")
    places_in(alphabet, [symbol for _, symbol in rule], "The rule reads", "the input alphabet")


def _final_outputs(final: Lookup | None, states: Alphabet) -> dict[Hashable, String]:
    if final is None:
        return dict.fromkeys(states, ())
    strings = map(final.get if isinstance(final, Mapping) else final, states)
    return {
        state: _as_string(string, f"The final output of state {state!r}")
        for state, string in zip(states, strings, strict=True)
        if string is not None
    }
