import json
import math

import numpy as np
import pytest
from typer.testing import CliRunner

import lutlm
from lutlm import automata, rnn
from lutlm.automata import Automaton
from lutlm.automata.algorithms.generation import random_automaton
from lutlm.cli.commands import app
from lutlm.errors import AutomatonError
from tests.builders.automata import all_strings, figure_2, figure_5, leaky, lines_of
from tests.builders.ngrams import estimate
from tests.builders.wrapped import wrapped


def one_state(**weights):
    return Automaton([(0, y, 0, p) for y, p in weights.items()], {0: 1 - sum(weights.values())})


def test_finite_models_of_each_kind_equal_the_sum_over_strings():
    first = random_automaton(4, "ab", mean_length=0.02)
    lines = lines_of(all_strings("ab", 6))
    other = random_automaton(3, "cba", 1)  # in another order, and with a symbol more
    ngram, network = estimate(["a b a", "b b", "c a"], 3), rnn.encode(first)
    for second in other, rnn.encode(other), wrapped(other), ngram, lutlm.mix([other, ngram]):
        p, q = (model.score_batch(lines) * math.log(10) for model in (first, second))
        for own in first, network:
            found = lutlm.divergence(own, second)
            assert (found.exact, found.standard_error) == (True, 0)
            assert found.nats == pytest.approx(np.exp(p) @ (p - q), rel=1e-6)


def test_the_measures_take_networks():
    first, second = rnn.encode(figure_2()), rnn.encode(figure_2(0.8, 0.2))
    assert automata.expected_length(first) == pytest.approx(4)
    assert automata.entropy(first) == pytest.approx(2.9259479894532)
    assert automata.kl_divergence(first, second) == pytest.approx(0.0244600093565)
    assert automata.cross_entropy(first, second) == pytest.approx(2.9504079988097)


def test_the_standard_error_is_honest(monkeypatch):
    monkeypatch.setattr("lutlm.automata.algorithms.divergence._MOST_LEVELS", 0)
    first, second = (random_automaton(5, 3, seed, mean_length=3) for seed in (0, 1))
    found = [lutlm.divergence(first, second, 100, seed) for seed in range(25)]
    truth = automata.kl_divergence(first, second)
    misses = np.array([(each.nats - truth) / each.standard_error for each in found])
    assert abs(misses.mean()) < 0.5 and 0.7 < misses.std() < 1.3
    assert found[0] == lutlm.divergence(first, second, 100) and not found[0].exact


def test_a_model_with_endless_states_is_sampled(monkeypatch):
    monkeypatch.setattr("lutlm.automata.algorithms.divergence._MOST_STATES_OTHERWISE", 50)
    uniform = Automaton([(0, y, 0, 0.25) for y in "abc"], {0: 0.25}, unit="char")
    n = np.arange(400)
    p = 0.5 * (0.9**n * 0.1 + 0.1**n * 0.9)
    found = lutlm.divergence(wrapped(figure_5(), counts=True), uniform, 200)
    assert not found.exact
    assert abs(found.nats - p @ (np.log(p) + (n + 3) * math.log(4))) < 4 * found.standard_error


@pytest.mark.parametrize("levels", [0, 100])
def test_what_the_second_forbids_makes_it_infinite(levels, monkeypatch):
    monkeypatch.setattr("lutlm.automata.algorithms.divergence._MOST_LEVELS", levels)
    both, one = one_state(a=0.5, b=1e-30), one_state(a=0.5)
    assert lutlm.divergence(both, one).nats == math.inf
    assert lutlm.divergence(one, both).nats == pytest.approx(0, abs=1e-12)


def test_tokens_that_the_second_lacks_share_its_unknown_token():
    first = one_state(a=0.2, b=0.15, c=0.15)
    assert lutlm.divergence(first, one_state(a=0.2, **{"<unk>": 0.3})).nats < 1e-12


def test_a_first_model_that_may_never_stop_is_pointed_out(monkeypatch):
    with pytest.raises(AutomatonError, match="never stop"):
        lutlm.divergence(leaky(), leaky())
    monkeypatch.setattr("lutlm.automata.algorithms.divergence._MOST_LEVELS", 0)
    monkeypatch.setattr("lutlm.automata.algorithms.divergence.DEFAULT_MAX_TOKENS", 50)
    with pytest.warns(lutlm.LutlmWarning, match="cut off after 50"):
        lutlm.divergence(leaky(), leaky())


def test_other_units_are_pointed_out():
    with pytest.warns(lutlm.LutlmWarning, match="by char and by word"):
        lutlm.divergence(figure_2(), one_state(ab=0.5))


def test_the_command_takes_any_two_models(tmp_path):
    rnn.encode(figure_2()).save(tmp_path / "network.lutlm")
    figure_2(0.8, 0.2).save(tmp_path / "automaton.lutlm")
    files = [str(tmp_path / f"{name}.lutlm") for name in ("network", "automaton")]
    facts = json.loads(
        CliRunner().invoke(app, ["automaton", "divergence", *files, "--json"]).stdout
    )
    assert facts.pop("exact") is True
    assert facts == pytest.approx(
        {"cross_entropy": 2.9504079988097, "kl_divergence": 0.0244600093565, "standard_error": 0}
    )
