"""Scoring lines, and the totals over a text that is read as a stream."""

from __future__ import annotations

import functools
import operator
from collections.abc import Hashable, Iterable

import numpy as np

from lutlm.core.hooks import ModelHooks
from lutlm.core.scores import Evaluation, LineScores, Sums, in_parts
from lutlm.errors import require_threads
from lutlm.support.arrays import Flags, Floats
from lutlm.text import sources
from lutlm.text.corpus import Ids, Stops, as_plain, empty_text_error, encode_parts, sentence_stops
from lutlm.text.fitness import Watcher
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
    watcher = Watcher.of_scoring(model._vocabulary)
    if model._traits.carries_state:
        total = _evaluate_documents(model, text, watcher)
    else:
        evaluate = functools.partial(_evaluate_lines if in_full else _total_lines, model)
        total = _total_of(in_parts(watcher.before(evaluate), text, threads))
    if not total.tokens:
        raise empty_text_error(sources.describe(source))
    return Evaluation._of(total)


def _total_lines(model: ModelHooks, lines: list[str]) -> Sums:
    scores = score_lines(model, lines)
    return Sums(float(scores.log10_probs.sum()), len(scores.ids), 0)


def _evaluate_lines(model: ModelHooks, lines: list[str]) -> Sums:
    ids, stops, unknown = model._vocabulary.encode_noting(lines)
    written = _evaluate_writing(model._vocabulary, lines, unknown)
    return _total_of([_evaluate_ids(model, ids, stops), written])


def _evaluate_ids(model: ModelHooks, ids: Ids, stops: Stops) -> Sums:
    is_unknown = ids == model._vocabulary.unknown
    if is_unknown.any():
        return _evaluate_tokens(model._score_ids(ids, stops, per_token=True), is_unknown)
    total = float(model._score_ids(ids, stops).sum())
    return Sums(total, len(ids), 0, total)


def _evaluate_documents(model: ModelHooks, lines: Iterable[str], watcher: Watcher) -> Sums:
    """A document may be longer than memory, so the ends of a part are scored as a stream."""
    state, vocabulary, parts = model.start(), model._vocabulary, list[Sums]()

    def encode(batch: list[str]) -> tuple[Ids, Stops]:
        ids, stops, unknown = vocabulary.encode_noting(batch)
        parts.append(_evaluate_writing(vocabulary, batch, unknown))
        return ids, stops

    def read_on(state: Hashable, ids: Ids) -> Hashable:
        places = np.flatnonzero(ids == vocabulary.unknown)
        for at, run in enumerate(np.split(ids, np.stack([places, places + 1], 1).ravel())):
            total, state = model._score_from(state, run)
            parts.append(Sums(total, len(run), at % 2, 0.0 if at % 2 else total))
        return state

    for marked in encode_parts(lines, watcher.before(encode), vocabulary.end, documents=True):
        ids, stops = as_plain(marked, vocabulary.end), sentence_stops(marked, vocabulary.end)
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


def _evaluate_tokens(scores: Floats, is_unknown: Flags) -> Sums:
    known = float(scores[~is_unknown].sum())
    return Sums(float(scores.sum()), len(scores), int(is_unknown.sum()), known)


def _evaluate_writing(vocabulary: Vocabulary, lines: list[str], unknown: list[str]) -> Sums:
    """The part that does not depend on the tokens' scores."""
    spelling = float((vocabulary.speller or plain_speller()).log10_probs(unknown).sum())
    size = len("".join(lines).encode("utf-8", "surrogatepass")) + len(lines)
    return Sums(spelling_log10_prob=spelling, bytes=size)
