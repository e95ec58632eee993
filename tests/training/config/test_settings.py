import functools
import gzip
import json
import math
import operator

import numpy as np
import pytest

import lutlm
from lutlm.training.config.fitting import fit_recipe
from lutlm.training.config.presets import FEEDBACK_PRESET_FOR, PRESETS
from lutlm.training.config.recipe import KEY_TYPES, Recipe
from lutlm.training.config.settings import ALL_KEYS, preset_settings, read_config
from tests.builders.assemblies import echo_lines

TEXT = '# naïve\nlayers = 2\n\nquantiser = "codebook"\n'


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        gzip.compress(TEXT.encode(), mtime=0),  # the same test in every process
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, data):
    (tmp_path / "a.toml").write_bytes(data)
    assert read_config(tmp_path / "a.toml") == {"layers": 2, "quantiser": "codebook"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("layers = " + "[" * 5000 + "]" * 5000, "limit of 32 deep"),
        ("layers = " + "[\n" * 5000, "limit of 32 deep"),
        ("layers = " + '["]", # ]\n' * 5000, "limit of 32 deep"),
        ("layers = " + '["""\n]""", ' * 5000, "limit of 32 deep"),
        ("layers = " + "{a = " * 5000 + "1" + "}" * 5000, "limit of 32 deep"),
        ("a." * 40_000 + "a = 1", "limit of 32 deep"),
        ("[" + '"#".' * 5000 + "a]", "limit of 32 deep"),
        ("layers = " + "[" * 500_000, "limit of 100,000 characters"),
        ("layers = " + "9" * 5000, "not TOML"),
        ("layers = [[2]]", "a list for layers"),
    ],
    ids=lambda text: text[:20],
)
def test_a_file_past_a_limit_is_refused(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(lutlm.LutlmError, match=message):
        read_config(tmp_path / "a.toml")


@pytest.mark.parametrize(
    ("text", "keys"), [("", {}), (f"# it's {'[.' * 99}\nlayers = 2 # {'{.' * 99}", {"layers": 2})]
)
def test_comments_are_not_nesting(tmp_path, text, keys):
    (tmp_path / "a.toml").write_text(text)
    assert read_config(tmp_path / "a.toml") == keys


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"layers": functools.reduce(lambda inner, _: [inner], range(5000))}, "a list for layers"),
        ({"quantizer": "mixed"}, "'quantizer'; did you mean 'quantiser'"),
        ({"lr": 1}, "unknown key, 'lr'; choose from .*'learning_rate'"),
        ({"sparsifier": "L0"}, "did you mean 'l0'"),
        ({"family": "huge"}, "choose from 'sparse', 'monolithic'"),
        ({"layers": "2"}, 'layers = "2"; give a whole number'),
        ({"layers": True}, "layers = true; give a whole number"),
        ({"gate": 1}, "give true or false"),
        ({"density": 5, "layers": 2}, "density = 5; give 0 to 1"),
        ({"learning_rate": float("nan")}, "learning_rate = nan"),
        ({"learning_rate": float("inf")}, "learning_rate = inf"),
        ({"feedback_density": 0}, "feedback = false"),
        ({"epochs": 0}, "give 1 or more"),
        ({"model": {"layers": 2}}, r"section, \[model\]"),
        ({"seed": 1}, "--seed"),
        ({"gate": False, "gate_feedback": True}, "gate_feedback = true contradicts gate = false"),
        ({"feedback": False, "feedback_density": 0.5}, "feedback_density = 0.5 contradicts"),
        ({"family": "monolithic", "machines": 4}, 'machines = 4 contradicts family = "monolithic"'),
        ({"family": "float", "quantiser": "mixed"}, "quantiser .* contradicts family"),
        ({"family": "product", "layers": 2}, "layers = 2 contradicts family"),
        ({"family": "cartesian", "inputs": 2}, "inputs = 2 contradicts layers = 1"),
        ({"family": "cartesian", "layers": 2, "inputs": 5}, "at most 4 inputs"),
        ({"family": "cartesian", "layers": 2, "feedback": True}, "feedback .* contradicts family"),
        ({"family": "cartesian", "sparsifier": "l0"}, "sparsifier .* contradicts family"),
        ({"cell": "gru"}, "cell .* contradicts family"),
        ({"density": 0.5}, "density = 0.5 contradicts layers = 1"),
        ({"layers": 2, "density": 0.5, "inputs": 3}, "density = 0.5 contradicts inputs = 3"),
        ({"layers": 2, "machines": 4, "inputs": 5}, "at most 4 inputs"),
        ({"layers": 2, "inputs": 3, "prune_by": "block"}, "inputs = 3 contradicts prune_by"),
        ({"machines": 10, "tables": "bank"}, "multiple of 64"),
        ({"direct": True, "prune_by": "block"}, "prune_by .* contradicts direct"),
        ({"codes": 17}, "at most 16"),
        ({"bit_cost": 1}, "bit_cost = 1 contradicts quantiser"),
        ({"softmax": "full", "classes": 9}, "classes = 9 contradicts softmax"),
        ({"family": "product", "units": 10}, "units = 10 contradicts machines = 4"),
        ({"family": "product", "units": 64, "quantiser": "uniform"}, r"2\^16.*units = 4"),
        ({"feedback": False, "prune_by": "wire"}, "prune_by .* contradicts feedback"),
        ({"word_columns": 300}, "at most 256"),
    ],
)
def test_a_bad_configuration_is_named_before_the_text_is_read(config, message):
    with pytest.raises(lutlm.LutlmError, match=message):
        lutlm.train("absent.txt", config=config)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"layers": 2, "direct": True, "inputs": 51}, r"10\^\d+ bytes.*15\^52.*lower inputs"),
        ({"family": "product", "machines": 16, "codes": 16}, r"16\^16.*cartesian"),
        (
            {"family": "cartesian", "layers": 2, "machines": 16, "inputs": 12},
            r"16\^13.*lower inputs",
        ),
    ],
)
def test_tables_that_cannot_fit_are_refused_before_training(config, message, tmp_path):
    with pytest.raises(lutlm.LutlmError, match=message):
        lutlm.train(echo_lines(300), config=config, checkpoint=tmp_path / "checkpoint")
    assert not list(tmp_path.iterdir())


