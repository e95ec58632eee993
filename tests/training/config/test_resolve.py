"""When `fast` and `default` mean the feedback recipes."""

import pickle
import shutil

import pytest

import lutlm
from lutlm.training.config.recipe import KEY_TYPES
from lutlm.training.config.resolve import Request, choose
from tests.builders.assemblies import CASES, echo_lines

FIXTURES, LINES = CASES.parent / "fixtures", echo_lines(300)


def test_only_three_of_the_older_keys_keep_the_default_model(monkeypatch):
    monkeypatch.setattr("lutlm.training.config.resolve.combine", lambda *_: None)
    keys = [key for key in KEY_TYPES if key not in ("teacher_share", "drawn_streams")]
    kept = [key for key in keys if choose(Request("fast", {key: 1})).preset == "fast"]
    assert kept == ["machines", "epochs", "learning_rate"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"config": {"weight_decay": 0.1}}, "the key weight_decay"),
        ({"teacher": FIXTURES / "v1-word.lutlm"}, "--teacher"),
        ({"start_from": FIXTURES / "v1-word.lutlm"}, "the model to start from"),
    ],
)
@pytest.mark.parametrize(
    ("asked", "meant"), [("fast", "feedback-128"), ("default", "feedback-256")]
)
def test_a_request_that_needs_an_older_recipe_gets_it_and_is_told(
    options, cause, asked, meant, capsys
):
    models = [lutlm.train(LINES, preset=each, epochs=1, **options) for each in (asked, meant)]
    assert pickle.dumps(models[0]) == pickle.dumps(models[1])
    (line,) = [line for line in capsys.readouterr().err.splitlines() if " means " in line]
    assert meant in line and cause in line


@pytest.mark.slow
def test_a_version_1_checkpoint_decides_for_itself(tmp_path, capsys):
    options = {"checkpoint": shutil.copy(FIXTURES / "v1.checkpoint", tmp_path), "resume": True}
    model = lutlm.train(FIXTURES / "v1-corpus.txt", preset="fast", epochs=20, **options)
    assert model.info()["classes"] and "fast means feedback-128" in capsys.readouterr().err


@pytest.mark.slow
def test_plan_and_cost_follow_the_same_rule(run, tmp_path):
    config = {"gate_codes": 16}
    assert lutlm.plan(config=config) == lutlm.plan("feedback-256") != lutlm.plan()
    assert lutlm.plan(config={"machines": 96}).multiply_adds == 0
    (tmp_path / "a.toml").write_text("gate_codes = 16")
    result, explicit = run("cost", "--config", "a.toml"), run("cost", "--preset", "feedback-256")
    assert result.stdout == explicit.stdout and not explicit.stderr
    assert result.stderr.count("\n") == 1 and "default means feedback-256" in result.stderr


def test_info_keeps_the_keys_of_the_feedback_models():
    newer, older = (
        lutlm.train(LINES, preset=each, epochs=1, progress=False).info()
        for each in ("fast", "feedback-128")
    )
    assert newer.keys() == older.keys()
    assert all(newer[part].keys() >= older[part].keys() for part in ("cost", "training"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"config": {"rows": 9, "layers": 2}}, "the key rows, but the key layers"),
        ({"preset": "best", "size": 3}, "--size, but the preset best"),
        ({"size": 3, "ngram": 3}, "--size cannot bound"),
        ({"size": 0}, "above 0"),
        ({"size": float("nan")}, "above 0"),
        ({"threads": 0}, "threads is 0"),
        ({"config": {"longest_run": 9}}, "give 1 to 8"),
        ({"config": {"size": 3}}, "give it as --size"),
    ],
)
def test_what_cannot_be_meant_is_refused_before_the_text_is_read(options, message):
    with pytest.raises(lutlm.LutlmError, match=message):
        lutlm.train("absent.txt", **options)
