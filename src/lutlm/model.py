"""`LanguageModel`: a start state, a step and a distribution, and all that follows from them."""

from __future__ import annotations

import functools
import itertools
import math
import operator
import os
import sys
import warnings
from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NoReturn, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from lutlm import container, extension
from lutlm.arrays import highest
from lutlm.errors import AutomatonError, LutlmWarning, OptionError, StateError, require_at_least
from lutlm.evaluating import evaluate_text
from lutlm.guarantees import Guarantees
from lutlm.scores import Evaluation as Evaluation
from lutlm.scores import (
    Lines,
    LineScores,
    in_parts,
)
from lutlm.text import sources
from lutlm.text.corpus import Ids, Stops
from lutlm.text.lexicon import Lexicon
from lutlm.text.text_unit import TextTokenizer
from lutlm.text.tokenizers import END, UNKNOWN

State: TypeAlias = Hashable
Ranking: TypeAlias = list[tuple[int, float]]  # tokens with their probabilities, likeliest first
# For one state: from a count and some tokens to so many of the likeliest of them. It may leave out
# those that are less likely than its last argument.
Ranker: TypeAlias = Callable[[int, Ids, float], Ranking]
_Model = TypeVar("_Model", bound="LanguageModel")

DEFAULT_MAX_TOKENS = 10_000


