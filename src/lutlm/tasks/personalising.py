"""`lutlm.personalise`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from lutlm.core.model import refuse_single_line
from lutlm.core.scores import Lines
from lutlm.formats.reading import ModelSource, as_loaded
from lutlm.mixture.layer import USUAL_BOOST, Layer, require_boost
from lutlm.mixture.personal import PersonalModel
from lutlm.text import sources
from lutlm.text.tokenizing.tokenizers import split_at_spaces, strip_markers


def personalise(
    model: ModelSource,
    words: Lines | os.PathLike[str] = (),
    sentences: Lines | os.PathLike[str] = (),
    *,
    layer: str | os.PathLike[str] | None = None,
    boost: float = USUAL_BOOST,
) -> PersonalModel:
    """A model that also knows a user's words and sentences. The given one stays as it is.

    Args:
        model: A model or its file. If this function made it, its layer is added to.
        words: Words or phrases to make likely everywhere, or a `pathlib.Path` with one a line.
        sentences: What the user has written, given likewise.
        layer: A file that `save_layer` or `lutlm layer` has written, to begin with.
        boost: The probability that each of these words gains at any place.
    """
    added = layer_of(words, sentences, boost)
    return PersonalModel(
        as_loaded(model), added if layer is None else Layer.load(Path(layer)) + added
    )


def layer_of(
    words: Lines | os.PathLike[str], sentences: Lines | os.PathLike[str], boost: float
) -> Layer:
    require_boost(boost)
    phrases = (" ".join(split_at_spaces(line)) for line in _lines_of(words))
    return Layer(dict.fromkeys(phrases, float(boost)), tuple(_lines_of(sentences)))


def _lines_of(source: Lines | os.PathLike[str]) -> Iterable[str]:
    refuse_single_line(source)
    given = [source] if isinstance(source, os.PathLike) else source
    texts = sources.read_lines(given, keep_empty_lines=False)
    lines = (strip_markers(line) for text in texts for line in sources.lines_in(text))
    return (line for line in lines if line.strip())
