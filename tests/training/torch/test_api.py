import math
import pickle
import time
import warnings

import numpy as np
import pytest
import torch

import lutlm
from lutlm.core import container
from tests.builders.assemblies import (
    CASES,
    ECHO_PERPLEXITY,
    FORGETFUL_PERPLEXITY,
    cases_of,
    echo_lines,
)


def train(corpus, **options):
    return lutlm.train(corpus, **{"preset": "feedback-128", "progress": False} | options)


def train_case(name, **options):
    """The model, and the warnings given on the way."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = train(name if isinstance(name, list) else CASES / name, epochs=2, **options)
    return model, " ".join(str(warning.message) for warning in caught)


@pytest.mark.slow
def test_it_learns_a_language_that_needs_memory(echo_model):
    perplexity = echo_model.perplexity(echo_lines(500, seed=2))
    assert ECHO_PERPLEXITY * 0.995 < perplexity < ECHO_PERPLEXITY * 1.02
    assert echo_model.top(echo_model.state_after("vole hides upstream says the"), 1)[0][0] == "vole"
    grammatical = set(echo_lines(1000))
    assert sum(echo_model.sample(seed) in grammatical for seed in range(50)) >= 45


@pytest.mark.slow
def test_the_reported_perplexity_is_the_compiled_models_and_near_the_networks(echo_model):
    record = echo_model.info()["training"]
    compiled = echo_model.perplexity(echo_lines(200, seed=1))
    assert record["validation_perplexity"] == pytest.approx(compiled, rel=1e-9)
    assert record["uncompiled_perplexity"] == pytest.approx(compiled, rel=0.005)


@pytest.mark.slow
def test_compiling_keeps_perplexity_with_many_classes():
    info = train(CASES / "24-one-line.txt", epochs=2).info()
    assert info["classes"] > 1
    record = info["training"]
    assert record["uncompiled_perplexity"] == pytest.approx(record["validation_perplexity"], 0.005)


@pytest.mark.slow
def test_the_seed_alone_decides_the_model():
    def saved(seed, global_seed):
        torch.manual_seed(global_seed)
        before = torch.get_rng_state()
        model = train(iter(echo_lines(300)), seed=seed, epochs=2)
        assert torch.equal(torch.get_rng_state(), before)
        return container.to_bytes(model._to_contents()), model.score("otter swims")

    assert saved(1, global_seed=5) == saved(1, global_seed=6)
    assert saved(1, global_seed=5)[1] != saved(2, global_seed=5)[1]


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["char", "subword"])
def test_other_units_score_and_sample_raw_text(unit):
    model = pickle.loads(pickle.dumps(train(echo_lines(600), unit=unit, epochs=10)))
    line = "heron dives upstream says the heron"
    assert model.score(line) > model.score(line[::-1]) + 20
    assert model.score(line + "\n") == model.score_batch([line])[0]
    assert math.isfinite(model.score("水"))
    words = " ".join(model.sample(seed) for seed in range(20)).split()
    known = set(" ".join(echo_lines(100)).split())
    assert sum(word in known for word in words) > 0.8 * len(words)


@pytest.mark.slow
def test_unknown_is_learnt_where_rare_words_occur():
    lines = [f"the guest{number} arrives" for number in range(600)]
    model = train(lines)
    assert set(" ".join(lines).split()) < set(model.vocabulary)
    assert model.step(model.state_after("the"), "stranger")[0] > math.log10(0.5)
    assert model.step(model.start(), "stranger")[0] < math.log10(0.05)
    assert model.top(model.state_after("the stranger"), 1)[0][0] == "arrives"


@pytest.mark.slow
def test_vocabulary_size_is_a_cap():
    assert len(train(echo_lines(300), vocabulary_size=6, epochs=1).vocabulary) == 6


@pytest.mark.slow
def test_blank_lines_can_be_learnt():
    model = train(["a b", ""] * 400, valid=["a b", ""], keep_empty_lines=True)
    assert 10 ** model.score("") == pytest.approx(0.5, abs=0.1)


@pytest.mark.slow
def test_overtraining_returns_the_best_model_seen():
    random = np.random.default_rng(0)
    noise = [" ".join(f"w{word}" for word in random.integers(50, size=9)) for _ in range(250)]
    assert train(noise[:150], valid=noise[150:], epochs=60).perplexity(noise[150:]) < 55


@pytest.mark.slow
def test_a_time_limit_compresses_the_schedule(monkeypatch):
    ticks = iter(range(10**6))
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks) / 10)
    model = train(echo_lines(1500), epochs=1000, minutes=1)
    assert 50 < time.monotonic() <= 60
    assert model.perplexity(echo_lines(100, seed=1)) < 1.1 * FORGETFUL_PERPLEXITY


def test_a_limit_already_past_gives_a_model_and_a_warning():
    with pytest.warns(lutlm.LutlmWarning, match="allow more minutes"):
        assert math.isfinite(train(echo_lines(300), minutes=1e-9).score("otter swims"))


def test_validating_on_part_of_the_corpus_is_pointed_out(tmp_path):
    (tmp_path / "valid.txt").write_text("a b")
    with pytest.warns(lutlm.LutlmWarning, match=r"valid\.txt is in the corpus"):
        train(tmp_path, valid=tmp_path / "valid.txt", epochs=1)


def test_running_out_of_memory_is_put_into_words(monkeypatch):
    monkeypatch.setattr(torch, "randn", lambda *_, **__: torch.empty(1 << 58))
    with pytest.raises(lutlm.LutlmError, match="out of memory"):
        train(echo_lines(300))


@pytest.mark.slow
@pytest.mark.parametrize("case", cases_of("corpus"))
def test_awkward_corpora(case, tmp_path):
    if case["expect"] == "refuses":
        with pytest.raises(lutlm.LutlmError, match="|".join(case["message_has"])):
            train_case(case["file"])
        return
    train_case(case["file"])[0].save(tmp_path / "model")
    model = lutlm.load(tmp_path / "model")
    assert np.isfinite(model.score_batch(["otter swims", "never seen", ""])).all()
    assert "otter" in model.vocabulary
    assert "<s>" not in model.vocabulary


def test_what_is_odd_about_a_corpus_is_said():
    assert "too few to hold any out" in train_case("19-tiny.txt")[1]
    assert "not UTF-8, first on line 5" in train_case("22-stray-bytes.txt")[1]


@pytest.mark.parametrize(
    ("name", "clean"),
    [
        ("23-wide-chars.txt", lambda data: data.decode("utf-16")),
        ("21-markers.txt", lambda data: data.decode().replace("<s>", "").replace("</s>", "")),
    ],
)
def test_an_awkward_corpus_gives_the_clean_ones_model(name, clean):
    lines = clean((CASES / name).read_bytes()).splitlines()
    assert pickle.dumps(train_case(name)[0]) == pickle.dumps(train_case(lines)[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "quick"}, "fast, default, best"),
        ({"unit": "byte"}, "word, char, subword"),
        ({"epochs": 0}, "epochs"),
        ({"minutes": 0}, "time limit"),
        ({"seed": -1}, "seed"),
        ({"vocabulary_size": 2}, "vocabulary size"),
        ({"resume": True}, "checkpoint"),
        ({"valid": "absent.txt"}, "does not exist"),
        ({"valid": [" "]}, "validation text is empty"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(lutlm.LutlmError, match=message):
        train(echo_lines(10), **options)