class LanguageModel(ABC):
    """A distribution over sentences. A model never changes, so any number of threads may share one.

    Get one from `lutlm.train`, `lutlm.load`, `lutlm.from_functions`, `lutlm.automata` or
    `lutlm.rnn`.
    """

    kind: ClassVar[str]
    _carries_state = False  # `</s>` does not lead back to the start
    _forgets = False  # what lies far back in a line makes little difference
    _is_from_outside = False  # in whole or in part, so that it has no stored form
    _native: extension.core.Engine | None = None  # if the runtime runs this kind

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon

    @abstractmethod
    def start(self) -> State:
        """The state after `<s>`. States are immutable, hashable and picklable."""

    @abstractmethod
    def step(self, state: State, token: str) -> tuple[float, State]:
        """The token's log10 probability, and the state after it. `"</s>"` ends the sentence."""

    @abstractmethod
    def distribution(self, state: State) -> NDArray[np.float64]:
        """The probability of each next token, in the order of `vocabulary`."""

    @abstractmethod
    def _details(self) -> dict[str, Any]:
        """What `info` says of this kind of model."""

    @abstractmethod
    def _to_contents(self) -> container.Contents: ...

    @classmethod
    @abstractmethod
    def _from_contents(cls: type[_Model], contents: container.Contents) -> _Model: ...

    @property
    def vocabulary(self) -> tuple[str, ...]:
        """Every token that the model can predict, `</s>` included."""
        return self._lexicon.vocabulary

    def tokenize(self, line: str | bytes) -> list[str]:
        """The tokens that `score` steps through before `</s>`."""
        return self._lexicon.tokenizer.split(sources.as_text(line))

    def state_after(self, prefix: str | bytes) -> State:
        """The state after the first part of a sentence."""
        state = self.start()
        for token in self.tokenize(prefix):
            state = self.step(state, token)[1]
        return state

    def step_batch(
        self, states: Iterable[State], tokens: Iterable[str]
    ) -> tuple[NDArray[np.float64], list[State]]:
        """`step` for a whole beam at once: each state on its own token."""
        refuse_single_line(tokens)
        states, tokens = tuple(states), tuple(tokens)
        if len(states) != len(tokens):
            raise OptionError(
                f"There are {len(states)} states and {len(tokens)} tokens; give a token for each."
            )
        return self._step_many(states, tokens)

    def score(self, line: str | bytes) -> float:
        """The log10 probability of a line, from `<s>` through `</s>`."""
        return float(self._score_lines([sources.as_text(line)]).log10_probs[0])

    def score_batch(self, lines: Lines, threads: int = 1) -> NDArray[np.float64]:
        """`score` for each line, much faster, and with the same result on any number of threads."""
        refuse_single_line(lines)
        parts = [part.log10_probs for part in in_parts(self._score_lines, lines, threads)]
        return np.concatenate([np.zeros(0), *parts])

    def evaluate(
        self, lines: Lines | os.PathLike[str], *, threads: int = 1, keep_empty_lines: bool = False
    ) -> Evaluation:
        """Totals over lines, or over the file or folder at a `pathlib.Path`, read as a stream.

        A model that carries its state keeps it up to a blank line or a file's end, on one thread.
        """
        return evaluate_text(self, _source_of(lines), threads, keep_empty_lines, in_full=True)

    def perplexity(
        self, lines: Lines | os.PathLike[str], *, threads: int = 1, keep_empty_lines: bool = False
    ) -> float:
        """Perplexity for each token, `</s>` and unknown tokens included."""
        source = _source_of(lines)
        return evaluate_text(self, source, threads, keep_empty_lines, in_full=False).perplexity

    def top(self, state: State, count: int = 10) -> list[tuple[str, float]]:
        """The likeliest next tokens with their probabilities, likeliest first."""
        require_at_least("The number of tokens", count, 0)
        return [(self.vocabulary[token], share) for token, share in self._likeliest(state, count)]

    def complete(self, text: str | bytes, count: int = 3) -> list[tuple[str, float]]:
        """The likeliest whole words to continue a text, spelt as they would be typed there.

        If the text ends inside a word, they are that word finished. Each has its probability of
        coming at that place.
        """
        require_at_least("The number of words", count, 0)
        self._lexicon.require_spellings("it cannot suggest any")
        text, count = sources.as_text(text), min(operator.index(count), sys.maxsize)
        return self._completer.complete(self._native or self, self._forgets, text, count)

    def sample(
        self,
        seed: int | np.random.Generator | None = None,
        *,
        prefix: str = "",
        temperature: float = 1.0,
        max_tokens: int = DEFAULT_MAX_TOKENS,
    ) -> str:
        """Draw a sentence that starts with `prefix`, cut off after `max_tokens` more tokens."""
        if isinstance(seed, int):
            require_at_least("The seed", seed, 0)
        require_at_least("The number of tokens", max_tokens, 0)
        self._lexicon.require_spellings("it cannot write a sentence")
        if not 0 < temperature < math.inf:
            raise OptionError(f"The temperature is {temperature}; give a number above 0.")
        random, tokens, state = np.random.default_rng(seed), list[str](), self.state_after(prefix)
        join = functools.partial(self._lexicon.tokenizer.continue_text, sources.as_text(prefix))
        for _ in range(max_tokens):
            if (number := self._draw_written(state, temperature, random)) is None:
                raise OptionError(
                    f"The model gives nothing that can follow {join(tokens)[-200:]!r}; give a "
                    "prefix whose probability is above 0."
                )
            if (token := self.vocabulary[number]) == END:
                return join(tokens)
            tokens.append(token)
            state = self.step(state, token)[1]
        if max_tokens >= DEFAULT_MAX_TOKENS:  # a caller who sets a lower limit expects the cut
            warnings.warn(
                f"A sample was cut off after {max_tokens:,} tokens. The model may never end its "
                "sentences; `lutlm check` tells.",
                LutlmWarning,
                stacklevel=2,
            )
        return join(tokens)

    def info(self) -> dict[str, Any]:
        """The model's kind, unit, vocabulary size, bytes when saved, and its kind's own facts."""
        return {
            "kind": self.kind,
            "unit": self._lexicon.tokenizer.unit,
            "vocabulary": len(self.vocabulary),
            **({} if self._is_from_outside else {"bytes": container.size(self._to_contents())}),
            **({"fold": list(steps)} if (steps := self._lexicon.tokenizer.folding.steps) else {}),
            **({"speller": True} if self._lexicon.speller else {}),
            **({"carries_state": True} if self._carries_state else {}),
            **self._details(),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.lutlm` file. If that fails, any file already at `path` is left whole."""
        container.write(Path(path), self._to_contents())

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (type(self), container.to_bytes(self._to_contents()))

    def __repr__(self) -> str:
        unit = self._lexicon.tokenizer.unit
        return f"<lutlm {self.kind} over {len(self.vocabulary):,} {unit} tokens>"

    def _identity(self) -> bytes:
        """A short mark that tells it from any other model."""
        return container.fingerprint(self._to_contents())

    def _guarantees(self) -> Guarantees:
        return Guarantees()

    def _log_distribution(self, state: State) -> NDArray[np.float64]:
        """Natural logarithms. A kind whose probabilities can underflow to 0 overrides this."""
        with np.errstate(divide="ignore"):
            return np.log(self.distribution(state))

    def _log_distributions(self, states: Sequence[State]) -> NDArray[np.float64]:
        """A row for each state, none of which follows an impossible token."""
        return np.array([self._log_distribution(state) for state in states])

    def _likeliest(self, state: State, count: int) -> Iterable[tuple[int, float]]:
        probabilities = self.distribution(state)
        likeliest = highest(probabilities, count)
        return zip(likeliest.tolist(), probabilities[likeliest].tolist(), strict=True)

    def _ranker(self, state: State) -> Ranker:
        return functools.partial(_rank_densely, self.distribution(state))

    @cached_property
    def _completer(self) -> extension.core.Completer:
        """For a kind that only Python runs, `native/python/completion.cpp` calls back here."""
        return self._completer_after(None)

    def _completer_after(
        self, earlier: extension.core.Completer | None
    ) -> extension.core.Completer:
        """It sorts only the tokens that an earlier one's vocabulary lacks."""
        extension.require("Suggesting words")
        habits = self._lexicon.tokenizer.habits.to_arrays()
        return extension.core.Completer(self._lexicon.native, habits, earlier)

    def _draw_written(
        self, state: State, temperature: float, random: np.random.Generator
    ) -> int | None:
        """No one writes `<unk>`, so the text unit draws again among the others."""
        number = self._draw(state, temperature, random)
        if number != self._lexicon.unknown or not isinstance(
            self._lexicon.tokenizer, TextTokenizer
        ):
            return number
        others = self.distribution(state) * (np.arange(len(self.vocabulary)) != number)
        return _draw_from(others, temperature, random)

    def _draw(self, state: State, temperature: float, random: np.random.Generator) -> int | None:
        """A next token, or None if none can follow."""
        return _draw_from(self.distribution(state), temperature, random)

    def _follow(self, state: State, token: int) -> State:
        """The state after a token that is known to be possible. It may be quicker than `step`."""
        return self.step(state, self.vocabulary[token])[1]

    def _follow_many(self, states: Sequence[State], tokens: NDArray[np.int64]) -> list[State]:
        return list(map(self._follow, states, tokens.tolist()))

    def _empty_context(self) -> State:
        """The state for text that does not start a sentence, where what came before is unknown."""
        log10_prob, state = self.step(self.start(), UNKNOWN)
        return state if log10_prob > -math.inf else self.start()

    def _context_length(self) -> int | None:
        """How many tokens back the model can see, if there is a limit."""
        return None

    def _step_many(
        self, states: tuple[State, ...], tokens: tuple[str, ...]
    ) -> tuple[NDArray[np.float64], list[State]]:
        steps = list(map(self.step, states, tokens))
        return np.array([each for each, _ in steps], np.float64), [state for _, state in steps]

    def _score_from(self, state: State, ids: Ids) -> tuple[float, State]:
        total, tokens = 0.0, (*self.vocabulary, UNKNOWN)  # the last is OUTSIDE
        for token in ids.tolist():
            log10_prob, state = self.step(state, tokens[token])
            total += log10_prob
        return total, state

    def _read(self, state: State, ids: Ids) -> State:
        """The state after some tokens of one sentence."""
        return self._score_from(state, ids)[1]

    def _score_lines(self, lines: list[str]) -> LineScores:
        ids, stops = self._lexicon.encode(lines)
        return LineScores(self._score_ids(ids, stops), ids, stops, self._lexicon.unknown)

    def _score_ids(self, ids: Ids, stops: Stops) -> NDArray[np.float64]:
        """Each line's log10 total. A kind with a faster way overrides this, or the next."""
        return np.add.reduceat(self._score_tokens(ids, stops), stops - np.diff(stops, prepend=0))

    def _score_tokens(self, ids: Ids, stops: Stops) -> NDArray[np.float64]:
        scores, tokens = np.zeros(len(ids)), (*self.vocabulary, UNKNOWN)  # the last is OUTSIDE
        for first, stop in itertools.pairwise([0, *stops.tolist()]):
            state = self.start()
            for at, token in enumerate(ids[first:stop].tolist(), first):
                scores[at], state = self.step(state, tokens[token])
        return scores

    def _count_bands(self) -> int:
        """A kind may sort its states into bands by how much it knows there, for a mixture."""
        return 1

    def _band(self, state: State) -> int:
        return 0

    def _score_with_bands(
        self, ids: Ids, stops: Stops
    ) -> tuple[NDArray[np.float64], NDArray[np.uint8]]:
        """Each token's score, and the band of the state before it."""
        return self._score_tokens(ids, stops), np.zeros(len(ids), np.uint8)

    def _sample_ids(self, count: int, random: np.random.Generator) -> Ids:
        """Whole sentences, of `count` tokens or more in all. None is over the usual limit."""
        ids, end = array("i"), self._lexicon.end
        while len(ids) < count:
            state = self.start()
            for _ in range(DEFAULT_MAX_TOKENS):
                totals = self.distribution(state).cumsum()
                token = int(totals.searchsorted(random.random() * totals[-1], "right"))
                if token == len(totals):
                    raise AutomatonError(
                        "After some prefix the model allows no token at all, so it cannot be "
                        "sampled; extract it exactly, and push the result."
                    )
                if token == end:
                    break
                ids.append(token)
                state = self._follow(state, token)
            ids.append(end)
        return np.asarray(ids, np.int32)


def _source_of(lines: Lines | os.PathLike[str]) -> sources.Resolved:
    refuse_single_line(lines)
    return [lines] if isinstance(lines, os.PathLike) else lines


def _rank_densely(distribution: NDArray[np.float64], count: int, among: Ids, _: float) -> Ranking:
    likeliest = among[highest(distribution.take(among), count)]
    return list(zip(likeliest.tolist(), distribution[likeliest].tolist(), strict=True))


def _draw_from(
    probabilities: NDArray[np.float64], temperature: float, random: np.random.Generator
) -> int | None:
    if not probabilities.any():
        return None
    totals = np.cumsum((probabilities / probabilities.max()) ** (1 / temperature))
    return int(totals.searchsorted(random.random() * totals[-1], "right"))


def refuse_foreign_state() -> NoReturn:
    raise StateError(
        "This state comes from another model, or is not a state; begin from this model's "
        "start(), and pass on the state that step() returns second."
    )


def _unpickle(kind: type[_Model], data: bytes) -> _Model:
    return kind._from_contents(container.from_bytes(data, "The pickled model"))


def refuse_single_line(lines: object) -> None:
    if isinstance(lines, str | bytes):
        raise TypeError(
            "Expected several lines but got one string. For one line, pass [line]; for a file, "
            "pass its lines, or give perplexity a pathlib.Path."
        )
