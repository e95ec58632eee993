import contextlib
import math
import pickle
import random
import re
import shutil
import time
import warnings
from collections import Counter
from pydoc_data.topics import topics

import numpy as np
import pytest

import lutlm
from lutlm import assembly
from lutlm.core.runtime import KERNEL_VARIABLE, available_kernels
from lutlm.training.checkpoint import Checkpoint
from lutlm.training.data import corpus
from tests.builders.assemblies import (
    CASES,
    ECHO_PERPLEXITY,
    FORGETFUL_PERPLEXITY,
    cases_of,
    echo_lines,
)
from tests.builders.ngrams import estimate, zipf_lines
from tests.builders.trees import heaviest_sum
from tests.training.checkpoints import checkpoint_at_every_step
from tests.training.native.running import LINES, stop, train

FIXTURES = CASES.parent / "fixtures"


def test_it_learns_what_no_run_of_its_contexts_holds():
    model = train(echo_lines(1500), valid=echo_lines(200, seed=1), config={"longest_run": 2})
    assert (
        ECHO_PERPLEXITY * 0.995 < model.perplexity(echo_lines(500, seed=2)) < ECHO_PERPLEXITY * 1.03
    )
    record, compiled = model.info()["training"], model.perplexity(echo_lines(200, seed=1))
    assert record["validation_perplexity"] == pytest.approx(compiled, rel=1e-9)
    assert record["uncompiled_perplexity"] == pytest.approx(compiled, rel=0.01)


@pytest.mark.parametrize("preset", ["fast", "default"])
def test_a_few_thousand_words_give_a_better_model_than_a_5_gram(preset):
    """Python's own manual is the prose that every machine has."""
    words = re.findall(r"[a-z]+|\.", " ".join(topics[name] for name in sorted(topics)).lower())
    sentences = list(dict.fromkeys(" ".join(words).split(" . ")))
    random.Random(0).shuffle(sentences)
    lines, test = sentences[:300], sentences[300:600]
    counts = Counter(" ".join(lines).split())
    lines, test = (
        [" ".join(w if counts[w] > 1 else "RARE" for w in line.split()) for line in part]
        for part in (lines, test)
    )
    ours = train(lines, valid=test[:100], preset=preset)
    assert ours.perplexity(test[100:]) < estimate(lines, 5).perplexity(test[100:])


@pytest.mark.slow
def test_the_seed_decides_the_model_and_neither_threads_nor_kernel_do(monkeypatch):
    def saved(**options):
        return pickle.dumps(train(config={"machines": 200, "epochs": 2}, **options))

    alone = saved()
    assert alone == saved(threads=2) == saved(threads=3) == saved(threads=99) != saved(seed=1)
    for kernel in available_kernels()[:-1]:
        monkeypatch.setenv(KERNEL_VARIABLE, kernel)
        assert saved() == alone


def test_compiled_weights_are_light_enough_for_the_quick_loops():
    assert 100 < heaviest_sum(train(config={"machines": 256})._program.decoder) <= 145


@pytest.mark.slow
@pytest.mark.parametrize("at_step", [0, 49, 120])
@pytest.mark.parametrize("carry_state", [False, True])
def test_ctrl_c_loses_nothing(tmp_path, monkeypatch, at_step, carry_state):
    monkeypatch.setattr(corpus, "ROUND_TOKENS", 2000)
    monkeypatch.setattr(corpus, "_BLOCK_TOKENS", 100)
    path, options = (
        tmp_path / "checkpoint",
        {"config": {"machines": 128}, "carry_state": carry_state},
    )
    stop(path, monkeypatch, at_step, **options)
    assert Checkpoint.load(path).position.step == at_step + 1
    resumed = train(checkpoint=path, resume=True, threads=2, **options)
    assert pickle.dumps(resumed) == pickle.dumps(train(**options))
    assert pickle.dumps(resumed) == pickle.dumps(train(checkpoint=path, resume=True, **options))


@pytest.mark.slow
def test_a_sudden_death_goes_on_from_the_last_timed_checkpoint(tmp_path, monkeypatch):
    def die():
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        checkpoint_at_every_step(patch)
        stop(tmp_path / "checkpoint", monkeypatch, 5, die)
    assert Checkpoint.load(tmp_path / "checkpoint").position.step == 4
    assert pickle.dumps(train(checkpoint=tmp_path / "checkpoint", resume=True)) == pickle.dumps(
        train()
    )


@pytest.mark.slow
@pytest.mark.parametrize("rate", [10, 1e30])
def test_a_run_that_diverges_says_so_and_can_go_on_more_slowly(tmp_path, rate):
    with pytest.raises(lutlm.LutlmError, match=r"diverged.*learning_rate.*--resume"):
        train(config={"learning_rate": rate}, checkpoint=tmp_path / "checkpoint")
    assert train(checkpoint=tmp_path / "checkpoint", resume=True).score("w1") == train().score("w1")


def test_a_version_2_checkpoint_still_resumes(tmp_path):
    path = shutil.copy(FIXTURES / "v2.checkpoint", tmp_path)
    assert 0.3 < Checkpoint.load(tmp_path / "v2.checkpoint").position.progress < 0.7
    model = train(FIXTURES / "v1-corpus.txt", config={"rows": 30}, checkpoint=path, resume=True)
    assert model.perplexity(echo_lines(100, seed=1)) < 1.1 * FORGETFUL_PERPLEXITY


