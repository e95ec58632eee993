import errno
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lutlm
from lutlm.training.checkpoint import Checkpoint
from lutlm.training.data import corpus as data
from lutlm.training.torch.trainer import Trainer
from tests.builders.assemblies import FORGETFUL_PERPLEXITY, echo_lines
from tests.paths import FIXTURES
from tests.training.checkpoints import checkpoint_at_every_step
from tests.training.torch.stopping import LINES, stop, train

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("at_step", [0, 7, 12])
def test_ctrl_c_loses_nothing(tmp_path, monkeypatch, at_step):
    path = tmp_path / "checkpoint"
    stop(path, monkeypatch, at_step)
    assert Checkpoint.load(path).position.step == at_step + 1
    assert pickle.dumps(train(checkpoint=path, resume=True)) == pickle.dumps(train())


@pytest.mark.parametrize("at_step", [3, 12])
@pytest.mark.parametrize(
    "config",
    [
        {"layers": 2, "machines": 8, "quantiser": "mixed", "sparsifier": "l0"},
        {"layers": 2, "quantiser": "codebook"},
        {"family": "float", "units": 8},
    ],
)
def test_any_configuration_resumes_exactly(tmp_path, monkeypatch, config, at_step):
    path = tmp_path / "checkpoint"
    stop(path, monkeypatch, at_step, config=config)
    resumed = train(checkpoint=path, resume=True, config=config)
    assert pickle.dumps(resumed) == pickle.dumps(train(config=config))


@pytest.mark.parametrize("rate", [10, 1e30])
def test_a_run_that_diverges_says_so_and_can_go_on_more_slowly(tmp_path, rate):
    options = {"checkpoint": tmp_path / "checkpoint", "epochs": 20}
    with pytest.raises(lutlm.LutlmError, match=r"diverged.*learning_rate.*--resume"):
        train(config={"learning_rate": rate, "weight_decay": 0}, **options)
    model = train(config={"weight_decay": 0}, resume=True, **options)
    assert model.perplexity(LINES) < 1.1 * FORGETFUL_PERPLEXITY


def test_weights_that_have_gone_bad_never_reach_the_checkpoint(tmp_path, monkeypatch):
    learn, path = Trainer.learn, tmp_path / "checkpoint"

    def spoil_at_step_6(self, inputs, targets, step, progress):
        loss = learn(self, inputs, targets, step, progress)
        if step == 6:
            self.network.class_bias.data[0] = float("nan")
        return loss

    checkpoint_at_every_step(monkeypatch)
    with monkeypatch.context() as patch, pytest.raises(lutlm.LutlmError, match="diverged"):
        patch.setattr(Trainer, "learn", spoil_at_step_6)
        train(checkpoint=path, config={"validations": 1})
    assert Checkpoint.load(path).position.step == 6
    resumed = train(checkpoint=path, resume=True, config={"validations": 1})
    assert pickle.dumps(resumed) == pickle.dumps(train(config={"validations": 1}))


def test_a_sudden_death_goes_on_from_the_last_timed_checkpoint(tmp_path, monkeypatch):
    def die():
        raise KeyboardInterrupt

    path = tmp_path / "checkpoint"
    checkpoint_at_every_step(monkeypatch)
    stop(path, monkeypatch, 5, die)
    assert Checkpoint.load(path).position.step == 4  # no batch had yet tried the fifth's weights
    assert pickle.dumps(train(checkpoint=path, resume=True)) == pickle.dumps(train())


def test_resuming_another_run_is_refused_and_leaves_the_checkpoint(tmp_path, monkeypatch):
    path = tmp_path / "checkpoint"
    stop(path, monkeypatch, 2)
    before = path.read_bytes()
    with pytest.raises(lutlm.LutlmError, match="seed=0, not 1"):
        train(checkpoint=path, resume=True, seed=1)
    with pytest.raises(lutlm.LutlmError, match="layers=None, not 2"):
        train(checkpoint=path, resume=True, config={"layers": 2})
    with pytest.raises(lutlm.LutlmError, match="other text"):
        train(LINES[1:], checkpoint=path, resume=True)
    with pytest.raises(lutlm.LutlmError, match="already taken"):
        train(checkpoint=path, resume=True, minutes=1e-6)
    assert path.read_bytes() == before


