"""Opening a model of any kind, told by the file's content.

Each reader is imported only when a file may need it, since importing them all takes as long as
opening a trained model.
"""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from lutlm.core import container
from lutlm.core.kinds import model_from
from lutlm.core.model import LanguageModel
from lutlm.core.tokenizer_sources import TokenizerSource, choose_tokenizer
from lutlm.errors import ModelFileError, OptionError, TextError
from lutlm.text.reading import pautomac as pautomac_strings
from lutlm.text.reading.decoding import NotTextError
from lutlm.text.reading.paths import opening_lines
from lutlm.text.tokenizing.folding import FoldSteps
from lutlm.text.tokenizing.tokenizers import Tokenizer

if TYPE_CHECKING:
    from lutlm.automata.graph import Graph
    from lutlm.automata.weighted import WeightedAutomaton

ModelSource: TypeAlias = LanguageModel | str | bytes | os.PathLike[str]

CHECKPOINT_KIND = "checkpoint"
_MAPPED_KINDS = "ngram", "kenlm", "mixture", "personal"  # these may hold a huge table of n-grams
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
        unit: "word" (the default) or "char". ARPA and KenLM binaries also take "text". For a
            model of subword pieces, "word" says that your text is cut into them already.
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
    from lutlm.automata.kinds import probabilistic_if_possible

    found = _read(Path(path), symbols, unit, tokenizer, fold)
    return found if isinstance(found, LanguageModel) else probabilistic_if_possible(found)


def as_loaded(model: ModelSource, may_get_pieces: bool = False) -> LanguageModel:
    from lutlm.automata.finite import FiniteAutomaton
    from lutlm.automata.kinds import as_model

    if isinstance(model, LanguageModel | FiniteAutomaton):
        return as_model(model)
    path = Path(os.fsdecode(model))
    return _as_model(_read(path, may_get_pieces=may_get_pieces), path)


def _as_model(found: LanguageModel | Graph, path: Path) -> LanguageModel:
    if isinstance(found, LanguageModel):
        return found
    from lutlm.automata.probabilistic import Automaton
    from lutlm.formats.fields import naming

    with naming(path):
        return Automaton._of(found)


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
    format = _format_of(path, signature)
    if format in ("kenlm", "arpa"):
        from lutlm.formats.spellings import warn_of_missing_tokenizer

        if table and format == "arpa":
            raise OptionError(f"{path} is not OpenFst text, so it takes no symbol table.")
        model = _read_ngrams(path, format, _tokenizer_for_ngrams(unit, tokenizer, fold), table)
        if unit is None and tokenizer is None and not may_get_pieces:
            warn_of_missing_tokenizer(model.vocabulary.__contains__, str(path))
        return model
    stored = _read_container(path) if format == "lutlm" else None  # it reports a missing file
    if tokenizer is not None or fold is not None:
        raise OptionError(
            f"{path} is not an ARPA file or a KenLM binary, so it takes no tokenizer and no fold."
        )
    if format == "openfst":
        from lutlm.formats.openfst import reader

        return reader.read(path, table, unit or "word")
    if symbols is not None or unit is not None:
        raise OptionError(f"{path} is not OpenFst text, so it takes no symbol table and no unit.")
    if stored is not None:
        return stored
    from lutlm.formats import pautomac

    return pautomac.read_model(path)


def _format_of(path: Path, signature: bytes) -> str:
    """Whatever is in no other format is given to the container's reader, which says what it is."""
    if not signature or container.is_container(path):
        return "lutlm"
    from lutlm.formats import kenlm_reader

    if signature.startswith(kenlm_reader.SIGNATURE):
        return "kenlm"
    from lutlm.formats import arpa_reader

    if arpa_reader.looks_like(opening := _opening(path)):
        return "arpa"
    from lutlm.formats import pautomac
    from lutlm.formats.openfst import reader as openfst_reader

    first_line = next(filter(None, map(str.strip, opening)), "")
    is_openfst = bool(first_line) and openfst_reader.looks_like(first_line)
    if opening and path.suffix == ".arpa" and not is_openfst:
        return "arpa"  # a damaged ARPA file may be told by nothing but its name
    if pautomac_strings.read_header(opening, path.name):
        raise ModelFileError(
            f"{path} holds PAutomaC strings, not a model; `lutlm learn` makes one."
        )
    return "openfst" if is_openfst else "pautomac" if pautomac.looks_like(first_line) else "lutlm"


def _read_ngrams(
    path: Path, format: str, tokenizer: Tokenizer, table: Path | None
) -> LanguageModel:
    if format == "kenlm":
        from lutlm.formats import kenlm_reader

        return kenlm_reader.read(path, tokenizer, table)
    from lutlm.formats import arpa_reader

    return arpa_reader.read(path, tokenizer)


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
        return opening_lines(path)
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
