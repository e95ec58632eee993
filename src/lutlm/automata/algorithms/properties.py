"""What kind of distribution a model is. Every answer rests on which weights are 0, or on a proof.

The words are those of sequential factorisations (Shopov & Mihov 2023), and are about prefixes.
Automata theory uses the same ones for states and paths: see `trim_states`, `has_ambiguous_paths`.
"""

from __future__ import annotations

import contextlib
from dataclasses import dataclass

import numpy as np

from lutlm.automata.algorithms.connectivity import can_stop, reachable
from lutlm.automata.algorithms.extraction import finite_graph
from lutlm.automata.algorithms.linear import sum_paths
from lutlm.automata.graph import Graph
from lutlm.automata.kinds import AnyAutomaton, as_model
from lutlm.automata.walkers import DEFAULT_BUDGET
from lutlm.core.guarantees import ROUNDING_MISS
from lutlm.errors import AutomatonError, BudgetError, TooLargeError, require_at_least
from lutlm.support.arrays import Flags, Indices, distinct, run_starts, sum_by


@dataclass(frozen=True)
class Properties:
    """What `check` found. None means that neither the model's form nor the budget settled it.

    The terms are about prefixes, as in Shopov & Mihov (2023), and not about states and paths as in
    automata theory.

    Attributes:
        deterministic: There are finitely many states, and one path for each string.
        tight: The probabilities of all strings sum to 1.
        lost_mass: The probability of never stopping.
        accessible: Every prefix over the alphabet is possible.
        co_accessible: After every possible prefix, stopping later is possible.
        trim: It is both accessible and co-accessible.
        unambiguous: No other predictions give the strings these probabilities.
        expected_length_at_most: A bound from the weights alone, where the logits are bounded.
        normalised: After every possible prefix, the predictions sum to 1 within 0.001.
        largest_miss: How far from 1 those sums can be in an n-gram model.
    """

    deterministic: bool | None
    tight: bool | None
    lost_mass: float | None
    accessible: bool | None
    co_accessible: bool | None
    trim: bool | None
    unambiguous: bool | None
    expected_length_at_most: float | None = None
    normalised: bool | None = True
    largest_miss: float | None = None


def check(model: AnyAutomaton, *, budget: int = DEFAULT_BUDGET) -> Properties:
    """Whether any model is a sound distribution over strings. `Properties` defines each answer.

    It proves what the model's form allows, and visits up to `budget` states for the rest. The
    answers rest on which weights are 0, so they need no tolerance.

    Assemblies, smoothed n-gram models, and networks with bounded units and finite softmax logits
    are settled by their form, however many states they have. Bounded logits leave a least chance ε
    of stopping after any prefix, so the model is tight and its expected length is at most 1/ε - 1.
    That bound lets every machine or unit take its worst value at once, so for a trained model it is
    astronomically large, and `inf` stands for one beyond float64. It is still a proof.
    """
    require_at_least("The budget", budget, 1)
    model = as_model(model)
    proven = model._guarantees()
    deterministic = _if_proven(proven.finite_state)
    accessible, co_accessible = _if_proven(proven.full_support), _if_proven(proven.can_always_stop)
    if np.isneginf(
        np.delete(model._log_distributions([model.start()]), model._vocabulary.end)
    ).any():
        accessible = False
    bound = proven.expected_length_at_most
    miss = proven.largest_miss or None
    if not proven.normalised:
        # Where some sums are too high and others too low, the total might yet be 1.
        both_ways = proven.sums[0] < 1 - ROUNDING_MISS and proven.sums[1] > 1 + ROUNDING_MISS
        tight, trim = None if both_ways else False, _both(accessible, co_accessible)
        return Properties(
            deterministic, tight, None, accessible, co_accessible, trim, None, None, False, miss
        )
    if proven.sums_are_sampled:
        trim = _both(accessible, co_accessible)
        return Properties(
            deterministic, None, None, accessible, co_accessible, trim, None, normalised=None
        )
    # A network's mask may allow no token at all.
    normalised = _if_proven(proven.can_always_stop or miss is not None)
    is_tight = (deterministic and co_accessible) or bound is not None
    tight, lost = (True, 0.0) if is_tight else (None, None)
    if None in (tight, accessible):
        with contextlib.suppress(AutomatonError, BudgetError, TooLargeError):
            graph = finite_graph(model, budget)
            graph = graph.with_states(reachable(graph))
            stops = can_stop(graph)
            deterministic, tight = graph.nondeterminism is None, bool(stops.all())
            normalised = bool(graph.row_sums().all())
            lost = _lost_mass(graph, stops)
            accessible, co_accessible = _search_subsets(graph, stops, budget)
    unambiguous = accessible if len(model.vocabulary) <= 2 else _both(accessible, tight)
    trim = _both(accessible, co_accessible)
    return Properties(
        deterministic,
        tight,
        lost,
        accessible,
        co_accessible,
        trim,
        unambiguous,
        bound,
        normalised,
        miss,
    )


def _if_proven(proven: bool) -> bool | None:
    return True if proven else None


def _both(first: bool | None, second: bool | None) -> bool | None:
    return False if False in (first, second) else first and second


def _lost_mass(graph: Graph, stops: Flags) -> float:
    """The weight that flows into states that cannot stop. One minus the total would cancel."""
    if stops.all():
        return 0.0
    leaks = sum_by(graph.sources, graph.weights * ~stops[graph.targets], graph.states)
    leaking = graph.changed(final=leaks).with_states(stops)
    leaking = leaking.with_states(can_stop(leaking))
    return float(graph.initial[~stops].sum() + leaking.initial @ sum_paths(leaking))


def _search_subsets(graph: Graph, stops: Flags, budget: int) -> tuple[bool | None, bool | None]:
    """Whether each set of states that a prefix reaches has every symbol, and a way to stop."""
    complete = len(run_starts(graph.keys)) == graph.states * graph.alphabet_size
    if graph.nondeterminism is None:
        return complete, bool(stops.all())
    accessible, co_accessible = _if_proven(complete), _if_proven(bool(stops.all()))
    queue, seen = [graph.starts], {graph.starts.tobytes()}
    for states in queue:
        successors = _successors(graph, states)
        if len(successors) < graph.alphabet_size:
            accessible = False
        if not stops[states].any():
            co_accessible = False
        if len(seen) > budget or None not in (accessible, co_accessible):
            return accessible, co_accessible
        for successor in successors:
            if (key := successor.tobytes()) not in seen:
                seen.add(key)
                queue.append(successor)
    return accessible is not False, co_accessible is not False


def _successors(graph: Graph, states: Indices) -> list[Indices]:
    arcs = graph.arcs_from(states)[1]
    pairs = distinct(graph.symbols[arcs] * graph.states + graph.targets[arcs])
    symbols, targets = np.divmod(pairs, graph.states)
    return np.split(targets, run_starts(symbols))[1:]
