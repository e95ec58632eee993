"""Opening a model of any kind, told by the file's content."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TypeAlias

from lutlm import container
from lutlm.automata.graph import Graph
from lutlm.automata.kinds import probabilistic_if_possible
from lutlm.automata.probabilistic import Automaton
from lutlm.automata.weighted import WeightedAutomaton
from lutlm.errors import ModelFileError, OptionError, TextError
from lutlm.formats import arpa_reader, openfst_reader, pautomac
from lutlm.formats.fields import naming
from lutlm.mixture.composite import model_from
from lutlm.mixture.language_model import Mixture
from lutlm.mixture.personal import PersonalModel
from lutlm.model import LanguageModel
from lutlm.ngram.language_model import NgramModel
from lutlm.text import pautomac as pautomac_strings
from lutlm.text.decoding import NotTextError
from lutlm.text.paths import opening_lines
from lutlm.text.tokenizers import Tokenizer
from lutlm.tokenizer_sources import TokenizerSource, choose_tokenizer

ModelSource: TypeAlias = LanguageModel | str | bytes | os.PathLike[str]

CHECKPOINT_KIND = "checkpoint"
_BINARY_FORMATS = {
    b"\xd6\xfd\xb2\x7e": "a binary OpenFst file; make text of it with fstprint.",
    b"mmap lm ": "a KenLM binary, which only KenLM reads; use the ARPA file it was built from.",
}


def load(
    path: str | os.PathLike[str],
    *,
    symbols: str | os.PathLike[str] | None = None,
    unit: str | None = None,
    tokenizer: TokenizerSource | None = None,
) -> LanguageModel:
    """Open a .lutlm file, ARPA, OpenFst text or a PAutomaC model. Nothing in it is run.

    For OpenFst text, `symbols` is its symbol table, by default X.syms beside X.fst.txt. For that
    and ARPA, `unit` is "word" (the default) or "char". ARPA also takes "text", or a `tokenizer`.
    """
    found = _read(Path(path), symbols, unit, tokenizer)
    with naming(Path(path)):
        return Automaton._of(found) if isinstance(found, Graph) else found


def read(
    path: str | os.PathLike[str],
    *,
    symbols: str | os.PathLike[str] | None = None,
    unit: str | None = None,
    tokenizer: TokenizerSource | None = None,
) -> LanguageModel | WeightedAutomaton:
    """Like `lutlm.load`, but weights that do not sum to 1 give a `WeightedAutomaton`."""
    found = _read(Path(path), symbols, unit, tokenizer)
    return probabilistic_if_possible(found) if isinstance(found, Graph) else found


def as_loaded(model: ModelSource) -> LanguageModel:
    return model if isinstance(model, LanguageModel) else load(os.fsdecode(model))


def _read(
    path: Path,
    symbols: str | os.PathLike[str] | None,
    unit: str | None,
    tokenizer: TokenizerSource | None,
) -> LanguageModel | Graph:
    opening = _opening(path)
    first_line = next(filter(None, map(str.strip, opening)), "")
    is_openfst = bool(first_line) and openfst_reader.looks_like(first_line)
    # A damaged ARPA file may be told by nothing but its name.
    if arpa_reader.looks_like(opening) or (opening and path.suffix == ".arpa" and not is_openfst):
        if symbols is not None:
            raise OptionError(f"{path} is not OpenFst text, so it takes no symbol table.")
        return arpa_reader.read(path, _tokenizer_for_arpa(unit or "word", tokenizer))
    if pautomac_strings.read_header(opening, path.name):
        raise ModelFileError(
            f"{path} holds PAutomaC strings, not a model; `lutlm learn` makes one."
        )
    if tokenizer is not None:
        raise OptionError(f"{path} is not an ARPA file, so it takes no tokenizer.")
    if is_openfst:
        return openfst_reader.read(path, None if symbols is None else Path(symbols), unit or "word")
    found = pautomac.read_model(path) if pautomac.looks_like(first_line) else _read_container(path)
    if symbols is not None or unit is not None:
        raise OptionError(f"{path} is not OpenFst text, so it takes no symbol table and no unit.")
    return found


def _tokenizer_for_arpa(unit: str, source: TokenizerSource | None) -> Tokenizer:
    chosen = choose_tokenizer(unit, source)
    if not isinstance(chosen, Tokenizer):
        raise OptionError("An ARPA file does not say how to cut subwords; give its tokenizer.")
    return chosen


def _opening(path: Path) -> list[str]:
    """Empty for whatever is not a file of text. The container's reader has the words for those."""
    try:
        if not path.is_file() or container.is_container(path):
            return []
        with path.open("rb") as stream:
            head = stream.read(max(map(len, _BINARY_FORMATS)))
        for signature, fault in _BINARY_FORMATS.items():
            if head.startswith(signature):
                raise ModelFileError(f"{path} is {fault}")
        return opening_lines(path)
    except (OSError, NotTextError):
        return []
    except TextError as error:
        raise ModelFileError(str(error)) from error


def _read_container(path: Path) -> LanguageModel:
    try:
        contents = container.read(path, (NgramModel.kind, Mixture.kind, PersonalModel.kind))
    except ModelFileError as error:
        if not path.is_fifo():
            raise
        raise ModelFileError(
            f"{path} is a pipe, from which only a whole .lutlm file is read; give the file "
            "itself, which may be compressed if it is text."
        ) from error
    if contents.kind == CHECKPOINT_KIND:
        raise ModelFileError(
            f"{path} is a checkpoint, not a model; finish it by running the same `lutlm train` "
            "command with --resume."
        )
    with container.reporting_invalid(str(path)):
        return model_from(contents)
