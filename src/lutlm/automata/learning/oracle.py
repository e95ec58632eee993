"""Asking a model for its predictions, and choosing strings on which to test a hypothesis."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from lutlm.automata.walkers import with_end_last
from lutlm.core.hooks import DEFAULT_MAX_TOKENS, State
from lutlm.core.model import LanguageModel
from lutlm.support.arrays import Floats
from lutlm.text.id_arrays import Ids

Word: TypeAlias = tuple[int, ...]  # symbols, with no `</s>`

_LONGEST_REPEATED = 3
_SHORT_WALK, _PERIODIC, _LONG_WALK = 4, 100, 200  # lengths
_BIAS = 0.5  # of a Dirichlet distribution: a walk favours a few symbols


@dataclass(slots=True, eq=False)
class Prefix:
    state: State
    prediction: Floats  # all 0 if the prefix is impossible
    longer: dict[int, Prefix] = field(default_factory=dict)


class Oracle:
    """The model as a tree of prefixes, each asked about once. `</s>` is the last token."""

    def __init__(self, model: LanguageModel) -> None:
        self.model, self.vocabulary, self.queries = model, with_end_last(model._vocabulary), 0
        self.own_ids = np.array([model._vocabulary.ids[token] for token in self.vocabulary.tokens])
        self.symbols = len(self.own_ids) - 1
        self.root = self._ask(model.start())
        self._impossible = Prefix(None, np.zeros(len(self.own_ids)))

    def after(self, prefix: Prefix, symbol: int) -> Prefix:
        if (longer := prefix.longer.get(symbol)) is None:
            if not prefix.prediction[symbol]:
                return self._impossible
            [state] = self.model._advance([prefix.state], [int(self.own_ids[symbol])])
            longer = prefix.longer[symbol] = self._ask(state)
        return longer

    def path(self, prefix: Prefix, word: Word) -> list[Prefix]:
        return list(itertools.accumulate(word, self.after, initial=prefix))

    def along(self, prefix: Prefix, word: Word) -> Floats:
        """The predictions before each symbol, and after the last."""
        return np.array([each.prediction for each in self.path(prefix, word)])

    def prefixes(self) -> list[Prefix]:
        """All that have been asked about."""
        prefixes = [self.root]
        for prefix in prefixes:
            prefixes.extend(prefix.longer.values())
        return prefixes

    def states_recur(self) -> bool:
        """Whether two of those are known to have the same state."""
        return len({prefix.state for prefix in self.prefixes()}) < self.queries

    def renumbered(self, own_ids: Ids) -> Ids:
        return self.own_ids.argsort().astype(np.int32)[own_ids]

    def sample(self, tokens: int, random: np.random.Generator) -> list[Word]:
        return _enough(tokens, lambda: self._walk((), DEFAULT_MAX_TOKENS, None, random))

    def probes(
        self, starts: Sequence[Word], tokens: int, longest: int, random: np.random.Generator
    ) -> list[Word]:
        """Possible prefixes, likely or not, which take about `tokens` queries.

        Repetitions expose counters, biased walks expose stacks, and the shortest prefixes expose
        states that only one exact sequence reaches.
        """

        def anywhere() -> Word:
            return starts[int(random.integers(len(starts)))]

        def repetition() -> Word:
            unit = self._walk(start := anywhere(), _LONGEST_REPEATED, even, random)[len(start) :]
            return self._repeat(start, unit[: random.integers(_LONGEST_REPEATED) + 1], _LONG_WALK)

        def biased_walk() -> Word:
            return self._walk(anywhere(), _LONG_WALK, random.gamma(_BIAS, size=len(even)), random)

        even, tenth = np.ones(self.symbols), tokens // 10
        if not self.symbols:
            return []
        runs = range(min(self.symbols, 1 + 2 * tenth // longest))
        lengths = range(2, _LONGEST_REPEATED + 1)
        units = (unit for n in lengths for unit in itertools.product(range(self.symbols), repeat=n))
        return [
            *(self._repeat((), (symbol,), longest) for symbol in runs),
            *(self._repeat((), u, _PERIODIC) for u in itertools.islice(units, tenth // _PERIODIC)),
            *self._shortest(3 * tenth),
            *_enough(2 * tenth, lambda: self._walk(anywhere(), _SHORT_WALK, even, random)),
            *_enough(2 * tenth, lambda: self._walk(anywhere(), _LONG_WALK, even, random)),
            *_enough(tenth, biased_walk),
            *_enough(tenth, repetition),
            *self.sample(tenth, random),
        ]

    def _ask(self, state: State) -> Prefix:
        self.queries += 1
        return Prefix(state, self.model.distribution(state)[self.own_ids])

    def _walk(
        self, start: Word, length: int, odds: Floats | None, random: np.random.Generator
    ) -> Word:
        """Draw possible symbols by their `odds`, or with None, as the model would."""
        prefix, word = self.path(self.root, start)[-1], list(start)
        for _ in range(length):
            weights = prefix.prediction if odds is None else odds * (prefix.prediction[:-1] > 0)
            totals = weights.cumsum()
            symbol = int(totals.searchsorted(random.random() * totals[-1], "right"))
            if symbol >= self.symbols:
                break
            word.append(symbol)
            prefix = self.after(prefix, symbol)
        return tuple(word)

    def _repeat(self, start: Word, unit: Word, length: int) -> Word:
        word = start + (unit * length)[:length]
        possible = sum(prefix is not self._impossible for prefix in self.path(self.root, word))
        return word[: possible - 1]

    def _shortest(self, count: int) -> Iterator[Word]:
        """The leaves of the tree of the `count` shortest prefixes."""
        queue: deque[tuple[Word, Prefix]] = deque([((), self.root)])
        while queue:
            word, prefix = queue.popleft()
            room = count if len(word) < _LONG_WALK else 0
            symbols = np.flatnonzero(prefix.prediction[:-1])[:room].tolist()
            queue.extend(((*word, symbol), self.after(prefix, symbol)) for symbol in symbols)
            count -= len(symbols)
            if not symbols:
                yield word


def _enough(tokens: int, draw: Callable[[], Word]) -> list[Word]:
    words = []
    while tokens > 0:
        words.append(draw())
        tokens -= len(words[-1]) + 1
    return words
