"""Where a corpus's lines come from: files, records, folders, standard input or any iterable."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from lutlm.errors import LutlmWarning, OptionError, TextError
from lutlm.text import paths, pautomac
from lutlm.text.decoding import ASCII_SPACE, NotTextError, decode_line
from lutlm.text.paths import FilePath, existing_path
from lutlm.text.records import (
    JSON_LINES,
    Record,
    RecordReader,
    Records,
    has_json_name,
    is_parquet,
    is_record,
)

TextSource: TypeAlias = FilePath | Iterable[FilePath] | Iterable[str] | Iterable[bytes]
Resolved: TypeAlias = Iterable[Any]  # lines, and path objects that stand for their files' lines

_MOST_MISTYPED_PATHS = 10
_MOST_FAULTS_AT_FIRST = 1000  # with no good record among them, the rest is not read
# Spark's own files start with an underscore.
_NOTE_NAME = re.compile(
    r"(?i)(readme|license)(\.\w+)?|(dataset_infos?|metadata|state)\.json|_[^.]*"
)
_FILE_NAME = re.compile(r"\S+\.[A-Za-z]\w{0,5}|\S*/\S+")


class Batch(NamedTuple):
    """Lines of plain text, or the texts of records. A record that cannot be read has None."""

    texts: list[Any]
    are_records: bool


def as_text(line: str | bytes) -> str:
    if isinstance(line, str):
        return line
    if isinstance(line, bytes):
        return decode_line(line)
    raise TypeError(f"A line must be str or bytes, not {type(line).__name__}; join its words.")


def resolve(source: TextSource) -> Resolved:
    """Turn a source that names files into a list of paths, which exist; leave lines alone."""
    if isinstance(source, str | os.PathLike):
        source = [source]
    elif not (isinstance(source, list | tuple) and source and _are_paths(source)):
        return source
    return [corpus_at(path, *_settings_of(path)) for path in source]


def corpus_at(path: FilePath, field: str | None, encoding: str | None = None) -> os.PathLike[str]:
    found = existing_path(path)
    return found if field is None and encoding is None else Records(found, field, encoding)


def files_in(source: Resolved) -> list[Path]:
    """The files that a resolved source names, directly or through its folders."""
    return [file for path in _paths_in(source) for file in paths.files_under(path)]


def describe(source: Resolved, otherwise: str = "The text") -> str:
    """What to call a resolved source in a message."""
    return ", ".join(map(paths.name_of, _paths_in(source))) or otherwise


def read_lines(source: Resolved, *, keep_empty_lines: bool) -> Iterator[str]:
    lines = _all_lines(source, documents=False)
    return lines if keep_empty_lines else (line for line in lines if line.strip(ASCII_SPACE))


def read_text(source: Resolved, keep_empty_lines: bool, documents: bool) -> Iterator[str]:
    """As `documents`, it is all the lines, with a blank one after each file and each record."""
    if documents and keep_empty_lines:
        raise OptionError(
            "For a model that carries its state, a blank line closes a document; leave out "
            "--keep-empty-lines."
        )
    if documents:
        return _all_lines(source, documents)
    return read_lines(source, keep_empty_lines=keep_empty_lines)


def read_texts(corpus: os.PathLike[str]) -> Iterator[Batch]:
    """As they arrive, with an empty batch after each file."""
    path, (field, encoding) = Path(corpus), _settings_of(corpus)
    for file in corpus_files(path):
        with paths.leaving_out(file) if paths.is_folder(path) else contextlib.nullcontext():
            yield from _file_texts(file, RecordReader(field, encoding=encoding))
        yield Batch([], False)


def lines_in(text: str) -> list[str]:
    """Of a record. One with no words is one empty sentence."""
    return [line for line in text.split("\n") if line.strip(ASCII_SPACE)] or [""]


def declared_alphabet(source: Resolved) -> list[str]:
    """The symbols that a source's PAutomaC files declare, whether or not they occur."""
    size = 0
    for path in filter(Path.is_file, files_in(source)):
        with contextlib.suppress(NotTextError):
            if header := pautomac.read_header(paths.opening_lines(path), path.name):
                size = max(size, header[1])
    return [str(symbol) for symbol in range(size)]


