"""`LanguageModel`: all that a user can ask of a model, written once for every kind."""

from __future__ import annotations

import operator
import os
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm.core import container
from lutlm.core.evaluating import evaluate_text, score_lines
from lutlm.core.hooks import DEFAULT_MAX_TOKENS, ModelHooks, State
from lutlm.core.sampling import sample_sentence
from lutlm.core.scores import Evaluation, Lines, in_parts
from lutlm.errors import LutlmWarning, OptionError, require_at_least
from lutlm.support.arrays import highest
from lutlm.text import sources

_OTHER_FORMATS = ".arpa", ".arpabo", ".fst.txt", ".att", ".dot", ".gv"


class LanguageModel(ModelHooks):
    """A distribution over sentences. A model never changes, so any number of threads may share one.

    Get one from `lutlm.train`, `lutlm.load`, `lutlm.from_functions`, `lutlm.automata` or
    `lutlm.rnn`.
    """

    @property
    def vocabulary(self) -> tuple[str, ...]:
        """Every token that the model can predict, `</s>` included. `in` and `index` are quick."""
        return self._vocabulary.tokens

    def tokenize(self, line: str | bytes) -> list[str]:
        """The tokens that `score` steps through before `</s>`."""
        return self._vocabulary.tokenizer.split(sources.as_text(line))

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
        steps = list(map(self.step, *paired(states, tokens)))
        return np.array([each for each, _ in steps], np.float64), [state for _, state in steps]

    def score(self, line: str | bytes) -> float:
        """The log10 probability of a line, from `<s>` through `</s>`.

        It is -inf if the line is impossible. `<s>` is passed over, and in a model of words a `</s>`
        inside the line ends one sentence and starts the next.
        """
        return float(score_lines(self, [sources.as_text(line)]).log10_probs[0])

    def score_batch(self, lines: Lines, threads: int = 1) -> NDArray[np.float64]:
        """`score` for each line, much faster, and with the same result on any number of threads.

        It releases the GIL.
        """
        refuse_single_line(lines)
        parts = in_parts(lambda part: score_lines(self, part).log10_probs, lines, threads)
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
        probabilities = self.distribution(state)
        likeliest = highest(probabilities, count).tolist()
        return [(self.vocabulary[token], probabilities.item(token)) for token in likeliest]

    def complete(self, text: str | bytes, count: int = 3) -> list[tuple[str, float]]:
        """The likeliest whole words to continue a text, spelt as they would be typed there.

        If the text ends inside a word, they are that word finished. Each has its probability of
        coming at that place.

        That probability is the sum over the tokens that are the word, such as `said` and
        `said,`. Inside a sentence, a token in another case counts a hundredth. A straight
        apostrophe and a curly one match each other. No word comes twice, and none has the space
        that it may need before it.

        A line end starts a new sentence. So does a full stop, for a model that has learnt from
        one sentence a line. A model of words that folds text knows one spelling for each folded
        word; one of subwords or characters cannot put back what it has folded. The first call
        sorts the vocabulary.
        """
        require_at_least("The number of words", count, 0)
        self._vocabulary.require_spellings("it cannot suggest any")
        text, count = sources.as_text(text), min(operator.index(count), sys.maxsize)
        return self._vocabulary.completer.complete(
            self._native or self, self._traits.forgets, text, count
        )

    def sample(
        self,
        seed: int | np.random.Generator | None = None,
        *,
        prefix: str = "",
        temperature: float = 1.0,
        max_tokens: int = DEFAULT_MAX_TOKENS,
    ) -> str:
        """Draw a sentence that starts with `prefix`, cut off after `max_tokens` more tokens.

        A sentence that is cut off at 10,000 tokens or more gives a warning. With the text unit,
        `<unk>` is never drawn. The default model needs the whole distribution for each token at a
        `temperature` above 1, and is then slower.
        """
        return sample_sentence(self, seed, prefix, temperature, max_tokens)

    def info(self) -> dict[str, Any]:
        """The model's kind, unit, vocabulary size, bytes when saved, and its kind's own facts."""
        return {
            "kind": self.kind,
            "unit": self._vocabulary.tokenizer.unit,
            "vocabulary": len(self.vocabulary),
            **({} if self._traits.wrapped else {"bytes": container.size(self._to_contents())}),
            **(
                {"fold": list(steps)} if (steps := self._vocabulary.tokenizer.folding.steps) else {}
            ),
            **({"speller": True} if self._vocabulary.speller else {}),
            **({"carries_state": True} if self._traits.carries_state else {}),
            **self._details(),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.lutlm` file. If that fails, any file already at `path` is left whole."""
        if (name := Path(path).name).lower().removesuffix(".gz").endswith(_OTHER_FORMATS):
            warnings.warn(
                f"{name} is saved as a .lutlm file, whatever its name; for the format that the "
                "name suggests, call lutlm.formats.write.",
                LutlmWarning,
                stacklevel=2,
            )
        container.write(Path(path), self._to_contents())

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (type(self), container.to_bytes(self._to_contents()))

    def __repr__(self) -> str:
        unit = self._vocabulary.tokenizer.unit
        return f"<lutlm {self.kind} over {len(self.vocabulary):,} {unit} tokens>"


def _source_of(lines: Lines | os.PathLike[str]) -> sources.Resolved:
    refuse_single_line(lines)
    return [lines] if isinstance(lines, os.PathLike) else lines


def paired(
    states: Iterable[State], tokens: Iterable[str]
) -> tuple[tuple[State, ...], tuple[str, ...]]:
    refuse_single_line(tokens)
    states, tokens = tuple(states), tuple(tokens)
    if len(states) != len(tokens):
        raise OptionError(
            f"There are {len(states)} states and {len(tokens)} tokens; give a token for each."
        )
    return states, tokens


def _unpickle(kind: type[LanguageModel], data: bytes) -> LanguageModel:
    return kind._from_contents(container.from_bytes(data, "The pickled model"))


def refuse_single_line(lines: object) -> None:
    if isinstance(lines, str | bytes):
        raise TypeError(
            "Expected several lines but got one string. For one line, pass [line]; for a file, "
            "pass its lines, or give perplexity a pathlib.Path."
        )
