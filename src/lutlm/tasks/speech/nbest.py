"""Reading n-best lists."""

from __future__ import annotations

import itertools
import math
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lutlm.errors import LutlmWarning, TextError
from lutlm.formats.fields import parse_number
from lutlm.support.arrays import Floats, Indices
from lutlm.tasks.speech import tables
from lutlm.tasks.speech.nbest_layout import fields_of, parse_rank
from lutlm.text import sources

_HUGE_SCORE = 1e30  # a recogniser's stand-in for infinity, which arithmetic would overflow on
# A score as PyTorch and NumPy print it. ESPnet's files have the first.
_PRINTED_NUMBER = re.compile(r"\b(?:tensor|np\.float\d\d)\((-?[\d.e+-]+|-inf)(?:, [^()]*)?\)")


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
    name, lists = sources.describe([path]), dict[str, list[tuple[int, float, str]]]()
    lines = tables.read_lines(path, encoding)
    lines = [_PRINTED_NUMBER.sub(r"\1", line) if "(" in line else line for line in lines]
    if next(filter(None, map(str.strip, lines)), "").startswith(('{"', "[{")) or lines[:1] == ["["]:
        raise TextError(
            f"{name} is JSON; write a line for each hypothesis, with its id, rank, score and words."
        )
    if not (found := fields_of(lines, name)):
        raise TextError(f"{name} is empty: it has no hypotheses. Give an n-best list.")
    for fields in found:
        rank = 0 if fields.rank is None else parse_rank(fields.rank)
        score = parse_number(fields.score)
        if not fields.utterance or rank is None or score is None or not score < _HUGE_SCORE:
            fault = f"its score is {fields.score[:40]!r}" if fields.utterance else "it has no id"
            if rank is None:
                fault = f"its rank is {str(fields.rank)[:40]!r}"
            raise TextError(
                f"{name}, line {fields.number}: this is not an id, a whole-number rank, a score "
                f"and the words, since {fault}; give those four, separated by tabs."
            )
        score = score if score > -_HUGE_SCORE else -math.inf
        text = tables.transcript_of(fields.words)
        lists.setdefault(fields.utterance, []).append((rank, score, text))
    for each in lists.values():
        each.sort(key=lambda row: row[0])
    pairs = [pair for each in lists.values() for pair in itertools.pairwise(each)]
    if 2 * sum(later[1] > earlier[1] for earlier, later in pairs) > len(pairs):
        warnings.warn(
            f"In {name} the scores rise with the rank, as costs do, but a higher score is taken "
            "as better; if they are costs, negate them.",
            LutlmWarning,
            stacklevel=3,
        )
    if found[0].rank is None:
        for each in lists.values():
            each.sort(key=lambda row: -row[1])
        if len(lists) > 1 and not pairs:
            warnings.warn(
                f"In {name} no two hypotheses have the same id, so there is nothing to choose. If "
                "an id ends in its rank, as Kaldi's do, give the rank a column of its own.",
                LutlmWarning,
                stacklevel=3,
            )
    rows = list(itertools.chain.from_iterable(lists.values()))
    if not any(text for _, _, text in rows):
        warnings.warn(
            f"No hypothesis in {name} has any words; give them after the score.",
            LutlmWarning,
            stacklevel=3,
        )
    firsts = np.cumsum([0, *map(len, lists.values())])[:-1]
    scores = np.array([score for _, score, _ in rows])
    return NBest(name, list(lists), firsts, scores, [text for _, _, text in rows])