def test_a_key_that_is_given_is_not_fitted_to_the_corpus():
    given = read_config({"machines": np.int64(256), "streams": 7, "gate_feedback": False})
    shown = operator.itemgetter("machines", "streams", "gate_feedback")
    fitted, pinned = (fit_recipe("feedback-256", each, 2000, 20).to_keys() for each in ({}, given))
    assert shown(fitted) == (64, 4, True)
    assert shown(pinned) == (256, 7, False)
    assert json.dumps(given)
    assert (
        fit_recipe("feedback-256", {"layers": 2, "inputs": 101}, 2000, 20).network.encoder.fan_in
        == 101
    )


@pytest.mark.parametrize("quantiser", ["uniform", "codebook", "mixed"])
@pytest.mark.parametrize("family", ["monolithic", "product", "cartesian"])
def test_each_family_has_sizes_that_suit_each_quantiser(family, quantiser):
    assert lutlm.plan(config={"family": family, "quantiser": quantiser}).array_bytes < 20e6


def test_counts_do_not_overflow():
    config = {"family": "product", "machines": 16, "codes": 16, "shortcut": False}
    assert lutlm.plan(config=config, vocabulary_size=np.int64(50)).transitions == 16**17 * 50


@pytest.mark.parametrize("preset", [each for each in PRESETS if each not in FEEDBACK_PRESET_FOR])
def test_each_preset_is_a_valid_configuration(preset):
    settings = preset_settings(preset)
    recipe = fit_recipe("best", settings, 930_000, 10_000).to_keys()
    assert {key: recipe[key] for key in settings} == settings
    assert lutlm.plan(preset).machines == settings["machines"] * recipe["layers"]


@pytest.mark.slow
def test_the_commands(run, tmp_path):
    (tmp_path / "corpus.txt").write_text("\n".join(echo_lines(300)))
    (tmp_path / "a.toml").write_text('family = "cartesian"\nepochs = 1\n')
    assert run("train", "corpus.txt", "-o", "model", "--config", "a.toml").returncode == 0
    info = json.loads(run("info", "model", "--json").stdout)
    counts = run("cost", "--config", "a.toml", "--vocabulary-size", info["vocabulary"], "--json")
    assert json.loads(counts.stdout) == {"machines": 4, **info["cost"]}
    checked = json.loads(run("check", "model", "--json").stdout)
    assert checked["tight"] and checked["expected_length_at_most"] > 6

    (tmp_path / "a.toml").write_text("machines = 16384\ndirect = true\nlayers = 2\ndensity = 1")
    assert "2.949e+19274" in run("cost", "--config", "a.toml").stdout  # 16384 * 15^16385
    (tmp_path / "a.toml").write_text("quantiser = codebook")
    refused = run("cost", "--config", "a.toml")
    assert refused.returncode == 1 and "a.toml is not TOML" in refused.stderr


def test_a_large_corpus_or_a_small_vocabulary_leaves_given_keys_workable():
    for given in {"machines": 129}, {"family": "float"}:
        assert fit_recipe("feedback-256", given, 5_000_000, 30_000).network.words.feature_bits == 8
    assert (
        fit_recipe(
            "feedback-256", {"embedding": 96, "machines": 128}, 10**6, 300
        ).network.decoder.word_columns
        == 96
    )
    with pytest.raises(lutlm.LutlmError, match="feature_bits"):
        lutlm.plan(config={"feature_bits": 4.0})


@pytest.mark.parametrize("tokens", [3 * 10**6, 10**7, 10**9])
def test_more_text_does_not_let_the_weights_grow(tokens):
    """AdamW's weights settle at a size that follows the root of the rate over the decay."""
    tuned, large = (
        fit_recipe("feedback-256", {}, each, 10_000).learning for each in (930_000, tokens)
    )
    assert large.learning_rate / large.weight_decay == pytest.approx(
        tuned.learning_rate / tuned.weight_decay
    )


def test_each_key_is_in_one_group_and_comes_back_out():
    keys = {key: object() for key in KEY_TYPES}
    assert Recipe.from_keys(keys).to_keys() == keys
    assert repr(Recipe.from_keys(keys)).count("<object") == len(keys)
    with pytest.raises(ValueError, match="unknown key, 'lr'"):
        Recipe.from_keys({"lr": 1})


@pytest.mark.parametrize("value", [None, "x", b"x", -1, -0.5, math.nan, math.inf, -(10**400), 1j])
def test_every_key_refuses_a_bad_value_with_its_name_and_a_remedy(value):
    for key in ALL_KEYS:
        with pytest.raises(lutlm.LutlmError, match=rf"has {key} = .*; (give|choose|did you)"):
            read_config({key: value})


def test_a_value_stays_as_it_was_given():
    assert json.dumps(read_config({"weight_decay": 1, "gate": np.True_})) == (
        '{"weight_decay": 1, "gate": true}'
    )
