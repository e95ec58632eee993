"""OpenFst's symbol tables: `symbol id` a line, where id 0 is epsilon under any name."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from lutlm.formats.fields import is_index, line_error, numbered_lines
from lutlm.text.tokenizing.tokenizers import split_at_spaces

_SUFFIXES = ".syms", ".sym", ".input.syms", ".isyms", ".syms.gz", ".sym.gz"
_MODEL_SUFFIXES = re.compile(r"(\.fst|\.att)?(\.txt)?(\.gz|\.bz2|\.xz)?$", re.IGNORECASE)


def usual_path(model: Path) -> Path:
    """X.syms, for X.fst.txt."""
    return _beside(model, _SUFFIXES[0])


def find_beside(model: Path) -> Path | None:
    return next(filter(Path.is_file, (_beside(model, suffix) for suffix in _SUFFIXES)), None)


def read(path: Path) -> dict[str, int]:
    """The symbols in the order of their ids."""
    table: dict[str, int] = {}
    ids = set()
    for number, line in numbered_lines(path):
        fields = split_at_spaces(line)
        if len(fields) != 2 or not is_index(fields[1]):
            raise line_error(
                path,
                number,
                "a symbol table has two fields a line, a symbol with no space in it and then a "
                "whole number; correct the line.",
            )
        symbol, id_ = fields[0], int(fields[1])
        if table.get(symbol) != id_ and (symbol in table or id_ in ids):
            raise line_error(
                path, number, f"{symbol!r} or its id is already taken; give each once."
            )
        table[symbol] = id_
        ids.add(id_)
    return dict(sorted(table.items(), key=lambda entry: entry[1]))


def to_text(epsilon: str, symbols: Iterable[str]) -> str:
    return "".join(f"{symbol}\t{id_}\n" for id_, symbol in enumerate([epsilon, *symbols]))


def _beside(model: Path, suffix: str) -> Path:
    return model.with_name(_MODEL_SUFFIXES.sub("", model.name, count=1) + suffix)
