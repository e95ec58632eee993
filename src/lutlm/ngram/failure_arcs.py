"""Between n-grams and automata with failure arcs, in OpenGrm's form: a state for each context."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lutlm.automata.backoff import NO_FALLBACK, FailureGraph
from lutlm.automata.graph import BYTES_PER_ARC, Graph
from lutlm.automata.walkers import with_end_last
from lutlm.errors import AutomatonError
from lutlm.ngram.levels import (
    HIGHEST_ORDER,
    Level,
    Levels,
    Rows,
    contexts_in_use,
    find,
    links,
    to_logs,
    to_probabilities,
)
from lutlm.ngram.tables import NEVER_SEEN, Table, build_levels
from lutlm.support.arrays import Indices, distinct, sum_by
from lutlm.support.memory import require_memory
from lutlm.text.tokenizing.tokenizers import END, UNKNOWN
from lutlm.text.vocabulary import Vocabulary

_NO_STATE = -1


def to_failure_graph(vocabulary: Vocabulary, levels: Levels) -> FailureGraph:
    """State 0 is the empty context. A context that predicts as its suffix does gets no state."""
    ngrams, begin = sum(len(level.words) for level in levels), len(vocabulary.tokens)
    require_memory(
        ngrams * BYTES_PER_ARC * 2, f"An automaton of {ngrams:,} arcs", "prune the model"
    )
    own_states, count = [], 1
    for level, used in zip(levels, contexts_in_use(levels, vocabulary.end), strict=False):
        matters = used & ((np.diff(level.children) > 0) | (level.backoffs != 0))
        own_states.append(np.where(matters, matters.cumsum() + count - 1, _NO_STATE))
        count += int(matters.sum())
    own_states.append(np.full(len(levels[-1].words), _NO_STATE))
    reached, fallen_to = _destinations(levels, own_states, 0)

    fallbacks, fallback_weights = np.full(count, NO_FALLBACK), np.zeros(count)
    for level, own, below in zip(levels[:-1], own_states, fallen_to, strict=False):
        has_state = own != _NO_STATE
        fallbacks[own[has_state]] = below[has_state]
        fallback_weights[own[has_state]] = to_probabilities(level.backoffs[has_state])
    above = (own[parents] for own, (_, parents, _) in zip(own_states, links(levels), strict=False))
    sources = np.concatenate([np.zeros(begin + 1, np.int64), *above])
    words = np.concatenate([level.words for level in levels])
    weights = to_probabilities(np.concatenate([level.log_probs for level in levels]))
    ends = (sources != _NO_STATE) & (words == vocabulary.end)
    if not weights[ends & (sources != 0)].all():
        raise AutomatonError(
            f"The model lists {END} with probability 0 in some context, and a state with a failure "
            "arc cannot say that; write -99 in place of -inf."
        )
    final = np.zeros(count)
    final[sources[ends]] = weights[ends]
    chosen = (sources != _NO_STATE) & ~ends & (words != begin)
    symbols = words - (words > vocabulary.end)
    arcs = sources[chosen], symbols[chosen], np.concatenate(reached)[chosen], weights[chosen]
    initial = np.arange(count) == reached[0][begin]
    graph = Graph.build(with_end_last(vocabulary), initial, final, arcs, keep_zeros=True)
    return FailureGraph(graph, fallbacks, fallback_weights)


def with_failure_arc(unigrams: FailureGraph) -> FailureGraph:
    """One state behind an idle start, which shows that its weights are an n-gram model's."""
    graph = unigrams.graph.changed(
        initial=np.array([0.0, 1]), final=np.append(unigrams.graph.final, 0)
    )
    return FailureGraph(graph, np.array([NO_FALLBACK, 0]), np.array([0.0, 1]))


