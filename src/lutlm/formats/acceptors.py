"""Opening any automaton's file for its language alone."""

from __future__ import annotations

import contextlib
import os
import warnings
from pathlib import Path

from lutlm.automata.acceptor import Acceptor
from lutlm.core import container
from lutlm.errors import LutlmWarning, TextError
from lutlm.formats.openfst import reader as openfst_reader
from lutlm.formats.openfst import symbol_tables
from lutlm.formats.reading import read
from lutlm.text.reading import pautomac
from lutlm.text.reading.paths import opening_lines


def read_acceptor(
    path: str | os.PathLike[str],
    *,
    symbols: str | os.PathLike[str] | None = None,
    unit: str | None = None,
) -> Acceptor:
    """The acceptor in OpenFst text, or the support of any other model that `read` opens.

    Weights count only as zero or not. An epsilon arc reads nothing, where `read` would take it for
    a failure arc. In a back-off model that lutlm wrote, it is still a failure arc. `symbols` and
    `unit` are as for `lutlm.load`.
    """
    path = Path(path)
    if path.is_file() and not path.stat().st_size:
        warnings.warn(
            f"{path} is empty, which is how OpenFst prints the acceptor of no strings. If you "
            "meant another, copy the file again.",
            LutlmWarning,
            stacklevel=2,
        )
        return Acceptor([], [], [], unit=unit or "word")
    if not _is_openfst(path):
        return Acceptor.of(read(path, symbols=symbols, unit=unit))
    table = symbol_tables.find_beside(path) if symbols is None else Path(symbols)
    return openfst_reader.read_acceptor(path, table, unit or "word")


def _is_openfst(path: Path) -> bool:
    """False for a file that cannot be opened, of which `read` says why."""
    with contextlib.suppress(TextError):
        if path.is_file() and not container.is_container(path):
            opening = opening_lines(path)
            first_line = next(filter(None, map(str.strip, opening)), "")
            is_strings = pautomac.read_header(opening, path.name)
            return bool(first_line) and not is_strings and openfst_reader.looks_like(first_line)
    return False
