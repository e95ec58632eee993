"""Getting a tokenizer: by its unit, from a file, or from Hugging Face."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from pathlib import Path
from typing import Any

from lutlm.errors import ModelFileError, OptionError
from lutlm.text.reading.decoding import NotTextError
from lutlm.text.reading.paths import read_file
from lutlm.text.tokenizing.folding import Folding
from lutlm.text.tokenizing.hugging_face import HuggingFaceTokenizer
from lutlm.text.tokenizing.subwords import SubwordPlan
from lutlm.text.tokenizing.text_unit import TextTokenizer
from lutlm.text.tokenizing.tokenizers import PLAIN_TOKENIZERS, SubwordTokenizer, Tokenizer

_FILE_SUFFIXES = ".json", ".model", ".lutlm"


def tokenizer_for(unit: str, folding: Folding | None = None) -> Tokenizer | SubwordPlan:
    if unit == SubwordTokenizer.unit:
        return SubwordPlan(folding or Folding())
    plain = TextTokenizer() if unit == TextTokenizer.unit else PLAIN_TOKENIZERS[unit]
    return dataclasses.replace(plain, folding=folding or Folding())


def open_subwords(source: Any) -> Tokenizer:
    """From a SentencePiece file, or a Hugging Face tokenizer's file, folder, name or object."""
    if not isinstance(source, str | os.PathLike):
        return HuggingFaceTokenizer.from_object(source)
    path = Path(source) / "tokenizer.json" if os.path.isdir(source) else Path(source)
    if path.is_file():
        return _read(path)
    if not isinstance(source, str) or path.is_absolute() or path.suffix in _FILE_SUFFIXES:
        raise OptionError(f"The tokenizer {path} does not exist; check the path.")
    return HuggingFaceTokenizer.from_hub(source)


def _read(path: Path) -> Tokenizer:
    with contextlib.suppress(ModelFileError):
        tokenizer = SubwordTokenizer(path.read_bytes())
        if tokenizer.tokens:
            return tokenizer
    try:
        text = "\n".join(line for batch in read_file(path) for line in batch)
    except NotTextError as error:
        raise OptionError(
            f"{path} is {error.holds or 'a binary file'}, and holds no tokenizer; give a "
            "tokenizer.json, a SentencePiece model or a .lutlm file."
        ) from error
    return HuggingFaceTokenizer.from_json(text, str(path))
