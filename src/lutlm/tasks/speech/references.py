"""Reading reference transcripts, and counting the word errors of hypotheses."""

from __future__ import annotations

import itertools
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lutlm.errors import LutlmWarning, TextError
from lutlm.support.arrays import Indices
from lutlm.tasks.speech import tables
from lutlm.tasks.speech.edge_numbers import FIRST, LAST, has_column_at, numbers_at, warn_of_numbers
from lutlm.tasks.speech.nbest import NBest
from lutlm.tasks.speech.tables import Row, words_of
from lutlm.text import sources
from lutlm.text.reading.decoding import ASCII_SPACE
from lutlm.text.tokenizing.tokenizers import split_at_spaces

_TEXT_NAMES = "reference", "ref", "groundtruth", "truth", "target", *tables.TEXT_NAMES
_SPHINX_SCORE = re.compile(r" -?\d+$")
_LONGEST_SPEAKER = 200
# sclite's STM: the id, a channel, a speaker, two times, perhaps <labels>, and the words.
_STM = re.compile(
    r"\s*(\S+)\s+(?:\d+|[A-Z]|NA)\s+\S+\s+[\d.]+\s+\d*\.\d+(?:\s+<(?:\S*,\S*|[oO])>)?(\s.*|)"
)
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


@dataclass(frozen=True)
class Errors:
    """Word errors for each hypothesis."""

    counts: NDArray[np.int64]
    reference_words: int

    def rate(self, chosen: Indices) -> float:
        return 100 * int(self.counts[chosen].sum()) / self.reference_words


