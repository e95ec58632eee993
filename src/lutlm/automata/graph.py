"""`Graph`: a weighted automaton as sorted arrays. Every algorithm here works on one."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lutlm.errors import AutomatonError, OptionError
from lutlm.support.arrays import (
    Flags,
    Floats,
    Indices,
    first_true,
    log,
    log_sum_by,
    run_starts,
    spread,
    sum_by,
)
from lutlm.text.tokenizing.tokenizers import BEGIN, END, PLAIN_TOKENIZERS
from lutlm.text.vocabulary import Vocabulary

TOLERANCE = 1e-9  # two probabilities are equal within this, relatively
BYTES_PER_ARC = 100  # at the peak of building a graph, for estimates of memory
_STORED = {"sources": np.int32, "symbols": np.int32, "targets": np.int32}


@dataclass(frozen=True, eq=False)
class Graph:
    """Arcs are sorted by source, symbol and target. `</s>` is the vocabulary's last token."""

    vocabulary: Vocabulary
    initial: Floats
    final: Floats
    sources: Indices
    symbols: Indices
    targets: Indices
    weights: Floats
    names: tuple[str, ...] | None = None  # what the user calls the states, if not 0, 1, 2...

    def __post_init__(self) -> None:
        for array in self._arrays().values():
            array.flags.writeable = False

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """Version 1's pickles call the vocabulary `lexicon`."""
        vars(self).update(fields, vocabulary=fields.get("vocabulary") or fields["lexicon"])

    @classmethod
    def build(
        cls,
        vocabulary: Vocabulary,
        initial: ArrayLike,
        final: ArrayLike,
        arcs: tuple[ArrayLike, ArrayLike, ArrayLike, ArrayLike],
        names: Iterable[str] | None = None,
        *,
        keep_zeros: bool = False,
    ) -> Graph:
        """Check the parts, sort the arcs (sources, symbols, targets, weights), add up repeats."""
        sources, symbols, targets = (np.array(part, np.int64) for part in arcs[:3])
        graph = cls(
            vocabulary,
            np.array(initial, np.float64),
            np.array(final, np.float64),
            sources,
            symbols,
            targets,
            np.array(arcs[3], np.float64),
            None if names is None else tuple(names),
        )
        graph._check_shapes()
        graph._check_weights()
        keys = graph.keys
        if not (np.diff(keys) > 0).all():
            order = np.lexsort((targets, keys))
            firsts = run_starts(keys[order], targets[order])
            weights = np.add.reduceat(graph.weights[order], firsts)
            graph = graph.with_arcs(order[firsts]).changed(weights=weights)
        return graph if keep_zeros or graph.weights.all() else graph.with_arcs(graph.weights > 0)

    @property
    def states(self) -> int:
        return len(self.initial)

    @property
    def arcs(self) -> int:
        return len(self.weights)

    @property
    def alphabet_size(self) -> int:
        return len(self.vocabulary.tokens) - 1

    @cached_property
    def starts(self) -> Indices:
        return np.flatnonzero(self.initial)

    @cached_property
    def offsets(self) -> Indices:
        """State q's arcs are those from `offsets[q]` up to `offsets[q + 1]`."""
        return np.searchsorted(self.sources, np.arange(self.states + 1))

    @cached_property
    def keys(self) -> Indices:
        return self.sources * self.alphabet_size + self.symbols

    @cached_property
    def log_weights(self) -> Floats:
        return log(self.weights)

    @cached_property
    def log_final(self) -> Floats:
        return log(self.final)

    @cached_property
    def nondeterminism(self) -> str | None:
        """Where the automaton has a choice, in words, or None if it is deterministic."""
        if len(self.starts) > 1:
            return (
                f"it may start in state {self.name(self.starts[0])} or {self.name(self.starts[1])}"
            )
        if (arc := first_true(np.diff(self.keys) == 0)) is not None:
            symbol = self.vocabulary.tokens[self.symbols[arc]]
            return f"state {self.name(self.sources[arc])} has several arcs for {symbol!r}"
        return None

    def name(self, state: int | np.integer[Any]) -> str:
        return str(state) if self.names is None else self.names[state]

    def row_sums(self) -> Floats:
        return sum_by(self.sources, self.weights, self.states) + self.final

    def arcs_from(self, states: Indices) -> tuple[Indices, Indices]:
        """All the arcs that leave `states`: each one's position in `states`, and its number."""
        return spread(self.offsets[states], self.offsets[states + 1])

    def arcs_for(self, states: Indices, symbols: Indices | int) -> tuple[Indices, Indices]:
        """Like `arcs_from`, for one symbol in each state. A negative symbol has no arcs."""
        keys = np.where(np.less(symbols, 0), -1, states * self.alphabet_size + symbols)
        return spread(self.keys.searchsorted(keys), self.keys.searchsorted(keys, "right"))

    def advance(self, states: Indices, logs: Floats, symbol: int) -> tuple[Indices, Floats]:
        """One step of the forward algorithm, on a sparse vector of natural logarithms."""
        owners, arcs = self.arcs_for(states, symbol)
        return log_sum_by(self.targets[arcs], logs[owners] + self.log_weights[arcs])

    def changed(self, **fields: Any) -> Graph:
        return dataclasses.replace(self, **fields)

    def unweighted(self) -> Graph:
        """With 1 for every weight above 0."""
        graph = self.with_arcs(self.weights > 0)
        signs = {part: np.sign(getattr(graph, part)) for part in ("initial", "final", "weights")}
        return graph.changed(**signs)

    def with_arcs(self, chosen: Flags | Indices) -> Graph:
        fields = (*_STORED, "weights")
        return self.changed(**{field: getattr(self, field)[chosen] for field in fields})

    def arcs_plus(
        self, sources: ArrayLike, symbols: ArrayLike, targets: ArrayLike, weights: ArrayLike
    ) -> tuple[Indices, Indices, Indices, Floats]:
        """The graph's arcs and these, for `build`."""
        return (
            np.append(self.sources, sources),
            np.append(self.symbols, symbols),
            np.append(self.targets, targets),
            np.append(self.weights, weights),
        )

    def with_states(self, kept: Flags) -> Graph:
        """Only these states, under the names they have now, and the arcs between them."""
        if kept.all():
            return self
        inner, numbers = self.with_arcs(kept[self.sources] & kept[self.targets]), kept.cumsum() - 1
        return inner.changed(
            initial=self.initial[kept],
            final=self.final[kept],
            sources=numbers[inner.sources],
            targets=numbers[inner.targets],
            names=tuple(map(self.name, np.flatnonzero(kept))),
        )

    def to_stored(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """The description has the states' `names`, or null.

        `initial` and `final` (float64) have an entry for each state. `sources`, `symbols` and
        `targets` (int32) and `weights` (float64) have one for each arc, sorted in that order.
        """
        description = {"unit": self.vocabulary.tokenizer.unit, "names": self.names}
        arrays = {
            name: array.astype(_STORED.get(name, np.float64), copy=False)
            for name, array in self._arrays().items()
        }
        return description, arrays | self.vocabulary.to_arrays()

    @classmethod
    def from_stored(
        cls, description: Mapping[str, Any], arrays: Mapping[str, Any], *, keep_zeros: bool = False
    ) -> Graph:
        if any(arrays[name].dtype != dtype for name, dtype in _STORED.items()):
            raise ValueError("an array of indices has the wrong type")
        vocabulary, names = (
            Vocabulary.from_arrays(description["unit"], arrays),
            description["names"],
        )
        arcs = arrays["sources"], arrays["symbols"], arrays["targets"], arrays["weights"]
        names = None if names is None else map(str, names)
        return cls.build(
            vocabulary, arrays["initial"], arrays["final"], arcs, names, keep_zeros=keep_zeros
        )

    def _arrays(self) -> dict[str, NDArray[Any]]:
        return {name: getattr(self, name) for name in ("initial", "final", *_STORED, "weights")}

    def _check_shapes(self) -> None:
        ranges = (self.sources, self.states), (self.targets, self.states)
        if not (
            self.vocabulary.tokens[-1] == END
            and self.initial.ndim == self.weights.ndim == 1
            and self.final.shape == self.initial.shape
            and (self.names is None or len(self.names) == self.states)
            and all(
                indices.shape == self.weights.shape and ((indices >= 0) & (indices < stop)).all()
                for indices, stop in (*ranges, (self.symbols, self.alphabet_size))
            )
        ):
            raise AutomatonError(
                "The automaton's arrays differ in size, or an arc has a state or symbol that does "
                "not exist; number states and symbols from 0."
            )

    def _check_weights(self) -> None:
        for part, weights in ("initial", self.initial), ("final", self.final), ("", self.weights):
            if (at := first_true(~((weights >= 0) & (weights < np.inf)))) is not None:
                state = self.name(at if part else self.sources[at])
                what = part or repr(self.vocabulary.tokens[self.symbols[at]])
                raise AutomatonError(
                    f"In state {state}, the {what} weight is {weights[at]}; give a finite number "
                    "that is 0 or more."
                )


def vocabulary_of(alphabet: Iterable[Any], unit: str) -> Vocabulary:
    """The vocabulary of an automaton or network, once each symbol is known to be one token."""
    if unit not in PLAIN_TOKENIZERS:
        raise OptionError(f"The unit is {unit!r}; give word or char.")
    tokenizer = PLAIN_TOKENIZERS[unit]
    symbols = tuple(map(str, alphabet))
    for symbol in symbols:
        if symbol in (BEGIN, END):
            raise AutomatonError(
                f"{symbol} cannot be a symbol: the start state stands for {BEGIN}, and the final "
                f"weights for {END}. Leave it out."
            )
        if tokenizer.split(symbol) != [symbol] and not (unit == "char" and len(symbol) == 1):
            raise AutomatonError(
                f"The symbol {symbol!r} is not one {unit}, so no text could hold it; change it, "
                "or choose the other unit."
            )
    if len(set(symbols)) < len(symbols):
        raise AutomatonError("The alphabet repeats a symbol; give each once.")
    return Vocabulary(tokenizer, (*symbols, END))
