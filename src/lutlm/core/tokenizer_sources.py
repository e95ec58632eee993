"""The tokenizer that a user's options ask for. It is here because it may be a model's."""

from __future__ import annotations

import dataclasses
import os
from pathlib import Path
from typing import Any, TypeAlias

from lutlm.core import container
from lutlm.core.model import LanguageModel
from lutlm.errors import OptionError, require_choice
from lutlm.text.tokenizing.choosing import open_subwords, tokenizer_for
from lutlm.text.tokenizing.folding import Folding, FoldSteps
from lutlm.text.tokenizing.subwords import SubwordPlan
from lutlm.text.tokenizing.tokenizers import UNITS, Tokenizer
from lutlm.text.vocabulary import Vocabulary

# Or an object of the transformers or tokenizers library, neither of which need be installed.
TokenizerSource: TypeAlias = str | os.PathLike[str] | LanguageModel | Any


def choose_tokenizer(
    unit: str, source: TokenizerSource | None, fold: FoldSteps = None
) -> Tokenizer | SubwordPlan:
    """The given tokenizer, or else the unit's."""
    require_choice("unit", unit, UNITS)
    folding = Folding.named(fold)
    if source is None:
        return tokenizer_for(unit, folding)
    tokenizer = _open(source)
    if unit not in ("word", tokenizer.unit):  # the first is the default
        raise OptionError(f"The tokenizer's unit is {tokenizer.unit}, not {unit}; give only one.")
    if folding and tokenizer.folding and folding != tokenizer.folding:
        raise OptionError(
            f"The tokenizer folds text by {','.join(tokenizer.folding.steps)} already; leave out "
            "--fold."
        )
    return dataclasses.replace(tokenizer, folding=tokenizer.folding or folding)


def _open(source: TokenizerSource) -> Tokenizer:
    if isinstance(source, LanguageModel):
        return source._vocabulary.tokenizer
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if not (path and path.is_file() and container.is_container(path)):
        return open_subwords(source)
    contents = container.read(path)
    with container.reporting_invalid(str(path)):
        return Vocabulary.from_arrays(contents.description["unit"], contents.arrays).tokenizer
