"""What an adapter takes as its model: one of ours, a file, or a `kenlm.Model`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Protocol, TypeAlias

from lutlm.adapters import kenlm
from lutlm.core.model import LanguageModel
from lutlm.errors import OptionError
from lutlm.formats.reading import ModelSource
from lutlm.text.tokenizing.tokenizers import END, UNKNOWN, UNKNOWN_PIECE
from lutlm.text.vocabulary import HASHED_TOKEN


class ModuleModel(Protocol):
    """A `Model` of KenLM's own module, or of our adapter."""

    path: bytes


AnyModel: TypeAlias = ModelSource | ModuleModel


def source_of(model: AnyModel) -> LanguageModel | str:
    """The model if it is open already, or else its path."""
    if isinstance(model, kenlm.Model):
        return model._scorer.model
    if isinstance(model, LanguageModel):
        return model
    if isinstance(model, str | bytes | os.PathLike):
        return os.fsdecode(model)
    if hasattr(model, "BaseScore") and getattr(model, "path", None):
        return os.fsdecode(model.path)
    raise OptionError(
        f"A {type(model).__name__} is not a language model; give a lutlm model, a kenlm.Model, or "
        "a model's file."
    )


def written_tokens(model: LanguageModel) -> Iterator[str]:
    """Not the markers, nor the names that stand in for words which a file has only hashes of."""
    markers = END, UNKNOWN, UNKNOWN_PIECE
    return (t for t in model.vocabulary if t not in markers and not HASHED_TOKEN.fullmatch(t))
