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
from lutlm.text.reading import empty_strings, lookalikes, paths, pautomac
from lutlm.text.reading.decoding import ASCII_SPACE, NotTextError, decode_line
from lutlm.text.reading.folders import corpus_files
from lutlm.text.reading.paths import FilePath, existing_path
from lutlm.text.reading.records import (
    JSON_LINES,
    Record,
    RecordReader,
    Records,
    has_json_name,
    is_parquet,
    is_record,
)
from lutlm.text.reading.stray_bytes import warn_of_encoding

TextSource: TypeAlias = FilePath | Iterable[FilePath] | Iterable[str] | Iterable[bytes]
Resolved: TypeAlias = Iterable[Any]  # lines, and path objects that stand for their files' lines

_MOST_MISTYPED_PATHS = 10
_MOST_FAULTS_AT_FIRST = 1000  # with no good record among them, the rest is not read
# Padding repeats the markers, and some programs open a line with `</s>`.
_MAY_BE_PADDED = re.compile(r"s>(?:[ \t]+</?s>|(?<=\n</s>)|(?<=^</s>))")
_PADDING = re.compile(r"^(?:</s>[ \t]+)+(?=\S)|(?<!\S)(</?s>)[ \t]+(?=\1(?!\S))", re.ASCII)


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
    return lines if keep_empty_lines else _written(lines)


def read_text(source: Resolved, keep_empty_lines: bool, documents: bool = False) -> Iterator[str]:
    """As `documents`, it is all the lines, with a blank one after each file and each record.

    It is for callers that have the option `keep_empty_lines`, which it may advise.
    """
    if documents and keep_empty_lines:
        raise OptionError(
            "For a model that carries its state, a blank line closes a document; leave out "
            "--keep-empty-lines."
        )
    lines = _all_lines(source, documents)
    if documents or keep_empty_lines:
        return lines
    return _written(empty_strings.noticing(lines, describe(source), bool(_paths_in(source))))


def read_texts(corpus: os.PathLike[str]) -> Iterator[Batch]:
    """As they arrive, with an empty batch after each file."""
    path, (field, encoding) = Path(corpus), _settings_of(corpus)
    for file in corpus_files(path, RecordReader(field, encoding=encoding)):
        with paths.leaving_out(file) if paths.is_folder(path) else contextlib.nullcontext():
            yield from _file_texts(file, RecordReader(field, encoding=encoding))
        yield Batch([], False)


def lines_in(text: str) -> list[str]:
    """Of a record. One with no words is one empty sentence."""
    return without_padding([line for line in text.split("\n") if line.strip(ASCII_SPACE)] or [""])


def without_padding(lines: list[str]) -> list[str]:
    """Each `</s>` but the last would end an empty sentence."""
    text = "\n".join(lines)
    if "<" in text and _MAY_BE_PADDED.search(text):
        return [_PADDING.sub("", line) for line in lines]
    return lines


def declared_alphabet(source: Resolved) -> list[str]:
    """The symbols that a source's PAutomaC files declare, whether or not they occur."""
    size = 0
    for path in filter(Path.is_file, files_in(source)):
        with contextlib.suppress(NotTextError):
            if header := pautomac.read_header(paths.opening_lines(path), path.name):
                size = max(size, header[1])
    return [str(symbol) for symbol in range(size)]


def _written(lines: Iterator[str]) -> Iterator[str]:
    return (line for line in lines if line.strip(ASCII_SPACE))


def _settings_of(corpus: object) -> tuple[str | None, str | None]:
    return (corpus.field, corpus.encoding) if isinstance(corpus, Records) else (None, None)


def _paths_in(source: Resolved) -> list[Path]:
    items = source if isinstance(source, list) else []
    return [Path(item) for item in items if isinstance(item, os.PathLike)]


def _are_paths(items: list[Any] | tuple[Any, ...]) -> bool:
    """A list with a mistyped path in it must fail, not be taken for lines of text."""

    def may_be_path(item: Any) -> bool:
        return isinstance(item, os.PathLike) or (
            isinstance(item, str)
            and bool(lookalikes.FILE_NAME.fullmatch(item) or os.path.exists(item))
        )

    def is_like_file_name(item: Any) -> bool:
        return isinstance(item, os.PathLike) or (
            isinstance(item, str) and lookalikes.is_like_file_name(item)
        )

    if not all(map(may_be_path, items)):  # but beside a file, a missing name may have spaces
        return all(map(is_like_file_name, items)) and any(map(os.path.isfile, items))
    # Many such names with no file among them are data, like a list of domains.
    return len(items) <= _MOST_MISTYPED_PATHS or any(map(os.path.exists, items))


def _all_lines(source: Resolved, documents: bool) -> Iterator[str]:
    def parts() -> Iterator[Iterable[str]]:
        items = iter(source)
        opening = list(itertools.islice(items, lookalikes.OPENING_LINES))
        lookalikes.check_lines([_line_of(x) for x in opening if not isinstance(x, os.PathLike)])
        warn_of_encoding([item for item in opening if isinstance(item, bytes)])
        for item in itertools.chain(opening, items):
            if isinstance(item, os.PathLike):
                yield from _corpus_lines(item, documents)
            else:
                yield without_padding([line]) if "s>" in (line := _line_of(item)) else [line]

    return itertools.chain.from_iterable(parts())


def _line_of(item: str | bytes) -> str:
    return as_text(item).removeprefix("\ufeff").rstrip("\r\n")


def _corpus_lines(corpus: os.PathLike[str], documents: bool) -> Iterator[list[str]]:
    for texts, are_records in read_texts(corpus):
        if not are_records:
            yield texts or [""] * documents
            continue
        for text in (text for text in texts if text is not None):
            lines = [line.rstrip("\r") for line in text.removesuffix("\n").split("\n")]
            yield without_padding(lines) + [""] * documents


def opened(batches: Iterator[list[str]]) -> tuple[list[str], Iterator[list[str]]]:
    """The lines up to the first batch that is not blank, and all the batches again."""
    taken = []
    for batch in batches:
        taken.append(batch)
        if any(map(is_record, batch)):
            break
    return [line for batch in taken for line in batch], itertools.chain(taken, batches)


def _file_texts(path: Path, reader: RecordReader) -> Iterator[Batch]:
    name, numbers = paths.name_of(path), itertools.count(1)
    found: Iterator[list[tuple[Record | str, str]]]
    if is_parquet(path):
        found = reader.rows_of(path, whole=False)
    else:
        opening, batches = opened(paths.read_batches(path, encoding=reader.encoding))
        if _holds_records(path, opening, reader):
            found = (reader.parse_all(batch, numbers, name) for batch in batches)
        elif header := reader.table_header(name, opening):
            found = reader.rows_under(header, batches, name)
        else:
            reader.check_plain(name, opening)
            yield from (Batch(without_padding(lines), False) for lines in batches)
            return
    for batch in found:
        records = [reader.counted(*each, warns=False) for each in batch]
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
