import pickle

import numpy as np
import pytest

import lutlm
from lutlm import automata, tasks
from lutlm.automata import Automaton
from tests.builders.assemblies import FORGETFUL_PERPLEXITY, echo_lines, random_model
from tests.builders.automata import figure_2
from tests.builders.ngrams import arpa_of, estimate, parse_arpa, states_along, zipf_lines


@pytest.mark.slow
def test_an_order_that_spans_the_echo_keeps_it_and_a_lower_one_loses_it(echo_model):
    text = echo_lines(200, seed=2)
    short, long = (tasks.to_ngram(echo_model, order, tokens=50_000) for order in (3, 6))
    assert long.perplexity(text) == pytest.approx(echo_model.perplexity(text), rel=0.02)
    assert short.perplexity(text) == pytest.approx(FORGETFUL_PERPLEXITY, rel=0.03)
    assert automata.check(long).normalised


@pytest.mark.slow
def test_an_assemblys_draws_come_as_often_as_the_model_says(kernel):
    model = random_model(0, tokens=12)
    ids = model._sample_ids(500 if kernel == "numpy" else 5000, np.random.default_rng(0))
    state, expected = model.start(), 0
    for token in ids:
        expected += model.distribution(state)
        state = model.step(state, model.vocabulary[token])[1]
    assert (abs(np.bincount(ids, minlength=12) - expected) < 4 * np.sqrt(expected) + 1).all()


def test_an_automaton_with_a_short_memory_is_matched_and_the_seed_decides():
    model = Automaton(
        [(0, "a", 1, 0.7), (0, "b", 0, 0.2), (1, "a", 1, 0.1), (1, "b", 0, 0.4)], {0: 0.1, 1: 0.5}
    )
    ngram, lines = tasks.to_ngram(model, 2, tokens=20_000), ["a", "a b a", "b", "a a b"]
    assert ngram.score_batch(lines) == pytest.approx(model.score_batch(lines), abs=0.05)
    again = [pickle.dumps(tasks.to_ngram(model, tokens=100, seed=seed)) for seed in (0, 0, 1)]
    assert again[0] == again[1] != again[2]


def test_a_mixture_of_ngrams_is_exact_on_all_that_either_lists(tmp_path):
    parts = estimate(zipf_lines(100), 3), estimate(zipf_lines(60, seed=1), 2)
    mixture = lutlm.mix(parts, weights=[2, 1])
    merged = tasks.to_ngram(mixture)
    entries = parse_arpa(arpa_of(merged, tmp_path / "merged.arpa").read_text())
    for part in parts:
        assert (
            entries.keys() >= parse_arpa(arpa_of(part, tmp_path / "part.arpa").read_text()).keys()
        )
    for gram in (gram for gram in entries if len(gram) == 3):
        expected = mixture.step(mixture.state_after(" ".join(gram[:2])), gram[2])[0]
        assert entries[gram][0] == pytest.approx(expected, abs=1e-4)
    for state in states_along(merged, zipf_lines(10, seed=2)):
        assert merged.distribution(state).sum() == pytest.approx(1, abs=1e-5)


def test_an_order_that_is_given_holds_for_a_mixtures_ngrams_too():
    mixture = lutlm.mix([estimate(zipf_lines(100, seed), 3) for seed in (0, 1)])
    assert tasks.to_ngram(mixture).order == 3
    with pytest.warns(lutlm.LutlmWarning, match="not pruned"):
        shortened = tasks.to_ngram(mixture, 2, prune=[0, 5])
    assert shortened.order == 2 and automata.check(shortened).normalised


def test_an_ngram_model_is_kept_as_it_is():
    model = estimate(zipf_lines(20))
    assert tasks.to_ngram(model) is model


@pytest.mark.parametrize("options", [{"order": 0}, {"tokens": 0}, {"seed": -1}, {"prune": (1, 0)}])
def test_bad_options_are_refused(options):
    with pytest.raises(lutlm.LutlmError, match="give"):
        tasks.to_ngram(figure_2(), **options)


def test_too_many_tokens_are_refused_before_any_is_drawn(monkeypatch):
    with pytest.raises(lutlm.LutlmError, match="limit is 2,147,483,646"):
        tasks.to_ngram(random_model(0), tokens=10**12)
    monkeypatch.setattr("lutlm.support.memory.usable_bytes", lambda: 10**9)
    with pytest.raises(lutlm.LutlmError, match=r"memory.*draw fewer"):
        tasks.to_ngram(random_model(0), tokens=10**9)
