"""Time `lutlm score` on one line, from the start of its process to the end.

    make benchmark-startup MODELS="files..."

Each model is run with and without options, beside Python importing NumPy alone. The runs take
turns, and each figure is the median wall time of 15, after one that fills the caches.
"""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks import common

_ROUNDS = 15
_OPTIONS = "--threads", "2", "--encoding", "utf-8"


def seconds_of(arguments: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, *arguments], input=b"the market fell\n", capture_output=True, check=True
    )
    return time.perf_counter() - started


def main() -> None:
    parser = common.new_parser(__doc__)
    parser.add_argument("models", type=Path, nargs="+", help="model files, in any format")
    jobs = {"Python and NumPy alone": ["-c", "import numpy"]}
    for model in parser.parse_args().models:
        jobs[model.name] = ["-m", "lutlm", "score", str(model)]
        jobs[f"{model.name}, with options"] = [*jobs[model.name], *_OPTIONS]
    # Taking turns spreads the machine's drift evenly. The first round only fills the caches.
    _, *rounds = ([seconds_of(job) for job in jobs.values()] for _ in range(1 + _ROUNDS))
    medians = map(statistics.median, zip(*rounds, strict=True))
    rows = zip(jobs, (f"{each:.2f}" for each in medians), strict=True)
    print(common.table(["model", "seconds"], rows))


if __name__ == "__main__":
    common.run(main)
