"""Finding the ids, ranks, scores and words of an n-best list, however its columns are laid out."""

from __future__ import annotations

import itertools
import math
import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

from lutlm.errors import LutlmWarning, TextError
from lutlm.formats.fields import is_index, parse_number
from lutlm.tasks.speech import tables
from lutlm.tasks.speech.edge_numbers import FIRST, LAST, has_column_at, numbers_at, warn_of_numbers
from lutlm.tasks.speech.tables import OPENING_LINES, Row, looks_like_score, named
from lutlm.text.reading.decoding import ASCII_SPACE
from lutlm.text.tokenizing.tokenizers import split_at_spaces

_RANK_NAMES = "rank", "nbest", "n", "hypid", "hypothesisid", "hypidx", "beam", "position", "k"
_TOTAL_NAMES = "score", "totalscore", "total"
_SCORE_NAMES = (
    *_TOTAL_NAMES,
    *("asrscore", "sumlogprob", "logprob", "loglikelihood", "avglogprob"),
    *("amscore", "acousticscore", "acoustic", "am"),
)
# Beside one of the first, `text` is the reference.
_TEXT_NAMES = "hypothesis", "hyp", "hyptext", "predtext", "prediction", *tables.TEXT_NAMES
_INDEX_NAMES = "", "index", "unnamed0"  # of the column that pandas and R number the rows in
_SUMMARY_NAMES = "total", "totals", "grandtotal", "sum", "average", "mean", "count"

_SPACES = re.compile(f"[{ASCII_SPACE}]+")
_ZERO_DECIMALS = re.compile(r"[.,]0+$")  # as pandas writes a column of whole numbers
_MOST_EXTRA_SCORES = 8


class Fields(NamedTuple):
    number: int  # of the line
    utterance: str
    rank: str | None  # None if the list has no ranks
    score: str
    words: list[str]  # the cells that hold them


def parse_rank(field: str) -> int | None:
    field = _ZERO_DECIMALS.sub("", field)
    return int(field) if is_index(field) else None


def fields_of(lines: list[str], name: str) -> list[Fields]:
    """Of each row that should be a hypothesis."""
    delimiter = _delimiter_of(lines[:OPENING_LINES])
    rows = tables.rows_of(lines, delimiter) if delimiter else _spaced_rows(lines)
    headings, rows = _without_headings(rows)
    rows = _without_summaries(rows)
    if not rows:
        return []
    if delimiter is None:
        headings, rows = _cut_at_spaces(headings, rows, name)
    elif delimiter == "\t" and _names_agree_with_usual(headings):
        rows = [row if _is_usual(row.cells) else _mended(row) for row in rows]
    if _opens_with_row_numbers(headings, rows):
        rows = [Row(row.number, row.cells[1:]) for row in rows]
    elif delimiter and (texts := named(headings, _TEXT_NAMES)):
        rows = tables.with_surplus_joined(rows, texts[0], len(headings), lines, delimiter, name)
    ids, rank, score, words = _columns(headings, rows, name)
    return [
        Fields(
            row.number,
            " ".join(filter(None, map(row.cell, ids))),
            None if rank is None else row.cell(rank),
            row.cell(score),
            [row.cell(column) for column in words],
        )
        for row in rows
    ]


def _is_number(cell: str) -> bool:
    return parse_number(cell) is not None


def _is_usual(cells: Sequence[str]) -> bool:
    """Whether it has an id, a rank and a score, in that order."""
    return len(cells) > 2 and parse_rank(cells[1]) is not None and _is_number(cells[2])


def _names_agree_with_usual(headings: Sequence[str]) -> bool:
    scores, texts = named(headings, _SCORE_NAMES), named(headings, _TEXT_NAMES)
    return len(headings) in (0, 4) and scores in ([], [2]) and texts in ([], [3])


def _are_headings(cells: Sequence[str]) -> bool:
    roles = tables.ID_NAMES, _RANK_NAMES, _SCORE_NAMES, _TEXT_NAMES
    return sum(bool(named(cells, names)) for names in roles) > 1 and not any(map(_is_number, cells))


def _is_comment(cells: Sequence[str]) -> bool:
    return cells[0][:2] in ("#", "# ") and not (_is_usual(cells) or _are_headings(cells))


