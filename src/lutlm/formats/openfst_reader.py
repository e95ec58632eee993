"""Reading acceptors in OpenFst's text form. A weight is -ln p, and epsilon marks a failure arc."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lutlm.automata.backoff import NO_FALLBACK, BackoffAutomaton, FailureGraph
from lutlm.automata.graph import Graph, lexicon_of
from lutlm.errors import AutomatonError, LutlmWarning, ModelFileError
from lutlm.formats import symbol_tables
from lutlm.formats.fields import is_index, line_error, naming, numbered_lines, parse_number
from lutlm.formats.labels import token_of
from lutlm.model import LanguageModel
from lutlm.ngram.failure_arcs import from_failure_graph
from lutlm.ngram.language_model import NgramModel
from lutlm.text.tokenizers import BEGIN, END, UNKNOWN, split_at_spaces

KALDI_BACKOFF = "#0"  # the input label of its failure arcs, whose output label is epsilon
_EPSILON_NAMES = "<eps>", "<epsilon>"
_HIGHEST_LOG = 709  # of a float64


class _Arc(NamedTuple):
    line: int
    source: int
    target: int
    label: str
    output: str
    weight: float


@dataclass
class _Text:
    start: int = 0
    arcs: list[_Arc] = field(default_factory=list)
    finals: dict[int, float] = field(default_factory=dict)


def looks_like(line: str) -> bool:
    fields = split_at_spaces(line)
    if len(fields) == 2:
        return is_index(fields[0]) and parse_number(fields[1]) is not None
    return all(map(is_index, fields[:2]))


def read(path: Path, symbols: Path | None, unit: str) -> Graph | LanguageModel:
    text, symbols = _parse(path), symbols or symbol_tables.find_beside(path)
    table = symbol_tables.read(symbols) if symbols else None
    names, alphabet = _name_labels(text.arcs, table, path, symbols)
    arcs, failures = _split_off_failures(text.arcs, names, path)
    unused_markers = {BEGIN, END, KALDI_BACKOFF} - {arc.label for arc in arcs}
    alphabet = [symbol for symbol in alphabet if symbol not in unused_markers]
    symbol_number = {symbol: position for position, symbol in enumerate(alphabet)}
    ends = (state for arc in text.arcs for state in (arc.source, arc.target))
    states = sorted({*text.finals, *ends})
    number = {state: position for position, state in enumerate(states)}
    columns = (
        [number[arc.source] for arc in arcs],
        [symbol_number[arc.label] for arc in arcs],
        [number[arc.target] for arc in arcs],
        [arc.weight for arc in arcs],
    )
    with naming(path):
        graph = Graph.build(
            lexicon_of((token_of(label, unit) for label in alphabet), unit),
            np.equal(states, text.start),
            [text.finals.get(state, 0.0) for state in states],
            columns,
            None if states[-1] == len(states) - 1 else map(str, states),
            keep_zeros=bool(failures),
        )
    if not failures:
        return graph
    fallbacks, fallback_weights = np.full(len(states), NO_FALLBACK), np.zeros(len(states))
    for source, arc in failures.items():
        fallbacks[number[source]], fallback_weights[number[source]] = number[arc.target], arc.weight
    hint = "" if table or _has_names(text.arcs) else " (with no symbol table, label 0 is epsilon)"
    with naming(f"{path}{hint}"):
        return _backoff_model(FailureGraph(graph, fallbacks, fallback_weights), path)


def _backoff_model(automaton: FailureGraph, path: Path) -> LanguageModel:
    """An n-gram model need not be normalised, in this format as in ARPA's."""
    try:
        return BackoffAutomaton(*automaton)
    except AutomatonError:
        if UNKNOWN not in automaton.graph.lexicon.ids or not (
            parts := from_failure_graph(automaton)
        ):
            raise
    model = NgramModel(*parts)
    if not model._guarantees().normalised:
        warnings.warn(
            f"{path} is read as an n-gram model that is not normalised. If its epsilon arcs are "
            "not failure arcs, remove them with fstrmepsilon.",
            LutlmWarning,
            stacklevel=2,
        )
    return model


