import math
import pickle
import tracemalloc

import numpy as np
import pytest

import lutlm
from lutlm import LutlmWarning, automata
from lutlm.automata import Automaton
from lutlm.errors import StateError
from tests.builders.assemblies import echo_lines, random_lines, random_model
from tests.builders.automata import figure_2, figure_5
from tests.builders.ngrams import (
    arpa_text,
    estimate,
    random_entries,
    states_along,
    stepped_score,
    zipf_lines,
)


def unigram(probabilities):
    arcs = [(0, word, 0, p) for word, p in probabilities.items() if word != "</s>"]
    return Automaton(arcs, {0: probabilities["</s>"]})


def assert_consistent(mixture, lines):
    for state in states_along(mixture, lines):
        probabilities = mixture.distribution(state)
        assert probabilities.sum() == pytest.approx(1, abs=1e-5)
        stepped = [10 ** mixture.step(state, token)[0] for token in mixture.vocabulary[:8]]
        assert stepped == pytest.approx(probabilities[:8], rel=1e-4)
    expected = [stepped_score(mixture, line) for line in lines]
    assert mixture.score_batch(lines, threads=2) == pytest.approx(expected, abs=1e-4)


def test_each_prediction_is_the_weighted_average():
    first, second = unigram({"a": 0.8, "</s>": 0.2}), unigram({"a": 0.4, "</s>": 0.6})
    mixture = lutlm.mix([first, second], weights=[1, 3])
    assert 10 ** mixture.score("a a") == pytest.approx(0.5**3)
    assert mixture.info()["weights"] == [0.25, 0.75]


def test_a_models_unknown_mass_is_shared_among_the_words_that_it_lacks():
    first = unigram({"a": 0.4, "<unk>": 0.3, "</s>": 0.3})
    second = unigram({"b": 0.2, "c": 0.2, "<unk>": 0.2, "</s>": 0.4})
    mixture = lutlm.mix([first, second])
    assert dict(mixture.top(mixture.start())) == pytest.approx(
        {"</s>": 0.35, "a": 0.25, "b": 0.15, "c": 0.15, "<unk>": 0.1}
    )


def test_a_model_that_finds_a_token_impossible_leaves_the_rest_to_the_others():
    mixture = lutlm.mix([unigram({"a": 0.5, "</s>": 0.5}), unigram({"b": 0.9, "</s>": 0.1})])
    lines = ["b b", "a", "a b", "b", "c"]
    expected = [0.45 * 0.9 * 0.1, 0.25 * 0.5, 0, 0.45 * 0.1, 0]
    assert 10 ** mixture.score_batch(lines) == pytest.approx(expected)
    assert [10 ** stepped_score(mixture, line) for line in lines] == pytest.approx(expected)


@pytest.mark.parametrize("tune", [None, zipf_lines(30, seed=3), zipf_lines(2000, seed=3)])
def test_any_kinds_and_vocabularies_stay_normalised(tune, tmp_path):
    parts = [random_model(0), estimate(zipf_lines(100), 3), unigram({"kaka": 0.5, "</s>": 0.5})]
    inner = lutlm.mix(parts[1:], tune)
    mixture = lutlm.mix([parts[0], inner, estimate(zipf_lines(50, seed=1), 2)], tune)
    assert set(mixture.vocabulary) >= {token for part in parts for token in part.vocabulary}
    lines = zipf_lines(5, seed=2) + random_lines(mixture.vocabulary, 0, count=5)
    assert_consistent(mixture, lines)
    mixture.save(tmp_path / "model")
    for twin in lutlm.load(tmp_path / "model"), pickle.loads(pickle.dumps(mixture)):
        assert twin.score_batch(lines).tolist() == mixture.score_batch(lines).tolist()
        assert twin.step(mixture.start(), "kaka") == mixture.step(mixture.start(), "kaka")
    with pytest.raises(StateError):
        mixture.step(inner.start(), "kaka")


def test_tuning_finds_the_weights_that_a_search_finds():
    parts, text = [estimate(zipf_lines(150), order) for order in (1, 3)], zipf_lines(80, seed=2)
    tuned, grid = lutlm.mix(parts, text), np.arange(1, 100) / 100
    searched = [lutlm.mix(parts, weights=[w, 1 - w]).perplexity(text) for w in grid]
    assert tuned.info()["weights"][0] == pytest.approx(grid[np.argmin(searched)], abs=0.01)
    assert tuned.perplexity(text) <= min(searched) + 1e-6
    assert tuned.info()["tuning"]["perplexity"] == pytest.approx(tuned.perplexity(text))
    assert tuned.info()["tuning"]["alone"] == pytest.approx([p.perplexity(text) for p in parts])


@pytest.mark.slow
def test_with_enough_text_weights_follow_the_context_and_do_better_on_other_text():
    parts = [estimate(zipf_lines(200), order) for order in (1, 4)]
    tuned, other = lutlm.mix(parts, zipf_lines(2500, seed=1)), zipf_lines(2500, seed=2)
    assert tuned.info()["weights_follow_context"]
    flat = lutlm.mix(parts, weights=tuned.info()["weights"])
    assert tuned.perplexity(other) < 0.995 * flat.perplexity(other)


