"""Compare lutlm with the `kenlm` module on the same KenLM binaries: opening, speed and agreement.

    make benchmark-binaries DATA=path/to/ptb    # about 3 minutes

It estimates a 5-gram of train.txt, and builds a binary with each of several options of
build_binary. With --binaries it measures your own files instead.

Opening is timed with the file in the system's cache. Speeds are in millions of tokens a second on
test.txt, on one thread, and are medians of rounds in which the calls take turns. KenLM's is that of
`kenlm.Model.score`. The last column is the largest difference between the two programs' scores of
a test sentence.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import kenlm
import numpy as np

import lutlm
from benchmarks import common

# The last are a Coqui scorer's.
OPTIONS = "probing", "-v probing", "trie", "-q 8 trie", "-a 255 trie", "-a 255 -q 8 -v trie"
HEADER = ["file", "MB", "opening, s", "KenLM's", "`score_batch`", "`score`", "KenLM's"]


def parse_arguments() -> argparse.Namespace:
    parser = common.parser_for_kenlm(__doc__)
    parser.add_argument("--binaries", type=Path, nargs="+", help="measure these, and build none")
    parser.add_argument("--rounds", type=int, default=15)
    return common.parse(parser)


def built(arguments: argparse.Namespace) -> Iterator[tuple[str, Path]]:
    programs, arpa = arguments.kenlm_programs, arguments.work / "5gram.arpa"
    if not (arguments.reuse and arpa.exists()):
        common.run_lutlm("ngram", common.find_split(arguments.data, "train"), "-o", arpa)
    for number, options in enumerate(OPTIONS):
        path = arguments.work / f"{number}.bin"
        if not (arguments.reuse and path.exists()):
            common.run_measured([programs / "build_binary", *options.split(), arpa, path])
        yield f"`{options}`", path


def opened(call: Callable[[str], Any], path: Path) -> tuple[Any, str]:
    call(str(path))  # so that both find the file in the system's cache
    seconds, model = common.timed(lambda: call(str(path)))
    return model, f"{seconds:.3f}"


def row_for(name: str, path: Path, lines: list[str], rounds: int) -> list[str]:
    (theirs, their_opening), (ours, our_opening) = (
        opened(kenlm.Model, path),
        opened(lutlm.load, path),
    )
    jobs: dict[str, Callable[[], Any]] = {
        "batch": lambda: ours.score_batch(lines),
        "single": lambda: list(map(ours.score, lines)),
        "kenlm": lambda: list(map(theirs.score, lines)),
    }
    tokens = sum(len(line.split()) + 1 for line in lines)
    speeds = (f"{tokens / each / 1e6:.1f}" for each in common.time_in_turn(jobs, rounds).values())
    difference = np.abs(jobs["batch"]() - jobs["kenlm"]()).max()
    size = f"{path.stat().st_size / 1e6:,.0f}"
    return [name, size, our_opening, their_opening, *speeds, f"{difference:g}"]


def main() -> None:
    arguments = parse_arguments()
    lines = list(common.lines_of(common.find_split(arguments.data, "test")))
    files = [(path.name, path) for path in arguments.binaries or ()] or list(built(arguments))
    rows = [row_for(name, path, lines, arguments.rounds) for name, path in files]
    parts = [common.describe_machine(), common.table([*HEADER, "largest difference"], rows)]
    common.publish(parts, arguments.work / "binaries.md")


if __name__ == "__main__":
    common.run(main)
