"""`plan` against the cost of the model that `train` builds from the same request."""

import numpy as np
import pytest

import lutlm
from lutlm import assembly
from lutlm.training.config.presets import FEEDBACK_PRESET_FOR, PRESETS
from lutlm.training.config.resolve import Request, resolve
from tests.builders.assemblies import echo_lines
from tests.paths import FIXTURES
from tests.requirements import peer

# Enough words to need classes.
_WORDS = np.random.default_rng(0).zipf(1.2, (250, 8)) % 400
LINES = [" ".join(f"word{number}" for number in line) for line in _WORDS]
FEEDBACK_MODEL, TREE_MODEL = FIXTURES / "v1-gated.lutlm", FIXTURES / "v2-tree.lutlm"


def train(preset, config=None, lines=LINES, **options):
    if preset not in FEEDBACK_PRESET_FOR or config:
        peer("torch")
    return lutlm.train(lines, lines[:20], preset, config=config, progress=False, **options)


def built_and_planned(preset, config=None, lines=LINES, **options):
    model = train(preset, config, lines, epochs=1, **options)
    sizes = {"tokens": model.info()["training"]["tokens"]}
    if not options.keys() & {"teacher", "start_from"}:
        sizes["vocabulary_size"] = len(model.vocabulary)
    return assembly.cost(model), lutlm.plan(preset, config, **sizes, **options)


# With one validation, the model that is kept is the last, whose pruning has ended.
PRUNED = {"validations": 1}


@pytest.mark.slow
@pytest.mark.parametrize("preset", [each for each in PRESETS if each not in FEEDBACK_PRESET_FOR])
def test_a_pytorch_preset_costs_what_was_planned(preset):
    narrower = {"machines": 128} if preset.startswith("slides") else {}
    built, planned = built_and_planned(preset, PRUNED | narrower)
    assert built == planned


@pytest.mark.slow
@pytest.mark.parametrize("size", [None, 0.03])
@pytest.mark.parametrize("preset", FEEDBACK_PRESET_FOR)
def test_the_default_model_costs_at_most_what_was_planned(preset, size):
    built, planned = built_and_planned(preset, size=size)
    assert (built.machines, built.lookups) == (planned.machines, planned.lookups)
    # The tolerance is for the estimate of the vocabulary's bytes.
    assert built.array_bytes <= planned.array_bytes * (1.1 if size else 1)
    assert not size or planned.array_bytes < size * 1e6


@pytest.fixture(scope="module")
def models():
    return {
        "tree": train("fast", epochs=1),
        "feedback": train("feedback-256", PRUNED, epochs=1),
        "one class": train("feedback-128", PRUNED | {"softmax": "full"}, epochs=1),
    }


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["fast", "default", "best"])
@pytest.mark.parametrize("teacher", ["tree", "feedback", "one class"])
def test_a_student_costs_what_was_planned(preset, teacher, models):
    built, planned = built_and_planned(preset, PRUNED, teacher=models[teacher])
    assert built == planned


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["fast", "best"])
@pytest.mark.parametrize("start", ["feedback", "one class"])
def test_an_adapted_feedback_model_costs_what_was_planned(preset, start, models):
    built, planned = built_and_planned(preset, PRUNED, start_from=models[start])
    assert built == planned == assembly.cost(models[start])


@pytest.mark.slow
def test_an_adapted_default_model_costs_what_was_planned(models):
    built, planned = built_and_planned("default", lines=LINES[:99], start_from=models["tree"])
    assert built == planned


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"config": {"teacher_share": 0.5}}, "needs --teacher"),
        ({"config": {"drawn_streams": 1}}, "needs --teacher"),
        ({"size": 0}, "above 0"),
        ({"size": 0.001}, "No model of this text fits"),
        ({"size": 3, "preset": "best"}, "--size, but the preset best"),
        ({"size": 3, "teacher": FEEDBACK_MODEL}, "--size, but --teacher"),
        ({"size": 3, "start_from": TREE_MODEL}, "settles the size"),
        ({"preset": "best", "start_from": TREE_MODEL}, "start from, but the preset best"),
        ({"vocabulary_size": 9, "teacher": FEEDBACK_MODEL}, "settles the vocabulary"),
        ({"config": {"classes": 3}, "teacher": FEEDBACK_MODEL}, "settles classes"),
        ({"config": {"machines": 192}, "start_from": TREE_MODEL}, "settles machines"),
    ],
)
def test_plan_refuses_what_train_refuses(options, message):
    with pytest.raises(lutlm.LutlmError, match=message):
        lutlm.plan(**options)
    with pytest.raises(lutlm.LutlmError, match=message):
        lutlm.train(echo_lines(300), progress=False, **options)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_number_of_processes_changes_only_the_streams(preset):
    one, three = (resolve(Request(preset, {}, processes=n), 10**6, 9999, 0) for n in (1, 3))
    changed = {key for key, value in one.to_keys().items() if three.to_keys()[key] != value}
    assert changed == (set() if preset in FEEDBACK_PRESET_FOR else {"streams"})
    assert preset in FEEDBACK_PRESET_FOR or three.learning.streams % 3 == 0
