"""Two processes under torchrun, on this machine's loopback interface."""

import subprocess
import sys

import pytest

import lutlm
from tests.builders import CASES
from tests.training.torch.stopping import train

TEXT = CASES / "24-one-line.txt"
WORKER = """
import os, signal
from lutlm.cli.main import main
from lutlm.training import keeper
from lutlm.training.torch.trainer import Trainer

keeper._SECONDS_BETWEEN_CHECKPOINTS, keeper._CHECKPOINT_SHARE = 0, float("inf")
rank, attempt, learn = os.environ["RANK"], os.environ["TORCHELASTIC_RESTART_COUNT"], Trainer.learn

def learn_or_die(self, inputs, targets, number, progress):
    if (rank, attempt) == ("1", "0") and progress > 0.4:
        os.kill(os.getpid(), signal.SIGKILL)
    return learn(self, inputs, targets, number, progress)

Trainer.learn = learn_or_die
main()
"""


def test_two_processes_survive_a_kill_and_do_as_well_as_one(tmp_path):
    (tmp_path / "worker.py").write_text(WORKER)
    launch = ["--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2", "--max-restarts=1"]
    training = ["train", TEXT, "--preset=feedback-128", "--epochs=3", "-o", "model", "--resume"]
    command = [sys.executable, "-m", "torch.distributed.run", *launch, "worker.py", *training]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    assert "in 2 processes, resuming at" in result.stderr
    assert result.stdout.count("wrote model") == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "worker.py"]
    together, alone = (
        model.info()["training"]["validation_perplexity"]
        for model in (lutlm.load(tmp_path / "model"), train(TEXT, epochs=3))
    )
    assert together == pytest.approx(alone, rel=0.02)
