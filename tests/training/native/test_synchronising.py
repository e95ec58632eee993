"""Two processes under torchrun, on this machine's loopback interface."""

import re
import subprocess
import sys

import pytest

import lutlm
from tests.builders.assemblies import CASES
from tests.training.native.running import train

pytestmark = pytest.mark.slow

TEXT = CASES / "24-one-line.txt"
WORKER = """
import os, signal
import lutlm
from lutlm.training import checkpointing
from lutlm.training.native.learner import Learner

rank, attempt, learn = os.environ["RANK"], os.environ["TORCHELASTIC_RESTART_COUNT"], Learner.learn

def learn_or_die(self, ids, seed, *paces):
    if (rank, attempt, seed[1:]) == ("1", "0", [7, 80]):
        os.kill(os.getpid(), signal.SIGKILL)
    checkpointing.CheckpointWriter.is_due = (rank, seed[1:]) == ("0", [7, 70])
    return learn(self, ids, seed, *paces)

Learner.learn = learn_or_die
lutlm.train(TEXT, checkpoint="checkpoint", resume=True).save(f"model{rank}")
"""


def test_two_processes_survive_a_kill_and_do_as_well_as_one(tmp_path):
    (tmp_path / "worker.py").write_text(f"TEXT = {str(TEXT)!r}{WORKER}")
    launch = ["--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2", "--max-restarts=1"]
    command = [sys.executable, "-m", "torch.distributed.run", *launch, "worker.py"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    assert re.search("in 2 processes, resuming at [1-9]", result.stderr)
    assert (tmp_path / "model0").read_bytes() == (tmp_path / "model1").read_bytes()
    together, alone = (
        model.info()["training"]["validation_perplexity"]
        for model in (lutlm.load(tmp_path / "model0"), train(TEXT))
    )
    assert together < 1.03 * alone
