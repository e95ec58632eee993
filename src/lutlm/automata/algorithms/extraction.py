"""From any model to its minimal deterministic automaton (Svete & Cotterell 2023, Lemma 4.1)."""

from __future__ import annotations

import numpy as np

from lutlm.automata.algorithms.determinisation import determinised
from lutlm.automata.algorithms.minimisation import minimised
from lutlm.automata.graph import TOLERANCE, Graph
from lutlm.automata.kinds import AnyAutomaton, as_model, known_graph
from lutlm.automata.probabilistic import Automaton
from lutlm.automata.walkers import DEFAULT_BUDGET, ModelWalker, enumerate_states
from lutlm.core.model import LanguageModel
from lutlm.errors import BudgetError, NetworkError, require_at_least


def extract(
    model: AnyAutomaton, *, budget: int = DEFAULT_BUDGET, tolerance: float = TOLERANCE
) -> Automaton:
    """The minimal automaton that predicts as `model` does, or a `BudgetError`.

    It visits every reachable state of the model, and then minimises. `budget` is the most states to
    visit, and weights within a relative `tolerance` count as equal.

    A Heaviside network of D units has at most 2^D + 1 states. A ReLU network is taken as it
    computes in float64. Sigmoid and tanh units take endless values, so they are refused; round them
    with `rnn.quantise` first. A trained assembly usually has far too many states; `approximate` and
    `learn_by_queries` then give a smaller automaton that is near it.

    An automaton's weights are plain float64, so a probability below 1e-308 is an error.
    """
    require_at_least("The tolerance", tolerance, 0)
    graph = determinised(finite_graph(as_model(model), budget), budget, tolerance)
    return Automaton._of(minimised(_with_loops_at_dead_ends(graph), tolerance))


def finite_graph(model: LanguageModel, budget: int) -> Graph:
    """The model as an automaton, which is not deterministic if the model was built from such."""
    proven = model._guarantees()
    proven.require_normalised()
    proven.require_listable()
    remedy = "Raise --budget, or ask for an approximation with `lutlm extract --states N`."
    try:
        return known_graph(model) or enumerate_states(ModelWalker(model), budget, remedy)
    except NetworkError as error:
        raise BudgetError(
            "The network's values grow beyond float64 without repeating, so its states cannot be "
            "listed; ask for an approximation with `lutlm extract --states N`."
        ) from error


def _with_loops_at_dead_ends(graph: Graph) -> Graph:
    """A network may allow no token at all. An automaton loses that mass by never stopping."""
    stuck = np.flatnonzero(graph.row_sums() == 0)
    if not (len(stuck) and graph.alphabet_size):
        return graph
    arcs = graph.arcs_plus(stuck, np.zeros_like(stuck), stuck, np.ones(len(stuck)))
    return Graph.build(graph.vocabulary, graph.initial, graph.final, arcs)
