"""Opening one file of a corpus as what it holds: Parquet, JSON Lines, a table or plain lines."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from lutlm.errors import LutlmWarning
from lutlm.text.reading import paths
from lutlm.text.reading.records import (
    JSON_LINES,
    Parsed,
    Record,
    RecordReader,
    has_json_name,
    is_parquet,
    is_record,
)


class CorpusFile(NamedTuple):
    """Its batches, as they arrive. It has either records or lines."""

    records: Iterable[list[Parsed]] = ()
    lines: Iterable[list[str]] = ()


def open_corpus_file(path: Path, reader: RecordReader, whole: bool) -> CorpusFile:
    """Records that will be written out again are read `whole`; otherwise only their text counts."""
    if is_parquet(path):
        return CorpusFile(records=reader.rows_of(path, whole))
    name, rest, first = paths.name_of(path), paths.read_batches(path, whole, reader.encoding), []
    for batch in rest:
        first.append(batch)
        if any(map(is_record, batch)):
            break
    opening, batches = [line for batch in first for line in batch], itertools.chain(first, rest)
    is_json = reader.format_of(path.name, opening) == JSON_LINES
    if is_json and (whole or _is_meant_as_records(path, opening, reader)):
        numbers = itertools.count(1)
        return CorpusFile(records=(reader.parse_all(batch, numbers, name) for batch in batches))
    if header := reader.table_header(name, opening):
        return CorpusFile(records=reader.rows_under(header, batches, name))
    reader.check_plain(name, opening)
    return CorpusFile(lines=batches)


def _is_meant_as_records(path: Path, opening: list[str], reader: RecordReader) -> bool:
    """Text that only looks like JSON stays text, unless it has the field or one is asked for."""
    if has_json_name(path) or reader.field is not None:
        return True
    if any(isinstance(reader.parse(line), Record) for line in opening):
        return True
    warnings.warn(
        f"{paths.name_of(path)} looks like JSON, but has no field {reader.key!r}, so it is read "
        "as plain text. Give the text's key with --field, or --field . for whole lines.",
        LutlmWarning,
        stacklevel=2,
    )
    return False
