"""Writing a model in the format that its file's name asks for."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from lutlm.automata import drawing
from lutlm.automata.acceptor import Acceptor
from lutlm.automata.backoff import BackoffAutomaton, FailureGraph
from lutlm.automata.kinds import AnyAutomaton, graph_of, probabilistic_graph
from lutlm.automata.probabilistic import ALLOWED_MISS
from lutlm.automata.weighted import WeightedAutomaton
from lutlm.core import container
from lutlm.core.model import LanguageModel
from lutlm.errors import LutlmWarning, ModelFileError, OutputError, TextError, require_choice
from lutlm.formats import arpa_reader, arpa_writer, pautomac
from lutlm.formats.labels import labels_of, warn_that_unit_is_lost
from lutlm.formats.openfst import reader as openfst_reader
from lutlm.formats.openfst import symbol_tables
from lutlm.formats.openfst import writer as openfst_writer
from lutlm.ngram.backoff_model import BackoffModel
from lutlm.ngram.failure_arcs import with_failure_arc
from lutlm.ngram.language_model import NgramModel, exact_ngram
from lutlm.support import files
from lutlm.text.reading.paths import opening_lines

LUTLM, ARPA, OPENFST, PAUTOMAC, GRAPHVIZ = FORMATS = "lutlm", "arpa", "openfst", "pautomac", "dot"
_SUFFIXES = {
    ".lutlm": LUTLM,
    ".arpa": ARPA,
    ".arpabo": ARPA,
    ".lm": ARPA,
    ".fst.txt": OPENFST,
    ".att": OPENFST,
    "pautomac_model.txt": PAUTOMAC,
    ".dot": GRAPHVIZ,
    ".gv": GRAPHVIZ,
}
_NAMES_OF_ANY_MODEL = ".lm", ".txt"
_NOT_WRITTEN = ".fst", ".svg", ".png", ".pdf", ".bz2", ".xz", ".zst", ".zip"


def write(
    model: Acceptor | AnyAutomaton, path: str | os.PathLike[str], format: str | None = None
) -> None:
    """Write a model as "lutlm", n-grams as "arpa", or an automaton as "openfst", "pautomac", "dot".

    By default the name decides: .arpa or .lm; .fst.txt, .att or .txt, with X.syms beside it;
    pautomac_model.txt; .dot or .gv; and anything else for a .lutlm file. Text is compressed if the
    name ends in .gz.

    OpenFst text has five fields for each arc, and 17 digits for each weight. Several start states
    become one new one. A table that is already there with the same symbols is kept as it is.
    """
    path = Path(path)
    format = format_of(path, format)
    if isinstance(model, Acceptor):
        model = _with_weights_of_one(model, path, format)
    if format == LUTLM:
        if not isinstance(model, LanguageModel):
            raise OutputError(
                "A .lutlm file holds a language model, and these weights are not probabilities; "
                "push them first, or write OpenFst text (.fst.txt)."
            )
        return container.write(path, model._to_contents())
    if isinstance(model, LanguageModel):
        model._vocabulary.require_spellings("it cannot be written as text")
    parts: dict[Path, Iterable[bytes]]
    if format == ARPA:
        parts = {path: _arpa_parts(model)}
    else:
        texts = _texts(model, path, format).items()
        parts = {name: [text.encode("utf-8", "backslashreplace")] for name, text in texts}
    parts[path] = files.compressed_as_named(path, parts[path])
    return files.replace(parts)


def format_of(path: Path, format: str | None) -> str:
    if format is not None:
        require_choice("format", format, FORMATS)
        return format
    format = _named_format(path) or (OPENFST if _plain_name(path).endswith(".txt") else LUTLM)
    is_compressed_model = format == LUTLM and path.suffix.lower() == ".gz"
    if is_compressed_model or _plain_name(path).endswith(_NOT_WRITTEN):
        raise OutputError(
            f"lutlm does not write the format that the name {path.name} suggests; end it in "
            ".lutlm, .arpa, .fst.txt or .dot."
        )
    return format


def check_model_output(path: Path) -> None:
    """For commands whose result only a .lutlm file can hold."""
    if path.suffix.lower() not in _NAMES_OF_ANY_MODEL and format_of(path, None) != LUTLM:
        raise OutputError(
            f"This model cannot be written as {path.name}; write a .lutlm file, which "
            "`lutlm convert` can approximate as ARPA."
        )
    check_output(path, LUTLM)


def check_output(path: Path, format: str | None = None) -> None:
    """For commands, before any long work: a slip in `-o` must not destroy a corpus."""
    format = format_of(path, format)
    files.check_writable(path)
    if not path.exists() or not path.stat().st_size or _named_format(path) == format:
        return
    has_format = {OPENFST: _is_openfst, ARPA: _is_arpa}.get(format)
    if not (container.is_container(path) or (has_format and has_format(path))):
        raise OutputError(
            f"{path} exists and is not a lutlm model, so it is left alone; choose another "
            "output, or delete it first."
        )


def _is_arpa(path: Path) -> bool:
    with contextlib.suppress(TextError):
        return arpa_reader.looks_like(opening_lines(path))
    return False


def _is_openfst(path: Path) -> bool:
    """A corpus may have a symbol table beside it too, and a corpus of numbers may parse."""
    if table := symbol_tables.find_beside(path):
        with contextlib.suppress(ModelFileError):
            return bool(openfst_reader.read(path, table, "word"))
    return False


def _plain_name(path: Path) -> str:
    return path.name.lower().removesuffix(".gz")


def _named_format(path: Path) -> str | None:
    return next((kind for end, kind in _SUFFIXES.items() if _plain_name(path).endswith(end)), None)


def _with_weights_of_one(acceptor: Acceptor, path: Path, format: str) -> WeightedAutomaton:
    if format == GRAPHVIZ:
        return WeightedAutomaton._of(acceptor._graph)
    if format != OPENFST:
        raise OutputError(
            f"{path} would hold probabilities, and an acceptor has none; write OpenFst text "
            "(.fst.txt) or a drawing (.dot)."
        )
    return WeightedAutomaton._of(openfst_writer.with_plain_start(acceptor._graph).unweighted())


def _with_failures(model: AnyAutomaton) -> FailureGraph:
    if isinstance(model, BackoffAutomaton | NgramModel):
        return model._failure_graph()
    return FailureGraph.plain(graph_of(model))


def _texts(model: AnyAutomaton, path: Path, format: str) -> dict[Path, str]:
    if isinstance(model, BackoffModel):
        model = exact_ngram(model) or model
    if format == PAUTOMAC:
        return {path: pautomac.model_text(probabilistic_graph(model))}
    automaton = _with_failures(model)
    if format == GRAPHVIZ:
        return {path: drawing.to_dot(automaton.graph, automaton.failure_arcs())}
    is_unigrams = isinstance(model, NgramModel) and automaton.graph.states == 1
    if is_unigrams and abs(automaton.graph.row_sums()[0] - 1) > ALLOWED_MISS:
        automaton = with_failure_arc(automaton)
    return _openfst_files(automaton, path)


def _arpa_parts(model: AnyAutomaton) -> Iterator[bytes]:
    ngram = model if isinstance(model, BackoffModel) else exact_ngram(model)
    if ngram is None:
        raise OutputError(
            "An ARPA file holds n-grams, and this model is not made of them; approximate it with "
            "`lutlm convert`, or with lutlm.tasks.to_ngram."
        )
    warn_that_unit_is_lost(ngram._vocabulary, "An ARPA file", takes_tokenizer=True)
    if arpa_reader.OTHER_UNKNOWN in ngram._vocabulary.ids:
        warnings.warn(
            "The model has the word <UNK> as well as <unk>, and KenLM takes them for one word; "
            "write <unk> in the corpus to get the same scores there.",
            LutlmWarning,
            stacklevel=3,
        )
    return arpa_writer.to_parts(ngram)


def _openfst_files(automaton: FailureGraph, path: Path) -> dict[Path, str]:
    vocabulary = automaton.graph.vocabulary
    warn_that_unit_is_lost(vocabulary, "OpenFst text", takes_tokenizer=False)
    labels, table_path = labels_of(vocabulary)[:-1], symbol_tables.usual_path(path)
    if table_path.exists():
        # Compiled files may rely on its ids, so a table that serves is left as it is.
        with contextlib.suppress(ModelFileError):
            table = symbol_tables.read(table_path)
            if 0 in table.values() and sorted(list(table)[1:]) == sorted(labels):
                return {path: openfst_writer.to_text(automaton, next(iter(table)))}
        if not path.exists():
            raise OutputError(
                f"{table_path} exists and has other symbols, so it is left alone; choose another "
                "name, or delete it first."
            )
    epsilon = openfst_writer.unused_epsilon(labels)
    return {
        table_path: symbol_tables.to_text(epsilon, labels),
        path: openfst_writer.to_text(automaton, epsilon),
    }
