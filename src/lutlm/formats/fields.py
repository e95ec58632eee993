"""What the readers and writers of other programs' formats share."""

from __future__ import annotations

import contextlib
import itertools
import warnings
from collections.abc import Iterator
from pathlib import Path

from lutlm.errors import AutomatonError, LutlmWarning, ModelFileError, TextError
from lutlm.text.reading.decoding import ASCII_SPACE
from lutlm.text.reading.paths import read_file


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, without the space around them."""
    try:
        for number, line in enumerate(
            itertools.chain.from_iterable(read_file(path, lenient=True)), 1
        ):
            if line := line.strip(ASCII_SPACE):
                yield number, line
    except TextError as error:
        raise ModelFileError(str(error)) from error


def parse_number(field: str) -> float | None:
    """Also with a decimal comma or a typeset minus, which can be nothing else in these formats."""
    field = field.replace("\u2212", "-")
    try:
        return float(field.replace(",", ".")) if field.isascii() and "_" not in field else None
    except ValueError:
        return None


def is_index(field: str) -> bool:
    return field.isascii() and field.isdigit() and len(field) < 19


def line_error(path: Path, number: int, fault: str) -> ModelFileError:
    return ModelFileError(f"{path}, line {number}: {fault}")


def warn(message: str) -> None:
    warnings.warn(message, LutlmWarning, stacklevel=2)


@contextlib.contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Say which file an invalid automaton came from."""
    try:
        yield
    except AutomatonError as error:
        raise ModelFileError(f"{path}: {error}") from error
