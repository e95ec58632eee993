"""Writing a model in the format that its file's name asks for."""

from __future__ import annotations

import contextlib
import gzip
import os
import warnings
from pathlib import Path

from lutlm import container, files
from lutlm.automata import drawing
from lutlm.automata.backoff import BackoffAutomaton
from lutlm.automata.graph import Graph
from lutlm.automata.kinds import AnyAutomaton, graph_of, probabilistic_graph
from lutlm.errors import LutlmWarning, ModelFileError, OutputError, require_choice
from lutlm.formats import openfst_reader, openfst_writer, pautomac, symbol_tables
from lutlm.formats.openfst_writer import Failure
from lutlm.model import LanguageModel

LUTLM, OPENFST, PAUTOMAC, GRAPHVIZ = FORMATS = "lutlm", "openfst", "pautomac", "dot"
_SUFFIXES = {
    ".lutlm": LUTLM,
    ".fst.txt": OPENFST,
    ".att": OPENFST,
    "pautomac_model.txt": PAUTOMAC,
    ".dot": GRAPHVIZ,
    ".gv": GRAPHVIZ,
}
_NOT_WRITTEN = ".arpa", ".fst", ".svg", ".png", ".pdf", ".bz2", ".xz"


def write(model: AnyAutomaton, path: str | os.PathLike[str], format: str | None = None) -> None:
    """Write a model as "lutlm", or an automaton as "openfst", "pautomac" or "dot".

    By default the name decides: .fst.txt, .att or .txt, with X.syms beside it; pautomac_model.txt;
    .dot or .gv; and anything else for a .lutlm file. Text is compressed if the name ends in .gz.
    """
    path = Path(path)
    format = format_of(path, format)
    if format == LUTLM:
        if not isinstance(model, LanguageModel):
            raise OutputError(
                "A .lutlm file holds a language model, and these weights are not probabilities; "
                "push them first, or write OpenFst text (.fst.txt)."
            )
        return model.save(path)
    if format == OPENFST:
        texts = _openfst_files(*_with_failures(model), path)
    elif format == PAUTOMAC:
        texts = {path: pautomac.model_text(probabilistic_graph(model))}
    else:
        texts = {path: drawing.to_dot(*_with_failures(model))}
    data = {name: text.encode("utf-8", "backslashreplace") for name, text in texts.items()}
    if path.suffix == ".gz":
        data[path] = gzip.compress(data[path], mtime=0)
    return files.replace({name: [part] for name, part in data.items()})


def format_of(path: Path, format: str | None) -> str:
    if format is not None:
        require_choice("format", format, FORMATS)
        return format
    if _plain_name(path).endswith(_NOT_WRITTEN):
        raise OutputError(
            f"lutlm does not write the format that the name {path.name} suggests; end it in "
            ".lutlm, .fst.txt or .dot."
        )
    return _named_format(path) or (OPENFST if _plain_name(path).endswith(".txt") else LUTLM)


def check_output(path: Path, format: str | None = None) -> None:
    """For commands, before any long work: a slip in `-o` must not destroy a corpus."""
    format = format_of(path, format)
    files.check_writable(path)
    if not path.exists() or not path.stat().st_size or _named_format(path) == format:
        return
    if not (container.is_container(path) or (format == OPENFST and _is_openfst(path))):
        raise OutputError(
            f"{path} exists and is not a lutlm model, so it is left alone; choose another "
            "output, or delete it first."
        )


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


def _with_failures(model: AnyAutomaton) -> tuple[Graph, list[Failure]]:
    return (
        model._with_failure_arcs() if isinstance(model, BackoffAutomaton) else (graph_of(model), [])
    )


def _openfst_files(graph: Graph, failures: list[Failure], path: Path) -> dict[Path, str]:
    if (unit := graph.lexicon.tokenizer.unit) != "word":
        remedy = (
            "`lutlm convert --unit char` restores it"
            if unit == "char"
            else "it will take pieces as words"
        )
        warnings.warn(
            f"OpenFst text cannot record that the unit is {unit}; {remedy}.",
            LutlmWarning,
            stacklevel=3,
        )
    labels, table_path = openfst_writer.labels_of(graph), symbol_tables.usual_path(path)
    if table_path.exists():
        # Compiled files may rely on its ids, so a table that serves is left as it is.
        with contextlib.suppress(ModelFileError):
            table = symbol_tables.read(table_path)
            if 0 in table.values() and sorted(list(table)[1:]) == sorted(labels):
                return {path: openfst_writer.to_text(graph, next(iter(table)), failures)}
        if not path.exists():
            raise OutputError(
                f"{table_path} exists and has other symbols, so it is left alone; choose another "
                "name, or delete it first."
            )
    epsilon = openfst_writer.unused_epsilon(labels)
    return {
        table_path: symbol_tables.to_text(epsilon, labels),
        path: openfst_writer.to_text(graph, epsilon, failures),
    }
