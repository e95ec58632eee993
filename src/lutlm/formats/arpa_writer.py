"""Writing an n-gram model as an ARPA file, laid out as `lmplz` does.

So that KenLM loads the file, a unigram model gets an empty second order, and a back-off of -inf is
written as -1e38. The reader turns both back.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from lutlm.formats.fields import warn
from lutlm.formats.labels import labels_of
from lutlm.ngram.backoff_model import BackoffModel
from lutlm.ngram.tables import NO_BACKING_OFF, Table
from lutlm.support import extension
from lutlm.support.arrays import to_utf8
from lutlm.text.vocabulary import OUTSIDE, Vocabulary

_KENLMS_HIGHEST_ORDER = 6  # unless it is compiled for more


def to_parts(model: BackoffModel) -> Iterator[bytes]:
    """The model may be larger than memory. If it cannot list its n-grams, this call refuses."""
    unigrams, *others = map(model._entries, range(1, model.order + 1))
    if model.order > _KENLMS_HIGHEST_ORDER:
        warn(
            f"The order is {model.order}, and KenLM refuses any above {_KENLMS_HIGHEST_ORDER}; to "
            f"use the file there, build KenLM with KENLM_MAX_ORDER={model.order}, or choose a "
            "lower order."
        )
    sections = [[_markers_first(Table.joined(list(unigrams)), model._vocabulary)], *others]
    if model.order == 1:  # which KenLM refuses
        return _formatted(model._vocabulary, [*model._counts(), 0], [*sections, []])
    return _formatted(model._vocabulary, model._counts(), sections)


def _markers_first(unigrams: Table, vocabulary: Vocabulary) -> Table:
    markers = [vocabulary.unknown, len(vocabulary.tokens), vocabulary.end]
    places = unigrams.rows[:, 0].argsort()
    places = np.append(places[markers], np.delete(places, markers))
    has_backoffs = len(unigrams.backoffs) > 0
    backoffs = unigrams.backoffs[places] if has_backoffs else np.zeros(len(places), np.float32)
    return Table(unigrams.rows[places], unigrams.log_probs[places], backoffs)


def _formatted(
    vocabulary: Vocabulary, counts: list[int], sections: Sequence[Iterable[Table]]
) -> Iterator[bytes]:
    index = extension.core.WordIndex(to_utf8(labels_of(vocabulary)), vocabulary.end, OUTSIDE)
    lines = (f"ngram {order}={count}\n" for order, count in enumerate(counts, 1))
    yield f"\\data\\\n{''.join(lines)}".encode()
    highest = 0.0
    for order, section in enumerate(sections, 1):
        yield f"\n\\{order}-grams:\n".encode()
        for rows, log_probs, backoffs in section:
            highest = max(highest, log_probs.max())
            finite = np.maximum(backoffs, np.float32(NO_BACKING_OFF))
            yield extension.core.format_entries(index, rows, log_probs, finite)
    yield b"\n\\end\\\n"
    if highest > 0:
        warn(
            "The model has a probability above 1, which KenLM refuses and lutlm reads back as 1; "
            "correct that with `lutlm convert --normalise`."
        )
