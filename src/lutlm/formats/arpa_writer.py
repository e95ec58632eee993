"""Writing an n-gram model as an ARPA file, laid out as `lmplz` does."""

from __future__ import annotations

import warnings
from collections.abc import Iterator

import numpy as np

from lutlm import extension
from lutlm.errors import LutlmWarning
from lutlm.formats.labels import labels_of
from lutlm.ngram.language_model import NgramModel
from lutlm.ngram.levels import Level, Logs, rows_of, with_children
from lutlm.ngram.tables import NO_BACKING_OFF
from lutlm.text.lexicon import OUTSIDE
from lutlm.text.unicode_tables import to_utf8

_ENTRIES_PER_PART = 100_000
_KENLMS_HIGHEST_ORDER = 6  # unless it is compiled for more


def warn_of_kenlms_limits(model: NgramModel) -> None:
    if (order := model.order) > _KENLMS_HIGHEST_ORDER:
        message = (
            f"The order is {order}, and KenLM refuses any above {_KENLMS_HIGHEST_ORDER}; to use "
            f"the file there, build KenLM with KENLM_MAX_ORDER={order}, or choose a lower order."
        )
        warnings.warn(message, LutlmWarning, stacklevel=2)
    if any(level.log_probs[part].max() > 0 for level in model._levels for part in _parts(level)):
        message = (
            "The model has a probability above 1, which KenLM refuses and lutlm reads back as 1; "
            "correct that with `lutlm convert --normalise`."
        )
        warnings.warn(message, LutlmWarning, stacklevel=2)


def to_parts(model: NgramModel) -> Iterator[bytes]:
    lexicon, levels = model._lexicon, list(model._levels)
    if len(levels) == 1:  # which KenLM refuses
        no_words = levels[0].words[:0]
        levels = [
            with_children(levels[0], no_words, np.zeros(len(levels[0].words))),
            Level(no_words, levels[0].log_probs[:0]),
        ]
    index = extension.core.WordIndex(to_utf8(labels_of(lexicon)), lexicon.end, OUTSIDE)
    counts = (f"ngram {order}={len(level.words)}\n" for order, level in enumerate(levels, 1))
    yield f"\\data\\\n{''.join(counts)}\n\\1-grams:\n".encode()

    markers, unigrams = [lexicon.unknown, len(lexicon.tokens), lexicon.end], levels[0]
    words = np.append(markers, np.delete(unigrams.words, markers)).astype(np.int32)
    backoffs = _finite(unigrams.backoffs[words])
    yield extension.core.format_entries(index, words, unigrams.log_probs[words], backoffs)

    for depth, level in enumerate(levels[1:], 1):
        yield f"\n\\{depth + 1}-grams:\n".encode()
        for part in _parts(level):
            weights = level.log_probs[part], _finite(level.backoffs[part])
            yield extension.core.format_entries(index, rows_of(levels, depth, part), *weights)
    yield b"\n\\end\\\n"


def _parts(level: Level) -> Iterator[slice]:
    """A level may be on disk, and larger than memory."""
    firsts = range(0, len(level.words), _ENTRIES_PER_PART)
    return (slice(first, first + _ENTRIES_PER_PART) for first in firsts)


def _finite(backoffs: Logs) -> Logs:
    return np.maximum(backoffs, np.float32(NO_BACKING_OFF))
