import math

import numpy as np
import pytest

from lutlm import automata, rnn
from lutlm.automata import Automaton, Properties
from lutlm.errors import BudgetError
from tests.builders.assemblies import random_model
from tests.builders.automata import (
    all_strings,
    figure_2,
    figure_5,
    leaky,
    matrices,
    random_deterministic,
    random_nondeterministic,
)


@pytest.mark.slow
def test_worked_examples():
    assert automata.check(figure_2()) == Properties(True, True, 0, False, True, False, False)
    assert automata.check(figure_5()) == Properties(False, True, 0, False, True, False, False)
    lost = pytest.approx(0.3, rel=1e-14)
    for model in leaky(), rnn.encode(leaky(), "dewdney"):
        assert automata.check(model) == Properties(True, False, lost, False, False, False, False)
    assert automata.check(rnn.encode(figure_5())) == automata.check(figure_5())


def test_with_one_symbol_an_accessible_model_is_unambiguous_though_not_tight():
    result = automata.check(Automaton([(0, "a", 1, 0.5), (1, "a", 1)], {0: 0.5}))
    assert (result.tight, result.accessible, result.trim, result.unambiguous) == (
        False,
        True,
        False,
        True,
    )


def test_a_tiny_lost_mass_is_not_lost_to_cancellation():
    model = Automaton([(0, "a", 0, 0.5), (0, "b", 1, 1e-30), (1, "b", 1)], {0: 0.5})
    assert automata.check(model).lost_mass == pytest.approx(2e-30, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    "model",
    [random_deterministic(seed, 4, 2, missing=0.1 + seed % 2 / 3) for seed in range(30)]
    + [random_nondeterministic(seed, 3, density=0.5, stopping=seed % 4) for seed in range(30)],
)
def test_verdicts_equal_brute_force(model):
    initial, steps, final = matrices(model)
    vectors = {(): initial}
    for string in all_strings((0, 1), 8)[1:]:
        vectors[string] = vectors[string[:-1]] @ steps[:, string[-1]]
    survival = np.linalg.matrix_power(steps.sum(axis=1), 2**20).sum(axis=1)
    can_stop = sum(np.linalg.matrix_power(steps.sum(axis=1), t) @ final for t in range(5))
    result = automata.check(model)
    assert result.lost_mass == pytest.approx(initial @ survival, abs=1e-8)
    assert result.tight == (initial @ survival < 1e-8)
    assert result.accessible == all(vector.any() for vector in vectors.values())
    assert result.co_accessible == all(v @ can_stop > 0 for v in vectors.values() if v.any())


def test_a_nondeterministic_automaton_may_be_trim_and_still_lose_mass():
    model = Automaton([(0, "a", 0, 0.25), (0, "a", 1, 0.25), (1, "a", 1)], {0: 0.5})
    result = automata.check(model)
    assert (result.trim, result.tight, result.lost_mass) == (True, False, pytest.approx(1 / 3))


@pytest.mark.parametrize(("growth", "slope"), [(1, math.log(2)), (1, -1), (2, 0)])
def test_what_the_budget_cannot_settle_is_unknown(growth, slope):
    """Within the budget, the second's probabilities underflow and the third's unit overflows."""
    counter = rnn.ElmanNetwork("a", [[growth]], [[1]], [0], [0], [[slope], [0]], activation="relu")
    assert automata.check(counter, budget=2000) == Properties(None, None, None, *[True] * 4)
    with pytest.raises(BudgetError):
        automata.extract(counter, budget=2000)


def test_an_assembly_is_tight_by_its_form():
    proven = automata.check(random_model(0))
    bound = proven.expected_length_at_most
    assert proven == Properties(True, True, 0, True, True, True, True, bound) and 0 < bound < 1e300