def _delimiter_of(lines: list[str]) -> str | None:
    """None if it is white space of any kind, and the words are the rest of the line."""
    found = {delimiter: tables.rows_of(lines, delimiter) for delimiter in tables.DELIMITERS}
    for delimiter, rows in found.items():
        if any(_are_headings(row.cells) for row in rows) and any(
            _is_number(cell) for row in rows for cell in row.cells[1:]
        ):
            return delimiter
    spaced = _spaced_rows(lines)

    def fit(delimiter: str | None) -> tuple[int, bool, int]:
        """Spoken numbers may pass for a rank and a score, but they come after the true ones."""
        rows = spaced if delimiter is None else found[delimiter]
        ids = [cells[0] for _, cells in rows if _is_usual(cells)]
        if delimiter is not None:
            ids = [cells[0] for _, cells in rows if sum(map(_is_number, cells[1:])) > 1]
        return len(ids), bool(ids) and delimiter == "\t", -sum(map(len, ids))

    best = max((None, *found), key=fit)
    return "\t" if 2 * fit("\t")[0] > fit(best)[0] else best


def _spaced_rows(lines: list[str]) -> list[Row]:
    """If only quotes ever hold words together, they are a table's. Otherwise they are text."""
    spaced = [line.strip(ASCII_SPACE) for line in lines]
    if any(line.endswith('"') for line in spaced):
        rows = tables.rows_of(spaced, " ")
        inner = (cell for row in rows[1:] for cell in row.cells[2:-1])
        ends = (line.endswith('"') or len(split_at_spaces(line)) <= 4 for line in spaced)
        are_needed = any(" " in cell for row in rows for cell in row.cells) or spaced[0][:1] == '"'
        if (
            are_needed
            and all(ends)
            and all(map(_is_number, inner))
            and (rows[1:] or len(rows[0].cells) == 4)
        ):
            return rows
    return [Row(n, _SPACES.split(line)) for n, line in enumerate(spaced, 1) if line.strip('"\t')]


