"""A mixture's score for each token, worked out in pieces so that a long text takes little room."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lutlm.mixture.components import Component, ComponentScores, Scored
from lutlm.mixture.composite import CompositeModel
from lutlm.support.arrays import Floats
from lutlm.text.id_arrays import Ids, Stops

_TOKENS_PER_PIECE = 1 << 17  # mixing takes about 40 bytes a token for each model


def mixed_scores(components: Sequence[Component], ids: Ids, stops: Stops) -> Floats:
    if len(ids) <= _TOKENS_PER_PIECE:
        return ComponentScores.of_text(components, ids, stops).mixed(components)
    # A model that may remember all of a line has to read it at one go.
    whole = {
        number: part.score(part.ids[ids], stops)
        for number, part in enumerate(components)
        if isinstance(part.model, CompositeModel) or part.model._traits.context_length is None
    }
    # A piece's scores are read before they are written over.
    mixed = next(iter(whole.values()))[0] if whole else np.empty(len(ids))
    active = np.ones(len(components), bool)
    for first in range(0, len(ids), _TOKENS_PER_PIECE):
        piece = slice(first, first + _TOKENS_PER_PIECE)
        each = [
            (whole[n][0][piece], whole[n][1][piece]) if n in whole else _scored(part, ids, piece)
            for n, part in enumerate(components)
        ]
        joined = ComponentScores.joined(components, ids[piece], each, active)
        mixed[piece] = joined.mixed(components)
        active = (joined.scores[:, -1] > -np.inf) | (ids[piece][-1] == components[0].vocabulary.end)
    return mixed


def _scored(part: Component, ids: Ids, piece: slice) -> Scored:
    """By a model that sees only a few tokens back, and so needs only those before the piece."""
    context = min(piece.start, part.model._traits.context_length or 0)
    end = np.int32(part.model._vocabulary.end)
    own = np.append(part.ids[ids[piece.start - context : piece.stop]], end)
    scores, bands = part.score(own, np.flatnonzero(own == end) + 1)
    return scores[context:-1], bands[context:-1]
