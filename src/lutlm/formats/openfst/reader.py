"""Reading automata in OpenFst's text form. A weight is -ln p, and epsilon marks a failure arc.

In an `Acceptor`, epsilon reads nothing.

The symbol table is the alphabet, unused symbols included, and labels may be its symbols or its ids.
With no table, epsilon is `<eps>` or `<epsilon>`, or 0 if every label is a number. A file with
failure arcs gives a `BackoffAutomaton`, or an `NgramModel` if it holds n-grams that are not
normalised.
"""

from __future__ import annotations

import contextlib
import math
from pathlib import Path

import numpy as np

from lutlm.automata.acceptor import Acceptor
from lutlm.automata.backoff import NO_FALLBACK, BackoffAutomaton, FailureGraph
from lutlm.automata.graph import Graph, vocabulary_of
from lutlm.core.model import LanguageModel
from lutlm.errors import AutomatonError, ModelFileError
from lutlm.formats.fields import is_index, line_error, naming, numbered_lines, parse_number, warn
from lutlm.formats.labels import token_of
from lutlm.formats.openfst import dialects, symbol_tables
from lutlm.formats.openfst.dialects import EPSILON, KALDI_BACKOFF
from lutlm.formats.openfst.lines import Arc, Listing, parse
from lutlm.formats.spellings import tokens_for
from lutlm.ngram.failure_arcs import from_failure_graph
from lutlm.ngram.language_model import NgramModel
from lutlm.text.tokenizing.tokenizers import (
    BEGIN,
    END,
    UNKNOWN,
    CharacterTokenizer,
    split_at_spaces,
)

_EPSILON_NAMES = "<eps>", "<epsilon>"


def looks_like(line: str) -> bool:
    fields = split_at_spaces(line)
    if len(fields) == 2:
        return is_index(fields[0]) and parse_number(fields[1]) is not None
    return all(map(is_index, fields[:2]))


def read(path: Path, symbols: Path | None, unit: str) -> Graph | LanguageModel:
    listing = parse(path)
    symbols = symbols or symbol_tables.find_beside(path) or dialects.kaldi_table(listing, path)
    table = symbol_tables.read(symbols) if symbols else None
    is_numbered = table is None and all(map(is_index, listing.labels()))
    has_true_epsilons = not listing.is_ours and bool(listing.labels() & dialects.ATT_EPSILONS)
    alphabet = _name_labels(listing, table, path, symbols)
    given = listing.labels()
    if not listing.is_ours:
        dialects.translate(listing, path, is_numbered)
    _require_acceptor(listing, path)
    used = listing.labels()
    backs_off = EPSILON in used
    has_signs = bool(given - used or {BEGIN, KALDI_BACKOFF, UNKNOWN} & {*alphabet, *used})
    has_signs |= dialects.is_named_grammar(path)
    is_from_arpa = not listing.is_ours and (backs_off or (has_signs and len(listing.states()) == 1))
    # A word with no arc was not in the ARPA file, so it is unknown.
    alphabet = _kept_symbols(
        alphabet, used, set(alphabet) if is_from_arpa and UNKNOWN in used else given
    )

    def build() -> FailureGraph:
        return _failure_graph(listing, alphabet, unit, is_from_arpa, path)

    if not backs_off:
        automaton = build()
        is_unigrams = is_from_arpa and not dialects.sums_to_one(listing)
        return (_ngram_model(automaton, path) if is_unigrams else None) or automaton.graph
    if has_true_epsilons:
        with contextlib.suppress(AutomatonError, ModelFileError):
            return BackoffAutomaton(*build())
        dialects.remove_epsilons(listing, path)
        return build().graph
    automaton = build()
    with naming(f"{path}{' (with no symbol table, label 0 is epsilon)' * is_numbered}"):
        try:
            return BackoffAutomaton(*automaton)
        except AutomatonError:
            if model := _ngram_model(automaton, path):
                return model
            raise


def read_acceptor(path: Path, symbols: Path | None, unit: str) -> Acceptor:
    listing = parse(path)
    table = symbol_tables.read(symbols) if symbols else None
    alphabet = _name_labels(listing, table, path, symbols)
    given = listing.labels()
    if listing.is_ours and EPSILON in given and any(arc.weight != 1 for arc in listing.arcs):
        found = read(path, symbols, unit)  # the only epsilons that we write are failure arcs
        return Acceptor._of(found) if isinstance(found, Graph) else Acceptor.of(found)
    _drop_weights(listing, path)
    if not listing.is_ours:
        dialects.translate(listing, path, is_numbered=False)
    _require_acceptor(listing, path)
    alphabet = _kept_symbols(alphabet, listing.labels(), given)
    with naming(path):
        return Acceptor(
            [(a.source, token_of(a.label, unit), a.target) for a in listing.arcs if a.weight],
            [state for state, weight in listing.finals.items() if weight],
            listing.start,
            alphabet=[token_of(label, unit) for label in alphabet],
            unit=unit,
        )


def _drop_weights(listing: Listing, path: Path) -> None:
    """Leave 0 for a cost of Infinity, and 1 for any other, though exp(-cost) may round to 0."""
    rows = {number: split_at_spaces(line) for number, line in numbered_lines(path)}
    is_finite = {number: parse_number(row[-1]) != math.inf for number, row in rows.items()}
    listing.arcs = [
        a._replace(weight=float(a.weight > 0 or is_finite[a.line])) for a in listing.arcs
    ]
    listing.finals = {int(row[0]): float(is_finite[n]) for n, row in rows.items() if len(row) <= 2}


