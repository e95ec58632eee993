"""Taking a tokenizer from wherever a user has one."""

from __future__ import annotations

import dataclasses
import os
from pathlib import Path
from typing import Any, TypeAlias

from lutlm.core import container
from lutlm.core.model import LanguageModel
from lutlm.errors import ModelFileError, OptionError, require_choice
from lutlm.text.corpus import cutting_by
from lutlm.text.reading.decoding import NotTextError
from lutlm.text.reading.paths import read_file
from lutlm.text.tokenizing.folding import Folding, FoldSteps
from lutlm.text.tokenizing.hugging_face import HuggingFaceTokenizer
from lutlm.text.tokenizing.subwords import SubwordPlan
from lutlm.text.tokenizing.tokenizers import UNITS, SubwordTokenizer, Tokenizer
from lutlm.text.vocabulary import Vocabulary

# Or an object of the transformers or tokenizers library, neither of which need be installed.
TokenizerSource: TypeAlias = str | os.PathLike[str] | LanguageModel | Any

_FILE_SUFFIXES = ".json", ".model", ".lutlm"


def choose_tokenizer(
    unit: str, source: TokenizerSource | None, fold: FoldSteps = None
) -> Tokenizer | SubwordPlan:
    """The given tokenizer, or else the unit's, for `read_corpus`."""
    require_choice("unit", unit, UNITS)
    folding = Folding.named(fold)
    if source is None:
        return cutting_by(unit, folding)
    tokenizer = open_tokenizer(source)
    if unit not in ("word", tokenizer.unit):  # the first is the default
        raise OptionError(f"The tokenizer's unit is {tokenizer.unit}, not {unit}; give only one.")
    if folding and tokenizer.folding and folding != tokenizer.folding:
        raise OptionError(
            f"The tokenizer folds text by {','.join(tokenizer.folding.steps)} already; leave out "
            "--fold."
        )
    return dataclasses.replace(tokenizer, folding=tokenizer.folding or folding)


def open_tokenizer(source: TokenizerSource) -> Tokenizer:
    if isinstance(source, LanguageModel):
        return source._vocabulary.tokenizer
    if not isinstance(source, str | os.PathLike):
        return HuggingFaceTokenizer.from_object(source)
    path = Path(source) / "tokenizer.json" if os.path.isdir(source) else Path(source)
    if path.is_file():
        return _read(path)
    if not isinstance(source, str) or path.is_absolute() or path.suffix in _FILE_SUFFIXES:
        raise OptionError(f"The tokenizer {path} does not exist; check the path.")
    return HuggingFaceTokenizer.from_hub(source)


def _read(path: Path) -> Tokenizer:
    if container.is_container(path):
        contents = container.read(path)
        with container.reporting_invalid(str(path)):
            return Vocabulary.from_arrays(contents.description["unit"], contents.arrays).tokenizer
    try:
        tokenizer = SubwordTokenizer(path.read_bytes())
        if tokenizer.tokens:
            return tokenizer
    except ModelFileError:
        pass
    try:
        text = "\n".join(line for batch in read_file(path) for line in batch)
    except NotTextError as error:
        raise OptionError(
            f"{path} is {error.holds or 'a binary file'}, and holds no tokenizer; give a "
            "tokenizer.json, a SentencePiece model or a .lutlm file."
        ) from error
    return HuggingFaceTokenizer.from_json(text, str(path))
