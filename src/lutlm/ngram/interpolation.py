"""Several n-gram models as one, which is exact on every n-gram that any of them lists."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lutlm.ngram.language_model import NgramModel
from lutlm.ngram.levels import Rows, log_probs_of, rows_of, to_logs, to_probabilities
from lutlm.ngram.normalisation import normalised
from lutlm.ngram.tables import Table, build_levels
from lutlm.support.arrays import Floats
from lutlm.text.vocabulary import Vocabulary


class Term(NamedTuple):
    model: NgramModel
    factors: Floats  # on its probability, for each token of the joint vocabulary


def interpolate(vocabulary: Vocabulary, terms: Sequence[Term]) -> NgramModel:
    """`vocabulary` has every model's tokens. A model takes those that it lacks as `<unk>`."""
    begin = len(vocabulary.tokens)
    tables = [Table.unlisted(np.arange(begin + 1, dtype=np.int32)[:, None])]
    for depth in range(1, max(term.model.order for term in terms)):
        listed = [
            _numbers(model._vocabulary, vocabulary)[rows_of(model._levels, depth)]
            for model, _ in terms
            if depth < model.order
        ]
        tables.append(Table.unlisted(np.concatenate(listed)))
    for table in tables:
        mixed = sum(_weighted(term, vocabulary, table.rows) for term in terms)
        table.log_probs[:] = to_logs(mixed)
    tables[0].log_probs[begin] = 0
    return NgramModel(vocabulary, normalised(build_levels(tables)[0]))


def _weighted(term: Term, vocabulary: Vocabulary, rows: Rows) -> Floats:
    logs = log_probs_of(term.model._levels, _numbers(vocabulary, term.model._vocabulary)[rows])
    return np.asarray(np.append(term.factors, 0)[rows[:, -1]] * to_probabilities(logs))


def _numbers(source: Vocabulary, target: Vocabulary) -> Rows:
    """Each token's id in the other vocabulary, and then that of `<s>`."""
    return np.append(target.ids_of(source.tokens), np.int32(len(target.tokens)))
