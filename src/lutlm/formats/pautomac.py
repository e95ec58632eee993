"""The files of the PAutomaC competition (Verwer, Eyraud & de la Higuera), and its score.

A model starts by I, stops with F(q), and otherwise moves with (1 - F(q)) S(q, a) T(q, a, r).
Its files of strings are read wherever text is: see `lutlm.text.reading.pautomac`.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from lutlm.automata.graph import Graph, vocabulary_of
from lutlm.core.model import LanguageModel
from lutlm.errors import ModelFileError, OptionError, OutputError
from lutlm.formats.fields import is_index, line_error, naming, numbered_lines, parse_number
from lutlm.support import files
from lutlm.support.arrays import run_starts, sum_by
from lutlm.text.sources import read_lines
from lutlm.text.tokenizing.tokenizers import WordTokenizer

_TITLES = {"I": "state", "F": "state", "S": "state,symbol", "T": "state,symbol,state"}
_TITLE = re.compile(r"([IFST])\s*:\s*\(\s*state[\sa-z,]*\)")
_ENTRY = re.compile(r"\(([\d\s,]+)\)\s*(\S+)", re.ASCII)
_MOST_SYMBOLS = 1_000_000

Entries = dict[tuple[int, ...], float]


def looks_like(line: str) -> bool:
    return bool(_TITLE.fullmatch(line))


def read_model(path: Path) -> Graph:
    sections = _read_sections(path)
    initial, final, emissions, moves = (sections[title] for title in _TITLES)
    states = sorted(
        {key[0] for part in sections.values() for key in part} | {key[2] for key in moves}
    )
    number = {state: position for position, state in enumerate(states)}
    symbols = max((key[1] + 1 for key in (*emissions, *moves)), default=0)
    if symbols > _MOST_SYMBOLS:
        raise ModelFileError(f"{path} has the symbol {symbols - 1}; number the symbols from 0.")
    arcs = (
        [number[source] for source, _, _ in moves],
        [symbol for _, symbol, _ in moves],
        [number[target] for _, _, target in moves],
        [(1 - final.get(key[:1], 0)) * emissions.get(key[:2], 0) * p for key, p in moves.items()],
    )
    with naming(path):
        return Graph.build(
            vocabulary_of(range(symbols), "word"),
            [initial.get((state,), 0) for state in states],
            [final.get((state,), 0) for state in states],
            arcs,
            None if states == list(range(len(states))) else map(str, states),
        )


def model_text(graph: Graph) -> str:
    """For a probabilistic automaton whose symbols are whole numbers."""
    numbers = np.array(_numbers(graph.vocabulary.tokens[:-1]), np.int64)[graph.symbols]
    firsts = run_starts(graph.keys)
    emitted = np.add.reduceat(graph.weights, firsts)
    moving = sum_by(graph.sources, graph.weights, graph.states)
    stops = np.flatnonzero(graph.final)
    sections = {
        "I": ([graph.starts], graph.initial[graph.starts]),
        "F": ([stops], graph.final[stops]),
        "S": ([graph.sources[firsts], numbers[firsts]], emitted / moving[graph.sources[firsts]]),
        "T": (
            [graph.sources, numbers, graph.targets],
            graph.weights / emitted.repeat(np.diff(firsts, append=graph.arcs)),
        ),
    }
    lines = []
    for title, (keys, values) in sections.items():
        lines.append(f"{title}: ({_TITLES[title]})\n")
        for *key, value in zip(*keys, values, strict=True):
            lines.append(f"\t({','.join(map(str, key))}) {value:.17g}\n")
    return "".join(lines)


def write_pautomac_strings(lines: Iterable[str], path: str | os.PathLike[str]) -> None:
    """Write lines of whole numbers, such as "0 2 2", as a PAutomaC file of strings."""
    strings = [_numbers(WordTokenizer().split(line)) for line in lines]
    size = max((max(string, default=-1) for string in strings), default=-1) + 1
    rows = [[len(strings), size], *([len(string), *string] for string in strings)]
    files.replace({Path(path): (f"{' '.join(map(str, row))}\n".encode() for row in rows)})


def pautomac_score(
    model: LanguageModel, strings: str | os.PathLike[str], solution: str | os.PathLike[str]
) -> float:
    """2 to the cross-entropy from the solution to the model, each normalised over the strings.

    Lower is better, and one impossible string makes it infinite.
    """
    values = [parse_number(line) for _, line in numbered_lines(Path(solution))]
    logs = math.log(10) * model.score_batch(read_lines([Path(strings)], keep_empty_lines=True))
    truth = np.array(values[1:], np.float64)  # None becomes NaN
    if (
        values[:1] != [len(logs)]
        or len(truth) != len(logs)
        or not (truth >= 0).all()
        or not truth.any()
    ):
        raise OptionError(
            f"{solution} is not a count and then a probability for each of the {len(logs):,} "
            f"strings in {strings}; give the solution of the same problem."
        )
    if np.isneginf(logs[truth > 0]).any():
        return math.inf
    normalised_logs = (logs - np.logaddexp.reduce(logs))[truth > 0]
    with np.errstate(over="ignore"):
        return float(np.exp(-truth[truth > 0] @ normalised_logs / truth.sum()))


def _read_sections(path: Path) -> dict[str, Entries]:
    sections: dict[str, Entries] = {}
    title = ""
    for number, line in numbered_lines(path):
        if heading := _TITLE.fullmatch(line):
            sections.setdefault(title := heading[1], {})
            continue
        entry = _ENTRY.fullmatch(line)
        indices = [part.strip() for part in entry[1].split(",")] if entry else []
        if not (
            entry and len(indices) == _TITLES[title].count(",") + 1 and all(map(is_index, indices))
        ):
            raise line_error(
                path, number, f"expected ({_TITLES[title]}) and a probability; correct it."
            )
        key, probability = tuple(map(int, indices)), parse_number(entry[2])
        if probability is None or not 0 <= probability <= 1:
            fault = f"state {key[0]} has the probability {entry[2]!r}"
            raise line_error(path, number, f"{fault}; give a number from 0 to 1.")
        if sections[title].setdefault(key, probability) != probability:
            raise line_error(path, number, f"{title}{key} already has another value; give it once.")
    if missing := [title for title in _TITLES if title not in sections]:
        raise ModelFileError(
            f"{path} has no {missing[0]} section, so it may be cut short; copy it again."
        )
    return sections


def _numbers(symbols: Iterable[str]) -> list[int]:
    numbers = []
    for symbol in symbols:
        if not (is_index(symbol) and symbol == str(int(symbol))):
            raise OutputError(
                f"PAutomaC's symbols are whole numbers, and {symbol!r} is not; use another format."
            )
        numbers.append(int(symbol))
    return numbers
