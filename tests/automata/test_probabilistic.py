import math
import pickle

import numpy as np
import pytest

import lutlm
from lutlm.automata import Automaton, WeightedAutomaton
from lutlm.errors import AutomatonError, OptionError, StateError
from tests.builders.automata import (
    figure_2,
    figure_5,
    leaky,
    lines_of,
    log10,
    probes,
    random_deterministic,
    random_nondeterministic,
    weights_by_matrices,
)


def test_worked_probabilities():
    model = figure_2()
    assert 10 ** model.score("abab") == pytest.approx(0.01134, rel=1e-12)
    assert model.score("a") == -math.inf
    assert model.top(model.state_after("a"), 2) == [("a", 0.9), ("b", 0.1)]
    found = 10 ** figure_5().score_batch(["ac", "abc", "abbc", "abbbc"])
    assert found == pytest.approx([0.5, 0.09, 0.045, 0.0369], rel=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("make", [random_deterministic, random_nondeterministic])
@pytest.mark.parametrize("seed", range(10))
def test_every_way_of_scoring_equals_the_matrix_product(make, seed):
    model = make(seed)
    strings = probes(model)
    expected = pytest.approx(log10(weights_by_matrices(model, strings)), abs=1e-11)
    assert model.score_batch(lines_of(strings), threads=2) == expected
    assert list(map(model.log10_weight, lines_of(strings))) == expected
    stepped = []
    for string in strings:
        state, total = model.start(), 0
        for token in (*string, "</s>"):
            probability = model.distribution(state)[model.vocabulary.index(token)]
            log10_prob, state = model.step(state, token)
            assert 10**log10_prob == pytest.approx(probability, rel=1e-12)
            total += log10_prob
        assert state == model.start()
        stepped.append(total)
    assert stepped == expected


def test_no_path_is_lost_to_underflow():
    model, line = figure_5(last="d"), "a" + "b" * 2000 + "d"
    expected = math.log10(0.5 * 0.9) - 2000
    assert model.score(line) == pytest.approx(expected, rel=1e-12)
    assert math.isfinite(model.step(model.state_after(line[:-1]), "d")[0])


@pytest.mark.parametrize("model", [figure_2(), figure_5()])
def test_a_symbol_outside_the_alphabet_has_probability_zero(model):
    log10_prob, state = model.step(model.start(), "z")
    assert log10_prob == model.step(state, "a")[0] == model.score("zac") == -math.inf
    assert not model.distribution(state).any()
    assert model.step(state, "</s>") == (-math.inf, model.start())
    result = model.evaluate(["az"])
    assert (result.perplexity, result.unknown) == (math.inf, 1)
    with pytest.raises(OptionError, match="nothing that can follow 'z'"):
        model.sample(prefix="z")


def test_an_alphabet_with_unk_takes_other_words_as_it():
    model = Automaton([(0, "<unk>", 0, 0.25), (0, "cat", 0, 0.25)], {0: 0.5})
    assert model.score("<s> dog </s>") == model.score("<unk>") == pytest.approx(math.log10(0.125))
    assert model.score("cat </s> cat") == pytest.approx(2 * math.log10(0.125))


@pytest.mark.parametrize("model", [figure_2(), figure_5()])
def test_states_and_models_survive_pickling_and_saving(model, tmp_path):
    model.save(tmp_path / "model")
    state = pickle.loads(pickle.dumps(model.state_after("ab")))
    for copy in lutlm.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert (copy.arcs(), copy.info()) == (model.arcs(), model.info())
        assert {state} == {copy.state_after("ab")}
    with pytest.raises(StateError):
        leaky().step(state, "a")


@pytest.mark.slow
def test_samples_follow_the_distribution():
    model, random = figure_5(), np.random.default_rng(0)
    samples = [model.sample(random) for _ in range(2000)]
    assert samples.count("ac") / 2000 == pytest.approx(0.5, abs=0.04)
    assert samples.count("abc") / 2000 == pytest.approx(0.09, abs=0.025)


@pytest.mark.slow
def test_a_sample_that_never_ends_is_cut_off_with_a_warning():
    with pytest.warns(lutlm.LutlmWarning, match="cut off after 10,000"):
        assert leaky().sample(prefix="b") == "b" * 10_001


def test_states_may_have_names_and_arcs_no_weights():
    even = WeightedAutomaton([("even", "a", "odd"), ("odd", "a", "even")], ["even"])
    assert even.state_names == ("even", "odd")
    assert [even.log10_weight(line) for line in ("", "a", "a a")] == [0, -math.inf, 0]
    assert WeightedAutomaton([(5, 1, 2, 2), (5, 1, 2, 3)], 2).arcs() == [(1, "1", 0, 5)]


def test_a_sum_that_misses_one_by_a_little_is_scaled_to_one():
    model = Automaton([(0, "a", 0, 0.333333), (0, "b", 0, 0.333333)], {0: 0.333333})
    assert model.distribution(model.start()) == pytest.approx([1 / 3] * 3, rel=1e-15)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([("in", "a", "out", -0.5)], ["out"]), "state in, the 'a' weight is -0.5"),
        (([(0, "a", 7, 1)], {7: math.nan}), "state 7, the final weight is nan"),
        (([(0, "a", 1, math.inf)], [1]), "state 0, the 'a' weight is inf"),
        (([(0, "a", "end", 1)], {"end": 0.99}), "state end sum to 0.99, not 1"),
        (([(0, "a", 1, 1)], [1], {0: 0.5}), "start weights sum to 0.5"),
        (([(0, "a", 0.5, "end")], ["end"]), "State 0 has the weight 'end'"),
        (([(0, "a")], [0]), "not an arc"),
        (([(0, "a b", 1, 1)], [1]), "'a b' is not one word"),
        (([(0, "</s>", 1, 1)], [1]), "final weights"),
    ],
)
def test_bad_automata_are_refused_by_name(arguments, message):
    with pytest.raises(AutomatonError, match=message):
        Automaton(*arguments)


@pytest.mark.parametrize(
    ("transitions", "weights", "message"),
    [([[-1]], [[0.5, 0.5]], "State 0 has a weight for '0'"), ([[0]], [[1]], r"\(n, k \+ 1\)")],
)
def test_bad_tables_are_refused(transitions, weights, message):
    with pytest.raises(AutomatonError, match=message):
        Automaton.from_table(transitions, weights)