def _split_off_failures(
    given: list[_Arc], names: dict[str, str | None], path: Path
) -> tuple[list[_Arc], dict[int, _Arc]]:
    """The ordinary arcs, labelled with their symbols, and each state's failure arc."""
    arcs, failures = [], dict[int, _Arc]()
    for arc in given:
        label, output = names[arc.label], names[arc.output]
        if label is not None and label == output:
            arcs.append(arc._replace(label=label))
        elif output is not None or label not in (None, KALDI_BACKOFF):
            fault = f"the labels {arc.label!r} and {arc.output!r} differ, as in a transducer"
            raise line_error(path, arc.line, f"{fault}; keep one side with fstproject.")
        elif failures.setdefault(arc.source, arc) is not arc:
            fault = f"state {arc.source} has a second epsilon arc, so they are not failure arcs"
            raise line_error(path, arc.line, f"{fault}; remove them with fstrmepsilon.")
    return arcs, failures


def _parse(path: Path) -> _Text:
    rows = [(number, split_at_spaces(line)) for number, line in numbered_lines(path)]
    for number, fields in rows:
        if len(fields) > 5:
            fault = f"there are {len(fields)} fields, and an arc has at most 5"
            raise line_error(path, number, f"{fault}; a label cannot hold a space.")
        if not all(map(is_index, fields[: 2 if len(fields) > 2 else 1])):
            raise line_error(path, number, "a state is not a whole number; correct the line.")
    if not rows:
        raise ModelFileError(f"{path} is empty; copy the file again.")
    labels = _labels_per_arc([fields for _, fields in rows])
    arcs = [fields for _, fields in rows if len(fields) > 2]
    if labels == 1 and all(len(fields) == 4 and all(map(is_index, fields)) for fields in arcs):
        warnings.warn(
            f"{path} has four whole numbers for each arc, which are read as an acceptor's label "
            "and weight. If it is a transducer, keep one side with fstproject.",
            LutlmWarning,
            stacklevel=2,
        )
    text = _Text(int(rows[0][1][0]))
    for number, fields in rows:
        source = int(fields[0])
        if len(fields) <= 2:
            text.finals[source] = _weight(fields[1:], source, path, number)
        elif len(fields) == 3 and labels == 2:
            fault = "the arc has one label where others have two, so the file may be cut short"
            raise line_error(path, number, f"{fault}; correct it, or copy it again.")
        else:
            weight = _weight(fields[2 + labels :], source, path, number)
            text.arcs.append(
                _Arc(number, source, int(fields[1]), fields[2], fields[1 + labels], weight)
            )
    return text


def _labels_per_arc(rows: list[list[str]]) -> int:
    """Four fields are two labels, or a label and a weight. The rest of the file tells which."""
    widths = set(map(len, rows))
    if 5 in widths:
        return 2
    fours = [fields for fields in rows if len(fields) == 4]
    if any(parse_number(fields[3]) is None and fields[2] == fields[3] for fields in fours):
        return 2
    return 1 if 3 in widths or any(_is_weighted(*fields[2:]) for fields in fours) else 2


def _is_weighted(label: str, other: str) -> bool:
    return label != other and parse_number(other) is not None


def _weight(fields: list[str], state: int, path: Path, number: int) -> float:
    cost = parse_number(fields[0]) if fields else 0.0
    if cost is None or not cost > -_HIGHEST_LOG:
        fault = f"state {state} has the weight {fields[0]!r}"
        raise line_error(path, number, f"{fault}; give -ln p as a number, or Infinity for p = 0.")
    return math.exp(-cost)


def _name_labels(
    arcs: list[_Arc], table: dict[str, int] | None, path: Path, table_path: Path | None
) -> tuple[dict[str, str | None], list[str]]:
    """Each label's symbol, or None for epsilon, and the alphabet in order."""
    labels = {label for arc in arcs for label in (arc.label, arc.output)}
    if table is None:
        if _has_names(arcs):
            names = {label: None if label in _EPSILON_NAMES else label for label in labels}
            return names, sorted(filter(None, names.values()))
        table = {str(id_): id_ for id_ in sorted(set(map(int, labels)))}
    alphabet = [symbol for symbol, id_ in table.items() if id_]
    if labels <= table.keys():
        return {label: label if table[label] else None for label in labels}, alphabet
    by_id: dict[int, str | None] = {id_: symbol for symbol, id_ in table.items()} | {0: None}
    if not _has_names(arcs):  # printed without its table
        table_names = {label: by_id[int(label)] for label in labels if int(label) in by_id}
        if len(table_names) == len(labels):
            return table_names, alphabet
        labels -= table_names.keys()
    strays = labels - table.keys() or labels
    line, label = min((a.line, name) for a in arcs for name in {a.label, a.output} & strays)
    raise line_error(
        path, line, f"{label!r} is not in {table_path}; give the table that belongs to it."
    )


def _has_names(arcs: list[_Arc]) -> bool:
    return not all(is_index(arc.label) and is_index(arc.output) for arc in arcs)
