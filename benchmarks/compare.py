"""Set lutlm beside KenLM's 5-gram in one run, and print the tables for the docs."""

from __future__ import annotations

import argparse
import dataclasses
import json
import statistics
import subprocess
import sys
from pathlib import Path

import lutlm
from benchmarks import contenders
from benchmarks.common import (
    Cost,
    describe_machine,
    find_split,
    lines_of,
    parser_for_kenlm,
    publish,
    table,
    time_in_turn,
    train_lutlm,
)
from benchmarks.contenders import CALLS
from lutlm.assembly.native import NUMPY_KERNEL, available_kernels

KENLM = "KenLM 5-gram, probing"
LOADS = 5

Key = tuple[str, str, str]  # model, kernel, call


def parse_arguments() -> argparse.Namespace:
    parser = parser_for_kenlm(__doc__)
    parser.add_argument("--presets", nargs="+", default=["fast", "default"])
    parser.add_argument("--rounds", type=int, default=15)
    return parser.parse_args()


def train_all(arguments: argparse.Namespace, paths: dict[str, Path]) -> dict[str, Cost]:
    train, valid = (find_split(arguments.data, name) for name in ("train", "valid"))
    costs = {}
    for preset in arguments.presets:
        record = paths[preset].with_suffix(".json")
        if not (arguments.reuse and record.exists()):
            cost = train_lutlm(train, valid, preset, paths[preset])
            record.write_text(json.dumps(dataclasses.asdict(cost)))
        costs[preset] = Cost(**json.loads(record.read_text()))
    text = contenders.in_vocabulary_of(lutlm.load(paths[arguments.presets[0]]), lines_of(train))
    return costs | {KENLM: contenders.train_kenlm(text, arguments.kenlm_programs, paths[KENLM])}


def footprint(library: str, model: Path, lines: list[str]) -> tuple[float, float]:
    text = model.with_suffix(".test")
    text.write_text("\n".join(lines), encoding="utf-8")
    command = [sys.executable, "-m", "benchmarks.footprint", library, str(model), str(text)]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(LOADS)]
    seconds, resident = (
        statistics.median(run[key] for run in runs) for key in ("seconds", "bytes")
    )
    return seconds, resident


def model_table(
    paths: dict[str, Path],
    texts: dict[str, list[str]],
    costs: dict[str, Cost],
    perplexities: dict[str, float],
) -> str:
    rows = []
    for name, path in paths.items():
        seconds, resident = footprint("kenlm" if name == KENLM else "lutlm", path, texts[name])
        compiling = ""
        if name != KENLM:
            record = lutlm.load(path).info()["training"]
            compiling = (
                f"{record['validation_perplexity'] / record['uncompiled_perplexity'] - 1:+.2%}"
            )
        sizes = [f"{size / 1e6:.1f}" for size in (path.stat().st_size, resident)]
        training = [f"{costs[name].seconds:.0f}", f"{costs[name].peak_bytes / 1e6:.0f}"]
        rows.append(
            [
                name,
                f"{perplexities[name]:.1f}",
                compiling,
                *sizes,
                f"{seconds * 1e3:.0f}",
                *training,
            ]
        )
    header = ["model", "perplexity", "from compiling", "file, MB", "resident, MB", "load, ms"]
    return table([*header, "training, s", "training, MB"], rows)


def speed_table(seconds: dict[Key, float], tokens: int) -> str:
    rows = []
    for name, kernel in dict.fromkeys(key[:2] for key in seconds):
        taken = [seconds.get((name, kernel, call)) for call in CALLS]
        speeds = [f"{tokens / each / 1e6:.2f}" if each else "" for each in taken]
        ratio = f"{seconds[KENLM, '', 'line'] / taken[0]:.2f}" if taken[0] else ""
        rows.append([name, kernel, *speeds, ratio])
    return table(["model", "kernel", *CALLS.values(), "batch / KenLM's `score`"], rows)


def main() -> None:
    arguments = parse_arguments()
    test = list(lines_of(find_split(arguments.data, "test")))
    arguments.work.mkdir(parents=True, exist_ok=True)
    paths = {KENLM: arguments.work / "kenlm.bin"}
    paths |= {preset: arguments.work / f"{preset}.lutlm" for preset in arguments.presets}
    costs = train_all(arguments, paths)

    model = lutlm.load(paths[arguments.presets[0]])
    tokens = model.evaluate(test).tokens
    texts = dict.fromkeys(paths, test) | {KENLM: list(contenders.in_vocabulary_of(model, test))}
    by_kernel = {(KENLM, ""): contenders.kenlm_scorers(paths[KENLM], texts[KENLM])}
    for preset in arguments.presets:
        for kernel in available_kernels():
            if kernel != NUMPY_KERNEL:
                by_kernel[preset, kernel] = contenders.lutlm_scorers(paths[preset], kernel, test)
    scorers = {
        (*key, call): scorer for key, calls in by_kernel.items() for call, scorer in calls.items()
    }

    perplexities: dict[str, float] = {}
    for key, scorer in scorers.items():
        perplexity = 10 ** (-scorer() / tokens)
        if abs(perplexity / perplexities.setdefault(key[0], perplexity) - 1) > 1e-5:
            sys.exit(f"{key} disagrees with the same model's other calls; its speed means nothing.")

    report = [
        f"{describe_machine()}; {tokens:,} test tokens.",
        model_table(paths, texts, costs, perplexities),
        "Millions of tokens a second, on one thread:",
        speed_table(time_in_turn(scorers, arguments.rounds), tokens),
    ]
    publish(report, arguments.work / "results.md")


if __name__ == "__main__":
    try:
        main()
    except lutlm.LutlmError as error:
        sys.exit(f"error: {error}")
