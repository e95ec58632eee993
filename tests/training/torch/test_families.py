"""Every kind of configuration trains, compiles as planned, and runs the same everywhere."""

import itertools
import pickle

import numpy as np
import pytest

import lutlm
from lutlm import assembly
from lutlm.core.runtime import KERNEL_VARIABLE, available_kernels
from tests.builders.assemblies import echo_lines

pytestmark = pytest.mark.slow

LINES, VALID = echo_lines(500), echo_lines(60, seed=1)
UNIGRAM_PERPLEXITY = 11  # a little under that of the tokens' frequencies alone
QUANTISERS, SPARSIFIERS = ("uniform", "codebook", "mixed"), ("projection", "l0")

CONFIGS = [
    *(
        {"layers": 2, "quantiser": quantiser, "sparsifier": sparsifier, "machines": 20, "codes": 9}
        for quantiser, sparsifier in itertools.product(QUANTISERS, SPARSIFIERS)
    ),
    *(
        {"layers": 2, "quantiser": quantiser, "sparsifier": sparsifier, "machines": 128}
        for quantiser, sparsifier in zip(QUANTISERS, itertools.cycle(SPARSIFIERS))
    ),
    {"machines": 128, "gate": False, "quantiser": "codebook", "codes": 6, "prune_by": "wire"},
    {"gate_codes": 16, "output_gate": True, "output_density": 0.5, "output_codes": 57},
    {"gate_codes": 3, "codes": 8, "output_gate": True, "output_codes": 8},
    {"gate_codes": 7, "tables": "machine"},
    {"layers": 3, "feedback": False, "gate": False, "codes": 7, "inputs": 8},
    {"layers": 3, "tables": "machine", "feedback": False, "add_outputs": False},
    {"layers": 3, "machines": 24, "scale_totals": False, "layer_pace": 0.5, "sparsifier": "l0"},
    {"layers": 2, "codes": 4, "add_outputs": False},  # 0 lies midway between two codes
    {"layers": 10, "machines": 24, "gate": False, "feedback": False, "codes": 16},
    {"layers": 3, "machines": 24, "direct": True, "quantiser": "codebook", "shortcut": False},
    {"layers": 2, "machines": 9, "direct": True, "feedback": True, "codes": 5, "sparsifier": "l0"},
    {"layers": 2, "direct": True, "gate": False, "tables": "bank", "inputs": 1},
    {"family": "monolithic", "cell": "elman", "codes": 200, "units": 16, "softmax": "full"},
    {"family": "monolithic", "units": 3, "quantiser": "mixed", "codes": 125},
    {"family": "product", "machines": 3, "units": 12},
    {
        "family": "product",
        "cell": "elman",
        "machines": 2,
        "units": 4,
        "quantiser": "uniform",
        "codes": 9,
    },
    {"family": "cartesian", "machines": 8, "classes": 4, "shortcut": False},
    {"family": "cartesian", "cell": "elman", "machines": 16, "units": 16, "quantiser": "mixed"},
    {"family": "cartesian", "layers": 2, "machines": 8, "units": 24},
]


def name_of(config):
    return ",".join(f"{key}={value}" for key, value in config.items())


def train(config, **options):
    config = {"streams": 4, "validations": 1, "learning_rate": 0.02} | config
    return lutlm.train(
        LINES, VALID, "feedback-128", config=config, epochs=2, progress=False, **options
    )


def planned(config, model):
    tokens = model.info()["training"]["tokens"]
    return lutlm.plan("feedback-128", config, vocabulary_size=len(model.vocabulary), tokens=tokens)


def assert_compiled_faithfully(model, tolerance=0.02):
    record = model.info()["training"]
    assert record["validation_perplexity"] < UNIGRAM_PERPLEXITY
    assert record["validation_perplexity"] == pytest.approx(
        record["uncompiled_perplexity"], rel=tolerance
    )


def walk(model):
    state, steps = model.start(), []
    for token in [*LINES[0].split(), "</s>", *reversed(LINES[1].split()), "never-seen"]:
        log10_prob, state = model.step(state, token)
        steps.append((state, log10_prob))
    return zip(*steps, strict=True)


