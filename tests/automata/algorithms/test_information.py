import math

import numpy as np
import pytest

from lutlm import automata
from lutlm.automata import Automaton
from lutlm.errors import AutomatonError
from tests.builders.automata import (
    all_strings,
    figure_2,
    figure_5,
    leaky,
    lines_of,
    random_deterministic,
    random_nondeterministic,
    weights_by_matrices,
)


def test_worked_values():
    model = figure_2()
    uniform = Automaton([(0, "a", 0, 1 / 3), (0, "b", 0, 1 / 3)], {0: 1 / 3})
    assert automata.expected_length(model) == pytest.approx(4, rel=1e-13)
    assert automata.expected_length(figure_5()) == pytest.approx(59 / 9, rel=1e-13)
    assert automata.entropy(model) == pytest.approx(2.9259479894532, abs=1e-12)
    assert automata.cross_entropy(model, uniform) == pytest.approx(5 * math.log(3), rel=1e-13)
    assert automata.kl_divergence(model, uniform) == pytest.approx(2.5671134538873, abs=1e-12)
    assert automata.kl_divergence(uniform, model) == math.inf
    assert automata.kl_divergence(model, figure_2(0.8, 0.2)) == pytest.approx(
        0.0244600093565, abs=1e-12
    )
    assert automata.kl_divergence(model, model) == 0


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_measures_equal_sums_over_strings(seed):
    # These stop so soon that strings longer than 10 do not count.
    first, second = (random_deterministic(s, 4, 2, missing=0, stopping=300) for s in (seed, 9))
    strings = all_strings("01", 10)
    p, q = weights_by_matrices(first, strings), weights_by_matrices(second, strings)
    assert automata.expected_length(first) == pytest.approx(p @ list(map(len, strings)), rel=1e-10)
    assert automata.entropy(first) == pytest.approx(-p @ np.log(p), rel=1e-10)
    assert automata.cross_entropy(first, second) == pytest.approx(-p @ np.log(q), rel=1e-10)
    assert automata.kl_divergence(first, second) == pytest.approx(p @ np.log(p / q), rel=1e-9)


def test_cross_entropy_under_a_nondeterministic_automaton():
    uniform = Automaton([(0, symbol, 0, 0.25) for symbol in "abc"], {0: 0.25})
    expected = (59 / 9 + 1) * math.log(4)
    assert automata.cross_entropy(figure_5(), uniform) == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize(
    ("measure", "model", "message"),
    [
        (automata.expected_length, leaky(), "from state 2 it can never stop"),
        (automata.entropy, figure_5(), "state 0 has several arcs for 'a'"),
        (automata.most_probable_strings, random_nondeterministic(1), "may start in state 0 or 1"),
    ],
)
def test_what_has_no_answer_is_refused(measure, model, message):
    with pytest.raises(AutomatonError, match=message):
        measure(model)


def test_the_five_best_strings():
    strings, probabilities = zip(*automata.most_probable_strings(figure_2(), 5), strict=True)
    assert strings == ("aa", "b", "aab", "bb", "aabb")
    assert probabilities == pytest.approx([0.162, 0.12, 0.1134, 0.084, 0.07938], rel=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_best_strings_equal_sorting_all_strings(seed):
    model, strings = random_deterministic(seed, 6, 2, stopping=5), all_strings("01", 11)
    weights = dict(zip(lines_of(strings), weights_by_matrices(model, strings), strict=True))
    best = [pair for pair in automata.most_probable_strings(model, 6) if pair[0] in weights]
    assert len(dict(best)) == len(best)
    assert [weights[line] for line, _ in best] == pytest.approx([p for _, p in best], rel=1e-12)
    expected = sorted(filter(None, weights.values()), reverse=True)[:6]
    assert [p for _, p in best] == pytest.approx(expected, rel=1e-12)


def test_ties_among_very_many_strings_take_no_time():
    model = Automaton([(q, y, q + 1, 0.5) for q in range(100) for y in "ab"], [100])
    assert len(dict(automata.most_probable_strings(model, 20))) == 20


def test_states_too_deep_to_be_visited_in_float64_do_no_harm():
    # With </s>, it is a walk that first falls below its start after 1 / (0.7 - 0.3) steps.
    assert automata.expected_length(automata.dyck(1, 1000, 0.3)) == pytest.approx(1.5, rel=1e-12)
    chain = [*((q, "a", q + 1, 0.1) for q in range(400)), (400, "a", 400)]
    assert automata.check(Automaton(chain, dict.fromkeys(range(400), 0.9))).tight is False
