"""Writing an n-gram model as an ARPA file, laid out as `lmplz` does."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lutlm import extension
from lutlm.formats.labels import labels_of
from lutlm.ngram.language_model import NgramModel
from lutlm.ngram.levels import rows_of
from lutlm.text.lexicon import OUTSIDE
from lutlm.text.unicode_tables import to_utf8

_ENTRIES_PER_PART = 100_000


def to_parts(model: NgramModel) -> Iterator[bytes]:
    lexicon, levels = model._lexicon, model._levels
    index = extension.core.WordIndex(to_utf8(labels_of(lexicon)), lexicon.end, OUTSIDE)
    counts = (f"ngram {order}={len(level.words)}\n" for order, level in enumerate(levels, 1))
    yield f"\\data\\\n{''.join(counts)}\n\\1-grams:\n".encode()

    markers, unigrams = [lexicon.unknown, len(lexicon.tokens), lexicon.end], levels[0]
    words = np.append(markers, np.delete(unigrams.words, markers)).astype(np.int32)
    # pyctcdecode passes over a unigram with no back-off, so even the top order has one here.
    backoffs = unigrams.backoffs[words] if model.order > 1 else np.zeros(len(words), np.float32)
    yield extension.core.format_entries(index, words, unigrams.log_probs[words], backoffs)

    for depth, level in enumerate(levels[1:], 1):
        yield f"\n\\{depth + 1}-grams:\n".encode()
        for first in range(0, len(level.words), _ENTRIES_PER_PART):
            part = slice(first, first + _ENTRIES_PER_PART)
            weights = level.log_probs[part], level.backoffs[part]
            yield extension.core.format_entries(index, rows_of(levels, depth, part), *weights)
    yield b"\n\\end\\\n"
