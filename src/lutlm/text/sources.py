"""Where lines come from: files, folders, standard input or any iterable."""

from __future__ import annotations

import contextlib
import io
import itertools
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias, cast

from lutlm.errors import LutlmWarning, OptionError, TextError
from lutlm.text import pautomac
from lutlm.text.decoding import NotTextError, decode_line, read_line_batches

FilePath: TypeAlias = str | os.PathLike[str]
TextSource: TypeAlias = FilePath | Iterable[FilePath] | Iterable[str] | Iterable[bytes]
Resolved: TypeAlias = Iterable[Any]  # lines, and path objects that stand for their files' lines

STANDARD_INPUT = "-"
ASCII_SPACE = " \t\n\r\v\f"
_MOST_MISTYPED_PATHS = 10
_FILE_NAME = re.compile(r"\S+\.[A-Za-z]\w{0,5}|\S*/\S+")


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
    return [existing_path(path) for path in source]


def existing_path(path: FilePath) -> Path:
    name = os.fspath(path)
    if not name:  # as a Path it would be the current folder
        raise TextError("The path of the text is empty; give a file or a folder.")
    if name != STANDARD_INPUT and not os.path.exists(name):
        raise TextError(f"{name[:200]} does not exist; check the path.")
    return Path(name)


def files_in(source: Resolved) -> list[Path]:
    """The files that a resolved source names, directly or through its folders."""
    paths = [item for item in source if isinstance(item, Path)] if isinstance(source, list) else []
    return [file for path in paths for file in (_walk(path) if path.is_dir() else [path])]


def describe(source: Resolved, otherwise: str = "The text") -> str:
    """What to call a resolved source in a message."""
    if isinstance(source, list) and source and isinstance(source[0], Path):
        return ", ".join("Standard input" if str(p) == STANDARD_INPUT else str(p) for p in source)
    return otherwise


def read_lines(source: Resolved, *, keep_empty_lines: bool) -> Iterator[str]:
    lines = itertools.chain.from_iterable(map(_item_lines, source))
    return lines if keep_empty_lines else (line for line in lines if line.strip(ASCII_SPACE))


def read_text(source: Resolved, keep_empty_lines: bool, documents: bool) -> Iterator[str]:
    """As `documents`, it is all the lines, with a blank one after each file."""
    if documents and keep_empty_lines:
        raise OptionError(
            "For a model that carries its state, a blank line closes a document; leave out "
            "--keep-empty-lines."
        )
    return (
        _documents(source) if documents else read_lines(source, keep_empty_lines=keep_empty_lines)
    )


def _documents(source: Resolved) -> Iterator[str]:
    for item in source:
        is_folder = isinstance(item, os.PathLike) and Path(item).is_dir()
        for each in _walk(Path(item)) if is_folder else [item]:
            with _leaving_out(each) if is_folder else contextlib.nullcontext():
                yield from _item_lines(each)
            if isinstance(each, os.PathLike):
                yield ""


def read_batches(path: Path, keep_inner_marks: bool = False) -> Iterator[list[str]]:
    """Yield the lines of a file, of every text file under a folder, or of standard input."""
    if str(path) == STANDARD_INPUT:
        stream = cast(io.BufferedIOBase, sys.stdin.buffer)
        yield from read_line_batches(stream, "Standard input", keep_inner_marks)
    elif path.is_dir():
        yield from _read_folder(path)
    else:
        batches = read_file(path, keep_inner_marks)
        opening = next(batches, [])
        batches = itertools.chain([opening] if opening else [], batches)
        header = pautomac.read_header(opening, path.name) if path.is_file() else None
        yield from pautomac.plain_batches(batches, header, str(path)) if header else batches


def read_file(path: Path, keep_inner_marks: bool = False) -> Iterator[list[str]]:
    """Yield one file's lines as they stand, whatever they hold."""
    try:
        stream = path.open("rb")
    except OSError as error:
        raise _unreadable(path, error) from error
    with stream:
        yield from read_line_batches(stream, str(path), keep_inner_marks)


def opening_lines(path: Path) -> list[str]:
    """A file's first lines, to tell its format by. Warnings are left to the real reading."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LutlmWarning)
        batches = (batch for batch in read_file(path) if any(map(str.strip, batch)))
        return next(batches, [])


def declared_alphabet(source: Resolved) -> list[str]:
    """The symbols that a source's PAutomaC files declare, whether or not they occur."""
    size = 0
    for path in filter(Path.is_file, files_in(source)):
        with contextlib.suppress(NotTextError):
            if header := pautomac.read_header(opening_lines(path), path.name):
                size = max(size, header[1])
    return [str(symbol) for symbol in range(size)]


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


def _item_lines(item: Any) -> Iterable[str]:
    if isinstance(item, os.PathLike):
        return itertools.chain.from_iterable(read_batches(Path(item)))
    return [as_text(item).removeprefix("\ufeff").rstrip("\r\n")]


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """The visible files under a folder, in order. Links are followed, but not round in a circle."""
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise _unreadable(folder, error) from error
    above |= {folder.resolve()}
    for path in paths:
        if path.is_dir():
            yield from () if path.resolve() in above else _walk(path, above)
        elif path.is_file() or not path.exists():  # a broken link fails when it is read
            yield path


def _unreadable(path: Path, error: OSError) -> TextError:
    if isinstance(error, FileNotFoundError):
        return TextError(f"{path} does not exist; check the path.")
    return TextError(f"{path} cannot be read ({error.strerror}); check its permissions.")


def _read_folder(folder: Path) -> Iterator[list[str]]:
    for path in _walk(folder):
        with _leaving_out(path):
            yield from read_batches(path)


@contextlib.contextmanager
def _leaving_out(path: Path) -> Iterator[None]:
    try:
        yield
    except NotTextError:
        warnings.warn(f"{path} is not text and is left out.", LutlmWarning, stacklevel=2)
