import numpy as np
import pytest

from lutlm import automata
from lutlm.automata import Automaton, WeightedAutomaton
from lutlm.errors import BudgetError
from tests.builders.automata import (
    all_strings,
    figure_2,
    figure_5,
    from_matrices,
    matrices,
    random_nondeterministic,
    weights_by_matrices,
)

ENDLESS_TWINS = Automaton([(0, "a", 0, 0.5), (0, "a", 1, 0.5), (1, "a", 1, 0.5)], {1: 0.5})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "ambiguous", "twins", "states"),
    [
        (figure_2(), False, True, 3),
        (figure_5(), True, False, None),
        (figure_5(last="d"), False, False, None),
        (figure_5((0.5, 0.5)), True, True, 3),
        (ENDLESS_TWINS, True, True, None),
    ],
)
def test_worked_examples(model, ambiguous, twins, states):
    assert automata.has_ambiguous_paths(model) == ambiguous
    assert automata.has_twins_property(model) == twins
    if states:
        assert automata.determinise(model).states == states
    else:  # rounding would end Figure 5 at 13 states, and underflow at 343
        with pytest.raises(BudgetError, match="more than 1,000 states"):
            automata.determinise(model, budget=1000)


@pytest.mark.parametrize(("weights", "twins"), [((0.2, 0.9), True), ((0.2, 0.8), False)])
def test_twins_compares_whole_cycles(weights, twins):
    arcs = [(0, "x", 1), (1, "a", 2, 0.6), (2, "b", 1, 0.3), (1, "c", 5)]
    arcs += [(0, "x", 3), (3, "a", 4, weights[0]), (4, "b", 3, weights[1]), (3, "d", 5)]
    model = WeightedAutomaton(arcs, [5])
    assert automata.has_twins_property(model) == twins
    if twins:
        assert automata.determinise(model).states == 4


@pytest.mark.parametrize("seed", range(12))
def test_acyclic_automata_always_determinise(seed):
    initial, steps, final = matrices(random_nondeterministic(seed, 6, density=0.7))
    steps *= np.triu(np.ones((6, 6)), 1)[:, None]
    model, strings = from_matrices(initial, steps, final, WeightedAutomaton), all_strings("01", 6)
    result = automata.determinise(model)
    assert result.is_deterministic and not model.is_deterministic
    expected = pytest.approx(weights_by_matrices(model, strings), rel=1e-9, abs=0)
    assert weights_by_matrices(result, strings) == expected


@pytest.mark.parametrize("seed", range(15))
def test_ambiguity_equals_counting_paths(seed):
    model = random_nondeterministic(seed, 3, density=0.25)
    counting = from_matrices(*map(np.sign, matrices(model)), WeightedAutomaton)
    most_paths = weights_by_matrices(counting, all_strings("01", 8)).max()
    assert automata.has_ambiguous_paths(model) == (most_paths > 1)
