import copy
import dataclasses
import pickle
import random
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from lutlm.assembly.compiled.program import Program
from lutlm.assembly.compiled.stages import RowLookup
from lutlm.assembly.language_model import AssemblyModel
from lutlm.core.runtime import KERNEL_VARIABLE
from lutlm.errors import OptionError, StateError
from tests.builders.assemblies import random_assembly, random_lines, random_model, random_vocabulary


def walk(model, line):
    states, total = [model.start()], 0.0
    for token in [*model.tokenize(line), "</s>"]:
        log10_prob, state = model.step(states[-1], token)
        states.append(state)
        total += log10_prob
    return states, total


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_every_kernel_agrees_with_the_stepper(kernel, seed, monkeypatch):
    tokens = [3, 15, 16, 17, 70, 300][seed % 6]
    model = random_model(seed, tokens)
    monkeypatch.setenv(KERNEL_VARIABLE, "numpy")
    reference = random_model(seed, tokens)
    assert model.info()["kernel"] == kernel
    lines = random_lines(model.vocabulary, seed)
    seen = set()
    for line, in_batch in zip(lines, model.score_batch(lines), strict=True):
        (states, total), (wanted_states, wanted) = walk(model, line), walk(reference, line)
        assert states == wanted_states
        assert total == pytest.approx(wanted, abs=1e-4)
        assert model.score(line) == in_batch == pytest.approx(wanted, abs=1e-4)
        seen.update(states)
    assert len(seen) > 10  # or agreeing would prove little


@pytest.mark.slow
@pytest.mark.parametrize("logit_scale", [1, 300])
@pytest.mark.parametrize("seed", range(4))
def test_distributions_sum_to_one_and_agree_with_step(kernel, seed, logit_scale):
    """At the larger scale, logits go far past what a float's exponent holds."""
    model = random_model(seed, logit_scale=logit_scale)
    for line in random_lines(model.vocabulary, seed, count=3):
        state = model.state_after(line)
        probabilities = model.distribution(state)
        assert probabilities.sum() == pytest.approx(1, abs=1e-5)
        stepped = np.array([model.step(state, token)[0] for token in model.vocabulary])
        assert np.isfinite(stepped).all()
        np.testing.assert_allclose(probabilities, 10**stepped, rtol=1e-5, atol=1e-300)


def test_native_splitting_equals_the_tokenizers():
    model, chance = random_model(0), random.Random(0)
    parts = [*model.vocabulary, "<s>", *" " * 60, *"\t\n\r\v\f\0\x1f!\x85\u00a0\udc80é"]
    lines = ["".join(chance.choices(parts, k=chance.randrange(12))) for _ in range(3000)]
    lines += ["<s>", "</s>", "</s> </s>", "w0 </s> <s>", "w8éééééééè", "w0" * 500]
    vocabulary = model._vocabulary
    ids, stops = vocabulary.encode(lines)
    assert [part.tolist() for part in np.split(ids, stops)[:-1]] == [
        [vocabulary.ids.get(word, vocabulary.unknown) for word in [*model.tokenize(line), "</s>"]]
        for line in lines
    ]


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, 7, 8, 9, 6000])
def test_a_lines_score_does_not_depend_on_its_batch(count):
    model = random_model(1)
    lines = random_lines(model.vocabulary, count, count)
    lines[count // 2] = " ".join(model.vocabulary * 300)
    alone = [model.score(line) for line in lines]
    assert model.score_batch(lines).tolist() == model.score_batch(lines, 3).tolist() == alone


@pytest.mark.slow
def test_threads_share_models():
    models = [random_model(seed) for seed in range(3)]
    lines = random_lines(models[0].vocabulary, 0, count=200, longest=40)

    def work(number):
        model = models[number % 3]
        sums = [model.distribution(model.state_after(line)).tolist() for line in lines[:20]]
        return model.score_batch(lines).tolist(), model.score(" ".join(lines)), sums

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(24))) == [work(number) for number in range(3)] * 8


