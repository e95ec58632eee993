"""Getting at the graph of whatever was passed to an algorithm, or saying why that cannot be."""

from __future__ import annotations

import contextlib
from typing import TypeAlias

from lutlm.automata.exact_model import ExactModel
from lutlm.automata.finite import FiniteAutomaton
from lutlm.automata.graph import Graph
from lutlm.automata.probabilistic import Automaton
from lutlm.automata.weighted import WeightedAutomaton
from lutlm.core.model import LanguageModel
from lutlm.errors import AutomatonError

AnyAutomaton: TypeAlias = WeightedAutomaton | LanguageModel


def known_graph(model: AnyAutomaton) -> Graph | None:
    """None for a model whose states would have to be searched for."""
    if isinstance(model, WeightedAutomaton):
        return model._graph
    if isinstance(model, FiniteAutomaton):
        raise AutomatonError("This needs weights, and an Acceptor has none; give a model.")
    if not isinstance(model, LanguageModel):
        raise TypeError(f"Expected a model or an automaton, not {type(model).__name__}.")
    return model._as_graph() if isinstance(model, ExactModel) else None


def graph_of(model: AnyAutomaton) -> Graph:
    graph = known_graph(model)
    if graph is None:
        as_model(model)._guarantees().require_normalised()
        raise AutomatonError(
            f"This needs an automaton, but the model's kind is {getattr(model, 'kind', None)}; "
            "make an automaton of it with `lutlm extract`."
        )
    return graph


def as_model(model: AnyAutomaton) -> LanguageModel:
    """A weighted automaton will do if its weights sum to 1."""
    return model if isinstance(model, LanguageModel) else Automaton._of(graph_of(model))


def probabilistic_graph(model: AnyAutomaton) -> Graph:
    return graph_of(as_model(model))


def require_deterministic(graph: Graph, work: str, other_way: str = "") -> None:
    if graph.nondeterminism:
        raise AutomatonError(
            f"{work} needs a deterministic automaton, but {graph.nondeterminism}. Try "
            f"`lutlm automaton determinise` first{other_way and ', or ' + other_way}."
        )


def probabilistic_if_possible(graph: Graph) -> WeightedAutomaton:
    with contextlib.suppress(AutomatonError):
        return Automaton._of(graph)
    return WeightedAutomaton._of(graph)


def of_same_kind(model: AnyAutomaton, graph: Graph) -> WeightedAutomaton:
    """The result of an operation that keeps a probabilistic automaton probabilistic."""
    return (Automaton if isinstance(model, LanguageModel) else WeightedAutomaton)._of(graph)
