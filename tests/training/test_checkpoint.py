import pickle
import shutil
import signal
from pathlib import Path

import pytest

import lutlm
from lutlm.training import loop
from lutlm.training.checkpoint import Checkpoint
from lutlm.training.trainer import Trainer
from tests.builders import FORGETFUL_PERPLEXITY, echo_lines

FIXTURES = Path(__file__).parents[1] / "fixtures"
LINES = echo_lines(400)


def train(lines=LINES, **options):
    return lutlm.train(lines, **{"preset": "fast", "epochs": 5, "progress": False} | options)


def stop(path, monkeypatch, at_step, how=lambda: signal.raise_signal(signal.SIGINT)):
    learn = Trainer.learn

    def learn_until_stopped(self, inputs, targets, step, progress):
        if step == at_step:
            how()
        learn(self, inputs, targets, step, progress)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "learn", learn_until_stopped)
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            train(checkpoint=path)
        finally:
            signal.signal(signal.SIGINT, handler)


@pytest.mark.parametrize("at_step", [0, 7, 12])
def test_ctrl_c_loses_nothing(tmp_path, monkeypatch, at_step):
    path = tmp_path / "checkpoint"
    stop(path, monkeypatch, at_step)
    assert Checkpoint.load(path).position.step == at_step + 1
    assert pickle.dumps(train(checkpoint=path, resume=True)) == pickle.dumps(train())


def test_a_sudden_death_goes_on_from_the_last_timed_checkpoint(tmp_path, monkeypatch):
    def die():
        raise KeyboardInterrupt

    path = tmp_path / "checkpoint"
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    stop(path, monkeypatch, 5, die)
    assert Checkpoint.load(path).position.step == 5
    assert pickle.dumps(train(checkpoint=path, resume=True)) == pickle.dumps(train())


def test_resuming_another_run_is_refused_and_leaves_the_checkpoint(tmp_path, monkeypatch):
    path = tmp_path / "checkpoint"
    stop(path, monkeypatch, 2)
    before = path.read_bytes()
    with pytest.raises(lutlm.LutlmError, match="seed=0, not 1"):
        train(checkpoint=path, resume=True, seed=1)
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