def test_forgetting_to_resume_keeps_the_old_checkpoint(tmp_path, monkeypatch):
    path = tmp_path / "checkpoint"
    stop(path, monkeypatch, 2)
    before = path.read_bytes()
    with pytest.warns(lutlm.LutlmWarning, match=r"checkpoint\.old"):
        train(checkpoint=path)
    assert (tmp_path / "checkpoint.old").read_bytes() == before


def test_resuming_from_nothing_starts_afresh_and_says_so(tmp_path):
    with pytest.warns(lutlm.LutlmWarning, match="starts afresh"):
        assert pickle.dumps(train(checkpoint=tmp_path / "none", resume=True)) == pickle.dumps(
            train()
        )


def test_a_version_1_checkpoint_still_resumes(tmp_path):
    path = Path(shutil.copy(FIXTURES / "v1.checkpoint", tmp_path))
    assert 0.5 < Checkpoint.load(path).position.progress < 1
    model = train(FIXTURES / "v1-corpus.txt", epochs=20, checkpoint=path, resume=True)
    assert model.perplexity(echo_lines(100, seed=1)) < 1.1 * FORGETFUL_PERPLEXITY


def test_a_version_1_checkpoint_of_several_layers_still_resumes(tmp_path):
    path = Path(shutil.copy(FIXTURES / "v1-layers.checkpoint", tmp_path))
    saved = Checkpoint.load(path)
    assert 0.2 < saved.position.progress < 0.5
    options = {"config": saved.options.config, "epochs": 10, "checkpoint": path, "resume": True}
    model = train(FIXTURES / "v1-corpus.txt", **options)
    assert model.perplexity(echo_lines(100, seed=1)) < 1.2 * FORGETFUL_PERPLEXITY


def test_a_corpus_of_several_rounds_resumes_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr(data, "ROUND_TOKENS", 700)
    monkeypatch.setattr(data, "_BLOCK_TOKENS", 50)
    stop(tmp_path / "checkpoint", monkeypatch, 19)
    resumed = train(checkpoint=tmp_path / "checkpoint", resume=True)
    assert pickle.dumps(resumed) == pickle.dumps(train())


KILLED_OFTEN = """
import os, pathlib, pickle, random, time, pytest
from lutlm.training.checkpoint import Checkpoint
from tests.training.checkpoints import checkpoint_at_every_step
from tests.training.torch.stopping import train

unbroken, path = pickle.dumps(train()), pathlib.Path("checkpoint")
for seed in range(6):
    written = lambda: path.exists() and path.stat().st_mtime_ns
    before = written()
    if not (child := os.fork()):
        checkpoint_at_every_step(pytest.MonkeyPatch())
        train(checkpoint=path, resume=path.exists())
        time.sleep(60)
    while written() == before:
        time.sleep(0.001)
    time.sleep(random.Random(seed).random() / 10)
    os.kill(child, 9), os.waitpid(child, 0)
    print(Checkpoint.load(path).position.step, flush=True)
assert pickle.dumps(train(checkpoint=path, resume=True)) == unbroken
"""


@pytest.mark.skipif(sys.platform != "linux", reason="It needs fork.")
def test_kills_at_random_moments_change_nothing(tmp_path):
    environment = os.environ | {"PYTHONPATH": str(FIXTURES.parents[1]), "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, "-c", KILLED_OFTEN]
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, timeout=200)
    steps = list(map(int, output.split()))
    assert steps == sorted(steps) and steps[0] < steps[-1]


def test_a_full_disk_spares_the_checkpoint_and_the_run(tmp_path, monkeypatch):
    def no_room(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "checkpoint"
    stop(path, monkeypatch, 2)
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", no_room)
    with pytest.warns(lutlm.LutlmWarning, match="No space left.*goes on without"):
        assert pickle.dumps(train(checkpoint=path, resume=True)) == pickle.dumps(train())
    assert os.listdir(tmp_path) == ["checkpoint"] and path.read_bytes() == before


def test_a_version_1_checkpoint_of_a_student_that_carries_its_state_still_resumes(tmp_path):
    path = Path(shutil.copy(FIXTURES / "v1-taught.checkpoint", tmp_path))
    assert 0.2 < Checkpoint.load(path).position.progress < 0.8
    options = {"teacher": FIXTURES / "v1-gated.lutlm", "carry_state": True, "epochs": 8}
    options["config"] = Checkpoint.load(path).options.config
    model = train(FIXTURES / "v1-corpus.txt", checkpoint=path, resume=True, **options)
    assert model.perplexity(echo_lines(100, seed=1)) < 1.2 * FORGETFUL_PERPLEXITY
