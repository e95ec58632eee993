"""Two processes under torchrun, on this machine's loopback interface."""

import datetime
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import lutlm
from lutlm.training.group import Group
from tests.builders.assemblies import CASES
from tests.training.torch.stopping import train

TEXT = CASES / "24-one-line.txt"
WORKER = """
import os, signal
from lutlm.cli.main import main
from lutlm.training import checkpointing
from lutlm.training.torch.trainer import Trainer

checkpointing._SECONDS_BETWEEN_CHECKPOINTS = 0
checkpointing._CHECKPOINT_TIME_FRACTION = float("inf")
rank, attempt, learn = os.environ["RANK"], os.environ["TORCHELASTIC_RESTART_COUNT"], Trainer.learn

def learn_or_die(self, inputs, targets, number, progress):
    if (rank, attempt) == ("1", "0") and progress > 0.4:
        os.kill(os.getpid(), signal.SIGKILL)
    return learn(self, inputs, targets, number, progress)

Trainer.learn = learn_or_die
main()
"""


@pytest.mark.slow
def test_two_processes_survive_a_kill_and_do_as_well_as_one(tmp_path):
    (tmp_path / "worker.py").write_text(WORKER)
    launch = ["--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2", "--max-restarts=1"]
    training = ["train", TEXT, "--preset=feedback-128", "--epochs=3", "-o", "model", "--resume"]
    command = [sys.executable, "-m", "torch.distributed.run", *launch, "worker.py", *training]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    assert "in 2 processes, resuming at" in result.stderr
    assert "deprecated" not in result.stderr
    assert result.stdout.count("wrote model") == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "worker.py"]
    together, alone = (
        model.info()["training"]["validation_perplexity"]
        for model in (lutlm.load(tmp_path / "model"), train(TEXT, epochs=3))
    )
    assert together == pytest.approx(alone, rel=0.02)


def test_a_restart_meets_under_a_new_name_whatever_the_dead_left_behind():
    store, names = torch.distributed.HashStore(), []
    for _ in range(3):
        store.add("tickets", 1)  # of a process that died while it waited
        with ThreadPoolExecutor(3) as pool:
            (name,) = set(pool.map(lambda rank: Group(rank, 3)._agree_on_attempt(store), (2, 0, 1)))
        names.append(name)
    assert len(set(names)) == 3
    store.set_timeout(datetime.timedelta(milliseconds=50))
    with pytest.raises(lutlm.LutlmError, match="Only 1 of 3"):
        Group(0, 3)._agree_on_attempt(store)


@pytest.mark.parametrize(
    ("other", "backend"),
    [(("here", "5"), None), (("here", "4"), "nccl"), (("there", "5"), "nccl"), (None, None)],
)
def test_nccl_is_used_only_if_each_process_has_its_own_gpu(monkeypatch, other, backend):
    def gather(gpus, own):
        gpus[:] = own, other

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5")
    for name, stand_in in {
        "socket.gethostname": lambda: "here",
        "torch.cuda.is_available": lambda: True,
        "torch.cuda.current_device": lambda: 1,
        "torch.distributed.is_nccl_available": lambda: True,
        "torch.distributed.all_gather_object": gather,
        "torch.distributed.new_group": lambda backend: backend,
        "torch.nn.parallel.DistributedDataParallel": lambda _, **options: options,
    }.items():
        monkeypatch.setattr(name, stand_in)
    assert Group(0, 2).sharing_gradients(None)["process_group"] == backend
