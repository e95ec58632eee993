"""Scoring text that the model was not made for, and noticing when it does not fit."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lutlm.core.evaluating import score_lines
from lutlm.core.model import LanguageModel
from lutlm.core.scores import in_parts
from lutlm.errors import require_choice, require_threads
from lutlm.support.arrays import Floats
from lutlm.tasks.measures import Documents, with_plain_spaces
from lutlm.text.id_arrays import Ids, Stops
from lutlm.text.mismatch import (
    DOTLESS_I,
    DOTTED_CAPITAL_I,
    ENOUGH_TOKENS,
    MismatchCheck,
    warn_of_unknown,
)
from lutlm.text.sources import lines_in

CASES: dict[str, Callable[[str], str]] = {"lower": str.lower, "upper": str.upper}
# What Turkish and Azerbaijani do first, and the letter that shows a model to know their way.
_TURKISH = {
    "lower": (str.maketrans({"I": DOTLESS_I, DOTTED_CAPITAL_I: "i"}), DOTLESS_I),
    "upper": (str.maketrans({"i": DOTTED_CAPITAL_I}), DOTTED_CAPITAL_I),
}
_TURKISH_SHARE = 0.005  # of a vocabulary; a few names in another language's stay below it
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 1000


def require_case(case: str | None) -> None:
    if case is not None:
        require_choice("case", case, tuple(CASES))


class LineTotals(NamedTuple):
    """For each line. `tokens` counts its `</s>`."""

    log10_probs: Floats
    tokens: Floats
    unknown: Floats


class Measures(NamedTuple):
    """For each document. The shares are of its tokens, and are 0 unless they are asked for."""

    perplexity: Floats
    unknown_share: Floats
    repeated_share: Floats


class _Part(NamedTuple):
    ids: Ids
    lengths: Stops
    log10_probs: Floats  # of each line
    spellings: Floats  # of each unknown token
    unknown: list[str]


class Scorer:
    """Scores lines, and warns once if most of their tokens are unknown."""

    def __init__(self, model: LanguageModel, case: str | None = None, threads: int = 1) -> None:
        require_case(case)
        require_threads(threads)
        self._model, self._case, self._threads = model, case, threads
        self._tokens = self._unknown = 0
        self._sample: list[str] = []
        self._warned = False
        self._mismatch = MismatchCheck(model._vocabulary)

    def sentences_in(self, document: str) -> list[str]:
        """To give datatrove's figures, n-grams with its folding take a document as one sentence."""
        vocabulary = self._model._vocabulary
        is_ccnet = "ccnet" in vocabulary.tokenizer.folding.steps and vocabulary.speller is None
        return [document] if is_ccnet else lines_in(document)

    def measure(self, documents: list[list[str]], with_shares: bool = False) -> Measures:
        """A document is some lines that are not blank, or one that is.

        Its perplexity pays for spelling its unknown words, if the model has a speller.
        """
        if not documents:
            return Measures(*np.zeros((3, 0)))
        model, lines = self._model, [line for document in documents for line in document]
        parts = list(in_parts(self._score_part, self._cased(lines), self._threads))
        *columns, unknown = zip(*parts, strict=True)
        ids, lengths, totals, spellings = map(np.concatenate, columns)
        firsts = np.cumsum([0, *map(len, documents)])[:-1]
        vocabulary, stops = model._vocabulary, np.add.reduceat(lengths, firsts).cumsum()
        text = Documents(vocabulary, ids, stops, [word for part in unknown for word in part])
        totals = (
            model._score_ids(ids, stops)
            if model._traits.carries_state
            else np.add.reduceat(totals, firsts)
        )
        self._count(lines, len(ids), len(text.unknown))
        with np.errstate(over="ignore"):
            perplexities = 10.0 ** (-(totals + text.sum_for_unknown(spellings)) / text.lengths())
        if not with_shares:
            return Measures(perplexities, *np.zeros((2, len(documents))))
        return Measures(perplexities, text.unknown_shares(), text.repeated_shares())

    def score(self, lines: list[str]) -> LineTotals:
        parts = in_parts(
            functools.partial(score_lines, self._model), self._cased(lines), self._threads
        )
        columns = ([part.log10_probs, part.tokens, part.unknown] for part in parts)
        totals = LineTotals(*np.concatenate([np.zeros((3, 0)), *columns], axis=1))
        self._count(lines, int(totals.tokens.sum()), int(totals.unknown.sum()))
        return totals

    def finish(self) -> None:
        if self._warned or self._mismatch.warned or 2 * self._unknown <= self._tokens:
            return
        self._warned = True
        rates = {name: self._unknown_rate(change) for name, change in CASES.items()}
        best = min(rates, key=rates.__getitem__)
        remedy = f"The cause is letter case: the model knows {best} case, so give --case {best}."
        share = self._unknown / self._tokens
        warn_of_unknown(self._model._vocabulary, share, remedy if rates[best] < 0.5 else None)

    def _score_part(self, lines: list[str]) -> _Part:
        model, vocabulary, unknown = self._model, self._model._vocabulary, list[str]()
        ids, stops = vocabulary.encode(with_plain_spaces(vocabulary, lines), unknown)
        totals = np.zeros(0) if model._traits.carries_state else model._score_ids(ids, stops)
        speller = vocabulary.speller
        spellings = speller.log10_probs(unknown) if speller else np.zeros(len(unknown))
        return _Part(ids, np.diff(stops, prepend=0), totals, spellings, unknown)

    def _count(self, lines: list[str], tokens: int, unknown: int) -> None:
        self._sample = [line[:_SAMPLE_CHARACTERS] for line in lines[:_SAMPLE_LINES]] or self._sample
        self._tokens += tokens - len(lines)
        self._unknown += unknown
        if self._tokens >= ENOUGH_TOKENS:
            self.finish()

    def _cased(self, lines: list[str]) -> list[str]:
        cased = list(map(CASES[self._case], lines)) if self._case else lines
        if self._case and self._knows_turkish:
            change, letters = CASES[self._case], _TURKISH[self._case][0]
            composed = (line.replace("I\u0307", DOTTED_CAPITAL_I) for line in lines)
            cased = self._better_known(cased, [change(x.translate(letters)) for x in composed])
        self._mismatch.see(cased)
        return cased

    @functools.cached_property
    def _knows_turkish(self) -> bool:
        tokens, letter = self._model._vocabulary.tokens, _TURKISH[str(self._case)][1]
        return sum(letter in token for token in tokens) > _TURKISH_SHARE * len(tokens)

    def _better_known(self, usual: list[str], turkish: list[str]) -> list[str]:
        """For each line, the spelling with fewer unknown tokens, or else the likelier one."""
        places = [at for at, line in enumerate(usual) if line != turkish[at]]
        both = [lines[at] for at in places for lines in (usual, turkish)]
        parts = in_parts(functools.partial(score_lines, self._model), both, self._threads)
        ranks = [x for part in parts for x in zip(part.unknown, -part.log10_probs, strict=True)]
        for at, usual_rank, turkish_rank in zip(places, ranks[::2], ranks[1::2], strict=True):
            if usual_rank < turkish_rank:
                turkish[at] = usual[at]
        return turkish

    def _unknown_rate(self, change: Callable[[str], str]) -> float:
        vocabulary = self._model._vocabulary
        ids, stops = vocabulary.encode(map(change, self._sample))
        tokens = len(ids) - len(stops)
        return int((ids == vocabulary.unknown).sum()) / tokens if tokens else 1.0
