"""Training on more text, more words and more processes, and training on to a new domain."""

from __future__ import annotations

import argparse
import itertools
import os
import sys
from pathlib import Path
from unittest import mock

import lutlm
from benchmarks import common
from benchmarks.common import find_split, lines_of, table
from benchmarks.contenders import write_lines
from benchmarks.corpora import split_up

# Fixed, as a preset would otherwise change with the size of the corpus.
RECIPE = "streams = 128\nlearning_rate = 0.01\nepochs = 1\nvalidations = 1\n"
LARGE_VOCABULARY = 100_000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with train.*, valid.* and test.*")
    parser.add_argument(
        "--raw", type=Path, help=f"text of over {LARGE_VOCABULARY:,} distinct words"
    )
    parser.add_argument("--new-domain", type=Path, help="text to adapt the `default` model to")
    parser.add_argument("--work", type=Path, default=Path("build/benchmark"))
    parser.add_argument("--reuse", action="store_true", help="keep the `default` model in --work")
    return parser.parse_args()


def growth_table(data: Path, raw: Path | None, work: Path) -> str:
    train, valid, test = (find_split(data, name) for name in ("train", "valid", "test"))
    tenth = write_lines(itertools.islice(lines_of(train), 0, None, 10), work / "tenth.txt")
    config, path, rows = work / "scale.toml", work / "scale.lutlm", []
    config.write_text(RECIPE)
    alone = [sys.executable, "-m", "lutlm", "train"]
    pair = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    runs: dict[str, list[str | Path]] = {
        "all": [*alone, train, "--valid", valid],
        "every tenth line": [*alone, tenth, "--valid", valid],
        "the same, in two processes": [*pair, *alone[1:], tenth, "--valid", valid],
    }
    if raw:
        runs["raw text"] = [*alone, raw, "--vocabulary-size", str(LARGE_VOCABULARY)]
    for name, command in runs.items():
        with mock.patch.dict(os.environ, OMP_NUM_THREADS="1"):
            cost = common.run_measured(
                [*command, "--preset", "fast", "--config", config, "-o", path]
            )
        model = lutlm.load(path)
        sizes = model.info()["training"]["tokens"], len(model.vocabulary)
        numbers = *sizes, cost.cpu_seconds, cost.peak_bytes / 1e6
        perplexity = "" if raw in command else f"{model.perplexity(test):.1f}"
        rows.append([name, *(f"{number:,.0f}" for number in numbers), perplexity])
    return table(["text", "tokens", "vocabulary", "CPU time, s", "peak, MB", "perplexity"], rows)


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
    work.mkdir(parents=True, exist_ok=True)
    report = [f"{common.describe_machine()}.", growth_table(data, arguments.raw, work)]
    if arguments.new_domain:
        base = common.default_assembly(data, work, arguments.reuse)
        report.append(adaptation_table(base, arguments.new_domain, work))
    common.publish(report, work / "scale.md")


if __name__ == "__main__":
    try:
        main()
    except lutlm.LutlmError as error:
        sys.exit(f"error: {error}")
