import math

import numpy as np
import pytest

import lutlm
from lutlm import automata
from lutlm.automata import Automaton
from lutlm.automata.learning.oracle import Oracle
from lutlm.automata.learning.weighing import weighed
from lutlm.errors import OptionError
from tests.builders.automata import (
    all_strings,
    figure_2,
    leaky,
    lines_of,
    matrices,
    minimal_states,
    random_deterministic,
    with_copied_states,
)


def black_box(automaton, noise=0.0, asked=None):
    """No two states are equal. The noise depends on the whole prefix, and keeps every 0."""
    initial, steps, final = matrices(automaton)
    targets, weights = steps.argmax(axis=2), np.column_stack([steps.sum(axis=2), final])
    tokens = np.arange(weights.shape[1])

    def advance(state, token):
        symbol = automaton.alphabet.index(token)
        return [targets[state[0], symbol], (31 * state[1] + symbol + 1) % 1_000_003]

    def distribution(state):
        if asked is not None:
            asked.append(state)
        if not noise:
            return weights[state[0]]
        odds = weights[state[0]] * (1 + noise * np.sin(state[1] * (tokens + 1)))
        return odds / odds.sum()

    return lutlm.from_functions(
        automaton.vocabulary,
        start=[initial.argmax(), 0],
        advance=advance,
        distribution=distribution,
    )


def alike_but_the_last(transitions, stop=0.2):
    states, symbols = np.shape(transitions)
    weights = np.tile([*[(1 - stop) / symbols] * symbols, stop], (states, 1))
    weights[-1] = [*[(1 - 2 * stop) / symbols] * symbols, 2 * stop]
    return Automaton.from_table(transitions, weights)


def counter(states, stop=0.2):
    return alike_but_the_last([[(q + 1) % states, q] for q in range(states)], stop)


def lock(code, symbols):
    table = np.zeros((len(code) + 1, symbols), int)
    table[np.arange(len(code)), code] = np.arange(len(code)) + 1
    return alike_but_the_last(table)


def rare_arc():
    arcs = [(0, "a", 0, 0.5), (0, "b", 1, 1e-30), (1, "a", 0, 0.5), (1, "b", 2, 2e-30)]
    return Automaton([*arcs, (2, "c", 2, 0.1)], {0: 0.5, 1: 0.5, 2: 0.9})


TRUTHS = {
    "counter": lambda: counter(40),
    "long strings": lambda: counter(5, stop=0.01),
    "parity": lambda: alike_but_the_last([[q ^ 1, q ^ 2, q ^ 4] for q in range(8)]),
    "period of two": lambda: alike_but_the_last(
        [[(q + 1) % 24 * (q % 2 == 0), (q + 1) % 24 * (q % 2)] for q in range(24)]
    ),
    "lock": lambda: lock([1, 0, 0, 1, 1, 0, 1], 2),
    "dyck": lambda: automata.dyck(2, 3),
    "rare arc": rare_arc,
    "missing arcs": lambda: random_deterministic(3, 12, 4, missing=0.4),
    "copied states": lambda: with_copied_states(figure_2(), 3, seed=0),
    "only the empty string": lambda: Automaton([], {0: 1}, 0, alphabet="a"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", TRUTHS)
def test_a_hidden_automaton_is_recovered(name):
    truth = TRUTHS[name]()
    tokens = {"period of two": 2000, "lock": 1000, "counter": 1000}.get(name, 300)
    learnt = automata.learn_by_queries(black_box(truth), tokens=tokens)
    assert automata.equivalent(learnt, truth) and learnt.states == minimal_states(truth)
    assert learnt.info()["approximation"]["divergence"] < 1e-12


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"tolerance": 0.03}, {"max_states": 6}])
def test_an_automaton_is_found_under_noise(options):
    truth = counter(6, stop=0.1)
    learnt = automata.learn_by_queries(black_box(truth, noise=0.03), tokens=1000, **options)
    assert learnt.states == 6 and automata.kl_divergence(truth, learnt) < 1e-3


@pytest.mark.slow
def test_past_the_budget_the_saved_divergence_is_the_true_one(tmp_path):
    truth = automata.random_automaton(12, 3, density=0.7, mean_length=4)
    found = []
    for states in 1, 5:
        learnt = automata.learn_by_queries(black_box(truth), max_states=states, tokens=2000)
        learnt.save(tmp_path / "learnt")
        record = lutlm.load(tmp_path / "learnt").info()["approximation"]
        found.append(automata.kl_divergence(truth, learnt))
        per_token = found[-1] / (automata.expected_length(truth) + 1)
        assert learnt.states == states and automata.check(learnt).tight
        assert record["divergence"] == pytest.approx(per_token, abs=4 * record["standard_error"])
        assert record["divergence_per_string"] == pytest.approx(found[-1], rel=0.3)
    assert found[1] < found[0] / 2


def test_an_approximation_of_a_model_that_loses_mass_is_tight():
    table, ids = np.array([[1, 2, 0], [1, 1, 0], [2, 2, 0]]), np.array([0, 2], np.int32)
    learnt = weighed(Oracle(leaky()), table, 3, ids, ids, np.random.default_rng(0))
    assert automata.check(learnt).tight


@pytest.mark.parametrize(
    "options", [{"max_states": 0}, {"tolerance": math.nan}, {"tokens": 5}, {"seed": -1}]
)
def test_mistakes_are_refused(options):
    with pytest.raises(OptionError):
        automata.learn_by_queries(figure_2(), **options)


APPROXIMATIONS = [
    lambda model, states: automata.approximate(model, states, tokens=1000).automaton,
    lambda model, states: automata.learn_by_queries(model, max_states=states, tokens=1000),
]


@pytest.mark.slow
@pytest.mark.parametrize("approximation", APPROXIMATIONS)
def test_what_the_model_forbids_stays_forbidden(approximation):
    truth, asked = automata.random_automaton(8, 3, density=0.6), []
    learnt = approximation(black_box(truth, noise=0.1, asked=asked), 10)
    lines = lines_of(all_strings(truth.alphabet, 6))
    possible = np.isfinite(truth.score_batch(lines))
    assert (np.isfinite(learnt.score_batch(lines)) == possible).all()
    assert len(asked) < 30_000


@pytest.mark.parametrize("approximation", APPROXIMATIONS)
def test_what_follows_only_a_rare_prefix_stays_possible(approximation):
    learnt = approximation(black_box(rare_arc()), 1)
    assert automata.kl_divergence(rare_arc(), learnt) < 1e-3


def test_approximating_a_small_automaton_whose_states_never_recur_lists_few_of_them():
    truth, asked = counter(4), []
    result = automata.approximate(black_box(truth, asked=asked), 4, tokens=500)
    assert len(asked) < 10_000 and automata.kl_divergence(truth, result.automaton) < 1e-6
