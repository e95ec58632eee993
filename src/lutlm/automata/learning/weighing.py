"""From a table of transitions to an automaton that stands in for a model, with its divergence.

Tables have a target for each state and token. `</s>` is the last token, and leads to state 0.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator

import numpy as np

from lutlm.automata.algorithms.connectivity import can_stop
from lutlm.automata.algorithms.minimisation import minimised
from lutlm.automata.learning.merging import graph_of_table, states_along
from lutlm.automata.learning.oracle import Oracle
from lutlm.automata.learning.support import support_of
from lutlm.automata.probabilistic import Automaton
from lutlm.core.hooks import DEFAULT_MAX_TOKENS
from lutlm.core.sampling import lines_at_once
from lutlm.errors import LutlmWarning
from lutlm.support.arrays import Flags, Floats, Indices, log, sum_by
from lutlm.text.id_arrays import Ids, sentence_stops

# In counts. The model's own predictions leave nothing to smooth, but a state may yet meet a token
# that was all but impossible in the samples.
SMOOTHING = 1e-3
_FEWEST_PROBES, _MOST_PROBES = 100, 20_000
_MOST_PROBED_CELLS = 5_000_000
_NEGLIGIBLE = 1e-3  # nats a token
_LEAST_STOP = 1e-3  # for a state that could never stop otherwise


def warn_if_cut_off(longest: int) -> None:
    if longest >= DEFAULT_MAX_TOKENS:
        warnings.warn(
            f"Some samples were cut off after {DEFAULT_MAX_TOKENS:,} tokens, and those weigh "
            "most in the fit and the divergence. The model may not be tight; `lutlm check` tells.",
            LutlmWarning,
            stacklevel=4,
        )


def expected_counts(oracle: Oracle, table: Indices, ids: Ids) -> Floats:
    """The sum of the model's predictions in each state, far less noisy than what it drew."""
    counts = np.zeros(table.shape)
    visited = states_along(table, oracle.renumbered(ids))
    for places, predictions in _predictions(oracle, ids):
        np.add.at(counts, visited[places], predictions)
    return counts


def weighed(
    oracle: Oracle,
    table: Indices,
    most_states: int,
    fitting: Ids,
    fresh: Ids,
    random: np.random.Generator,
) -> Automaton:
    """A tight automaton that forbids as much as it can of what the model does, and no more."""
    counts = expected_counts(oracle, table, fitting)
    if counts.all():
        return measured(oracle, table, _smoothed(oracle, table, counts, counts > 0), fresh)
    probes = min(len(fitting), _MOST_PROBES, _MOST_PROBED_CELLS // table.shape[1])
    support = support_of(oracle, max(probes, _FEWEST_PROBES), random)

    def made(table: Indices, counts: Floats) -> Automaton:
        allowed = support.allowed_in(table) | (counts + expected_counts(oracle, table, fresh) > 0)
        return measured(oracle, table, _smoothed(oracle, table, counts, allowed), fresh)

    loose = made(table, counts)
    if not support.exact or not 1 < len(support.table) <= most_states:
        return loose
    table = support.imposed_on(table, oracle.renumbered(fitting), most_states)
    strict = made(table, expected_counts(oracle, table, fitting))
    # The support may take states that are worth far more elsewhere.
    return strict if divergence_of(strict) <= 2 * divergence_of(loose) + _NEGLIGIBLE else loose


def divergence_of(automaton: Automaton) -> float:
    return float(automaton._origin["approximation"]["divergence"])


def _smoothed(oracle: Oracle, table: Indices, counts: Floats, allowed: Flags) -> Floats:
    background = (counts.sum(axis=0) + 1) / (counts.sum() + counts.shape[1])
    amounts: Floats = counts + SMOOTHING * background * allowed
    stuck = ~can_stop(graph_of_table(oracle.vocabulary, table, amounts))
    amounts[stuck, -1] = _LEAST_STOP * (amounts[stuck].sum(axis=1) + SMOOTHING)
    return amounts


def measured(oracle: Oracle, table: Indices, amounts: Floats, fresh: Ids) -> Automaton:
    """The automaton, with a record of its divergence on fresh samples in the model's own ids."""
    probabilities = amounts / amounts.sum(axis=1, keepdims=True)
    logs, each = log(probabilities), np.zeros(len(fresh))
    visited = states_along(table, oracle.renumbered(fresh))
    for places, own in _predictions(oracle, fresh):
        gaps = np.subtract(log(own), logs[visited[places]], np.zeros(own.shape), where=own > 0)
        each[places] = (own * gaps).sum(axis=1)
    # The strings, and not the tokens, are independent.
    ends, mean = fresh == oracle.own_ids[-1], max(0.0, float(each.mean()))
    excess = sum_by(ends.cumsum() - ends, each - mean if mean < math.inf else each, 0)
    record = {
        "divergence": mean,
        "standard_error": math.sqrt(excess @ excess) / len(each),
        "tokens": len(each),
        "divergence_per_string": mean / float(ends.mean()),
    }
    graph = minimised(graph_of_table(oracle.vocabulary, table, probabilities))
    return Automaton._recorded(graph, {"approximation": record})


def _predictions(oracle: Oracle, ids: Ids) -> Iterator[tuple[Indices, Floats]]:
    """Places in the model's own ids, with its prediction before each. Strings go side by side."""
    model = oracle.model
    stops = sentence_stops(ids, model._vocabulary.end)
    lengths = np.diff(stops, prepend=0)
    parts = 1 + len(stops) // lines_at_once(len(model.vocabulary))
    for lines in np.array_split(lengths.argsort(kind="stable"), parts):
        places, states = stops[lines] - lengths[lines], [model.start()] * len(lines)
        while len(places):
            yield places, np.exp(model._log_distributions(states))[:, oracle.own_ids]
            going = np.flatnonzero(ids[places] != model._vocabulary.end)
            if len(places := places[going]):
                kept = [states[at] for at in going.tolist()]
                states = model._advance(kept, ids[places].tolist())
            places = places + 1