def _without_headings(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """Titles above the headings go too, as do the headings of lists that were joined."""
    rows = [row for row in rows if not _is_comment(row.cells)]
    opening = itertools.takewhile(lambda row: not _is_usual(row.cells), rows[:OPENING_LINES])
    at = next((at for at, row in enumerate(opening) if _are_headings(row.cells)), None)
    if at is None:
        first = rows[0].cells if rows else []
        counted = list(filter(None, first)) == [str(n) for n in range(sum(map(bool, first)))]
        if not (counted and len(first) > 3) and any(map(_is_number, first[1:3])):
            return [], rows
        at = 0
    headings = rows[at].cells if rows else []
    return headings, [row for row in rows[at:] if row.cells != headings]


def _without_summaries(rows: list[Row]) -> list[Row]:
    """A spreadsheet's last rows may hold totals: a label or none, and then only numbers."""
    while len(rows) > 1:
        label, *cells = rows[-1].cells
        if not all(not cell or _is_number(cell) for cell in cells):
            break
        is_named = tables.plain_name(label) in _SUMMARY_NAMES and label != rows[-2].cells[0]
        if not (is_named or _adds_up(rows)):
            break
        rows = rows[:-1]
    return rows


def _adds_up(rows: list[Row]) -> bool:
    *others, last = rows
    if len(others) < 3 or last.cells[0] == others[-1].cells[0]:
        return False
    pairs = (
        (parse_number(cell), sum(parse_number(row.cell(column)) or 0 for row in others))
        for column, cell in enumerate(last.cells)
        if column and (cell.startswith("-") or parse_rank(cell) is None)
    )
    sums = [total is None or math.isclose(total, own, rel_tol=1e-6) for total, own in pairs if own]
    return bool(sums) and all(sums) and parse_rank(last.cell(1)) not in (0, 1)


def _mended(row: Row) -> Row:
    """A row of a table in which a space was typed for a tab, or a tab twice."""
    cells = _SPACES.split(" ".join(row.cells), maxsplit=3)
    is_askew = len(row.cells) < 4 or not row.cells[1]
    return Row(row.number, cells) if is_askew and _is_usual(cells) else row


def _cut_at_spaces(headings: list[str], rows: list[Row], name: str) -> tuple[list[str], list[Row]]:
    """Joins the words into one cell, between the cells that come before and after them."""
    texts, scores = named(headings, _TEXT_NAMES), named(headings, _SCORE_NAMES)
    if texts and scores:
        before, after = texts[0], len(headings) - 1 - texts[0]
        joined = [_with_words_joined(row, before, after) for row in rows]
        numeric = [*named(headings, _RANK_NAMES)[:1], scores[0]]
        if all(tables.holds_numbers(joined, column) for column in numeric):
            return headings, joined
    before, after = 3 + _opens_with_row_numbers([], rows), 0
    ids = [row.cell(before - 3) for row in rows]
    for _ in range(_MOST_EXTRA_SCORES):
        words = [row.cells[before : len(row.cells) - after] for row in rows]
        if has_column_at(FIRST, ids, words):
            before += 1
        elif has_column_at(LAST, ids, words):
            after += 1
        else:
            break
    if edges := [edge for edge in (FIRST, LAST) if numbers_at(edge, words)]:
        warn_of_numbers(name, edges[0], "taken as a word")
    return [], [_with_words_joined(row, before, after) for row in rows]


def _with_words_joined(row: Row, before: int, after: int) -> Row:
    cells, stop = row.cells, max(before, len(row.cells) - after)
    return Row(row.number, [*cells[:before], " ".join(cells[before:stop]), *cells[stop:]])


def _opens_with_row_numbers(headings: list[str], rows: list[Row]) -> bool:
    """And with no heading for them, as from R, or from pandas when it writes none at all."""
    first = parse_rank(rows[0].cells[0])
    return (
        first in (0, 1)
        and len(headings) in (0, max(len(row.cells) for row in rows) - 1)
        and all(row.cells[0] == str(number) for number, row in enumerate(rows, first))
        and all(_is_usual(row.cells[1:]) for row in rows)
        and (len({row.cells[1] for row in rows}) < len(rows) or not _is_usual(rows[0].cells))
        and len({tuple(row.cells[1:3]) for row in rows}) == len(rows)
        and any(looks_like_score(row.cells[3]) for row in rows)
    )


def _columns(
    headings: list[str], rows: list[Row], name: str
) -> tuple[list[int], int | None, int, list[int]]:
    """Those of the id, the rank, the score and the words. What no heading names goes by order."""
    free = tables.filled_columns(rows)
    numeric = [
        column
        for column in free
        if 2 * sum(_is_number(row.cell(column)) for row in rows[:OPENING_LINES])
        >= len(rows[:OPENING_LINES])
    ]

    def take(choices: Sequence[int]) -> int | None:
        chosen = next((column for column in choices if column in free), None)
        if chosen is not None:
            free.remove(chosen)
        return chosen

    text = take(sorted(named(headings, _TEXT_NAMES), key=numeric.__contains__))
    score = take(named(headings, _SCORE_NAMES))
    rank = take([column for column in named(headings, _RANK_NAMES) if column in numeric])
    free[:] = (column for column in free if column not in named(headings, _INDEX_NAMES))
    ids = [column for column in named(headings, tables.ID_NAMES) if column in free]
    if text is None and ids[1:] and set(free) <= {*ids, *numeric}:
        text = take(named(headings, ["utterance", "utt"]))
        ids = [column for column in ids if column != text]
    free[:] = (column for column in free if column not in ids)
    ids, rank = _ids_and_rank(rows, ids, rank, numeric) if ids else ([take(free) or 0], rank)
    utterance = ids[-1]
    if rank is None and (score is None or score == utterance + 2):
        rank = take([utterance + 1]) if not headings or utterance + 1 in numeric else None
    if score is None and (score := take(numeric)) is None:
        raise TextError(
            f"{name}, line {rows[0].number}: this is not an id, a whole-number rank, a score and "
            "the words; give those four, separated by tabs, or name the columns id, score and text."
        )
    words = [text] if text is not None else tables.columns_of_words(rows, free, name)
    others = [
        column for column in free if column not in words and tables.holds_numbers(rows, column)
    ]
    if others and score not in named(headings, _TOTAL_NAMES):
        warnings.warn(
            f"{name} has a second score, or another number, in column {others[0] + 1}. It is left "
            f"out, and column {score + 1} is taken as the recogniser's score. To choose, add the "
            "scores up, or add a row of headings that calls one `score`. If it was spoken, put "
            "it with the words, and separate the columns with tabs.",
            LutlmWarning,
            stacklevel=5,
        )
    return ids, rank, score, words


def _ids_and_rank(
    rows: list[Row], ids: list[int], rank: int | None, numeric: list[int]
) -> tuple[list[int], int | None]:
    """Of several ids, one may be the hypothesis's own, or it may take all to name an utterance."""
    if len(ids) == 1:
        return ids, rank

    def distinct(*columns: int) -> int:
        return len({tuple(map(row.cell, columns)) for row in rows})

    for own in sorted(ids, key=lambda column: (column in numeric, column), reverse=True):
        others = [column for column in ids if column != own]
        are_ranked = rank is None or distinct(*others, rank) == len(rows)
        if distinct(*others) < distinct(*ids) == len(rows) and are_ranked:
            ids, rank = others, own if rank is None and own in numeric else rank
            break
    enough = ([column] for column in ids if distinct(column) == distinct(*ids))
    return next(enough, sorted(ids)), rank