@pytest.mark.parametrize("config", CONFIGS, ids=name_of)
def test_a_quantised_configuration(config, tmp_path, monkeypatch):
    model = train(config)
    assert_compiled_faithfully(model)
    cost, plan = assembly.cost(model), planned(config, model)
    assert (cost, cost.slides_transitions) == (plan, plan.slides_transitions)

    model.save(tmp_path / "model")
    monkeypatch.setenv(KERNEL_VARIABLE, "numpy")
    stepper = lutlm.load(tmp_path / "model")
    states, steps = walk(stepper)
    scores = stepper.score_batch(VALID[:9])
    for kernel in available_kernels()[:-1]:
        monkeypatch.setenv(KERNEL_VARIABLE, kernel)
        native = lutlm.load(tmp_path / "model")
        native_states, native_steps = walk(native)
        assert native_states == states
        np.testing.assert_allclose(native_steps, steps, atol=1e-5)
        np.testing.assert_allclose(native.score_batch(VALID[:9]), scores, atol=1e-4)


@pytest.mark.parametrize("cell", ["elman", "gru"])
@pytest.mark.parametrize("decoder", [{"classes": 4}, {"softmax": "full"}])
def test_a_float_baseline(cell, decoder, tmp_path):
    config = {"family": "float", "cell": cell, "units": 24, **decoder}
    train(config).save(tmp_path / "model")
    model = pickle.loads(pickle.dumps(lutlm.load(tmp_path / "model")))
    assert_compiled_faithfully(model, tolerance=1e-5)
    assert sum(each.nbytes for each in model._weights) == planned(config, model).array_bytes

    lines = [VALID[0], "", "otter <s> never-seen </s> vole", " ".join(VALID[:3])]
    for line, score in zip(lines, model.score_batch(lines), strict=True):
        state, total = model.start(), 0
        for token in [*model.tokenize(line), "</s>"]:
            probabilities = dict(zip(model.vocabulary, model.distribution(state), strict=True))
            log10_prob, state = model.step(state, token)
            assert sum(probabilities.values()) == pytest.approx(1)
            assert 10**log10_prob == pytest.approx(probabilities.get(token, probabilities["<unk>"]))
            total += log10_prob
        assert total == pytest.approx(score, abs=1e-4)
    with pytest.raises(lutlm.LutlmError, match="another model"):
        model.step(b"state", "otter")
    proven = lutlm.automata.check(model)
    assert proven.tight and proven.deterministic is None and proven.expected_length_at_most > 6


@pytest.mark.parametrize("sparsifier", SPARSIFIERS)
def test_a_model_from_half_way_is_already_pruned(sparsifier):
    noise = [" ".join(map(str, row)) for row in np.random.default_rng(0).integers(50, size=(90, 9))]
    config = {"layers": 2, "sparsifier": sparsifier, "epochs": 31, "validations": 2}
    model = lutlm.train(noise[:60], noise[60:], "feedback-128", config=config, progress=False)
    assert assembly.cost(model) == planned(config, model)


def test_a_full_softmax_over_many_words_has_one_class():
    lines = [f"guest{number % 150} meets guest{number % 150}" for number in range(900)]
    config = {"softmax": "full", "validations": 1, "streams": 4}
    model = lutlm.train(lines, lines[:150], "feedback-128", config=config, epochs=8, progress=False)
    assert model.info()["classes"] == 1
    assert_compiled_faithfully(model)


@pytest.mark.parametrize(
    ("config", "transitions"),
    [  # Shopov & Mihov's counts, for 14 tokens
        ({"family": "monolithic", "codes": 50}, 50 * 14),
        ({"family": "product", "machines": 2, "codes": 5}, 2 * 5**2 * 14),
        ({"family": "cartesian", "machines": 8, "codes": 5}, 8 * 5 * 14),
    ],
)
def test_transitions_are_the_papers(config, transitions):
    cost = lutlm.plan("feedback-128", config | {"shortcut": False}, vocabulary_size=14)
    assert (cost.transitions, cost.multiply_adds) == (transitions, 0)


@pytest.mark.parametrize(
    ("preset", "layers", "wires"), [("slides-4", 4, 51), ("slides-10", 10, 26)]
)
def test_the_published_shapes_stay_whatever_the_corpus(preset, layers, wires):
    for tokens in (1000, 10**8):
        cost = lutlm.plan(preset, tokens=tokens)
        assert (cost.machines, cost.multiply_adds) == (layers * 1024, (layers - 1) * 1024 * wires)
