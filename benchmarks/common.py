"""What the benchmarks share: arguments, finding the text, training, timing and printing."""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from lutlm import LanguageModel, LutlmError
from lutlm.text.sources import read_lines

Key = TypeVar("Key")
Result = TypeVar("Result")
SPLITS = "train", "valid", "test"


def run(main: Callable[[], None]) -> None:
    try:
        main()
    except LutlmError as error:
        sys.exit(f"error: {error}")


def new_parser(method: str | None) -> argparse.ArgumentParser:
    """`method` is the script's docstring, which `--help` shows as it is laid out."""
    return argparse.ArgumentParser(
        description=method, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def parser_with_work(
    method: str | None, work: str = "build/benchmark", reuse: bool = True
) -> argparse.ArgumentParser:
    parser = new_parser(method)
    parser.add_argument("--work", type=Path, default=Path(work), help="for models and results")
    if reuse:
        parser.add_argument("--reuse", action="store_true", help="keep the models in --work")
    return parser


def parser_for_kenlm(method: str | None, reuse: bool = True) -> argparse.ArgumentParser:
    parser = parser_with_work(method, reuse=reuse)
    parser.add_argument("data", type=Path, help="a folder with train.*, valid.* and test.*")
    parser.add_argument("--kenlm-programs", type=Path, required=True, help="the folder of lmplz")
    return parser


def parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """It also makes the `--work` folder, if the parser has one."""
    arguments = parser.parse_args()
    if "work" in arguments:
        arguments.work.mkdir(parents=True, exist_ok=True)
    return arguments


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int
    cpu_seconds: float

    def then(self, other: Cost) -> Cost:
        peak = max(self.peak_bytes, other.peak_bytes)
        return Cost(self.seconds + other.seconds, peak, self.cpu_seconds + other.cpu_seconds)


def remembered(record: Path, reuse: bool, build: Callable[[], list[Cost]]) -> list[Cost]:
    """What building cost, which is done again unless it may be reused."""
    if not (reuse and record.exists()):
        record.write_text(json.dumps([dataclasses.asdict(cost) for cost in build()]))
    return [Cost(**cost) for cost in json.loads(record.read_text())]


def run_measured(command: list[str | Path]) -> Cost:
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command[0]} failed; its own message is above.")
    seconds = time.perf_counter() - started
    return Cost(seconds, usage.ru_maxrss * 1024, usage.ru_utime + usage.ru_stime)


def run_lutlm(*arguments: str | Path) -> Cost:
    return run_measured([sys.executable, "-m", "lutlm", *arguments])


def train_lutlm(train: Path, valid: Path, preset: str, output: Path, *more: str | Path) -> Cost:
    return run_lutlm("train", train, "--valid", valid, "--preset", preset, "-o", output, *more)


def trained_assembly(data: Path, work: Path, reuse: bool, preset: str = "default") -> Path:
    path = work / f"{preset}.lutlm"
    if not (reuse and path.exists()):
        train_lutlm(find_split(data, "train"), find_split(data, "valid"), preset, path)
    return path


def change_from_compiling(model: LanguageModel) -> float:
    record = model.info()["training"]
    compiled = record.get("uncalibrated_perplexity", record["validation_perplexity"])
    return float(compiled / record["uncompiled_perplexity"] - 1)


def timed(
    work: Callable[[], Result], clock: Callable[[], float] = time.perf_counter
) -> tuple[float, Result]:
    started = clock()
    result = work()
    return clock() - started, result


def time_in_turn(
    jobs: Mapping[Key, Callable[[], object]], rounds: int, enough_seconds: float = 5
) -> dict[Key, float]:
    """Median seconds. Taking turns spreads the machine's drift evenly over all of them."""
    seconds: dict[Key, list[float]] = {key: [] for key in jobs}
    for _ in range(rounds):
        for key, job in jobs.items():
            if sum(seconds[key]) > enough_seconds:
                continue
            job()  # each is timed with its own data in the caches
            started = time.perf_counter()
            job()
            seconds[key].append(time.perf_counter() - started)
    return {key: statistics.median(each) for key, each in seconds.items()}


def find_split(folder: Path, name: str) -> Path:
    """NAME.txt, which may be compressed, or else the only NAME.* in the folder."""
    found = sorted(folder.glob(f"{name}.txt*"))[:1] or list(folder.glob(f"{name}.*"))
    return found[0] if len(found) == 1 else sys.exit(f"{folder} has no {name}.txt; add one.")


def lines_of(path: Path) -> Iterator[str]:
    return read_lines([path], keep_empty_lines=False)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    from tabulate import tabulate  # only now, so that it adds nothing to a measured peak of memory

    return tabulate(rows, header, "github", disable_numparse=True)


def publish(parts: list[str], path: Path) -> None:
    path.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    print(*parts, sep="\n\n")


def describe_machine() -> str:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name = cpu[1] if cpu else platform.machine()
    return f"{name}, {os.cpu_count()} cores, Python {platform.python_version()}"
