"""Determinisation by the subset construction. With weights (Mohri 1997) it may never end."""

from __future__ import annotations

from typing import overload

from lutlm.automata.acceptor import Acceptor, SubsetWalker
from lutlm.automata.algorithms.connectivity import trimmed
from lutlm.automata.graph import TOLERANCE, Graph
from lutlm.automata.kinds import AnyAutomaton, graph_of, of_same_kind
from lutlm.automata.walkers import DEFAULT_BUDGET, VectorWalker, enumerate_states
from lutlm.automata.weighted import WeightedAutomaton
from lutlm.core.model import LanguageModel
from lutlm.errors import require_at_least


@overload
def determinise(automaton: Acceptor, *, budget: int = ..., tolerance: float = ...) -> Acceptor: ...
@overload
def determinise(
    automaton: AnyAutomaton, *, budget: int = ..., tolerance: float = ...
) -> WeightedAutomaton: ...
def determinise(
    automaton: Acceptor | AnyAutomaton,
    *,
    budget: int = DEFAULT_BUDGET,
    tolerance: float = TOLERANCE,
) -> Acceptor | WeightedAutomaton:
    """An equivalent deterministic automaton, or a `BudgetError` past `budget` states.

    An acceptor of n states may need 2^n, and the result has no dead state. A weighted automaton may
    have no deterministic form at all, which `has_twins_property` can often tell beforehand. That
    test looks only at states that can stop, so trim or push an automaton that is not tight before
    determinising it. Weights within a relative `tolerance` count as equal.
    """
    if isinstance(automaton, Acceptor):
        return Acceptor._of(deterministic_language(automaton, budget))
    graph = graph_of(automaton)
    if not isinstance(automaton, LanguageModel):
        graph = trimmed(graph)
    return of_same_kind(automaton, determinised(graph, budget, tolerance))


def deterministic_language(acceptor: Acceptor, budget: int = DEFAULT_BUDGET) -> Graph:
    """Every state of the result is on an accepting path."""
    graph = trimmed(acceptor._graph)
    if graph.nondeterminism is None:
        return graph
    remedy = (
        "An acceptor of n states may need 2^n to be deterministic; determinise it with a higher "
        "--budget."
    )
    return enumerate_states(SubsetWalker(graph), budget, remedy)


def determinised(graph: Graph, budget: int, tolerance: float) -> Graph:
    require_at_least("The tolerance", tolerance, 0)
    if graph.nondeterminism is None:
        return graph
    remedy = (
        "There may be no deterministic automaton for it (`lutlm automaton describe` runs the twins "
        "test, which assumes it is tight); raise --budget, or approximate it with "
        "`lutlm extract --states N`."
    )
    return enumerate_states(VectorWalker(graph, tolerance), budget, remedy)
