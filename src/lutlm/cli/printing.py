"""How commands show facts, tables and errors."""

from __future__ import annotations

import contextlib
import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lutlm import formats
from lutlm.automata.kinds import AnyAutomaton
from lutlm.automata.weighted import WeightedAutomaton
from lutlm.errors import require_threads
from lutlm.model import LanguageModel
from lutlm.ngram.backoff_model import BackoffModel
from lutlm.text.fitness import Watcher
from lutlm.text.sources import corpus_at, lines_in, read_texts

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


def print_scores(
    model: LanguageModel,
    file: str,
    threads: int,
    field: str | None = None,
    encoding: str | None = None,
) -> None:
    """One for each line, or each record. A record that cannot be read gets `nan`."""
    require_threads(threads)
    watcher = Watcher.of_scoring(model._lexicon)
    for texts, are_records in read_texts(corpus_at(file, field, encoding)):
        watcher.see(list(filter(None, texts)))
        if are_records and texts:
            records = [lines_in(text or "") for text in texts]
            scores = model.score_batch([line for lines in records for line in lines], threads)
            totals = np.add.reduceat(scores, np.cumsum([0, *map(len, records)])[:-1])
            totals[[text is None for text in texts]] = np.nan
        else:
            totals = model.score_batch(texts, threads)
        print("".join(f"{total:.6f}\n" for total in totals), end="", flush=True)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """The first and last columns are words, and the others numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *numbers, last in rows:
        cells = (number.rjust(width) for number, width in zip(numbers, widths[1:], strict=False))
        print("  ".join([first.ljust(widths[0]), *cells, last]).rstrip())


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


def write_and_say(model: AnyAutomaton, path: Path, format: str | None = None) -> None:
    formats.write(model, path, format)
    size = ""
    if isinstance(model, WeightedAutomaton):
        size = f" ({counted(model.states, 'state')}, {counted(model._graph.arcs, 'arc')})"
    elif isinstance(model, BackoffModel):
        size = f" ({counted(sum(model._counts()), 'n-gram')})"
    print(f"wrote {path}{size}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _in_words(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "unknown", True: "yes", False: "no"}[value]
    if isinstance(value, float):
        return str(round(value, 4)) if 1 <= abs(value) < 1e15 else f"{value:.6g}"
    return ", ".join(map(_in_words, value)) if isinstance(value, list) else str(value)
