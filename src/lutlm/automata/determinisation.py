"""Determinisation by the weighted subset construction (Mohri 1997), which may never end."""

from __future__ import annotations

from lutlm.automata.connectivity import trimmed
from lutlm.automata.graph import TOLERANCE, Graph
from lutlm.automata.kinds import AnyAutomaton, graph_of, of_same_kind
from lutlm.automata.walkers import DEFAULT_BUDGET, VectorWalker, enumerate_states
from lutlm.automata.weighted import WeightedAutomaton
from lutlm.errors import require_at_least
from lutlm.model import LanguageModel


def determinise(
    automaton: AnyAutomaton, *, budget: int = DEFAULT_BUDGET, tolerance: float = TOLERANCE
) -> WeightedAutomaton:
    """An equivalent deterministic automaton, or a `BudgetError` past `budget` states."""
    graph = graph_of(automaton)
    if not isinstance(automaton, LanguageModel):
        graph = trimmed(graph)
    return of_same_kind(automaton, determinised(graph, budget, tolerance))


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
