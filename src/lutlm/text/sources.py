"""Where lines come from: files, folders, standard input or any iterable."""

from __future__ import annotations

import io
import itertools
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias, cast

from lutlm.errors import LutlmWarning, TextError
from lutlm.text.decoding import NotTextError, decode_line, read_line_batches

FilePath: TypeAlias = str | os.PathLike[str]
TextSource: TypeAlias = FilePath | Iterable[FilePath] | Iterable[str] | Iterable[bytes]

STANDARD_INPUT = "-"
ASCII_SPACE = " \t\n\r\v\f"
_FILE_NAME = re.compile(r"\S+\.(txt|gz|bz2|xz)")


def as_text(line: str | bytes) -> str:
    if isinstance(line, str):
        return line
    if isinstance(line, bytes):
        return decode_line(line)
    raise TypeError(f"A line must be str or bytes, not {type(line).__name__}; join its words.")


def resolve(source: TextSource) -> TextSource:
    """Turn a source that names files into a list of paths, which exist; leave lines alone."""
    if isinstance(source, str | os.PathLike):
        source = [source]
    elif not (isinstance(source, list | tuple) and source and _are_paths(source)):
        return source
    paths = [Path(path) for path in source]
    for path in paths:
        if str(path) != STANDARD_INPUT and not os.path.exists(path):
            raise TextError(f"{str(path)[:200]} does not exist; check the path.")
    return paths


def describe(source: TextSource, otherwise: str = "The text") -> str:
    """What to call a resolved source in a message."""
    if isinstance(source, list) and source and isinstance(source[0], Path):
        return ", ".join("Standard input" if str(p) == STANDARD_INPUT else str(p) for p in source)
    return otherwise


def read_lines(source: Iterable[Any], *, keep_empty_lines: bool) -> Iterator[str]:
    """Yield the lines of an iterable, in which a path object stands for its file's lines."""
    lines = itertools.chain.from_iterable(map(_item_lines, source))
    return lines if keep_empty_lines else (line for line in lines if line.strip(ASCII_SPACE))


def read_batches(path: Path) -> Iterator[list[str]]:
    """Yield the lines of a file, of every text file under a folder, or of standard input."""
    if str(path) == STANDARD_INPUT:
        yield from read_line_batches(cast(io.BufferedIOBase, sys.stdin.buffer), "Standard input")
    elif path.is_dir():
        yield from _read_folder(path)
    else:
        try:
            stream = path.open("rb")
        except FileNotFoundError as error:
            raise TextError(f"{path} does not exist; check the path.") from error
        except OSError as error:
            raise TextError(
                f"{path} cannot be read ({error.strerror}); check its permissions."
            ) from error
        with stream:
            yield from read_line_batches(stream, str(path))


def _are_paths(items: list[Any] | tuple[Any, ...]) -> bool:
    """Strings are paths if each exists or looks like a file's name: a typo must not be a line."""
    return all(
        isinstance(item, os.PathLike)
        or (isinstance(item, str) and (_FILE_NAME.fullmatch(item) or os.path.exists(item)))
        for item in items
    )


def _item_lines(item: Any) -> Iterable[str]:
    if isinstance(item, os.PathLike):
        return itertools.chain.from_iterable(read_batches(Path(item)))
    return [as_text(item).removeprefix("\ufeff").rstrip("\r\n")]


def _read_folder(folder: Path) -> Iterator[list[str]]:
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if hidden or not path.is_file():
            continue
        try:
            yield from read_batches(path)
        except NotTextError:
            warnings.warn(f"{path} is not text and is left out.", LutlmWarning, stacklevel=2)
