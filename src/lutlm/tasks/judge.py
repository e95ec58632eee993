"""Scoring text that the model was not made for, and noticing when it does not fit."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lutlm.arrays import Floats
from lutlm.errors import LutlmWarning, require_at_least, require_choice
from lutlm.model import LanguageModel

CASES: dict[str, Callable[[str], str]] = {"lower": str.lower, "upper": str.upper}
_ENOUGH_TOKENS = 1000  # to judge by before the text has ended
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 1000


def require_case(case: str | None) -> None:
    if case is not None:
        require_choice("case", case, tuple(CASES))


class Verdicts(NamedTuple):
    """For each line. `tokens` counts its `</s>`."""

    log10_probs: Floats
    tokens: Floats
    unknown: Floats


class Judge:
    """Scores lines, and warns once if most of their tokens are unknown."""

    def __init__(self, model: LanguageModel, case: str | None = None, threads: int = 1) -> None:
        require_case(case)
        require_at_least("The number of threads", threads, 1)
        self._model, self._case, self._threads = model, case, threads
        self._tokens = self._unknown = 0
        self._sample: list[str] = []
        self._warned = False

    def score_documents(self, documents: list[list[str]]) -> Verdicts:
        """A document is some lines that are not blank, or one that is."""
        lines = [line for document in documents for line in document]
        firsts = np.cumsum([0, *map(len, documents)])[:-1]
        verdicts = Verdicts(*(np.add.reduceat(each, firsts) for each in self.score(lines)))
        if not self._model._carries_state or not lines:
            return verdicts
        ids, stops = self._model._lexicon.encode(self._cased(lines))
        ends = stops[np.append(firsts[1:], len(lines)) - 1]
        return verdicts._replace(log10_probs=self._model._score_ids(ids, ends))

    def score(self, lines: list[str]) -> Verdicts:
        self._sample = [line[:_SAMPLE_CHARACTERS] for line in lines[:_SAMPLE_LINES]] or self._sample
        parts = self._model._score_in_parts(self._cased(lines), self._threads)
        columns = ([part.log10_probs, part.tokens, part.unknown] for part in parts)
        verdicts = Verdicts(*np.concatenate([np.zeros((3, 0)), *columns], axis=1))
        self._tokens += int(verdicts.tokens.sum()) - len(lines)
        self._unknown += int(verdicts.unknown.sum())
        if self._tokens >= _ENOUGH_TOKENS:
            self.finish()
        return verdicts

    def finish(self) -> None:
        if self._warned or 2 * self._unknown <= self._tokens:
            return
        self._warned = True
        noun = "words" if self._model._lexicon.tokenizer.unit == "word" else "tokens"
        rates = {name: self._unknown_rate(change) for name, change in CASES.items()}
        best = min(rates, key=rates.__getitem__)
        remedy = "Check that the text has the language and spelling that the model was trained on."
        if rates[best] < 0.5:
            remedy = (
                f"The cause is letter case: the model knows {best} case, so give --case {best}."
            )
        warnings.warn(
            f"{self._unknown / self._tokens:.0%} of the {noun} are unknown to the model, so its "
            f"scores mean little. {remedy}",
            LutlmWarning,
            stacklevel=3,
        )

    def _cased(self, lines: list[str]) -> list[str]:
        return list(map(CASES[self._case], lines)) if self._case else lines

    def _unknown_rate(self, change: Callable[[str], str]) -> float:
        lexicon = self._model._lexicon
        ids, stops = lexicon.encode(map(change, self._sample))
        tokens = len(ids) - len(stops)
        return int((ids == lexicon.unknown).sum()) / tokens if tokens else 1.0
