import os
import subprocess
import sys

import pytest

# The tests' networks are so small that a second thread only waits for the first.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import lutlm
from lutlm.core.runtime import KERNEL_VARIABLE, available_kernels
from tests.builders.assemblies import echo_lines


@pytest.fixture(params=available_kernels())
def kernel(request, monkeypatch):
    monkeypatch.setenv(KERNEL_VARIABLE, request.param)
    return request.param


@pytest.fixture(scope="session")
def echo_path(tmp_path_factory):
    """The workers of one run share it, once any of them has trained it."""
    own = tmp_path_factory.getbasetemp()
    path = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "echo.lutlm"
    if not path.exists():
        # The echo is found suddenly, after about 15 epochs; these leave room for an unlucky CPU.
        lines, valid = echo_lines(1500), echo_lines(200, seed=1)
        lutlm.train(lines, valid, "feedback-128", epochs=50, progress=False).save(path)
    return path


@pytest.fixture(scope="session")
def echo_model(echo_path):
    return lutlm.load(echo_path)


@pytest.fixture
def run(tmp_path):
    """Runs the command in the test's folder, after any Python statements in `prelude`."""

    def run_command(*arguments, stdin=b"", prelude="", environment=None):
        program = f"{prelude}\nfrom lutlm.cli.main import main\nmain()"
        result = subprocess.run(
            [sys.executable, "-c", program, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            cwd=tmp_path,
            env=os.environ | (environment or {}),
            timeout=300,
        )
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        assert "Traceback" not in result.stderr
        return result

    return run_command
