"""Cutting an n-best list into rows of cells, with a row for each hypothesis and nothing else."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Sequence

from lutlm.formats.fields import parse_number
from lutlm.tasks.speech import tables
from lutlm.tasks.speech.edge_numbers import FIRST, LAST, has_column_at, numbers_at, warn_of_numbers
from lutlm.tasks.speech.nbest_layout import (
    HYPOTHESIS_NAMES,
    RANK_NAMES,
    SCORE_NAMES,
    allow_usual_order,
    are_headings,
    is_in_usual_order,
    is_number,
    parse_rank,
)
from lutlm.tasks.speech.tables import OPENING_LINES, Row, looks_like_score, named
from lutlm.text.reading.decoding import ASCII_SPACE
from lutlm.text.tokenizing.tokenizers import split_at_spaces

_SUMMARY_NAMES = "total", "totals", "grandtotal", "sum", "average", "mean", "count"
_SPACES = re.compile(f"[{ASCII_SPACE}]+")
_MOST_EXTRA_SCORES = 8


def headings_and_rows(lines: list[str], name: str) -> tuple[list[str], list[Row]]:
    """The headings are empty if the list has none. `name` is for messages."""
    delimiter = _delimiter_of(lines[:OPENING_LINES])
    rows = tables.rows_of(lines, delimiter) if delimiter else _spaced_rows(lines)
    headings, rows = _without_headings([row for row in rows if not _is_comment(row.cells)])
    if not (rows := _without_summaries(rows)):
        return headings, rows
    if delimiter is None:
        headings, rows = _cut_at_spaces(headings, rows, name)
    elif delimiter == "\t" and allow_usual_order(headings):
        rows = [row if is_in_usual_order(row.cells) else _with_tabs_mended(row) for row in rows]
    if _opens_with_row_numbers(headings, rows):
        rows = [Row(row.number, row.cells[1:]) for row in rows]
    elif delimiter and (texts := named(headings, HYPOTHESIS_NAMES)):
        rows = tables.with_surplus_joined(rows, texts[0], len(headings), lines, delimiter, name)
    return headings, rows


def _delimiter_of(lines: list[str]) -> str | None:
    """None if it is white space of any kind, and the words are the rest of the line."""
    found = {delimiter: tables.rows_of(lines, delimiter) for delimiter in tables.DELIMITERS}
    for delimiter, rows in found.items():
        if any(are_headings(row.cells) for row in rows) and any(
            is_number(cell) for row in rows for cell in row.cells[1:]
        ):
            return delimiter
    spaced = _spaced_rows(lines)

    def fit(delimiter: str | None) -> tuple[int, bool, int]:
        """Spoken numbers may pass for a rank and a score, but they come after the true ones."""
        rows = spaced if delimiter is None else found[delimiter]
        ids = [cells[0] for _, cells in rows if is_in_usual_order(cells)]
        if delimiter is not None:
            ids = [cells[0] for _, cells in rows if sum(map(is_number, cells[1:])) > 1]
        return len(ids), bool(ids) and delimiter == "\t", -sum(map(len, ids))

    best = max((None, *found), key=fit)
    return "\t" if 2 * fit("\t")[0] > fit(best)[0] else best


def _spaced_rows(lines: list[str]) -> list[Row]:
    stripped = [line.strip(ASCII_SPACE) for line in lines]
    if any(line.endswith('"') for line in stripped):
        rows = tables.rows_of(stripped, " ")
        if rows and _quotes_delimit_cells(stripped, rows):
            return rows
    return [Row(n, _SPACES.split(line)) for n, line in enumerate(stripped, 1) if line.strip('"\t')]


def _quotes_delimit_cells(lines: list[str], rows: list[Row]) -> bool:
    """They do if only quotes ever hold words together. Otherwise they are part of the text."""
    are_needed = lines[0].startswith('"') or any(" " in cell for row in rows for cell in row.cells)
    return (
        are_needed
        and all(line.endswith('"') or len(split_at_spaces(line)) <= 4 for line in lines)
        and all(is_number(cell) for row in rows[1:] for cell in row.cells[2:-1])
        and (len(rows) > 1 or len(rows[0].cells) == 4)
    )


def _is_comment(cells: Sequence[str]) -> bool:
    return cells[0][:2] in ("#", "# ") and not (is_in_usual_order(cells) or are_headings(cells))


def _without_headings(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """Titles above the headings go too, as do the headings of lists that were joined."""
    opening = itertools.takewhile(
        lambda row: not is_in_usual_order(row.cells), rows[:OPENING_LINES]
    )
    at = next((at for at, row in enumerate(opening) if are_headings(row.cells)), None)
    if at is None:
        if not rows or not _could_be_other_headings(rows[0].cells):
            return [], rows
        at = 0
    headings = rows[at].cells
    return headings, [row for row in rows[at:] if row.cells != headings]


def _could_be_other_headings(cells: list[str]) -> bool:
    """Such as names in another language, or the 0, 1, 2 and 3 that pandas writes for none."""
    filled = list(filter(None, cells))
    counts_columns = len(cells) > 3 and filled == list(map(str, range(len(filled))))
    return counts_columns or not any(map(is_number, cells[1:3]))


def _without_summaries(rows: list[Row]) -> list[Row]:
    """A spreadsheet's last rows may hold totals: a label or none, and then only numbers."""
    while len(rows) > 1:
        label, *cells = rows[-1].cells
        if not all(not cell or is_number(cell) for cell in cells):
            break
        is_named = tables.plain_name(label) in _SUMMARY_NAMES and label != rows[-2].cells[0]
        if not (is_named or _adds_up(rows)):
            break
        rows = rows[:-1]
    return rows


def _adds_up(rows: list[Row]) -> bool:
    """Whether the last row holds the sums of the scores above it, and no rank that opens a list."""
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


def _with_tabs_mended(row: Row) -> Row:
    """A row of a table in which a space was typed for a tab, or a tab twice."""
    cells = _SPACES.split(" ".join(row.cells), maxsplit=3)
    is_askew = len(row.cells) < 4 or not row.cells[1]
    return Row(row.number, cells) if is_askew and is_in_usual_order(cells) else row


def _cut_at_spaces(headings: list[str], rows: list[Row], name: str) -> tuple[list[str], list[Row]]:
    """Joins the words into one cell, between the cells that come before and after them."""
    texts, scores = named(headings, HYPOTHESIS_NAMES), named(headings, SCORE_NAMES)
    if texts and scores:
        before, after = texts[0], len(headings) - 1 - texts[0]
        joined = [_with_words_joined(row, before, after) for row in rows]
        numeric = [*named(headings, RANK_NAMES)[:1], scores[0]]
        if all(tables.holds_numbers(joined, column) for column in numeric):
            return headings, joined
    # With no headings to go by, the words are what the columns of numbers leave on either side.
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
    """Whether a first column with no heading only numbers the rows, as R and pandas may write."""
    first = parse_rank(rows[0].cells[0])
    return (
        first in (0, 1)
        and len(headings) in (0, max(len(row.cells) for row in rows) - 1)
        and all(row.cells[0] == str(number) for number, row in enumerate(rows, first))
        and all(is_in_usual_order(row.cells[1:]) for row in rows)
        and (
            len({row.cells[1] for row in rows}) < len(rows) or not is_in_usual_order(rows[0].cells)
        )
        and len({tuple(row.cells[1:3]) for row in rows}) == len(rows)
        and any(looks_like_score(row.cells[3]) for row in rows)
    )