@pytest.mark.slow
def test_score_batch_releases_the_gil():
    model = random_model(0)
    lines, order = random_lines(model.vocabulary, 0, count=4000, longest=100), []
    worker = threading.Thread(target=lambda: order.append(len(model.score_batch(lines))))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # now a thread runs until it gives the GIL up itself
    try:
        worker.start()
        order.append("main thread")
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert order == ["main thread", 4000]


def test_special_tokens(kernel):
    model = random_model(0)
    state = model.state_after("w0")
    assert model.step(state, "</s>")[1] == model.start()
    assert model.step(state, "never-seen") == model.step(state, "<unk>")
    assert model.step(state, "<s>") == (0.0, state)
    assert model.step(state, b"w0") == model.step(state, "w0")


def test_a_beam_steps_as_its_states_would_alone(kernel):
    model = random_model(0)
    states = [model.state_after(line) for line in random_lines(model.vocabulary, 0, count=21)]
    tokens = ["<s>", "</s>", "never-seen", b"w0", *model.vocabulary[2:19]]
    scores, following = model.step_batch(iter(states), tokens)
    assert list(zip(scores, following, strict=True)) == list(map(model.step, states, tokens))
    assert [len(each) for each in model.step_batch([], [])] == [0, 0]
    assert model.step(state=states[0], token="w0") == model.step(states[0], "w0")
    with pytest.raises(StateError):
        model.step_batch([None], ["w0"])
    with pytest.raises(OptionError, match="21 states and 1 tokens"):
        model.step_batch(states, ["w0"])


def test_a_model_is_freed_with_its_last_reference():
    reference = weakref.ref(random_model(0))
    assert reference() is None


def test_features_of_four_bits_take_half_the_room_and_score_alike(kernel):
    def with_features(change):
        program = random_assembly(0)
        features = change(np.random.default_rng(0).integers(-8, 8, (70, 6), np.int8))
        encoder = [
            dataclasses.replace(
                s,
                embedding=features,
                projection=s.projection[:, [0, 1, 2, 3, 4, 0]].copy(),
                shift=28,
            )
            if isinstance(s, RowLookup)
            else s
            for s in program.encoder
        ]
        return AssemblyModel(Program(tuple(encoder), program.decoder), random_vocabulary(70))

    narrow, wide = with_features(lambda each: each), with_features(lambda each: each + 1)
    assert wide.info()["cost"]["array_bytes"] - narrow.info()["cost"]["array_bytes"] == 70 * 3
    lines = random_lines(narrow.vocabulary, 0)
    assert (
        pickle.loads(pickle.dumps(narrow)).score_batch(lines) == narrow.score_batch(lines)
    ).all()


def test_models_and_states_pickle(kernel):
    model = random_model(0)
    state = model.state_after("w0 w9")
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        twin_state = pickle.loads(pickle.dumps(state))
        assert {state: "found"}[twin_state] == "found"
        assert twin.step(twin_state, "w0") == model.step(state, "w0")
    assert pickle.loads(pickle.dumps(model.step))(state, "w0") == model.step(state, "w0")


def test_a_state_from_elsewhere_is_refused(kernel):
    model, same_shape = random_model(0), random_model(0, logit_scale=2)
    assert len(model.start()) == len(same_shape.start())
    for state in (same_shape.start(), model.start()[:-1], model.step(model.start(), "w0"), None):
        for call in (model.distribution, lambda state: model.step(state, "w0")):
            with pytest.raises(StateError, match="another model"):
                call(state)


def test_an_unknown_kernel_is_refused_with_the_choices(monkeypatch):
    monkeypatch.setenv(KERNEL_VARIABLE, "avx3")
    with pytest.raises(OptionError, match=r"avx3.*plain, numpy"):
        random_model(0)


@pytest.mark.slow
def test_importing_it_leaves_out_machines_by_hand_and_automata():
    program = "import sys, lutlm.assembly.language_model; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"lutlm.assembly.transducer", "lutlm.automata", "scipy"}.intersection(imported)
