"""Two launchers that stand for two machines, over loopback. `make test-torchrun` runs this."""

import contextlib
import os
import socket
import subprocess
import sys

import lutlm
from tests.builders.assemblies import CASES

# The first process is busy when the second dies, so its launcher restarts it without counting that.
WORKER = """
import os, signal, time
from pathlib import Path
from lutlm.cli.main import main
from lutlm.training import checkpointing
from lutlm.training.torch.trainer import Trainer

checkpointing._SECONDS_BETWEEN_CHECKPOINTS = 0
checkpointing._CHECKPOINT_TIME_FRACTION = float("inf")
rank, learn, is_first = os.environ["RANK"], Trainer.learn, not Path("killed").exists()
Path(f"restarts-{rank}").write_text(os.environ["TORCHELASTIC_RESTART_COUNT"])

def learn_or_die(self, inputs, targets, number, progress):
    if is_first and progress > 0.4:
        if rank == "0":
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            time.sleep(600)
        Path("killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return learn(self, inputs, targets, number, progress)

Trainer.learn = learn_or_die
main()
"""
# Gloo would otherwise take the address of the machine's name.
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}


@contextlib.contextmanager
def launcher(folder, port, number, *arguments):
    options = "--nnodes=2", "--max-restarts=1", "--local-addr=127.0.0.1", "--rdzv-backend=c10d"
    meeting = f"--rdzv-endpoint=127.0.0.1:{port}", f"--rdzv-conf=is_host={number == 0}"
    command = [sys.executable, "-m", "torch.distributed.run", *options, *meeting, *arguments]
    with (
        (folder / f"log-{number}").open("w") as log,
        subprocess.Popen(
            command, cwd=folder, env=os.environ | LOOPBACK, stdout=log, stderr=log
        ) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()


def test_a_run_resumes_when_the_launchers_count_restarts_differently(tmp_path):
    (tmp_path / "worker.py").write_text(WORKER)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    training = "train", CASES / "24-one-line.txt", "--preset=feedback-128", "--epochs=3"
    arguments = "worker.py", *training, "--threads=1", "-o", "model", "--resume"
    with (
        launcher(tmp_path, port, 0, *arguments) as first,
        launcher(tmp_path, port, 1, *arguments) as second,
        contextlib.suppress(subprocess.TimeoutExpired),
    ):
        first.wait(180)
        second.wait(60)
    logs = "".join(path.read_text() for path in tmp_path.glob("log-*"))
    assert [(tmp_path / f"restarts-{rank}").read_text() for rank in (0, 1)] == ["0", "1"], logs
    assert (first.returncode, second.returncode) == (0, 0), logs
    assert "in 2 processes, resuming at" in logs
    assert lutlm.load(tmp_path / "model").score("a") < 0