def test_an_unnormalised_arpa_model_is_mended_with_a_warning(tmp_path):
    (tmp_path / "odd.arpa").write_text(arpa_text(random_entries(0)))
    with pytest.warns(LutlmWarning, match="Model 1 is not normalised"):
        mixture = lutlm.mix([tmp_path / "odd.arpa", estimate(["a b c"], 2)])
    assert_consistent(mixture, ["a b a b", "c x a"])


def test_check_takes_a_mixture():
    found = automata.check(lutlm.mix([random_model(0), estimate(zipf_lines(50))]), budget=1)
    assert (found.normalised, found.tight, found.trim, found.deterministic) == (True,) * 4
    mixture = lutlm.mix([figure_2(), figure_2(0.5, 0.5)])
    assert automata.equivalent(mixture, figure_2(0.7, 0.3))
    assert not automata.equivalent(mixture, figure_2(0.6, 0.4))


def test_train_mixes_in_an_ngram_model():
    text, valid = echo_lines(300), echo_lines(50, seed=1)
    with pytest.warns(LutlmWarning, match="fall back"):
        model = lutlm.train(text, valid, "fast", ngram=6, epochs=1, progress=False)
    info = model.info()
    assert [part["kind"] for part in info["models"].values()] == ["assembly", "ngram"]
    assert info["tuning"]["alone"][1] == pytest.approx(estimate(text, 6).perplexity(valid))
    assert model.perplexity(valid) < min(info["tuning"]["alone"]) * 1.0001


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ([figure_2()], {}, "two or more"),
        ([figure_2(), random_model(0)], {}, "unit|token"),
        ([figure_2(), figure_5()], {"weights": [1]}, "for each model"),
        ([figure_2(), figure_5()], {"weights": [1, math.nan]}, "above 0"),
        ([figure_2(), figure_5()], {"weights": [1, 1], "tune": ["ab"]}, "choose one"),
        ([figure_2(), figure_5()], {"tune": [" "]}, "empty"),
        ([figure_2(), figure_5()], {"tune": ["zzz"]}, "No model finds"),
    ],
)
def test_bad_arguments_are_named(models, options, message):
    with pytest.raises(lutlm.LutlmError, match=message):
        lutlm.mix(models, **options)


def test_rounding_in_ngrams_does_not_set_a_mixture_apart_from_its_automaton():
    first, second = estimate(["a b a", "b b"], 2), estimate(["a c", "c a a"], 2)
    mixture = lutlm.mix([first, second])
    assert automata.equivalent(mixture, automata.extract(mixture))
    assert automata.equivalent(lutlm.mix([first, first]), first)


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 7, 50])
def test_scoring_in_pieces_changes_no_score(size, monkeypatch):
    ngrams = [estimate(zipf_lines(100, seed=order), order) for order in (1, 4)]
    frail = unigram({"kaka": 0.3, "loka": 0.3, "</s>": 0.4})
    lines = ["kaka " * 9, " ".join(zipf_lines(20, seed=5)), "", "kaka zz kaka </s> kaka loka"]
    mixtures = [
        lutlm.mix(ngrams, zipf_lines(2000, seed=3)),
        lutlm.mix([frail, *ngrams, random_model(0)]),
        lutlm.mix([lutlm.mix([frail, ngrams[1]]), ngrams[0]]),
    ]
    expected = [mixture.score_batch(lines).tolist() for mixture in mixtures]
    monkeypatch.setattr("lutlm.mixture.scoring._TOKENS_PER_PIECE", size)
    assert [mixture.score_batch(lines).tolist() for mixture in mixtures] == expected


def test_a_long_line_takes_little_more_memory_than_its_scores(monkeypatch):
    mixture = lutlm.mix([estimate(zipf_lines(50), order) for order in (2, 3)])
    monkeypatch.setattr("lutlm.mixture.scoring._TOKENS_PER_PIECE", 1000)
    line = "kaka " * 200_000
    tracemalloc.start()
    mixture.score(line)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16 * 200_000


def test_mixtures_may_lie_a_hundred_deep(tmp_path, monkeypatch):
    first = deep = unigram({"a": 0.5, "</s>": 0.5})
    for _ in range(99):
        deep = lutlm.mix([deep, first])
    deepest, other = lutlm.mix([deep, first]), lutlm.mix([deep, first], weights=[1, 2])
    deepest.save(tmp_path / "model")
    opened = lutlm.load(tmp_path / "model")
    assert 10 ** opened.step(deepest.start(), "a")[0] == pytest.approx(0.5)
    with pytest.raises(StateError):
        opened.step(other.start(), "a")
    with pytest.raises(lutlm.LutlmError, match=r"101 deep.*limit is 100"):
        lutlm.mix([deepest, first])
    monkeypatch.setattr("lutlm.mixture.composite.DEEPEST_MIXTURE", 50)
    with pytest.raises(lutlm.LutlmError, match=r"100 deep.*limit is 50"):
        lutlm.load(tmp_path / "model")
