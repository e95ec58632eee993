"""Expected length, entropy and divergence of tight finite-state models, in nats for each string."""

from __future__ import annotations

import math

import numpy as np

from lutlm.automata.algorithms.connectivity import can_stop, reachable
from lutlm.automata.algorithms.extraction import finite_graph
from lutlm.automata.algorithms.linear import expected_visits
from lutlm.automata.algorithms.product import product
from lutlm.automata.graph import Graph
from lutlm.automata.kinds import AnyAutomaton, as_model, require_deterministic
from lutlm.automata.walkers import DEFAULT_BUDGET
from lutlm.errors import AutomatonError, BudgetError
from lutlm.support.arrays import Floats, first_true, sum_by


def expected_length(automaton: AnyAutomaton) -> float:
    """The mean number of symbols in a string, not counting `</s>`.

    The model must be tight, and may also be a network with up to 100,000 states.
    """
    graph = _tight_graph(automaton, "The expected length")
    return float(expected_visits(graph)[graph.sources] @ graph.weights)


def entropy(automaton: AnyAutomaton) -> float:
    """The entropy of a deterministic automaton's distribution over strings, in nats.

    The model must be tight, and may also be a network with up to 100,000 states.
    """
    graph = _tight_graph(automaton, "Entropy")
    require_deterministic(graph, "Entropy")
    surprisal = -sum_by(graph.sources, graph.weights * graph.log_weights, graph.states)
    return float(expected_visits(graph) @ (surprisal - _times(graph.final, graph.log_final)))


def cross_entropy(first: AnyAutomaton, second: AnyAutomaton) -> float:
    """The mean of -ln second(string) under `first`. `second` must be deterministic.

    It is infinite if `second` forbids one of `first`'s strings. `first` must be tight. Either may
    be a network with up to 100,000 states.
    """
    return _mean_surprisal(_tight_graph(first, "Cross-entropy"), second, relative=False)


def kl_divergence(first: AnyAutomaton, second: AnyAutomaton) -> float:
    """The mean of ln(first(string) / second(string)) under `first`. Both must be deterministic.

    It is infinite if `second` forbids one of `first`'s strings. `first` must be tight. Either may
    be a network with up to 100,000 states; `lutlm.divergence` takes any two models.
    """
    graph = _tight_graph(first, "KL divergence")
    require_deterministic(graph, "KL divergence", "estimate it with lutlm.divergence")
    return max(0.0, _mean_surprisal(graph, second, relative=True))


def _mean_surprisal(first: Graph, other: AnyAutomaton, *, relative: bool) -> float:
    second = _listed(other, "A divergence")
    require_deterministic(second, "The second model of a divergence")
    pairs = product(first, second)
    left, right, count = pairs.first_states, pairs.second_states, len(pairs.first_states)
    arcs_unmatched = np.bincount(pairs.sources, minlength=count) < np.diff(first.offsets)[left]
    if (arcs_unmatched | ((first.final[left] > 0) & (second.final[right] == 0))).any():
        return math.inf
    arc_logs, end_logs = -second.log_weights[pairs.second_arcs], -second.log_final[right]
    if relative:  # term by term, since two nearly equal entropies would cancel
        arc_logs += first.log_weights[pairs.first_arcs]
        end_logs += np.where(first.final[left] > 0, first.log_final[left], 0)
    surprisal = sum_by(pairs.sources, first.weights[pairs.first_arcs] * arc_logs, count)
    visits = expected_visits(pairs.graph())
    return float(visits @ (surprisal + _times(first.final[left], end_logs)))


def _times(probabilities: Floats, logs: Floats) -> Floats:
    """The product, with 0 for a probability of 0 whatever its logarithm."""
    return probabilities * np.where(probabilities > 0, logs, 0)


def _listed(model: AnyAutomaton, work: str) -> Graph:
    try:
        return finite_graph(as_model(model), DEFAULT_BUDGET)
    except BudgetError as error:
        raise AutomatonError(
            f"{work} needs an automaton, but the model has too many states to list; make one of "
            "it with `lutlm extract`, or estimate a divergence with lutlm.divergence."
        ) from error


def _tight_graph(automaton: AnyAutomaton, work: str) -> Graph:
    graph = _listed(automaton, work)
    graph = graph.with_states(reachable(graph))
    if (state := first_true(~can_stop(graph))) is not None:
        raise AutomatonError(
            f"{work} needs a tight automaton, but from state {graph.name(state)} it can never "
            "stop; `lutlm automaton push` conditions it on stopping."
        )
    return graph
