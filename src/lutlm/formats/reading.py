"""Opening a model of any kind, told by the file's content."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path
from typing import TypeAlias

from lutlm.automata.finite import FiniteAutomaton
from lutlm.automata.graph import Graph
from lutlm.automata.kinds import as_model, probabilistic_if_possible
from lutlm.automata.probabilistic import Automaton
from lutlm.automata.weighted import WeightedAutomaton
from lutlm.core import container
from lutlm.core.kinds import model_from
from lutlm.core.model import LanguageModel
from lutlm.core.tokenizer_sources import TokenizerSource, choose_tokenizer
from lutlm.errors import ModelFileError, OptionError, TextError
from lutlm.formats import arpa_reader, kenlm_reader, pautomac
from lutlm.formats.fields import naming
from lutlm.formats.openfst import reader as openfst_reader
from lutlm.formats.spellings import warn_of_missing_tokenizer
from lutlm.mixture.language_model import Mixture
from lutlm.mixture.personal import PersonalModel
from lutlm.ngram.kenlm_model import KenlmModel
from lutlm.ngram.language_model import NgramModel
from lutlm.text.reading import pautomac as pautomac_strings
from lutlm.text.reading.decoding import NotTextError
from lutlm.text.reading.paths import opening_lines
from lutlm.text.tokenizing.folding import FoldSteps
from lutlm.text.tokenizing.tokenizers import Tokenizer

ModelSource: TypeAlias = LanguageModel | str | bytes | os.PathLike[str]

CHECKPOINT_KIND = "checkpoint"
_MAPPED_KINDS = NgramModel.kind, KenlmModel.kind, Mixture.kind, PersonalModel.kind
_SIGNATURE_BYTES = 64
_SPHINX = "a binary model of Sphinx's; make an ARPA file of it with sphinx_lm_convert."
_OTHER_MODELS = {
    rb"\xd6\xfd\xb2\x7e": "a binary OpenFst file; make text of it with fstprint.",
    rb"Trie Language Model": _SPHINX,
    rb".{4}Darpa Trigram LM": _SPHINX,
    rb"SRILM_BINARY_NGRAM": "SRILM's binary model; make an ARPA file of it with ngram -write-lm.",
    rb"Q?blmtI? \d": (
        "a binary model of IRSTLM's; make an ARPA file of it with compile-lm --text=yes."
    ),
    rb"\0B<(ConstArpaLm|LmInfo)>": "Kaldi's G.carpa; give the ARPA file that it was made from.",
    rb"\n.\n.(<unk>|<pad>|<s>|\[UNK\]|\[PAD\])\x15": (
        "a SentencePiece tokenizer, not a language model; give it as --tokenizer."
    ),
}


def load(
    path: str | os.PathLike[str],
    *,
    symbols: str | os.PathLike[str] | None = None,
    unit: str | None = None,
    tokenizer: TokenizerSource | None = None,
    fold: FoldSteps = None,
) -> LanguageModel:
    """Open a .lutlm file, a KenLM binary, ARPA, OpenFst text or a PAutomaC model. Nothing is run.

    Args:
        symbols: For OpenFst text, its symbol table, by default X.syms beside X.fst.txt. For a KenLM
            binary that keeps only hashes of its words, any text that has those words.
        unit: "word" (the default) or "char". ARPA and KenLM binaries also take "text".
        tokenizer: For those two, in place of `unit`: the tokenizer that cut the model's corpus.
        fold: For those two: steps to apply to all text before it is cut, such as "ccnet".
    """
    return _as_model(_read(Path(path), symbols, unit, tokenizer, fold), Path(path))


def read(
    path: str | os.PathLike[str],
    *,
    symbols: str | os.PathLike[str] | None = None,
    unit: str | None = None,
    tokenizer: TokenizerSource | None = None,
    fold: FoldSteps = None,
) -> LanguageModel | WeightedAutomaton:
    """Like `lutlm.load`, but weights that do not sum to 1 give a `WeightedAutomaton`."""
    found = _read(Path(path), symbols, unit, tokenizer, fold)
    return probabilistic_if_possible(found) if isinstance(found, Graph) else found


def as_loaded(model: ModelSource, may_get_pieces: bool = False) -> LanguageModel:
    if isinstance(model, LanguageModel | FiniteAutomaton):
        return as_model(model)
    path = Path(os.fsdecode(model))
    return _as_model(_read(path, may_get_pieces=may_get_pieces), path)


def _as_model(found: LanguageModel | Graph, path: Path) -> LanguageModel:
    with naming(path):
        return Automaton._of(found) if isinstance(found, Graph) else found


def _read(
    path: Path,
    symbols: str | os.PathLike[str] | None = None,
    unit: str | None = None,
    tokenizer: TokenizerSource | None = None,
    fold: FoldSteps = None,
    may_get_pieces: bool = False,
) -> LanguageModel | Graph:
    """A decoder `may_get_pieces` of words from its own tokenizer, and so needs none here."""
    signature, table = _signature(path), None if symbols is None else Path(symbols)
    for pattern, fault in _OTHER_MODELS.items():
        if re.match(pattern, signature, re.DOTALL):
            raise ModelFileError(f"{path} is {fault}")
    is_kenlm = signature.startswith(kenlm_reader.SIGNATURE)
    opening = _opening(path) if signature and not is_kenlm else []
    first_line = next(filter(None, map(str.strip, opening)), "")
    is_openfst = bool(first_line) and openfst_reader.looks_like(first_line)
    # A damaged ARPA file may be told by nothing but its name.
    is_named_arpa = bool(opening) and path.suffix == ".arpa" and not is_openfst
    if is_kenlm or is_named_arpa or arpa_reader.looks_like(opening):
        if table and not is_kenlm:
            raise OptionError(f"{path} is not OpenFst text, so it takes no symbol table.")
        cutter = _tokenizer_for_ngrams(unit, tokenizer, fold)
        model = (
            kenlm_reader.read(path, cutter, table) if is_kenlm else arpa_reader.read(path, cutter)
        )
        if unit is None and tokenizer is None and not may_get_pieces:
            warn_of_missing_tokenizer(model.vocabulary.__contains__, str(path))
        return model
    if pautomac_strings.read_header(opening, path.name):
        raise ModelFileError(
            f"{path} holds PAutomaC strings, not a model; `lutlm learn` makes one."
        )
    if tokenizer is not None or fold is not None:
        raise OptionError(
            f"{path} is not an ARPA file or a KenLM binary, so it takes no tokenizer and no fold."
        )
    if is_openfst:
        return openfst_reader.read(path, table, unit or "word")
    found = pautomac.read_model(path) if pautomac.looks_like(first_line) else _read_container(path)
    if symbols is not None or unit is not None:
        raise OptionError(f"{path} is not OpenFst text, so it takes no symbol table and no unit.")
    return found


def _tokenizer_for_ngrams(
    unit: str | None, source: TokenizerSource | None, fold: FoldSteps
) -> Tokenizer:
    chosen = choose_tokenizer(unit or "word", source, fold)
    if not isinstance(chosen, Tokenizer):
        raise OptionError("Such a file does not say how to cut subwords; give its tokenizer.")
    return chosen


def _signature(path: Path) -> bytes:
    """Empty for whatever is not a file that can be read. The container's reader says why."""
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                return stream.read(_SIGNATURE_BYTES)
    return b""


def _opening(path: Path) -> list[str]:
    """Empty for whatever is not text."""
    try:
        return [] if container.is_container(path) else opening_lines(path)
    except NotTextError as error:
        if error.holds is None:
            return []
        # A binary model that is not compressed has been told by its signature already.
        if error.holds.endswith(" model"):
            fault = f"{error.holds} that is compressed; unpack it first."
        elif "archive" in error.holds:
            fault = f"{error.holds}; unpack it, and give the model that is inside."
        else:
            fault = (
                f"{error.holds}, not a model; give a .lutlm file, an ARPA file or a KenLM binary."
            )
        raise ModelFileError(f"{path} is {fault}") from error
    except TextError as error:
        raise ModelFileError(str(error)) from error


def _read_container(path: Path) -> LanguageModel:
    try:
        contents = container.read(path, _MAPPED_KINDS)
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