def _kept_symbols(alphabet: list[str], used: set[str], if_unused: set[str]) -> list[str]:
    """A symbol that no arc has any more is dropped, if it is a marker or is in `if_unused`."""
    dropped = {*if_unused, BEGIN, END, KALDI_BACKOFF} - used
    return [y for y in alphabet if y not in dropped] + sorted(used - {EPSILON, *alphabet})


def _ngram_model(automaton: FailureGraph, path: Path) -> NgramModel | None:
    """An n-gram model need not be normalised, in this format as in ARPA's."""
    graph = automaton.graph
    unigrams = graph.symbols[automaton.fallbacks[graph.sources] == NO_FALLBACK]
    has_words = UNKNOWN in graph.vocabulary.ids or np.isin(graph.symbols, unigrams).all()
    if not has_words or not (parts := from_failure_graph(automaton)):
        return None
    model = NgramModel(*parts)
    if not model._guarantees().normalised:
        warn(
            f"{path} is read as an n-gram model that is not normalised. If it has epsilon arcs "
            "that are not failure arcs, remove them with fstrmepsilon."
        )
    return model


def _failure_graph(
    listing: Listing, alphabet: list[str], unit: str, is_from_arpa: bool, path: Path
) -> FailureGraph:
    arcs, failures = _split_off_failures(listing.arcs, path)
    symbol_number = {symbol: position for position, symbol in enumerate(alphabet)}
    states = sorted(listing.states())
    number = {state: position for position, state in enumerate(states)}
    columns = (
        [number[arc.source] for arc in arcs],
        [symbol_number[arc.label] for arc in arcs],
        [number[arc.target] for arc in arcs],
        [arc.weight for arc in arcs],
    )
    if is_from_arpa and unit == CharacterTokenizer.unit:
        tokens = tokens_for(CharacterTokenizer(), alphabet, str(path))
    else:
        tokens = [token_of(label, unit) for label in alphabet]
    with naming(path):
        graph = Graph.build(
            vocabulary_of(tokens, unit),
            np.equal(states, listing.start),
            [listing.finals.get(state, 0.0) for state in states],
            columns,
            None if states[-1] == len(states) - 1 else map(str, states),
            keep_zeros=bool(failures),
        )
    fallbacks, fallback_weights = np.full(len(states), NO_FALLBACK), np.zeros(len(states))
    for source, arc in failures.items():
        fallbacks[number[source]], fallback_weights[number[source]] = number[arc.target], arc.weight
    return FailureGraph(graph, fallbacks, fallback_weights)


def _require_acceptor(listing: Listing, path: Path) -> None:
    if arc := next((arc for arc in listing.arcs if arc.label != arc.output), None):
        label, output = (side or "epsilon" for side in (arc.label, arc.output))
        remedy = "keep one side with fstproject."
        if not arc.output:
            remedy = (
                "if this is a failure arc, give a symbol table (--symbols) that names it #0. If "
                "not, keep the output side with fstproject --project_type=output."
            )
        fault = f"the labels {label!r} and {output!r} differ, as in a transducer"
        raise line_error(path, arc.line, f"{fault}; {remedy}")


def _split_off_failures(arcs: list[Arc], path: Path) -> tuple[list[Arc], dict[int, Arc]]:
    """The ordinary arcs, and each state's failure arc."""
    failures: dict[int, Arc] = {}
    for arc in arcs:
        if arc.label == EPSILON and failures.setdefault(arc.source, arc) is not arc:
            fault = f"state {arc.source} has a second epsilon arc, so they are not failure arcs"
            raise line_error(path, arc.line, f"{fault}; remove them with fstrmepsilon.")
    return [arc for arc in arcs if arc.label != EPSILON], failures


def _name_labels(
    listing: Listing, table: dict[str, int] | None, path: Path, table_path: Path | None
) -> list[str]:
    """Put each label's symbol in its place. Returns the alphabet, in order."""
    names, alphabet = _symbols_of(listing, table, path, table_path)
    if any(label != name for label, name in names.items()):
        listing.arcs = [
            Arc(line, source, target, names[label], names[output], weight)
            for line, source, target, label, output, weight in listing.arcs
        ]
    return alphabet


def _symbols_of(
    listing: Listing, table: dict[str, int] | None, path: Path, table_path: Path | None
) -> tuple[dict[str, str], list[str]]:
    labels = listing.labels()
    has_names = not all(map(is_index, labels))
    if table is None:
        if has_names:
            names = {label: EPSILON if label in _EPSILON_NAMES else label for label in labels}
            return names, sorted(filter(None, names.values()))
        table = {str(id_): id_ for id_ in sorted(set(map(int, labels)))}
    alphabet = [symbol for symbol, id_ in table.items() if id_]
    if labels <= table.keys():
        return {label: label if table[label] else EPSILON for label in labels}, alphabet
    by_id = {id_: symbol for symbol, id_ in table.items()} | {0: EPSILON}
    if not has_names:  # printed without its table
        table_names = {label: by_id[int(label)] for label in labels if int(label) in by_id}
        if len(table_names) == len(labels):
            return table_names, alphabet
        labels -= table_names.keys()
    strays = labels - table.keys() or labels
    line, label = min((a.line, name) for a in listing.arcs for name in {a.label, a.output} & strays)
    raise line_error(
        path, line, f"{label!r} is not in {table_path}; give the table that belongs to it."
    )
