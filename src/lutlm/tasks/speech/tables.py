"""Tables of transcripts: their cells, their headings, and the column that holds the words."""

from __future__ import annotations

import contextlib
import csv
import itertools
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lutlm.errors import LutlmWarning, TextError
from lutlm.formats.fields import parse_number
from lutlm.text.reading.decoding import ASCII_SPACE
from lutlm.text.reading.paths import read_batches
from lutlm.text.tokenizing.tokenizers import END, split_at_spaces

DELIMITERS = "\t", ",", ";", "|"
OPENING_LINES = 50  # a table's form is told from these
# Headings, without case or punctuation. Of two in one table, the earlier here is taken.
ID_NAMES = (
    *("uttid", "utteranceid", "utt", "utterance", "id", "key", "segmentid", "segment", "audioid"),
    *("audiofilepath", "audio", "filename", "file", "path", "wav", "name"),
)
TEXT_NAMES = "text", "transcript", "transcription", "words", "sentence"

_MOST_LINES_IN_A_CELL = 20
_ESCAPES = None, "\\"  # a quote in a cell is doubled, or as R writes it, follows a backslash
_MARKER = re.compile(r"(?i:<s>)|<sos/eos>|<[seb]os>|<pad>|<\|[\w.]+\|>")
_END_MARKER = re.compile(END, re.IGNORECASE)
_SCORE = re.compile(r"[-\u2212]\d.*|\d*(\.|,(?!\d{3}$))\d+(e.*)?|\d+e-\d+", re.IGNORECASE)


class Row(NamedTuple):
    number: int  # of its first line
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_lines(path: Path, encoding: str | None) -> list[str]:
    return list(itertools.chain.from_iterable(read_batches(path, encoding=encoding)))


def rows_of(lines: Sequence[str], delimiter: str) -> list[Row]:
    """Those that are not blank, without empty cells at their ends."""
    rows = []
    for number, cells in _records(lines, delimiter):
        cells = [cell.strip(ASCII_SPACE) for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(Row(number, cells))
    return rows


def _records(lines: Sequence[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Scripts join cells with tabs and no quoting, and a transcript may have quotes of its own."""
    at, quoted, has_own_quotes = 0, dict[int, tuple[list[str], int]](), False
    while at < len(lines):
        length = 1
        if '"' in lines[at]:
            record = _quoted_record(lines[at : at + _MOST_LINES_IN_A_CELL], delimiter)
            if record and record[0] != lines[at].split(delimiter):
                quoted[at], length = record, record[1]
            else:
                has_own_quotes = delimiter == "\t"
        at += length
    at = 0
    while at < len(lines):
        line = lines[at]
        is_quoted = at in quoted and (not has_own_quotes or '""' in line or line.startswith('"'))
        cells, length = quoted[at] if is_quoted else (line.split(delimiter), 1)
        yield at + 1, cells
        at += length


def _quoted_record(lines: Sequence[str], delimiter: str) -> tuple[list[str], int] | None:
    """The first record's cells and its number of lines, if its quotes are a table's."""
    for escape in _ESCAPES:
        ended = (f"{line}\n" for line in lines)
        reader = csv.reader(
            ended, delimiter=delimiter, skipinitialspace=True, strict=True, escapechar=escape
        )
        with contextlib.suppress(csv.Error):
            cells = next(reader)
            later = (cell.partition("\n")[2] for cell in cells if "\n" in cell)
            if all(each.count(delimiter) < len(cells) - 1 for each in later):  # else it took a row
                return cells, reader.line_num
        if '\\"' not in lines[0]:
            break
    return None


def with_surplus_joined(
    rows: list[Row], text: int, width: int, lines: Sequence[str], delimiter: str, name: str
) -> list[Row]:
    """Cells past the `width` of the headings are words that held the delimiter, unquoted."""
    if not (long := [row for row in rows if len(row.cells) > width]):
        return rows
    ends_in_numbers = len(long) == len(rows) and all(
        parse_number(row.cells[-1]) is not None for row in rows
    )
    joins = text == width - 1 and not ends_in_numbers
    if not joins or (delimiter == "\t" and any(" " in row.cells[text] for row in long)):
        warnings.warn(
            f"{name}, line {long[0].number}: there are more cells than headings, and the others "
            f"are {'taken as words' if joins else 'left out'}. Give each column a heading, and put "
            "quotes around words that hold the separator.",
            LutlmWarning,
            stacklevel=2,
        )

    def joined(row: Row) -> Row:
        *before, words = lines[row.number - 1].split(delimiter, text)
        if '"' in "".join(before) or words.startswith('"'):
            words = f"{delimiter} ".join(row.cells[text:])
        return Row(row.number, [*row.cells[:text], words.strip(ASCII_SPACE + delimiter)])

    return [joined(row) if joins and len(row.cells) > width else row for row in rows]


def plain_name(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def named(headings: Sequence[str], names: Iterable[str]) -> list[int]:
    """The columns with any of the names, the best first."""
    plain = list(map(plain_name, headings))
    return [plain.index(name) for name in names if name in plain]


def filled_columns(rows: Sequence[Row]) -> list[int]:
    return sorted({column for row in rows for column, cell in enumerate(row.cells) if cell})


def holds_numbers(rows: Sequence[Row], column: int) -> bool:
    cells = [cell for row in rows if (cell := row.cell(column))]
    return bool(cells) and all(parse_number(cell) is not None for cell in cells)


def looks_like_score(word: str) -> bool:
    """A number that is negative or has decimals, as few spoken ones are."""
    return bool(_SCORE.fullmatch(word)) and parse_number(word) is not None


def columns_of_words(rows: Sequence[Row], columns: list[int], name: str) -> list[int]:
    """Among columns that no heading explains. It is several if each word has its own cell."""
    if len(columns) < 2:
        return columns
    cells = [[cell for column in columns if (cell := row.cell(column))] for row in rows]
    if len({len(each) for each in cells if each}) > 1 and not any(
        " " in cell or looks_like_score(cell) for each in cells for cell in each
    ):
        return columns
    worded = [column for column in columns if not holds_numbers(rows, column)] or [
        column for column in columns if not any(looks_like_score(row.cell(column)) for row in rows)
    ]
    if len(worded) == 1:
        return worded
    row = next((row for row in rows if row.cell((worded or columns)[1])), rows[0])
    if looks_like_score(row.cell(columns[0])):
        raise TextError(
            f"{name}, line {row.number}: there is a second score before the words; add the scores "
            "up, so that every line has the same fields."
        )
    raise TextError(
        f"{name}, line {row.number}: more than one column could hold the words; remove the "
        "others, or add a row of headings that calls the right one `text`."
    )


def transcript_of(cells: Iterable[str]) -> str:
    """On one line, and without a recogniser's markers. A `</s>` between two sentences stays."""
    text = " ".join(filter(None, cells))
    if "\t" in text or "\n" in text:
        text = " ".join(split_at_spaces(text))
    if "<" in text and (_MARKER.search(text) or _END_MARKER.search(text)):
        sentences = map(split_at_spaces, _END_MARKER.split(_MARKER.sub(" ", text)))
        text = f" {END} ".join(" ".join(words) for words in sentences if words)
    return text


def words_of(transcript: str) -> list[str]:
    words = split_at_spaces(transcript)
    return [word for word in words if word != END] if END in transcript else words
