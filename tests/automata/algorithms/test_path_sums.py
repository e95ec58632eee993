import numpy as np
import pytest

from lutlm import automata
from lutlm.automata import Automaton, WeightedAutomaton
from lutlm.automata.algorithms import linear
from lutlm.errors import AutomatonError
from tests.builders.automata import (
    all_strings,
    figure_2,
    leaky,
    matrices,
    probes,
    random_deterministic,
    random_nondeterministic,
    weights_by_matrices,
    with_moved_weights,
)


def total_by_powers(automaton):
    vector, steps, final = matrices(automaton)
    total, step = 0, steps.sum(axis=1)
    for _ in range(3000):
        total, vector = total + vector @ final, vector @ step
    return total


def test_pushing_the_leaky_example():
    assert automata.total_weight(leaky()) == pytest.approx(0.7, rel=1e-14)
    assert automata.trim_states(leaky()).state_names == ("0", "1")
    pushed = automata.push(leaky())
    assert pushed.distribution(pushed.start()) == pytest.approx([5 / 7, 0, 2 / 7], rel=1e-14)


@pytest.mark.slow
@pytest.mark.parametrize("largest_factored", [2000, 0])
@pytest.mark.parametrize("seed", range(12))
def test_pushing_keeps_each_strings_share(seed, largest_factored, monkeypatch):
    monkeypatch.setattr(linear, "_LARGEST_FACTORED_COMPONENT", largest_factored)
    weighted = with_moved_weights(random_nondeterministic(seed, 6, density=0.2), seed, factor=7)
    total, strings = total_by_powers(weighted), probes(weighted)
    assert automata.total_weight(weighted) == pytest.approx(total, rel=1e-11)
    expected = weights_by_matrices(weighted, strings) / total
    assert weights_by_matrices(automata.push(weighted), strings) == pytest.approx(
        expected, 1e-10, 0
    )


@pytest.mark.slow
def test_large_automata_that_mix_fast_or_slowly():
    mixing = random_deterministic(0, 20_000, 4, stopping=1e-3)
    assert automata.total_weight(mixing) == pytest.approx(1, rel=1e-9)
    ring = [
        (q, y, (q + step) % 3000, 0.5) for q in range(3000) for y, step in (("a", 1), ("b", -1))
    ]
    ring[0] = 0, "a", 1, 0.25
    assert automata.total_weight(Automaton(ring, {0: 0.25})) == pytest.approx(1, rel=1e-9)


@pytest.mark.parametrize("loops", [[1.0], [1.5], [0.1, 0.2, 0.7], [0.7, 0.2, 0.1], [0.6, 0.6]])
def test_a_sum_that_diverges_is_refused(loops):
    arcs = [(0, symbol, 0, weight) for symbol, weight in enumerate(loops)]
    with pytest.raises(AutomatonError, match="no finite sum"):
        automata.total_weight(WeightedAutomaton(arcs, [0]))


def test_a_sum_beyond_float64_is_refused():
    chain = WeightedAutomaton([(q, "a", q + 1, 1e-3) for q in range(200)], [200])
    with pytest.raises(AutomatonError, match="beyond the range"):
        automata.push(chain)


def test_an_automaton_with_no_strings():
    empty = automata.trim_states(WeightedAutomaton([(0, "a", 0, 2)], []))
    assert (empty.states, automata.total_weight(empty), automata.minimise(empty).states) == (
        0,
        0,
        0,
    )
    assert empty.log10_weight("a") == -np.inf
    assert automata.equivalent(empty, empty) and automata.has_twins_property(empty)
    with pytest.raises(AutomatonError, match="every string the weight 0"):
        automata.push(empty)


def test_the_probability_of_an_even_length():
    even = WeightedAutomaton([(q, y, 1 - q) for q in (0, 1) for y in "ab"], [0])
    accepted = automata.intersect(figure_2(), even)
    assert automata.total_weight(accepted) == pytest.approx(95 / 187, rel=1e-13)
    assert 10 ** automata.push(accepted).score("aa") == pytest.approx(0.162 * 187 / 95, rel=1e-13)


@pytest.mark.parametrize("seed", range(8))
def test_intersection_keeps_the_weights_of_accepted_strings(seed):
    model, dfa = random_nondeterministic(seed), random_deterministic(seed, 4, 2, missing=0.2)
    strings = all_strings("01", 6)
    expected = weights_by_matrices(model, strings) * (weights_by_matrices(dfa, strings) > 0)
    found = weights_by_matrices(automata.intersect(model, dfa), strings)
    assert found == pytest.approx(expected, rel=1e-12, abs=0)