@pytest.mark.slow
def test_overtraining_returns_the_best_model_seen():
    chance = np.random.default_rng(0)
    noise = [" ".join(f"w{word}" for word in chance.integers(50, size=9)) for _ in range(250)]
    model = train(noise[:150], valid=noise[150:], epochs=100, config={"dropout": 0})
    curve = [perplexity for _, perplexity in model._training["curve"]]
    assert model.perplexity(noise[150:]) < 1.01 * min(curve) < curve[-1] / 1.1


@pytest.mark.slow
def test_a_time_limit_compresses_the_schedule(monkeypatch):
    ticks = iter(range(10**6))
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks) / 10)
    model = train(echo_lines(1500), epochs=1000, minutes=1)
    assert 50 < time.monotonic() <= 60
    assert model.perplexity(echo_lines(100, seed=1)) < 1.1 * FORGETFUL_PERPLEXITY


def test_a_limit_already_past_gives_a_model_and_a_warning():
    with pytest.warns(lutlm.LutlmWarning, match="allow more minutes"):
        assert math.isfinite(train(minutes=1e-9).score("w1 w2"))


@pytest.mark.parametrize("unit", ["char", "subword"])
def test_other_units(unit):
    model, line = train(echo_lines(600), unit=unit), "heron dives upstream says the heron"
    assert model.score(line) > model.score(line[::-1]) + 20
    assert math.isfinite(model.score("水"))


@pytest.mark.slow
def test_unknown_is_learnt_where_rare_words_occur():
    model = train([f"the guest{number} arrives" for number in range(600)])
    assert model.step(model.state_after("the"), "stranger")[0] > math.log10(0.5)
    assert model.top(model.state_after("the stranger"), 1)[0][0] == "arrives"


def test_a_model_that_carries_its_state_uses_the_sentence_before():
    names = np.random.default_rng(0).choice(["ann", "bo", "cy", "di"], 900)
    lines = [line for name in names for line in (f"{name} came", f"{name} left", "")]
    model = train(lines, carry_state=True)
    state = model.step(model.state_after("cy came"), "</s>")[1]
    assert 10 ** model.step(state, "cy")[0] > 0.8 > 0.4 > 10 ** model.step(model.start(), "cy")[0]


@pytest.mark.parametrize(
    "lines", [["a"], ["a"] * 3, ["a b"] * 2000, ["<unk>"], ["a " * 5000]], ids=range(5)
)
@pytest.mark.parametrize(
    "config", [{}, {"machines": 1, "rows": 1}, {"longest_run": 8}], ids=range(3)
)
def test_the_least_text_gives_a_model(lines, config):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*too few to hold")
        model = train(lines, config=config)
    assert model.distribution(model.start()).sum() == pytest.approx(1, abs=1e-6)
    assert model.score(lines[0]) > model.score(f"z {lines[0]} z")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::lutlm.LutlmWarning")
@pytest.mark.parametrize("case", cases_of("corpus"))
def test_awkward_corpora(case):
    is_refused = case["expect"] == "refuses"
    with pytest.raises(lutlm.LutlmError) if is_refused else contextlib.nullcontext():
        model = train(CASES / case["file"], epochs=1)
        assert "otter" in model.vocabulary and "<s>" not in model.vocabulary
        assert np.isfinite(model.score_batch(["otter swims", "never seen", ""])).all()


@pytest.mark.parametrize("config", [{}, {"machines": 100, "rows": 50}])
def test_plan_gives_the_most_that_a_model_costs(config):
    model = train(config=config, epochs=1)
    sizes = {"vocabulary_size": len(model.vocabulary), "tokens": model.info()["training"]["tokens"]}
    planned, found = lutlm.plan(config=config, **sizes), assembly.cost(model)
    for name in "machines", "lookups", "decoder_multiply_adds":
        assert getattr(planned, name) == getattr(found, name)
    assert found.array_bytes <= planned.array_bytes
    assert not config or found.array_bytes > 0.9 * planned.array_bytes


@pytest.mark.slow
def test_a_size_is_kept_to_and_the_least_is_named():
    lines = zipf_lines(4000, words=570)
    with pytest.raises(lutlm.LutlmError, match=r"the least is 0\.\d+ MB") as refusal:
        train(lines, size=0.001)
    least = float(str(refusal.value).split("least is ")[1].split()[0])
    for size in least, 0.06, 0.2:
        assert 0.75 * size * 1e6 < train(lines, size=size, epochs=1).info()["bytes"] <= size * 1e6


@pytest.mark.slow
def test_it_needs_no_pytorch_and_the_other_presets_say_that_they_do(run, tmp_path):
    (tmp_path / "text").write_text("\n".join(LINES))
    (tmp_path / "a.toml").write_text("gate_codes = 4")
    absent = "import sys; sys.modules['torch'] = None"
    result = run("train", "text", "-o", "m", "--ngram", 3, "--threads", 2, prelude=absent)
    assert result.returncode == 0 and "100%" in result.stderr
    for options in ["--preset", "feedback-128"], ["--config", "a.toml"]:
        result = run("train", "text", "-o", "m", *options, prelude=absent)
        assert result.returncode == 1 and 'pip install ".[train]"' in result.stderr
