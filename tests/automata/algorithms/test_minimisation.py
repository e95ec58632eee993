import numpy as np
import pytest

from lutlm import automata
from lutlm.automata import Automaton, WeightedAutomaton
from lutlm.errors import AutomatonError
from tests.builders.automata import (
    figure_2,
    figure_5,
    leaky,
    minimal_states,
    probes,
    random_deterministic,
    weights_by_matrices,
    with_copied_states,
    with_moved_weights,
)


def assert_same_weights(first, second):
    strings = probes(first)
    expected = pytest.approx(weights_by_matrices(first, strings), rel=1e-10, abs=0)
    assert weights_by_matrices(second, strings) == expected


@pytest.mark.parametrize("seed", range(20))
def test_copied_states_merge_into_one_canonical_form(seed):
    model = random_deterministic(seed)
    minimal = automata.minimise(with_copied_states(model, 3, seed))
    assert minimal.states == minimal_states(model)
    assert minimal.arcs() == automata.minimise(model).arcs()
    assert_same_weights(model, minimal)


@pytest.mark.parametrize("seed", range(40))
def test_states_with_equal_weights_are_told_apart_by_their_futures(seed):
    random = np.random.default_rng(seed)
    rows = np.array([[0.5, 0.25, 0.25], [0.5, 0, 0.5], [0.5, 0.5, 0]])
    weights = rows[random.choice(3, 25, p=[0.8, 0.1, 0.1])]
    model = Automaton.from_table(random.integers(0, 25, (25, 2)) // (1 + seed % 3), weights)
    assert automata.minimise(model).states == minimal_states(model)
    assert_same_weights(model, automata.minimise(model))


@pytest.mark.parametrize("seed", range(10))
def test_weights_that_are_not_probabilities_are_moved_before_merging(seed):
    model = random_deterministic(seed, missing=0)
    weighted = with_moved_weights(with_copied_states(model, 3, seed), seed, factor=5)
    assert automata.minimise(weighted).states == minimal_states(model)
    assert_same_weights(weighted, automata.minimise(weighted))


def test_an_unweighted_cycle_minimises_though_its_total_is_infinite():
    sixes = WeightedAutomaton([(q, "a", (q + 1) % 6) for q in range(6)], [0, 3])
    assert automata.minimise(sixes).arcs() == [(0, "a", 1, 1), (1, "a", 2, 1), (2, "a", 0, 1)]


def test_minimal_examples_stay_as_they_are():
    assert automata.minimise(figure_2()).arcs() == figure_2().arcs()
    assert automata.minimise(leaky()).arcs() == leaky().arcs()


def test_a_chain_of_close_weights_does_not_merge_its_ends():
    stops = 0.5 * (1 + 0.6e-3 * np.arange(10))
    model = Automaton.from_table(
        np.arange(1, 11)[:, None] % 10, np.column_stack([1 - stops, stops])
    )
    assert automata.minimise(model, tolerance=1e-3).states == 10
    assert automata.minimise(model, tolerance=1e-2).states == 1


def test_zero_equals_only_zero():
    model = Automaton([(0, "a", 1, 0.5), (1, "a", 0, 0.5), (1, "b", 0, 1e-30)], {0: 0.5, 1: 0.5})
    assert automata.minimise(model).states == 2


def test_nondeterminism_is_named_with_the_way_out():
    with pytest.raises(AutomatonError, match=r"state 0 has several arcs for 'a'.*determinise"):
        automata.minimise(figure_5())


@pytest.mark.parametrize("seed", range(10))
def test_separation_keeps_every_weight(seed):
    model = random_deterministic(seed)
    apart = automata.separate(model)
    assert len({(source, target) for source, _, target, _ in apart.arcs()}) == len(apart.arcs())
    assert automata.is_separable(apart)
    assert apart.states <= model.states * len(model.alphabet) + 1
    assert_same_weights(model, apart)


def test_separability_of_worked_examples():
    assert automata.is_separable(figure_2())
    assert automata.separate(figure_2()).states == 5
    assert not automata.is_separable(WeightedAutomaton([(0, "a", 1), (0, "b", 1)], [1]))
