"""The first stage: lines, from files, records, folders, standard input or any iterable."""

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
from lutlm.text.reading import empty_strings, paths, pautomac, sniffing
from lutlm.text.reading.corpus_file import open_corpus_file
from lutlm.text.reading.decoding import NotTextError, is_blank, not_blank
from lutlm.text.reading.decoding import as_text as as_text
from lutlm.text.reading.folders import corpus_files
from lutlm.text.reading.paths import FilePath, existing_path
from lutlm.text.reading.records import (
    RecordReader,
    Records,
)
from lutlm.text.reading.stray_bytes import warn_of_encoding

TextSource: TypeAlias = FilePath | Iterable[FilePath] | Iterable[str] | Iterable[bytes]
Resolved: TypeAlias = Iterable[Any]  # lines, and path objects that stand for their files' lines

_CHARACTERS_PER_PART, _MOST_LINES_PER_PART = 1 << 18, 1 << 20
_MOST_MISTYPED_PATHS = 10
_MOST_FAULTS_AT_FIRST = 1000  # with no good record among them, the rest is not read
# Padding repeats the markers, and some programs open a line with `</s>`.
_MAY_BE_PADDED = re.compile(r"s>(?:[ \t]+</?s>|(?<=\n</s>)|(?<=^</s>))")
_PADDING = re.compile(r"^(?:</s>[ \t]+)+(?=\S)|(?<!\S)(</?s>)[ \t]+(?=\1(?!\S))", re.ASCII)


class Batch(NamedTuple):
    """Lines of plain text, or the texts of records. A record that cannot be read has None."""

    texts: list[Any]
    are_records: bool


class Part(NamedTuple):
    """As much of a text as is worked on at once."""

    lines: list[str]
    sentences: list[str]  # the same, but for the blank lines between documents
    closes: list[bool] | None  # in documents: whether each sentence is the last of its own


class Text(NamedTuple):
    """A stream of lines, which can be read once."""

    lines: Iterable[str]
    name: str = "The text"  # for messages
    has_documents: bool = False  # a blank line closes one; otherwise every line is a sentence

    def parts(self) -> Iterator[Part]:
        lines, characters, has_documents = list[str](), 0, self.has_documents
        for line in self.lines:
            if has_documents and is_blank(line):  # it goes with the sentence that it closes
                if len(lines) < _MOST_LINES_PER_PART or not is_blank(lines[-1]):
                    lines.append(line)
                continue
            if characters >= _CHARACTERS_PER_PART:
                yield _part_of(lines, has_documents, is_last=False)
                lines, characters = [], 0
            lines.append(line)
            characters += len(line) + 1
        if characters:
            yield _part_of(lines, has_documents, is_last=True)


def resolve(source: TextSource) -> Resolved:
    """Turn a source that names files into a list of paths, which exist; leave lines alone.

    A list of strings names files if each one exists or looks like a path. An iterator never does.
    """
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


def empty_text_error(name: str) -> TextError:
    return TextError(f"{name} is empty: it has no words. Give text with one sentence a line.")


def read_lines(source: Resolved, *, keep_empty_lines: bool) -> Iterator[str]:
    lines = _all_lines(source, documents=False)
    return lines if keep_empty_lines else not_blank(lines)


def read_text(
    source: Resolved, keep_empty_lines: bool, documents: bool = False, name: str = "The text"
) -> Text:
    """For callers that have the option `keep_empty_lines`, which a warning may advise.

    As `documents`, it is all the lines, with a blank one after each file and each record. `name`
    serves if the source has no files to be named after.
    """
    if documents and keep_empty_lines:
        raise OptionError(
            "For a model that carries its state, a blank line closes a document; leave out "
            "--keep-empty-lines."
        )
    lines = _all_lines(source, documents)
    if not (documents or keep_empty_lines):
        opening, size = [], 0
        for line in itertools.islice(lines, empty_strings.OPENING_LINES):
            opening.append(line)
            if (size := size + len(line)) > empty_strings.OPENING_CHARACTERS:
                break
        empty_strings.check(opening, describe(source), is_file=bool(_paths_in(source)))
        lines = not_blank(itertools.chain(opening, lines))
    return Text(lines, describe(source, name), documents)


def read_texts(corpus: os.PathLike[str]) -> Iterator[Batch]:
    """As they arrive, with an empty batch after each file."""
    path, (field, encoding) = Path(corpus), _settings_of(corpus)
    for file in corpus_files(path, RecordReader(field, encoding=encoding)):
        with paths.leaving_out(file) if paths.is_folder(path) else contextlib.nullcontext():
            reader = RecordReader(field, encoding=encoding)
            contents = open_corpus_file(file, reader, whole=False)
            for lines in contents.lines:
                yield Batch(without_padding(lines), False)
            for batch in contents.records:
                records = [reader.counted(*each, warns=False) for each in batch]
                if not reader.read and reader.malformed >= _MOST_FAULTS_AT_FIRST:
                    break
                yield Batch([record and record.text for record in records], True)
            _report_faults(paths.name_of(file), reader)
        yield Batch([], False)


def lines_in(text: str) -> list[str]:
    """Of a record. One with no words is one empty sentence."""
    return without_padding(list(not_blank(text.split("\n"))) or [""])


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


def _part_of(lines: list[str], has_documents: bool, is_last: bool) -> Part:
    if not has_documents:
        return Part(lines, lines, None)
    blanks = [*map(is_blank, lines), is_last]
    places = [at for at in range(len(lines)) if not blanks[at]]
    return Part(lines, [lines[at] for at in places], [blanks[at + 1] for at in places])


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
            and bool(sniffing.FILE_NAME.fullmatch(item) or os.path.exists(item))
        )

    def is_like_file_name(item: Any) -> bool:
        return isinstance(item, os.PathLike) or (
            isinstance(item, str) and sniffing.is_like_file_name(item)
        )

    if not all(map(may_be_path, items)):  # but beside a file, a missing name may have spaces
        return all(map(is_like_file_name, items)) and any(map(os.path.isfile, items))
    # Many such names with no file among them are data, like a list of domains.
    return len(items) <= _MOST_MISTYPED_PATHS or any(map(os.path.exists, items))


def _all_lines(source: Resolved, documents: bool) -> Iterator[str]:
    def parts() -> Iterator[Iterable[str]]:
        items = iter(source)
        opening = list(itertools.islice(items, sniffing.OPENING_LINES))
        sniffing.check_lines([_line_of(x) for x in opening if not isinstance(x, os.PathLike)])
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
