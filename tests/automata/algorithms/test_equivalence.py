import math

import numpy as np
import pytest

from lutlm import automata, rnn
from lutlm.automata import Automaton, WeightedAutomaton
from lutlm.automata.algorithms import equivalence
from lutlm.errors import AutomatonError, BudgetError
from tests.builders.assemblies import random_model
from tests.builders.automata import (
    all_strings,
    figure_2,
    figure_5,
    from_matrices,
    leaky,
    matrices,
    random_deterministic,
    random_nondeterministic,
    weights_by_matrices,
    with_copied_states,
    with_moved_weights,
)

MAKERS = [
    lambda seed: random_deterministic(seed, 8, 2),
    lambda seed: random_nondeterministic(seed, 7, density=0.15),
]


def test_the_worked_witness():
    first, second = figure_2(), figure_2(0.8, 0.2)
    assert automata.shortest_differing_prefix(first, second) == "a"
    witness = automata.shortest_witness(first, second)
    assert (witness.text, witness.tokens) == ("aa", ("a", "a"))
    assert [10**witness.first_log10, 10**witness.second_log10] == pytest.approx([0.162, 0.144])
    assert automata.equivalent(first, figure_2(0.9 - 1e-8, 0.1 + 1e-8), tolerance=1e-5)
    assert not automata.equivalent(first, figure_2(0.9 - 1e-8, 0.1 + 1e-8))


@pytest.mark.slow
@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("seed", range(10))
def test_disguises_are_seen_through(make, seed):
    model = make(seed)
    copied = with_copied_states(model, 2, seed)
    assert automata.equivalent(model, with_moved_weights(copied, seed))
    if model.is_deterministic:
        assert automata.shortest_differing_prefix(model, copied) is None


@pytest.mark.slow
@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("seed", range(25))
def test_a_witness_is_as_short_as_any(make, seed):
    model = make(seed)
    initial, steps, final = matrices(with_copied_states(model, 2, seed))
    arcs = np.argwhere(steps)
    steps[tuple(arcs[np.random.default_rng(seed).integers(len(arcs))])] *= [0, 1.001][seed % 2]
    other, strings = from_matrices(initial, steps, final, WeightedAutomaton), all_strings("01", 9)
    weights = weights_by_matrices(model, strings), weights_by_matrices(other, strings)
    differing = [strings[at] for at in np.flatnonzero(~np.isclose(*weights, rtol=1e-9, atol=0))]
    witness = automata.shortest_witness(model, other)
    if differing:
        assert witness.tokens in differing and len(witness.tokens) == len(differing[0])
    elif witness:
        assert len(witness.tokens) > 9


def test_a_difference_behind_a_very_unlikely_branch_is_found():
    def model(last):
        arcs = [(0, "a", 0, 0.5), (0, "a", 1, 1e-40), (1, "a", 2), (2, "a", 3), (3, last, 4)]
        return WeightedAutomaton(arcs, {0: 0.5, 4: 1}, alphabet="abc")

    witness = automata.shortest_witness(model("b"), model("c"))
    assert (witness.text, witness.second_log10) == ("a a a b", -math.inf)


def test_models_that_lose_mass_may_predict_differently_and_be_equivalent():
    arcs = [(0, "a", 1, 0.5), (0, "c", 2, 0.3), (1, "a", 1, 0.5), (2, "b", 2, 1)]
    other = Automaton(arcs, {0: 0.2, 1: 0.5}, unit="char")
    assert automata.equivalent(leaky(), other)
    assert automata.shortest_differing_prefix(leaky(), other) == ""


def test_networks_are_compared_with_automata():
    assert automata.equivalent(rnn.encode(figure_2(), "indyk"), figure_2())
    assert automata.equivalent(rnn.encode(figure_5()), figure_5())
    assert automata.equivalent(
        figure_5((0.5, 0.5)), rnn.encode(automata.extract(figure_5((0.5, 0.5))))
    )
    assert automata.shortest_witness(rnn.encode(figure_5()), figure_5((0.8, 0.2))).text == "abc"


def test_a_model_too_large_to_list_is_equivalent_only_to_its_copies():
    assembly = random_model(0)
    assert automata.shortest_witness(assembly, figure_5(), budget=50).text == ""
    assert automata.equivalent(assembly, random_model(0), budget=50)
    counters = [
        rnn.ElmanNetwork("a", [[1]], [[step]], [0], [0], [[0], [0]], activation="relu")
        for step in (1, 2)
    ]
    with pytest.raises(BudgetError, match="not known whether"):
        automata.equivalent(*counters, budget=50)


def test_a_difference_far_below_the_rest_of_its_vector_is_found():
    def model(weight):
        return WeightedAutomaton([(0, "a", 1, 1e-7), (1, "b", 0, weight), (1, "b", 1, 1)], [0])

    assert automata.shortest_witness(model(1e-6), model(2e-6)).text == "a b"


@pytest.mark.slow
@pytest.mark.parametrize("rounded", [False, True])
@pytest.mark.parametrize("by_spans_alone", [False, True])
def test_differences_are_found_among_weights_of_every_magnitude(
    rounded, by_spans_alone, monkeypatch
):
    if by_spans_alone:
        monkeypatch.setattr(equivalence, "_ALWAYS_KEPT", 1)
    strings, answers = all_strings("01", 6), []
    for seed in range(150):
        random = np.random.default_rng(seed)
        initial, steps, final = matrices(random_nondeterministic(seed, 4, density=0.3))
        steps *= np.exp(-40 * random.random(steps.shape))
        model, arcs = from_matrices(initial, steps, final, WeightedAutomaton), np.argwhere(steps)
        steps[tuple(arcs[random.integers(len(arcs))])] *= 2
        other = from_matrices(initial, steps, final, WeightedAutomaton)
        other = with_moved_weights(other, seed) if rounded else other
        weights = weights_by_matrices(model, strings), weights_by_matrices(other, strings)
        if not np.allclose(*weights, rtol=0.01, atol=0):
            answers.append(automata.equivalent(model, other))
    assert len(answers) > 100
    assert sum(answers) <= (2 if by_spans_alone else 0)


def test_an_underflowed_probability_is_not_zero():
    def network(logit):
        return rnn.ElmanNetwork("a", [[0]], [[1]], [0], [0], [[0], [logit]])

    assert automata.shortest_witness(network(-800), network(-math.inf)).text == "a"
    with pytest.raises(AutomatonError, match=r"e\^-800"):
        automata.extract(network(-800))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_a_difference_far_beyond_the_shortest_strings_is_found(seed):
    def model(factor):
        tail = random_nondeterministic(seed, 5, density=0.6)
        arcs = [(-q, y, 1 - q, 0.5) for q in range(1, 40) for y in "01"]
        arcs += [(q, y, t, p * (factor if q == 0 else 1)) for q, y, t, p in tail.arcs()]
        return with_moved_weights(
            WeightedAutomaton(arcs, dict(enumerate(tail.final)), -39), int(1e6 * factor)
        )

    assert automata.equivalent(model(1), model(1 + 1e-15))
    assert len(automata.shortest_witness(model(1), model(1.001)).tokens) >= 40
