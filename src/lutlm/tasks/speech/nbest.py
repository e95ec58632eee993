"""Reading n-best lists."""

from __future__ import annotations

import itertools
import math
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lutlm.errors import LutlmWarning, TextError
from lutlm.formats.fields import parse_number
from lutlm.support.arrays import Floats, Indices
from lutlm.tasks.speech import tables
from lutlm.tasks.speech.nbest_columns import Columns, find_columns
from lutlm.tasks.speech.nbest_layout import parse_rank
from lutlm.tasks.speech.nbest_rows import headings_and_rows
from lutlm.text import sources

_HUGE_SCORE = 1e30  # a recogniser's stand-in for infinity, which arithmetic would overflow on
# A score as PyTorch and NumPy print it. ESPnet's files have the first.
_PRINTED_NUMBER = re.compile(r"\b(?:tensor|np\.float\d\d)\((-?[\d.e+-]+|-inf)(?:, [^()]*)?\)")


class _Hypothesis(NamedTuple):
    rank: int
    score: float
    text: str


@dataclass(frozen=True)
class NBest:
    """Hypotheses by utterance, and by rank within each."""

    name: str
    utterances: list[str]
    firsts: Indices  # of each utterance's hypotheses
    scores: Floats
    texts: list[str]

    @property
    def sizes(self) -> Indices:
        return np.diff(self.firsts, append=len(self.texts))


def read_nbest(path: Path, encoding: str | None = None) -> NBest:
    """A line is an utterance's id, a rank, the recogniser's score and the words."""
    name, lists = sources.describe([path]), dict[str, list[_Hypothesis]]()
    lines = tables.read_lines(path, encoding)
    lines = [_PRINTED_NUMBER.sub(r"\1", line) if "(" in line else line for line in lines]
    if next(filter(None, map(str.strip, lines)), "").startswith(('{"', "[{")) or lines[:1] == ["["]:
        raise TextError(
            f"{name} is JSON; write a line for each hypothesis, with its id, rank, score and words."
        )
    headings, rows = headings_and_rows(lines, name)
    if not rows:
        raise TextError(f"{name} is empty: it has no hypotheses. Give an n-best list.")
    columns = find_columns(headings, rows, name)
    for row in rows:
        utterance, hypothesis = _parse_row(row, columns, name)
        lists.setdefault(utterance, []).append(hypothesis)
    for each in lists.values():
        each.sort(key=lambda hypothesis: hypothesis.rank)
    pairs = [pair for each in lists.values() for pair in itertools.pairwise(each)]
    if 2 * sum(later.score > earlier.score for earlier, later in pairs) > len(pairs):
        warnings.warn(
            f"In {name} the scores rise with the rank, as costs do, but a higher score is taken "
            "as better; if they are costs, negate them.",
            LutlmWarning,
            stacklevel=3,
        )
    if columns.rank is None:
        for each in lists.values():
            each.sort(key=lambda hypothesis: -hypothesis.score)
        if len(lists) > 1 and not pairs:
            warnings.warn(
                f"In {name} no two hypotheses have the same id, so there is nothing to choose. If "
                "an id ends in its rank, as Kaldi's do, give the rank a column of its own.",
                LutlmWarning,
                stacklevel=3,
            )
    hypotheses = list(itertools.chain.from_iterable(lists.values()))
    texts = [hypothesis.text for hypothesis in hypotheses]
    if not any(texts):
        warnings.warn(
            f"No hypothesis in {name} has any words; give them after the score.",
            LutlmWarning,
            stacklevel=3,
        )
    firsts = np.cumsum([0, *map(len, lists.values())])[:-1]
    scores = np.array([hypothesis.score for hypothesis in hypotheses])
    return NBest(name, list(lists), firsts, scores, texts)


def _parse_row(row: tables.Row, columns: Columns, name: str) -> tuple[str, _Hypothesis]:
    """The utterance's id, and the hypothesis. In a list with no ranks, each has the rank 0."""
    utterance = " ".join(filter(None, map(row.cell, columns.ids)))
    rank_cell = "0" if columns.rank is None else row.cell(columns.rank)
    score_cell = row.cell(columns.score)
    if (rank := parse_rank(rank_cell)) is None:
        fault = f"its rank is {rank_cell[:40]!r}"
    elif not utterance:
        fault = "it has no id"
    elif (score := parse_number(score_cell)) is None or not score < _HUGE_SCORE:
        fault = f"its score is {score_cell[:40]!r}"
    else:
        text = tables.transcript_of(map(row.cell, columns.words))
        return utterance, _Hypothesis(rank, score if score > -_HUGE_SCORE else -math.inf, text)
    raise TextError(
        f"{name}, line {row.number}: this is not an id, a whole-number rank, a score and the "
        f"words, since {fault}; give those four, separated by tabs."
    )
