"""What the benchmarks share: finding the text, training, and printing."""

from __future__ import annotations

import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lutlm.text.sources import read_lines


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


def run_measured(command: list[str | Path]) -> Cost:
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command[0]} failed; its own message is above.")
    return Cost(time.perf_counter() - started, usage.ru_maxrss * 1024)


def train_lutlm(train: Path, valid: Path, preset: str, output: Path, *more: str | Path) -> Cost:
    options: list[str | Path] = ["--valid", valid, "--preset", preset, "-o", output, *more]
    return run_measured([sys.executable, "-m", "lutlm", "train", train, *options])


def find_split(folder: Path, name: str) -> Path:
    return next(folder.glob(f"{name}.*"), None) or sys.exit(f"{folder} has no {name}.txt; add one.")


def lines_of(path: Path) -> Iterator[str]:
    return read_lines([path], keep_empty_lines=False)


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def describe_machine() -> str:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name = cpu[1] if cpu else platform.machine()
    return f"{name}, {os.cpu_count()} cores, Python {platform.python_version()}"
