"""Reading n-best lists and their reference transcripts."""

from __future__ import annotations

import itertools
import math
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lutlm.arrays import Floats, Indices
from lutlm.errors import LutlmWarning, TextError
from lutlm.formats.fields import is_index, parse_number
from lutlm.text import sources
from lutlm.text.decoding import ASCII_SPACE
from lutlm.text.paths import read_batches
from lutlm.text.tokenizers import split_at_spaces

_SPACES = re.compile(f"[{ASCII_SPACE}]+")
_HUGE_SCORE = 1e30  # a recogniser's stand-in for infinity, which arithmetic would overflow on
_ZERO_DECIMALS = re.compile(r"[.,]0+$")  # as pandas writes a column of whole numbers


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


@dataclass(frozen=True)
class Errors:
    """Word errors for each hypothesis."""

    counts: NDArray[np.int64]
    reference_words: int

    def rate(self, chosen: Indices) -> float:
        return 100 * int(self.counts[chosen].sum()) / self.reference_words


def read_nbest(path: Path) -> NBest:
    """A line is an utterance's id, a rank, the recogniser's score and the words."""
    name, lists = sources.describe([path]), dict[str, list[tuple[int, float, str]]]()
    for position, (number, line) in enumerate(_lines(path)):
        utterance, rank, score_field, text = [*_SPACES.split(line, maxsplit=3), "", "", ""][:4]
        rank, score = _ZERO_DECIMALS.sub("", rank), parse_number(score_field)
        if "\t" in text and parse_number(text.partition("\t")[0]) is not None:
            raise TextError(
                f"{name}, line {number}: there is a second score before the words; add the scores "
                "up, so that a line has four fields."
            )
        if is_index(rank) and score is not None and score < _HUGE_SCORE:
            score = score if score > -_HUGE_SCORE else -math.inf
            lists.setdefault(utterance, []).append((int(rank), score, text))
        elif position or is_index(rank) or score is not None:  # else it is a row of headings
            raise TextError(
                f"{name}, line {number}: this is not an id, a whole-number rank, a score and the "
                "words; give those four, separated by tabs."
            )
    if not lists:
        raise TextError(f"{name} is empty: it has no hypotheses. Give an n-best list.")
    for each in lists.values():
        each.sort(key=lambda row: row[0])
    rows = list(itertools.chain.from_iterable(lists.values()))
    firsts = np.cumsum([0, *map(len, lists.values())])[:-1]
    scores = np.array([score for _, score, _ in rows])
    pairs = [pair for each in lists.values() for pair in itertools.pairwise(each)]
    if 2 * sum(later[1] > earlier[1] for earlier, later in pairs) > len(pairs):
        warnings.warn(
            f"In {name} the scores rise with the rank, as costs do, but a higher score is taken "
            "as better; if they are costs, negate them.",
            LutlmWarning,
            stacklevel=3,
        )
    return NBest(name, list(lists), firsts, scores, [text for _, _, text in rows])


def count_errors(nbest: NBest, path: Path) -> Errors:
    """Against a file whose lines are an utterance's id and its words."""
    from rapidfuzz.distance import Levenshtein  # too slow to import for every command

    name, references = sources.describe([path]), dict[str, list[str]]()
    for number, line in _lines(path):
        utterance, *words = split_at_spaces(line)
        if references.setdefault(utterance, words) != words:
            raise TextError(f"{name}, line {number}: {utterance} has another reference; keep one.")
    if lacking := [utterance for utterance in nbest.utterances if utterance not in references]:
        raise TextError(
            f"{name} has no reference for {lacking[0]}, and lacks {len(lacking):,} of "
            f"{nbest.name} in all; give the references that belong to it."
        )
    if spare := len(references) - len(nbest.utterances):
        warnings.warn(
            f"{nbest.name} has no hypotheses for {spare:,} of the references in {name}; the word "
            "error rate leaves those out.",
            LutlmWarning,
            stacklevel=3,
        )
    wanted = [references[utterance] for utterance in nbest.utterances]
    if not any(wanted):
        raise TextError(f"{name} has no words; give each utterance's id and then its words.")
    _warn_if_cases_differ(wanted, [nbest.texts[first] for first in nbest.firsts], name)
    each = itertools.chain.from_iterable(map(itertools.repeat, wanted, nbest.sizes.tolist()))
    counts = map(Levenshtein.distance, each, map(split_at_spaces, nbest.texts))
    return Errors(np.fromiter(counts, np.int64), sum(map(len, wanted)))


def _warn_if_cases_differ(references: list[list[str]], hypotheses: list[str], name: str) -> None:
    def shared(change: Callable[[str], str]) -> int:
        pairs = zip(references, map(split_at_spaces, hypotheses), strict=True)
        return sum(len({*map(change, one)} & {*map(change, other)}) for one, other in pairs)

    if shared(str.casefold) > 2 * shared(str):
        warnings.warn(
            f"The references in {name} differ from the hypotheses in letter case, which counts as "
            "an error in every word; change one of the files to match the other.",
            LutlmWarning,
            stacklevel=4,
        )


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(itertools.chain.from_iterable(read_batches(path)), 1):
        if (line := line.strip(ASCII_SPACE)).startswith('"'):
            line = "\t".join(map(_unquoted, line.split("\t"))).strip(ASCII_SPACE)
        if line:
            yield number, line


def _unquoted(field: str) -> str:
    """R and spreadsheets may put each field of a table in quotes."""
    is_quoted = len(field) > 1 and field[0] == field[-1] == '"'
    return field[1:-1].replace('""', '"') if is_quoted else field