def count_errors(nbest: NBest, path: Path, encoding: str | None = None) -> Errors:
    """Against a file whose lines are an utterance's id and its words."""
    from rapidfuzz.distance import Levenshtein  # too slow to import for every command

    name, references = sources.describe([path]), dict[str, list[str]]()
    for number, (utterance, *cells) in _rows(tables.read_lines(path, encoding), nbest, name):
        words = _compared(tables.transcript_of(cells))
        if references.setdefault(utterance, words) != words:
            raise TextError(f"{name}, line {number}: {utterance} has another reference; keep one.")
    if lacking := [utterance for utterance in nbest.utterances if utterance not in references]:
        remedy = "give the references that belong to it"
        if len(lacking) == len(nbest.utterances):
            remedy += ", each with its id first, or last and in brackets"
        raise TextError(
            f"{name} has no reference for {lacking[0]}, and lacks {len(lacking):,} of "
            f"{nbest.name} in all; {remedy}."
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
    counts = map(Levenshtein.distance, each, map(_compared, nbest.texts))
    return Errors(np.fromiter(counts, np.int64), sum(map(len, wanted)))


def _compared(transcript: str) -> list[str]:
    """Quotes around all the words may be a table's, which only one of the files has lost."""
    quoted = _QUOTED.fullmatch(transcript)
    return words_of(quoted[1].replace('""', '"') if quoted else transcript)


def _rows(lines: list[str], nbest: NBest, name: str) -> list[Row]:
    """Each is an id and then words. The file's form is the one in which most ids are found."""
    ids = set(nbest.utterances)
    stm = {n: _STM.fullmatch(x) for n, x in enumerate(lines, 1) if x.strip() and x[:2] != ";;"}
    if all(stm.values()):
        return [Row(n, [found[1], found[2].strip()]) for n, found in stm.items() if found]
    forms = {"\t": tables.rows_of(lines, "\t"), " ": list(_id_first(lines, ids))}
    forms["("] = list(_id_last(lines, ids))
    forms |= {delimiter: tables.rows_of(lines, delimiter) for delimiter in tables.DELIMITERS[1:]}
    form = max(forms, key=lambda each: _id_column(forms[each], ids)[1])
    rows, (column, _) = forms[form], _id_column(forms[form], ids)
    first = next((at for at, row in enumerate(rows) if row.cell(column) in ids), len(rows))
    for at, row in enumerate(rows[:first][: tables.OPENING_LINES]):
        texts = tables.named(row.cells, _TEXT_NAMES)
        if texts and tables.plain_name(row.cell(column)) in tables.ID_NAMES:
            rows, columns = [each for each in rows[at:] if each.cells != row.cells], texts[:1]
            rows = tables.with_surplus_joined(rows, texts[0], len(row.cells), lines, form, name)
            break
    else:
        others = [each for each in tables.filled_columns(rows) if each != column]
        columns = tables.columns_of_words(rows[first:] or rows, others, name)
    rows = [Row(row.number, [row.cell(column), *map(row.cell, columns)]) for row in rows]
    return _without_times(rows, nbest, name) if form == " " else rows


def _without_times(rows: list[Row], nbest: NBest, name: str) -> list[Row]:
    """A number beside every line's words was spoken if the recogniser heard such numbers too."""
    known = set(nbest.utterances)
    used = [row for row in rows if row.cells[0] in known]
    ids, lines = [row.cells[0] for row in used], [split_at_spaces(row.cell(1)) for row in used]
    for edge, rest in (FIRST, slice(1, None)), (LAST, slice(-1)):
        if not numbers_at(edge, lines):
            continue
        heard = sum(bool(numbers_at(edge, [words_of(nbest.texts[at])])) for at in nbest.firsts)
        if 2 * heard < len(known):
            is_column = has_column_at(edge, ids, lines)
            warn_of_numbers(name, edge, "left out" if is_column else "taken as a word")
            while has_column_at(edge, ids, lines):
                lines = [words[rest] for words in lines]
    kept = (Row(row.number, [row.cells[0], *words]) for row, words in zip(used, lines, strict=True))
    return [*kept, *(row for row in rows if row.cells[0] not in known)]


def _id_column(rows: list[Row], ids: Set[str]) -> tuple[int, int]:
    """And how many of the ids it holds."""
    found = {(column, cell) for row in rows for column, cell in enumerate(row.cells) if cell in ids}
    counts = Counter(sorted(column for column, _ in found))
    return counts.most_common(1)[0] if counts else (0, 0)


def _id_first(lines: Sequence[str], ids: Set[str]) -> Iterator[Row]:
    """Kaldi's form. An id may have spaces, if the list has it so."""
    lengths = sorted({each.count(" ") + 1 for each in ids}, reverse=True)
    for number, words in enumerate(map(split_at_spaces, lines), 1):
        if words and words != ['""']:
            length = next((n for n in lengths if " ".join(words[:n]) in ids), 1)
            yield Row(number, [" ".join(words[:length]), " ".join(words[length:])])


def _id_last(lines: Sequence[str], ids: Set[str]) -> Iterator[Row]:
    """sclite's trn form. ESPnet puts the speaker before the id, and Sphinx a score after it."""
    for number, line in enumerate(lines, 1):
        words, bracket, label = line.rstrip(ASCII_SPACE).rpartition("(")
        if bracket and label.endswith(")"):
            label = label[:-1].strip(ASCII_SPACE)
            endings = (label[dash.end() :] for dash in re.finditer("-", label[:_LONGEST_SPEAKER]))
            choices = itertools.chain([label, _SPHINX_SCORE.sub("", label)], endings)
            known = (each for each in choices if each in ids)
            yield Row(number, [next(known, label), words])


def _warn_if_cases_differ(references: list[list[str]], hypotheses: list[str], name: str) -> None:
    def shared(change: Callable[[str], str]) -> int:
        pairs = zip(references, map(words_of, hypotheses), strict=True)
        return sum(len({*map(change, one)} & {*map(change, other)}) for one, other in pairs)

    if shared(str.casefold) > 2 * shared(str):
        warnings.warn(
            f"The references in {name} differ from the hypotheses in letter case, which counts as "
            "an error in every word; change one of the files to match the other.",
            LutlmWarning,
            stacklevel=4,
        )
