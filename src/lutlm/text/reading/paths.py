"""From a path to its files, and from a file to its lines as they stand."""

from __future__ import annotations

import contextlib
import io
import itertools
import os
import stat
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import TypeAlias, cast

from lutlm.errors import LutlmWarning, TextError
from lutlm.text.reading import pautomac
from lutlm.text.reading.decoding import NotTextError, read_line_batches
from lutlm.text.reading.sniffing import ModelAsTextError

FilePath: TypeAlias = str | os.PathLike[str]
FileIdentity: TypeAlias = tuple[int, int]

STANDARD_INPUT = "-"
_written: ContextVar[frozenset[FileIdentity]] = ContextVar("written", default=frozenset())


def existing_path(path: FilePath) -> Path:
    name = os.fspath(path)
    if not name:  # as a Path it would be the current folder
        raise TextError("The path of the text is empty; give a file or a folder.")
    if name != STANDARD_INPUT and not os.path.exists(name):
        raise TextError(f"{name[:200]} does not exist; check the path.")
    return Path(name)


def name_of(path: FilePath) -> str:
    return "Standard input" if os.fspath(path) == STANDARD_INPUT else str(Path(path))


def identity_of(file: FilePath | int) -> FileIdentity | None:
    """The same for all of a file's names and links. Only a regular file has one."""
    try:
        status = os.stat(file)
    except (OSError, ValueError):
        return None
    is_known = stat.S_ISREG(status.st_mode) and status.st_ino  # some file systems number none
    return (status.st_dev, status.st_ino) if is_known else None


@contextlib.contextmanager
def being_written(files: Iterable[FileIdentity]) -> Iterator[None]:
    """Meanwhile, these are left out of any folder."""
    token = _written.set(frozenset(files))
    try:
        yield
    finally:
        _written.reset(token)


def files_under(path: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """A folder's visible files, in order. Links are followed, but not round in a circle."""
    if not is_folder(path):
        yield path
        return
    try:
        paths = sorted(each for each in path.iterdir() if not each.name.startswith("."))
    except OSError as error:
        raise _unreadable(path, error) from error
    above |= {path.resolve()}
    for each in paths:
        if each.is_dir():
            yield from () if each.resolve() in above else files_under(each, above)
        elif _written.get() and identity_of(each) in _written.get():
            message = f"{each} is written by this command, and is left out."
            warnings.warn(message, LutlmWarning, stacklevel=2)
        elif each.is_file() or not each.exists():  # a broken link fails when it is read
            yield each


def is_folder(path: Path) -> bool:
    return str(path) != STANDARD_INPUT and path.is_dir()


def read_batches(
    path: Path, keep_inner_marks: bool = False, encoding: str | None = None
) -> Iterator[list[str]]:
    """Yield the lines of a file, of every text file under a folder, or of standard input."""
    if str(path) == STANDARD_INPUT:
        if sys.stdin is None:
            raise TextError("Standard input is closed; give a file, or pipe the text in.")
        stream = cast(io.BufferedIOBase, sys.stdin.buffer)
        yield from read_line_batches(stream, name_of(path), keep_inner_marks, encoding)
    elif path.is_dir():
        for file in files_under(path):
            with leaving_out(file):
                yield from read_batches(file, encoding=encoding)
    else:
        batches = read_file(path, keep_inner_marks, encoding)
        opening = next(batches, [])
        batches = itertools.chain([opening] if opening else [], batches)
        header = pautomac.read_header(opening, path.name) if path.is_file() else None
        yield from pautomac.plain_batches(batches, header, str(path)) if header else batches


def read_file(
    path: Path, keep_inner_marks: bool = False, encoding: str | None = None, lenient: bool = False
) -> Iterator[list[str]]:
    """Yield one file's lines as they stand, whatever they hold."""
    try:
        stream = path.open("rb")
    except OSError as error:
        raise _unreadable(path, error) from error
    with stream:
        yield from read_line_batches(stream, str(path), keep_inner_marks, encoding, lenient)


def opening_lines(path: Path, encoding: str | None = None) -> list[str]:
    """A file's first lines, to tell its format by. Warnings are left to the real reading."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LutlmWarning)
        batches = read_file(path, encoding=encoding, lenient=True)
        return next((batch for batch in batches if any(map(str.strip, batch))), [])


@contextlib.contextmanager
def leaving_out(path: Path) -> Iterator[None]:
    try:
        yield
    except ModelAsTextError:
        warnings.warn(f"{path} is a model and is left out.", LutlmWarning, stacklevel=2)
    except NotTextError:
        warnings.warn(f"{path} is not text and is left out.", LutlmWarning, stacklevel=2)


def _unreadable(path: Path, error: OSError) -> TextError:
    if isinstance(error, FileNotFoundError):
        return TextError(f"{path} does not exist; check the path.")
    return TextError(f"{path} cannot be read ({error.strerror}); check its permissions.")
