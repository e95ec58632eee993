"""How commands show facts, tables and errors."""

from __future__ import annotations

import contextlib
import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_STRING_OR_INFINITY = re.compile(r'("(?:[^"\\]|\\.)*")|Infinity')


def print_facts(facts: Mapping[str, Any], as_json: bool, indent: str = "") -> None:
    if as_json:
        # JSON has no word for infinity, but its parsers read this number as that.
        print(_STRING_OR_INFINITY.sub(lambda found: found[1] or "1e999", json.dumps(facts)))
        return
    width = max(map(len, facts), default=0)
    for name, value in facts.items():
        if isinstance(value, Mapping):
            print(indent + name)
            print_facts(value, as_json, indent + "  ")
        else:
            print(f"{indent}{name:{width}}  {_in_words(value)}")


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """The first and last columns are words, and the others numbers. Nothing is wrapped."""
    from tabulate import tabulate  # too slow to import for every command

    sides = ["left", *["right"] * (len(rows[0]) - 2), "left"]
    print(
        tabulate(rows, (), "plain", colalign=sides, disable_numparse=True, preserve_whitespace=True)
    )


@contextlib.contextmanager
def working(task: str) -> Iterator[None]:
    """On a terminal, show that long work is under way, and for how long it has been."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console  # too slow to import for every command
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = SpinnerColumn(), task, TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        progress.add_task(task, total=None)
        yield


def print_error(error: Exception) -> None:
    print(f"lutlm: error: {error}", file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _in_words(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "unknown", True: "yes", False: "no"}[value]
    if isinstance(value, float):
        return str(round(value, 4)) if 1 <= abs(value) < 1e15 else f"{value:.6g}"
    return ", ".join(map(_in_words, value)) if isinstance(value, list) else str(value)
