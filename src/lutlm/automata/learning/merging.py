"""State merging: ALERGIA's scheme (Carrasco & Oncina 1994) with a Bayesian test.

Start from the tree of the strings' prefixes, and keep its root. Take the most visited child of a
kept node, and ask of each kept node: are the counts in the child's subtree likelier given the
counts at the matching nodes than under the prior alone? Merge it into the node with the best log
Bayes factor, favouring those that its symbol already leads to. If the evidence against every one
passes the threshold, keep the child instead.

Hoeffding's test, which ALERGIA uses, lets a rarely seen child merge with whatever comes first.
"""

from __future__ import annotations

import dataclasses
import math
from array import array
from dataclasses import dataclass

import numpy as np

from lutlm.automata.graph import BYTES_PER_ARC, Graph
from lutlm.support import extension
from lutlm.support.arrays import Floats, Indices
from lutlm.support.memory import require_memory
from lutlm.text.id_arrays import Ids
from lutlm.text.vocabulary import Vocabulary

# In nats of evidence against a merge. A higher one merges more.
THRESHOLDS = (128.0, 64.0, 32.0, 16.0, 8.0, 4.0, 2.0, 1.0, 0.5)
_USUAL_THRESHOLD = 4.0
_SMOOTHINGS = tuple(2.0**power for power in range(-6, 17))
# Larger and worse automata, before the search gives up on lower thresholds, the slow ones.
_WORSE_TRIES = 2
_BYTES_PER_TOKEN = 120


@dataclass(frozen=True)
class Fit:
    """A state's prediction is its counts, plus `smoothing` counts spread as `background`."""

    transitions: Indices  # a target for each state and token; the closing token leads to 0
    counts: Floats
    background: Floats
    threshold: float
    smoothing: float
    held_out_perplexity: float | None = None

    def states_along(self, ids: Ids) -> Indices:
        return states_along(self.transitions, ids)

    def probabilities(self) -> Floats:
        amounts = self.counts + self.smoothing * self.background
        return np.asarray(amounts / amounts.sum(axis=1, keepdims=True))

    def graph(self, vocabulary: Vocabulary) -> Graph:
        return graph_of_table(vocabulary, self.transitions, self.probabilities())


def graph_of_table(vocabulary: Vocabulary, transitions: Indices, weights: Floats) -> Graph:
    targets = transitions[:, :-1]
    sources, symbols = np.indices(targets.shape).reshape(2, -1)
    arcs = sources, symbols, targets.ravel(), weights[:, :-1].ravel()
    return Graph.build(vocabulary, np.arange(len(targets)) == 0, weights[:, -1], arcs)


def fit_best(
    ids: Ids, held_out: Ids, tokens: int, most_states: int, threshold: float | None = None
) -> Fit:
    """Choose the smoothing, and the threshold unless it is given, by `held_out`'s perplexity."""
    if not len(held_out):
        return fit(ids, tokens, most_states, _USUAL_THRESHOLD if threshold is None else threshold)
    tried: list[Fit] = []
    for next_threshold in THRESHOLDS if threshold is None else [threshold]:
        tried.append(_tuned(fit(ids, tokens, most_states, next_threshold), held_out))
        best = min(tried, key=lambda fitted: fitted.held_out_perplexity or math.inf)
        if sum(len(fitted.counts) > len(best.counts) for fitted in tried) >= _WORSE_TRIES:
            break
    return best


def fit(ids: Ids, tokens: int, most_states: int, threshold: float, smoothing: float = 1.0) -> Fit:
    extension.require("State merging")
    require_memory(
        len(ids) * _BYTES_PER_TOKEN + min(most_states, len(ids)) * tokens * BYTES_PER_ARC,
        f"Merging {len(ids):,} tokens into as many as {most_states:,} states of {tokens:,} arcs",
        "use fewer strings, or allow fewer states",
    )
    background = (np.bincount(ids, minlength=tokens) + 1.0) / (len(ids) + tokens)
    prior = math.sqrt(tokens) * background
    transitions = extension.core.merge_states(ids, prior, threshold, most_states).reshape(
        -1, tokens
    )
    transitions[:, -1] = 0
    cells = states_along(transitions, ids) * tokens + ids
    counts = np.bincount(cells, minlength=transitions.size).reshape(-1, tokens).astype(np.float64)
    return Fit(completed(transitions, counts), counts, background, threshold, smoothing)


def states_along(transitions: Indices, ids: Ids) -> Indices:
    """The state in which each token is read."""
    table, width = transitions.ravel().data, transitions.shape[1]
    states, state = array("q"), 0
    for token in np.ascontiguousarray(ids).data:
        states.append(state)
        state = table[state * width + token]
    return np.asarray(states)


def completed(transitions: Indices, counts: Floats) -> Indices:
    """Where a state never saw a symbol, send it to the state that it most often led to."""
    sources, symbols = np.nonzero(transitions >= 0)
    arrivals = np.zeros_like(counts)
    np.add.at(arrivals, (transitions[sources, symbols], symbols), counts[sources, symbols])
    return np.where(transitions < 0, arrivals.argmax(axis=0), transitions)


def _tuned(fitted: Fit, held_out: Ids) -> Fit:
    states = fitted.states_along(held_out)
    seen, visits = fitted.counts[states, held_out], fitted.counts.sum(axis=1)[states]
    background = fitted.background[held_out]
    loss, smoothing = min(
        (-np.log((seen + added * background) / (visits + added)).mean(), added)
        for added in _SMOOTHINGS
    )
    return dataclasses.replace(fitted, smoothing=smoothing, held_out_perplexity=math.exp(loss))
