"""Opening a model of any kind, told by the file's content."""

from __future__ import annotations

import os
from pathlib import Path

from lutlm import container
from lutlm.assembly.language_model import AssemblyModel
from lutlm.automata.backoff import BackoffAutomaton
from lutlm.automata.graph import Graph
from lutlm.automata.kinds import probabilistic_if_possible
from lutlm.automata.probabilistic import Automaton
from lutlm.automata.weighted import WeightedAutomaton
from lutlm.errors import ModelFileError, OptionError, TextError
from lutlm.formats import openfst_reader, pautomac
from lutlm.formats.fields import naming
from lutlm.model import LanguageModel
from lutlm.text import pautomac as pautomac_strings
from lutlm.text.decoding import NotTextError
from lutlm.text.sources import opening_lines

CHECKPOINT_KIND = "checkpoint"
_KINDS: dict[str, type[LanguageModel]] = {
    model.kind: model for model in (AssemblyModel, Automaton, BackoffAutomaton)
}
_BINARY_OPENFST = b"\xd6\xfd\xb2\x7e"


def load(
    path: str | os.PathLike[str],
    *,
    symbols: str | os.PathLike[str] | None = None,
    unit: str | None = None,
) -> LanguageModel:
    """Open a .lutlm file, OpenFst text or a PAutomaC model. Nothing in it is run; all is checked.

    For OpenFst text, `symbols` is its symbol table, by default X.syms beside X.fst.txt, and `unit`
    is "word" (the default) or "char".
    """
    found = _read(Path(path), symbols, unit)
    with naming(Path(path)):
        return Automaton._of(found) if isinstance(found, Graph) else found


def read(
    path: str | os.PathLike[str],
    *,
    symbols: str | os.PathLike[str] | None = None,
    unit: str | None = None,
) -> LanguageModel | WeightedAutomaton:
    """Like `lutlm.load`, but weights that do not sum to 1 give a `WeightedAutomaton`."""
    found = _read(Path(path), symbols, unit)
    return probabilistic_if_possible(found) if isinstance(found, Graph) else found


def _read(
    path: Path, symbols: str | os.PathLike[str] | None, unit: str | None
) -> LanguageModel | Graph:
    opening = _opening(path)
    if pautomac_strings.read_header(opening, path.name):
        raise ModelFileError(
            f"{path} holds PAutomaC strings, not a model; `lutlm learn` makes one."
        )
    first_line = next(filter(None, map(str.strip, opening)), "")
    if first_line and openfst_reader.looks_like(first_line):
        return openfst_reader.read(path, None if symbols is None else Path(symbols), unit or "word")
    found = pautomac.read_model(path) if pautomac.looks_like(first_line) else _read_container(path)
    if symbols is not None or unit is not None:
        raise OptionError(f"{path} is not OpenFst text, so it takes no symbol table and no unit.")
    return found


def _opening(path: Path) -> list[str]:
    """Empty for whatever is not a file of text. The container's reader has the words for those."""
    try:
        if not path.is_file() or container.is_container(path):
            return []
        with path.open("rb") as stream:
            if stream.read(len(_BINARY_OPENFST)) == _BINARY_OPENFST:
                raise ModelFileError(
                    f"{path} is a binary OpenFst file; make text of it with fstprint."
                )
        return opening_lines(path)
    except (OSError, NotTextError):
        return []
    except TextError as error:
        raise ModelFileError(str(error)) from error


def _read_container(path: Path) -> LanguageModel:
    contents = container.read(path)
    if contents.kind == CHECKPOINT_KIND:
        raise ModelFileError(
            f"{path} is a checkpoint, not a model; finish it by running the same `lutlm train` "
            "command with --resume."
        )
    kind = _KINDS.get(contents.kind)
    if kind is None:
        from lutlm.rnn.baseline import Baseline  # SciPy, which no other kind needs
        from lutlm.rnn.network import ElmanNetwork

        kind = next((each for each in (ElmanNetwork, Baseline) if each.kind == contents.kind), None)
    if kind is None:
        raise ModelFileError(
            f"{path} holds an unknown kind of model, {contents.kind!r}; upgrade lutlm."
        )
    with container.reporting_invalid(str(path)):
        return kind._from_contents(contents)
