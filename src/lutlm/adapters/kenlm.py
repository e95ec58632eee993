"""The API of KenLM's Python module, for any lutlm model: `from lutlm.adapters import kenlm`."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import lutlm.core.model
from lutlm.adapters._words import WordScorer
from lutlm.core.hooks import refuse_foreign_state
from lutlm.core.scores import Evaluation
from lutlm.errors import LutlmError
from lutlm.formats.reading import ModelSource, as_loaded
from lutlm.support import extension
from lutlm.text.sources import as_text
from lutlm.text.tokenizing.tokenizers import END, split_at_spaces
from lutlm.text.vocabulary import OUTSIDE

__all__ = [
    "ARPALoadComplain",
    "Config",
    "FullScoreReturn",
    "LanguageModel",
    "LoadMethod",
    "Model",
    "State",
]

_COUNT_BYTES = 2  # the last of a native context, which count its words


class LoadMethod:
    LAZY, POPULATE_OR_LAZY, POPULATE_OR_READ, READ, PARALLEL_READ = range(5)


class ARPALoadComplain:
    ALL, EXPENSIVE, NONE = range(3)


@dataclass
class Config:
    """Accepted so that programs run unchanged. No setting has any effect."""

    load_method: int = LoadMethod.POPULATE_OR_READ
    show_progress: bool = True
    arpa_complain: int = ARPALoadComplain.ALL


@dataclass(frozen=True)
class FullScoreReturn:
    log_prob: float
    ngram_length: int
    oov: bool


@functools.total_ordering
class State:
    """A holder that a model writes into. A new one is the empty context of any model."""

    _context: Any = None  # a `Context`, or the bytes that the native calls write

    def __eq__(self, other: object) -> bool:
        return self._value() == other._value() if isinstance(other, State) else NotImplemented

    def __lt__(self, other: State) -> bool:
        return repr(self._value()) < repr(other._value())

    def __hash__(self) -> int:
        return hash(self._value())

    def __copy__(self) -> State:
        twin = type(self)()
        twin._context = self._context  # which never changes
        return twin

    def __deepcopy__(self, memo: object = None) -> State:
        return self.__copy__()

    def _value(self) -> object:
        if isinstance(self._context, bytes):
            return self._context[:-_COUNT_BYTES]
        return self._context and (self._context.state, self._context.opens)


class _PythonCalls:
    """For any model. `KenlmCalls` in `native/python/stepping.cpp` is its twin for plain words."""

    def __init__(self, scorer: WordScorer) -> None:
        self._scorer = scorer

    def total(self, sentence: str, bos: bool, eos: bool) -> float:
        if not _is_line(sentence, bos, eos):
            return _total_of(self.full_scores(sentence, bos, eos))
        plain = sentence if self._scorer.by_word else " ".join(split_at_spaces(sentence))
        return self._scorer.model.score(plain)

    def full_scores(self, sentence: str, bos: bool, eos: bool) -> Iterator[tuple[float, int, bool]]:
        context = self._scorer.start if bos else self._scorer.empty
        for word in split_at_spaces(sentence) + [END] * eos:
            log_prob, context, length, unknown = self._scorer.score(context, word)
            yield log_prob, length, unknown

    def begin_sentence(self, state: State) -> None:
        state._context = self._scorer.start

    def base_score(self, in_state: State, word: str, out_state: State) -> float:
        return self.base_full_score(in_state, word, out_state)[0]

    def base_full_score(
        self, in_state: State, word: str, out_state: State
    ) -> tuple[float, int, bool]:
        scorer = self._scorer
        if isinstance(in_state._context, bytes):
            refuse_foreign_state()
        result = scorer.score(in_state._context or scorer.empty, as_text(word))
        out_state._context = None if result.context == scorer.empty else result.context
        return result.log10_prob, result.length, result.unknown


class _LoadError(LutlmError, OSError):
    """KenLM's callers expect an OSError."""


class Model:
    """Takes a file in any format that `lutlm.load` reads, or a model.

    It scores words, as KenLM does. A model of characters or subwords cuts each word itself.
    For an assembly, n-grams or a KenLM binary, of words and without folding, the calls are native.
    For any other model they go through Python, and lutlm's own calls are faster.

    A model with no limit to its context has the `order` 1,000, and an `ngram_length` that counts
    all the words so far. An assembly's empty context is the state after `<s> <unk>`. Unlike
    KenLM's, totals go on past a NUL character, and are summed in float64 unless the model is a
    KenLM binary.
    """

    def __init__(self, path: ModelSource, config: Config | None = None) -> None:
        self.path = (
            b""
            if isinstance(path, lutlm.core.model.LanguageModel)
            else os.fsencode(os.path.abspath(path))
        )
        try:
            self._scorer = WordScorer(as_loaded(path, may_get_pieces=True))
        except LutlmError as error:
            raise _LoadError(str(error)) from error
        self._calls = _calls_for(self._scorer)

    @property
    def order(self) -> int:
        return self._scorer.order

    def score(self, sentence: str | bytes, bos: bool = True, eos: bool = True) -> float:
        sentence = as_text(sentence)
        if type(self).full_scores is not Model.full_scores and not _is_line(sentence, bos, eos):
            return _total_of(self.full_scores(sentence, bos, eos))
        return self._calls.total(sentence, bool(bos), bool(eos))

    def full_scores(
        self, sentence: str | bytes, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[float, int, bool]]:
        yield from self._calls.full_scores(as_text(sentence), bool(bos), bool(eos))

    def perplexity(self, sentence: str | bytes) -> float:
        words = len(split_at_spaces(as_text(sentence)))
        return Evaluation(self.score(sentence), words + 1, 0).perplexity

    def BeginSentenceWrite(self, state: State) -> None:
        self._calls.begin_sentence(state)

    def NullContextWrite(self, state: State) -> None:
        state._context = None

    def BaseScore(self, in_state: State, word: str, out_state: State) -> float:
        return self._calls.base_score(in_state, word, out_state)

    def BaseFullScore(self, in_state: State, word: str, out_state: State) -> FullScoreReturn:
        return FullScoreReturn(*self._calls.base_full_score(in_state, word, out_state))

    def __contains__(self, word: str | bytes) -> bool:
        return self._scorer.knows(as_text(word))

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.path or self._scorer.model,)

    def __repr__(self) -> str:
        return f"<Model from {os.path.basename(self.path) or self._scorer.model!r}>"


class LanguageModel(Model):
    """KenLM's older name for `Model`."""


def _calls_for(scorer: WordScorer) -> _PythonCalls | extension.core.KenlmCalls:
    model: Any = scorer.model
    if model._native is None or not scorer.by_word or model._vocabulary.unknown == OUTSIDE:
        return _PythonCalls(scorer)
    parts = model._native, model._vocabulary.native, model._fingerprint
    return extension.core.KenlmCalls(*parts, as_text, refuse_foreign_state, scorer.order)


def _is_line(sentence: str, bos: bool, eos: bool) -> bool:
    """Whether `LanguageModel.score` gives its total. That takes markers otherwise."""
    return bos and eos and "s>" not in sentence


def _total_of(scores: Iterator[tuple[float, int, bool]]) -> float:
    return sum((log_prob for log_prob, _, _ in scores), 0.0)
