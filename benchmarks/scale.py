"""Measure training on more threads and more processes, and training on to a new domain.

    make benchmark-scale DATA=path/to/novels OPTIONS="--new-domain BOOK"

It trains `default` once in each way, and says whether the file is the same as on one thread. Two
processes pay for starting PyTorch, and each reads the text and grows the tree itself. The last row
shows how well the machine itself runs two things at once; its speed can drift by a fifth.

The text of --new-domain is split by lines into 90%, 5% and 5%. The model trains on with
--start-from on the first part, and the perplexity before and after is on the last.
"""

from __future__ import annotations

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lutlm
from benchmarks import common
from benchmarks.common import find_split, table
from benchmarks.corpora import split_up

# Two runs that share nothing show what the machine itself gains from a second core.
BESIDE_ANOTHER = "one thread, beside another such run"


def parse_arguments() -> argparse.Namespace:
    parser = common.parser_with_work(__doc__)
    parser.add_argument("data", type=Path, help="a folder with train.*, valid.* and test.*")
    parser.add_argument("--new-domain", type=Path, help="text to adapt the `default` model to")
    return common.parse(parser)


def sharing_table(data: Path, work: Path) -> str:
    train, valid, test = (find_split(data, name) for name in ("train", "valid", "test"))
    alone = [sys.executable, "-m", "lutlm"]
    pair = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--nproc-per-node=2",
        "-m",
        "lutlm",
    ]
    runs = {
        "one thread": (alone, "1"),
        "two threads": (alone, "2"),
        "two processes, of one thread each": (pair, "1"),
        BESIDE_ANOTHER: (alone, "1"),
    }
    path, rows, first = work / "scale.lutlm", [], None
    for name, (launch, threads) in runs.items():
        command = [*launch, "train", train, "--valid", valid, "--threads", threads, "-o"]
        with ThreadPoolExecutor() as pool:
            outputs = [path, work / "beside.lutlm"] if name == BESIDE_ANOTHER else [path]
            cost, *_ = pool.map(common.run_measured, [[*command, each] for each in outputs])
        first = first or (cost.seconds, path.read_bytes())
        numbers = (
            f"{each:,.0f}" for each in (cost.seconds, cost.cpu_seconds, cost.peak_bytes / 1e6)
        )
        is_same = "yes" if path.read_bytes() == first[1] else "no"
        rows.append(
            [
                name,
                *numbers,
                f"{first[0] / cost.seconds:.2f}×",
                f"{lutlm.load(path).perplexity(test):.1f}",
                is_same,
            ]
        )
    return table(
        [
            "`default` on",
            "seconds",
            "CPU time, s",
            "peak, MB",
            "speed",
            "perplexity",
            "the same file",
        ],
        rows,
    )


def adaptation_table(base: Path, text: Path, work: Path) -> str:
    train, valid, test = split_up(text, work)
    adapted = work / "adapted.lutlm"
    cost = common.train_lutlm(train, valid, "default", adapted, "--start-from", base)
    before, after = (f"{lutlm.load(each).perplexity(test):.1f}" for each in (base, adapted))
    tokens = lutlm.load(adapted).info()["training"]["tokens"]
    header = ["new tokens", "CPU time, s", "perplexity before", "after"]
    return table(header, [[f"{tokens:,}", f"{cost.cpu_seconds:.0f}", before, after]])


def main() -> None:
    arguments = parse_arguments()
    data, work = arguments.data, arguments.work
    report = [f"{common.describe_machine()}.", sharing_table(data, work)]
    if arguments.new_domain:
        base = common.trained_assembly(data, work, arguments.reuse)
        report.append(adaptation_table(base, arguments.new_domain, work))
    common.publish(report, work / "scale.md")


if __name__ == "__main__":
    common.run(main)
