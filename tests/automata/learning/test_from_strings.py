import math
import statistics

import numpy as np
import pytest

import lutlm
from lutlm import automata, formats, rnn
from lutlm.errors import AutomatonError, BudgetError, OptionError, TextError
from tests.builders.assemblies import echo_lines
from tests.builders.automata import (
    all_strings,
    figure_2,
    figure_5,
    leaky,
    lines_of,
    minimal_states,
    random_deterministic,
)
from tests.requirements import data_folder


def samples(model, count, seed=0):
    random = np.random.default_rng(seed)
    return [model.sample(random) for _ in range(count)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_small_automaton_is_recovered(seed):
    truth = random_deterministic(seed, 4, 3, missing=0.25)
    learnt = automata.learn(samples(truth, 4000))
    assert learnt.states == minimal_states(truth)
    assert automata.kl_divergence(truth, learnt) < 0.01


def test_no_string_over_the_alphabet_gets_zero():
    learnt = automata.learn(samples(figure_2(), 500), unit="char", alphabet="abc")
    assert np.isfinite(learnt.score_batch(map("".join, all_strings("abc", 5)))).all()
    assert automata.check(learnt).unambiguous
    assert learnt.score("d") == -math.inf


def test_an_empty_line_is_the_empty_string():
    learnt = automata.learn(["", "", "", "a"] * 100)
    assert 10 ** learnt.score("") == pytest.approx(0.75, abs=0.01)


@pytest.mark.slow
def test_the_threshold_is_chosen_on_held_out_strings_and_recorded(tmp_path):
    lines, valid = samples(figure_5(), 1000), samples(figure_5(), 500, seed=1)
    chosen = automata.learn(lines, valid, unit="char")
    chosen.save(tmp_path / "model")
    record = lutlm.load(tmp_path / "model").info()["learning"]
    assert record["held_out_perplexity"] == pytest.approx(chosen.perplexity(valid))
    merged = automata.learn(lines, valid, unit="char", threshold=1e9)
    assert merged.states == 1 and merged.perplexity(valid) > 1.2 * chosen.perplexity(valid)
    assert automata.learn(lines, unit="char", max_states=2).states == 2


def test_one_long_string_gives_a_model_and_a_warning():
    with pytest.warns(lutlm.LutlmWarning, match="too few strings"):
        learnt = automata.learn(["a b a " * 100_000])
    assert learnt.top(learnt.start(), 1) == [("a", pytest.approx(2 / 3, abs=1e-3))]


@pytest.mark.parametrize(
    ("corpus", "options", "error", "message"),
    [
        (["", ""], {}, TextError, "empty"),
        (["a b"], {"alphabet": ["a"]}, OptionError, "'b', which the alphabet lacks"),
        (["a b"], {"unit": "subword"}, OptionError, "word or char"),
        (["a b"], {"threshold": math.nan}, OptionError, "threshold"),
        (["a b"], {"max_states": 0}, OptionError, "states"),
    ],
)
def test_mistakes_are_refused(corpus, options, error, message):
    with pytest.raises(error, match=message):
        automata.learn(corpus, **options)


@pytest.mark.slow
def test_pautomacs_deterministic_problems_are_learnt_within_one_per_cent():
    folder, excesses = data_folder("pautomac"), []
    for number, kind, *_, least, _ in (
        line.split("\t") for line in (folder / "problems.tsv").read_text().splitlines()
    ):
        if kind == "DPFA":
            name = f"{folder}/{number}.pautomac"
            learnt = automata.learn(f"{name}.train.gz")
            score = formats.pautomac_score(learnt, f"{name}.test.gz", f"{name}_solution.txt.gz")
            excesses.append(score / float(least) - 1)
    assert len(excesses) == 7 and statistics.median(excesses) < 0.01


def test_a_model_that_fits_is_extracted_exactly():
    result = automata.approximate(rnn.encode(figure_2()), 3)
    assert (result.exact, result.divergence, result.automaton.states) == (True, 0, 3)


@pytest.mark.slow
@pytest.mark.parametrize("states", [1, 3])
def test_the_reported_divergence_is_the_true_one(states):
    truth = random_deterministic(2, 8, 3)
    result = automata.approximate(rnn.encode(truth), states, tokens=20_000)
    per_token = automata.kl_divergence(truth, result.automaton) / (
        automata.expected_length(truth) + 1
    )
    assert not result.exact and result.automaton.states <= states
    assert 0 < result.standard_error < 0.1 * per_token
    assert result.divergence == pytest.approx(per_token, abs=4 * result.standard_error)
    assert result.automaton.info()["approximation"]["divergence"] == result.divergence


@pytest.mark.slow
def test_an_assembly_is_too_large_to_list_but_can_be_approximated(echo_model):
    with pytest.raises(BudgetError, match="more than 2,000 states"):
        automata.extract(echo_model, budget=2000)
    coarse, fine = (
        automata.approximate(echo_model, n, tokens=30_000, budget=2000) for n in (1, 200)
    )
    assert fine.divergence < coarse.divergence / 2
    lines = echo_lines(300, seed=2)
    gap = math.log(fine.automaton.perplexity(lines) / echo_model.perplexity(lines))
    assert gap == pytest.approx(fine.divergence, abs=0.05)
    assert fine.automaton.score("zebra") == fine.automaton.score("<unk>") > -math.inf


def test_lines_of_numbers_keep_their_order_in_the_alphabet():
    assert automata.learn(lines_of([("10", "9", "b", "a")] * 10)).alphabet == ("9", "10", "a", "b")


@pytest.mark.slow
def test_approximating_a_model_that_loses_mass_says_so():
    with pytest.warns(lutlm.LutlmWarning, match="cut off"):
        automata.approximate(leaky(), 2, tokens=1000)
    stuck = rnn.ElmanNetwork("ab", [[0]], [[0, 1]], [0], [0], [[-math.inf]] * 3)
    with pytest.raises(AutomatonError, match="no token at all"):
        automata.approximate(stuck, 1, tokens=1000)