def from_failure_graph(automaton: FailureGraph) -> tuple[Vocabulary, list[Level]] | None:
    """The same weights as n-grams, or None if the states are not contexts of that kind."""
    automaton = _past_idle_states(automaton)
    graph, roots = automaton.graph, np.flatnonzero(automaton.fallbacks == NO_FALLBACK)
    if len(roots) != 1 or len(graph.starts) != 1 or graph.nondeterminism:
        return None
    others = (token for token in graph.vocabulary.tokens if token not in (END, UNKNOWN))
    vocabulary = Vocabulary(graph.vocabulary.tokenizer, (END, UNKNOWN, *others))
    entries = _entries(automaton, vocabulary, int(roots[0]))
    if len(entries) > HIGHEST_ORDER:
        return None
    levels, _ = build_levels([table for table, _, _ in entries])
    nodes = [find(levels, table.rows) for table, _, _ in entries]
    own_states = [np.full(len(level.words), _NO_STATE) for level in levels]
    for own, found, (_, targets, opens) in zip(own_states, nodes, entries, strict=True):
        own[found[opens]] = targets[opens]
    reached, fallen_to = _destinations(levels, own_states, int(roots[0]))
    for depth, (_, targets, opens) in enumerate(entries):
        strays = (targets != _NO_STATE) & (targets != reached[depth][nodes[depth]])
        fallbacks = automaton.fallbacks[targets[opens]]
        if strays.any() or (fallbacks != fallen_to[depth][nodes[depth][opens]]).any():
            return None
    return vocabulary, levels


def _past_idle_states(automaton: FailureGraph) -> FailureGraph:
    """Kaldi gives a state even to a context that was pruned. It only falls back, at no cost."""
    graph, fallbacks, weights = automaton
    is_idle = (np.diff(graph.offsets) == 0) & (graph.final == 0) & (weights == 1)
    onward = np.where(is_idle & (fallbacks != NO_FALLBACK), fallbacks, np.arange(graph.states))
    for _ in range(HIGHEST_ORDER.bit_length()):
        onward = onward[onward]
    initial = sum_by(onward, graph.initial, graph.states)
    fallbacks = np.where(fallbacks == NO_FALLBACK, NO_FALLBACK, onward[fallbacks])
    return FailureGraph(
        graph.changed(initial=initial, targets=onward[graph.targets]), fallbacks, weights
    )


def _destinations(
    levels: Levels, own_states: Sequence[Indices], root: int
) -> tuple[list[Indices], list[Indices]]:
    """For each node, the state of its longest suffix that has one: with itself, and without."""
    without = [np.full(len(levels[0].words), root)]
    reached = [np.where(own_states[0] == _NO_STATE, root, own_states[0])]
    for own, (_, _, suffixes) in zip(own_states[1:], links(levels), strict=True):
        without.append(reached[-1][suffixes])
        reached.append(np.where(own == _NO_STATE, without[-1], own))
    return reached, without


def _entries(
    automaton: FailureGraph, vocabulary: Vocabulary, root: int
) -> list[tuple[Table, Indices, Indices]]:
    """By order: the n-grams, their arcs' targets, and which of them are the first way to one.

    A state's context is the shortest string that leads to it from the root.
    """
    graph, begin = automaton.graph, len(vocabulary.tokens)
    word_of = np.array([vocabulary.ids[token] for token in graph.vocabulary.tokens], np.int32)
    states, contexts = np.array([root]), np.zeros((1, 0), np.int32)
    seen, entries = np.arange(graph.states) == root, list[tuple[Table, Indices, Indices]]()
    while len(states) and len(entries) <= HIGHEST_ORDER:
        owners, arcs = graph.arcs_from(states)
        ending = np.flatnonzero(graph.final[states])
        words = np.append(
            word_of[graph.symbols[arcs]], np.full(len(ending), vocabulary.end, np.int32)
        )
        weights = np.append(graph.weights[arcs], graph.final[states[ending]])
        targets = np.append(graph.targets[arcs], np.full(len(ending), _NO_STATE))
        rows: Rows = np.column_stack([contexts[np.append(owners, ending)], words])
        if not entries:
            lacking = np.setdiff1d(np.arange(begin + 1, dtype=np.int32), words)
            rows = np.append(rows, lacking[:, None], axis=0)
            fillers = [lacking == begin, lacking == vocabulary.unknown], [1, 10**NEVER_SEEN]
            weights = np.append(weights, np.select(*fillers))
            targets = np.append(targets, np.where(lacking == begin, graph.starts[0], _NO_STATE))
        fresh = np.flatnonzero((targets != _NO_STATE) & ~seen[targets])
        states = distinct(targets[fresh])
        opens = np.empty(len(states), np.int64)
        opens[states.searchsorted(targets[fresh])] = fresh
        backoffs = np.zeros(len(rows), np.float32)
        backoffs[opens] = to_logs(automaton.fallback_weights[states])
        entries.append((Table(rows, to_logs(weights), backoffs), targets, opens))
        seen[states], contexts = True, rows[opens]
    return entries
