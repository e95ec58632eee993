"""Tables in CSV or TSV, whose header names the fields of the records below it."""

from __future__ import annotations

import csv
import itertools
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lutlm.errors import LutlmWarning, TextError, suggest
from lutlm.text.reading.decoding import MOST_LINE_CHARACTERS

_TABLE_NAME = re.compile(r"\.[ct]sv(\.(gz|bz2|xz|zstd?))?$", re.IGNORECASE)
_DELIMITERS = "\t,;|"
_HEADER_LINES, _HEADER_CHARACTERS = 10, 100_000  # a title may stand above it


class Header(NamedTuple):
    line_number: int
    delimiter: str
    names: list[str]


def has_table_name(name: str) -> bool:
    return _TABLE_NAME.search(name) is not None


def find_header(opening: list[str], field: str, name: str) -> Header | None:
    """A file that is named as a table must have one. Any other must show it on its first line."""
    is_named = has_table_name(name)
    for number, line in enumerate(opening[: _HEADER_LINES if is_named else 1], 1):
        header = _as_header(line, number)
        if field in header.names and (is_named or len(header.names) > 1):
            return header
    if is_named:
        raise TextError(
            f"{name} has no column {field!r}, so give the text's with --field; "
            + suggest(field, _as_header(next(filter(str.strip, opening)), 1).names)
        )
    return None


def warn_if_table(opening: list[str], name: str) -> bool:
    lines = itertools.islice(filter(str.strip, opening), _HEADER_LINES)
    if is_table := has_table_name(name) and all(len(_as_header(x, 1).names) > 1 for x in lines):
        warnings.warn(
            f"{name} is a table, but each of its rows is read whole, as a sentence. Name the "
            "text's column with --field, or give --field . for whole lines.",
            LutlmWarning,
            stacklevel=2,
        )
    return is_table


def rows_under(
    header: Header, lines: Iterable[str], name: str
) -> Iterator[tuple[int, dict[str, str] | str]]:
    """Each row's line number, and its fields or what is wrong with it."""
    csv.field_size_limit(max(csv.field_size_limit(), MOST_LINE_CHARACTERS))
    below = itertools.islice(lines, header.line_number, None)
    if header.delimiter == "\t":
        rows: Iterator[tuple[int, list[str]]] = enumerate(map(_between_tabs, below), 1)
    else:
        rows = _quoted_rows(below, header, name)
    for number, cells in rows:
        if not any(map(str.strip, cells)):
            continue
        if len(cells) == len(header.names):
            yield header.line_number + number, dict(zip(header.names, cells, strict=True))
        else:
            fault = f"it has {len(cells)} columns, and the header {len(header.names)}"
            yield header.line_number + number, fault


def _quoted_rows(
    lines: Iterable[str], header: Header, name: str
) -> Iterator[tuple[int, list[str]]]:
    ended = (line.replace("\r", " ") + "\n" for line in lines)
    reader, start = csv.reader(ended, delimiter=header.delimiter, strict=True), 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise TextError(
            f"{name} is not valid CSV from line {header.line_number + start} ({error}); correct "
            "its quotes."
        ) from error


def _between_tabs(line: str) -> list[str]:
    """Most programs do not quote in TSV, so a quote that is left open must not take in rows."""
    try:
        return next(csv.reader([line], delimiter="\t", strict=True))
    except csv.Error:
        return line.split("\t")


def _as_header(line: str, number: int) -> Header:
    line = line[:_HEADER_CHARACTERS].strip("\ufeff").replace("\r", " ").replace("\0", " ")
    delimiter = max(_DELIMITERS, key=line.count) if any(map(line.count, _DELIMITERS)) else ","
    names = next(csv.reader([line], delimiter=delimiter))
    return Header(number, delimiter, [each.strip() for each in names])
