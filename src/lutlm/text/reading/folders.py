"""Which of a folder's files belong to its corpus."""

from __future__ import annotations

import re
import warnings
from pathlib import Path

from lutlm.errors import LutlmWarning, TextError
from lutlm.text.reading import paths
from lutlm.text.reading.records import (
    JSON_LINES,
    TEXT,
    Record,
    RecordReader,
    has_json_name,
    is_parquet,
)

# Spark's own files start with an underscore.
_NOTE_NAME = re.compile(
    r"(?i)(readme|licen[cs]e|citation|changelog|checksums?|(md5|sha\d+)sums?)(\.\w+)?"
    r"|(dataset_infos?|metadata|state)\.json|_[^.]*|.*\.(py|ya?ml|crc|md5|sha\d+)"
)
_SHARD_NAME = re.compile(r"(?i)\.(jsonl|ndjson|parquet)(\.\w+)?$")
_SYMBOL_TABLE_NAME = re.compile(r"\.[io]?syms(\.gz)?$")


def corpus_files(path: Path, reader: RecordReader, of_one_sort: bool = False) -> list[Path]:
    """A folder of records, as it is downloaded, has a README and descriptions beside them.

    Beside text, it is JSON with no records that is left out.
    If the files must be `of_one_sort`, any plain text beside records is left out too.
    """
    if not paths.is_folder(path):
        return [path]
    # An empty file may be where a pipe will put the output.
    files = [file for file in paths.files_under(path) if not _is_empty(file)]
    if reader.format == TEXT:
        return files
    tables = {file for file in files if _SYMBOL_TABLE_NAME.search(file.name)}
    files = _without(files, tables, "is a model's symbol table")
    shards = {file for file in files if _SHARD_NAME.search(file.name) or is_parquet(file)}
    named = shards | set(filter(has_json_name, files))
    if not (named or of_one_sort):
        return files
    holds = {file: _holds_records(file, reader) for file in files}
    notes = {file for file in files if _NOTE_NAME.fullmatch(file.name)}
    scripts = {file for file in notes if file.suffix == ".py"}
    records = {file for file in files if holds[file] or (holds[file] is None and file in named)}
    records -= notes
    texts = set(files) - named - notes - records
    if not records and (reader.field is not None or not texts):
        records = (shards if scripts else named) - notes  # whose fault is told when they are read
    if records and len(records) >= len(texts | scripts):
        files = _without(files, notes, "describes the records beside it")
    others = {file for file in files if holds[file] is False} - records
    if records and of_one_sort:
        return _without(files, others, "is not records like the files beside it")
    reason = f"is not records with the field {reader.key!r} (--field names another)"
    return _without(files, others & named, reason)


def _without(files: list[Path], unwanted: set[Path], reason: str) -> list[Path]:
    for file in sorted(unwanted):
        warnings.warn(f"{file} {reason}, and is left out.", LutlmWarning, stacklevel=3)
    return [file for file in files if file not in unwanted]


def _is_empty(file: Path) -> bool:
    return file.is_file() and not file.stat().st_size


def _holds_records(file: Path, reader: RecordReader) -> bool | None:
    """None for a file whose fault is better told when it is read."""
    if is_parquet(file):
        return True
    try:
        opening = paths.opening_lines(file, reader.encoding)
    except TextError:
        return None
    try:
        if reader.format_of(file.name, opening) == JSON_LINES:
            return any(isinstance(reader.parse(line), Record) for line in opening)
        return bool(reader.table_header(file.name, opening))
    except TextError:  # one JSON array, or a table of something else
        return False
