"""Scoring lines, and the totals over a text that is read as a stream."""

from __future__ import annotations

import functools
import operator
from collections.abc import Hashable, Iterable

import numpy as np

from lutlm.core.hooks import ModelHooks
from lutlm.core.scores import Evaluation, LineScores, Sums, in_parts
from lutlm.errors import require_threads
from lutlm.text import sources
from lutlm.text.id_arrays import Ids, Stops
from lutlm.text.mismatch import MismatchCheck
from lutlm.text.sources import empty_text_error
from lutlm.text.speller import plain_speller
from lutlm.text.vocabulary import Vocabulary


def score_lines(model: ModelHooks, lines: list[str]) -> LineScores:
    ids, stops = model._vocabulary.encode(lines)
    return LineScores(model._score_ids(ids, stops), ids, stops, model._vocabulary.unknown)


def evaluate_text(
    model: ModelHooks, source: sources.Resolved, threads: int, keep_empty_lines: bool, in_full: bool
) -> Evaluation:
    """What perplexity does not need is worked out only `in_full`."""
    require_threads(threads)
    text = sources.read_text(source, keep_empty_lines, model._traits.carries_state)
    if model._traits.carries_state:
        total = _evaluate_documents(model, text)
    else:
        total, mismatch = Sums(), MismatchCheck(model._vocabulary)
        evaluate = functools.partial(_evaluate_lines, model, in_full)
        for lines, sums in in_parts(evaluate, text.lines, threads):
            mismatch.see(lines)
            total = _total_of([total, sums])
    if not total.tokens:
        raise empty_text_error(text.name)
    return Evaluation._of(total)


def _evaluate_lines(model: ModelHooks, in_full: bool, lines: list[str]) -> tuple[list[str], Sums]:
    if not in_full:
        scores = score_lines(model, lines)
        return lines, Sums(float(scores.log10_probs.sum()), len(scores.ids))
    ids, stops, written = _encode(model._vocabulary, lines)
    return lines, _total_of([_evaluate_ids(model, ids, stops), written])


def _evaluate_ids(model: ModelHooks, ids: Ids, stops: Stops) -> Sums:
    is_unknown = ids == model._vocabulary.unknown
    if is_unknown.any():
        scores = model._score_ids(ids, stops, per_token=True)
        known = float(scores[~is_unknown].sum())
        return Sums(float(scores.sum()), len(ids), int(is_unknown.sum()), known)
    total = float(model._score_ids(ids, stops).sum())
    return Sums(total, len(ids), 0, total)


def _evaluate_documents(model: ModelHooks, text: sources.Text) -> Sums:
    """A document may be longer than memory, so the ends of a part are scored as a stream."""
    state, vocabulary, parts = model.start(), model._vocabulary, list[Sums]()
    mismatch = MismatchCheck(vocabulary)

    def read_on(state: Hashable, ids: Ids) -> Hashable:
        places = np.flatnonzero(ids == vocabulary.unknown)
        for at, run in enumerate(np.split(ids, np.stack([places, places + 1], 1).ravel())):
            total, state = model._score_from(state, run)
            parts.append(Sums(total, len(run), at % 2, 0.0 if at % 2 else total))
        return state

    for part in text.parts():
        mismatch.see(part.sentences)
        ids, line_stops, written = _encode(vocabulary, part.sentences)
        parts.append(written)
        stops = line_stops[part.closes]
        first, last = stops[[0, -1]] if len(stops) else (len(ids), len(ids))
        state = read_on(state, ids[:first])
        if last > first:
            parts.append(_evaluate_ids(model, ids[first:last], stops[1:] - first))
        if len(stops):
            state = read_on(model.start(), ids[last:])
        parts[:] = [_total_of(parts)]
    return _total_of(parts)


def _total_of(parts: Iterable[Sums]) -> Sums:
    total = Sums()
    for part in parts:
        total = Sums(*map(operator.add, total, part))
    return total


def _encode(vocabulary: Vocabulary, lines: list[str]) -> tuple[Ids, Stops, Sums]:
    """Also the sums that do not depend on the tokens' scores."""
    unknown: list[str] = []
    ids, stops = vocabulary.encode(lines, unknown)
    spelling = float((vocabulary.speller or plain_speller()).log10_probs(unknown).sum())
    size = len("".join(lines).encode("utf-8", "surrogatepass")) + len(lines)
    return ids, stops, Sums(spelling_log10_prob=spelling, bytes=size, lines=len(lines))