def _settings_of(corpus: object) -> tuple[str | None, str | None]:
    return (corpus.field, corpus.encoding) if isinstance(corpus, Records) else (None, None)


def _paths_in(source: Resolved) -> list[Path]:
    items = source if isinstance(source, list) else []
    return [Path(item) for item in items if isinstance(item, os.PathLike)]


def _are_paths(items: list[Any] | tuple[Any, ...]) -> bool:
    """A list with a mistyped path in it must fail, not be taken for lines of text."""

    def may_be_path(item: Any) -> bool:
        return isinstance(item, os.PathLike) or (
            isinstance(item, str) and bool(_FILE_NAME.fullmatch(item) or os.path.exists(item))
        )

    if not all(map(may_be_path, items)):
        return False
    # Many such names with no file among them are data, like a list of domains.
    return len(items) <= _MOST_MISTYPED_PATHS or any(map(os.path.exists, items))


def _all_lines(source: Resolved, documents: bool) -> Iterator[str]:
    def parts_of(item: Any) -> Iterator[Iterable[str]]:
        if not isinstance(item, os.PathLike):
            yield [as_text(item).removeprefix("\ufeff").rstrip("\r\n")]
            return
        for texts, are_records in read_texts(item):
            if not are_records:
                yield texts or [""] * documents
                continue
            for text in (text for text in texts if text is not None):
                lines = [line.rstrip("\r") for line in text.removesuffix("\n").split("\n")]
                yield lines + [""] * documents

    return itertools.chain.from_iterable(itertools.chain.from_iterable(map(parts_of, source)))


def corpus_files(path: Path) -> list[Path]:
    """A folder of records, as it is downloaded, has a README and a description beside them."""
    files = list(paths.files_under(path))
    notes = list(filter(_is_note, files)) if any(map(_is_shard, files)) else []
    for note in notes:
        message = f"{note} describes the records beside it, and is left out."
        warnings.warn(message, LutlmWarning, stacklevel=2)
    return [file for file in files if file not in notes]


def _is_shard(file: Path) -> bool:
    return (has_json_name(file) or file.suffix.lower() == ".parquet") and not _is_note(file)


def _is_note(file: Path) -> bool:
    return _NOTE_NAME.fullmatch(file.name) is not None


def _file_texts(path: Path, reader: RecordReader) -> Iterator[Batch]:
    name = paths.name_of(path)
    found: Iterator[list[Record | str | None] | list[Record | str]]
    if is_parquet(path):
        found, unit = reader.rows_of(path, whole=False), "row"
    else:
        batches, blank = paths.read_batches(path, encoding=reader.encoding), list[list[str]]()
        for opening in batches:
            blank.append(opening)
            if any(map(is_record, opening)):
                break
        batches, unit = itertools.chain(blank, batches), "line"
        if not (blank and _holds_records(path, blank[-1], reader)):
            yield from (Batch(lines, False) for lines in batches)
            return
        found = ([reader.parse(x) if is_record(x) else None for x in each] for each in batches)
    numbers = itertools.count(1)
    for batch in found:
        records = [
            reader.counted(each, f"{name}, {unit} {number}", warns=False)
            for each, number in zip(batch, numbers, strict=False)
            if each is not None
        ]
        if not reader.read and reader.malformed >= _MOST_FAULTS_AT_FIRST:
            break
        yield Batch([record and record.text for record in records], True)
    _report_faults(name, reader)


def _holds_records(path: Path, opening: list[str], reader: RecordReader) -> bool:
    """Text that only looks like JSON stays text, unless it has the field or one is asked for."""
    if reader.format_of(path.name, opening) != JSON_LINES:
        return False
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


def _report_faults(name: str, reader: RecordReader) -> None:
    if reader.malformed and not reader.read:
        raise TextError(
            f"{name} has no record that can be read ({reader.fault}). Give one record a line, and "
            "the text's key with --field; or --field . for whole lines."
        )
    if reader.malformed:
        total = reader.read + reader.malformed
        message = f"{reader.fault}. {reader.malformed:,} of its {total:,} records are left out."
        warnings.warn(message, LutlmWarning, stacklevel=2)
