"""Compare lutlm with KenLM's 5-gram: perplexity, size, building, speed and memory.

    make benchmark DATA=path/to/ptb OPTIONS="--models fast default 3-mb"
    make benchmark DATA=path/to/novels
    make benchmark DATA=path/to/books OPTIONS="--no-trie"    # 16 minutes, and 5 GB for KenLM

It writes results.md and plot.svg in --work. The make target first builds KenLM 0.3.0, which on
Debian needs libboost-{program-options,system,thread,test}-dev, zlib1g-dev, libbz2-dev and
liblzma-dev.

Data. The folder has train.txt, valid.txt and test.txt, which may be compressed. The manual uses:
  - Penn Treebank, in Mikolov's version: 0.9 million words, and a vocabulary of 10,000.
  - The novels: 98 of the Computational Stylistics Group's 100 English novels, in upper case, with
    13.7 million words and a vocabulary of 30,000. LibriSpeech's test sets read from the other two.
  - The books: Project Gutenberg's, in upper case, with 103 million words and a vocabulary of
    65,000. The test text is from books that training never sees.
KenLM gets the same text and vocabulary. lmplz refuses <unk>, so for it all unknown words become
one ordinary word.

Models. The presets are as they come, with one seed, and are measured after compiling. A taught
model's teacher is `best`, whose training is not counted. The state is reset at each sentence,
except in `best-carried`, whose perplexity therefore does not compare with the others'.

Building is the CPU time from text to file; for KenLM, that of lmplz and build_binary together.
"From compiling" is the change in validation perplexity from the trained network to its tables.

Speed is on one thread, from Python strings to scores. The headline figure is lutlm's `score_batch`
over the probing model's `score`, which is KenLM's fastest call. Word by word, `step` stands beside
`BaseScore`, and `step_batch` takes 64 states at once. Every call and kernel must first give the
same perplexity. The calls then take turns for up to --rounds rounds, each timed straight after an
untimed pass, and the tables have the medians.

Resident memory is a fresh process's growth from loading the model and scoring the test set. KenLM
only maps its file, while lutlm checks the checksum and lays the weights out, which its load time
shows.

Caveats. On a virtual machine, neighbours that share the cache move either side's speed by a third
or more, and the ratio of building times moves by a fifth from run to run. The default model mostly
waits for rows and deep nodes that have left the second-level cache, which is why AVX-512 gains
little, and why a larger model is slower. The feedback models spend half of their time on products
and softmaxes and little on any one other thing, so tuning their kernels cannot gain much.
"""

from __future__ import annotations

import argparse
import functools
import json
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import lutlm
from benchmarks import common
from benchmarks.common import Cost, find_split, lines_of, table
from benchmarks.support import contenders, entrants
from benchmarks.support.contenders import CALLS, Scorer
from lutlm.core.runtime import available_kernels

PROBING, TRIE = "KenLM 5-gram, probing", "KenLM 5-gram, trie"
LOADS, CONTEXTS = 5, 100
THREADED_TOKENS = 1_000_000


@dataclass
class Entrant:
    name: str
    path: Path
    cost: Cost
    lines: list[str]
    scorers: dict[tuple[str, str], Scorer]  # by kernel and call
    perplexity: float = 0.0
    speeds: dict[tuple[str, str], float] = field(default_factory=dict)  # tokens a second

    @property
    def is_kenlm(self) -> bool:
        return self.name in (PROBING, TRIE)

    @property
    def kernels(self) -> list[str]:
        return list(dict.fromkeys(kernel for kernel, _ in self.scorers))

    def best_speed(self, kernel: str) -> float:
        return self.speeds["", "line"] if self.is_kenlm else self.speeds[kernel, "batch"]


def parse_arguments() -> argparse.Namespace:
    parser = common.parser_for_kenlm(__doc__)
    parser.add_argument(
        "--models", nargs="+", choices=entrants.COMMANDS, default=["fast", "default"]
    )
    parser.add_argument("--kernels", nargs="+", help="by default, all that use vectors")
    parser.add_argument("--no-trie", action="store_true", help="leave KenLM's trie out")
    parser.add_argument("--rounds", type=int, default=15)
    arguments = common.parse(parser)
    arguments.kernels = arguments.kernels or available_kernels()[:-2] or ["plain"]
    return arguments


def enter_all(arguments: argparse.Namespace, test: list[str]) -> list[Entrant]:
    data, work, ours = arguments.data, arguments.work, []
    for name in arguments.models:
        cost, path = entrants.train(name, data, work, arguments.reuse), entrants.path_of(name, work)
        scorers = {
            (kernel, call): scorer
            for kernel in arguments.kernels
            for call, scorer in contenders.lutlm_scorers(path, kernel, test).items()
        }
        ours.append(Entrant(f"`{entrants.COMMANDS[name]}`", path, cost, test, scorers))
    model, paths = lutlm.load(ours[0].path), [work / "kenlm.bin", work / "kenlm-trie.bin"]
    paths = paths[: 1 if arguments.no_trie else 2]
    text = contenders.in_vocabulary_of(model, lines_of(find_split(data, "train")))
    build = functools.partial(contenders.train_kenlm, text, arguments.kenlm_programs, *paths)
    costs = common.remembered(work / "kenlm.json", arguments.reuse, build)
    lines, theirs = list(contenders.in_vocabulary_of(model, test)), []
    for name, path, cost in zip((PROBING, TRIE), paths, costs, strict=False):
        calls = contenders.kenlm_scorers(path, lines)
        theirs.append(Entrant(name, path, cost, lines, {("", c): job for c, job in calls.items()}))
    return theirs + ours


def measure(everyone: list[Entrant], test: Path, tokens: int, rounds: int) -> None:
    for each in everyone:
        found = [10 ** (-scorer() / tokens) for scorer in each.scorers.values()]
        if max(found) > min(found) * (1 + 1e-5):
            sys.exit(f"The calls of {each.name} disagree; their speeds mean nothing.")
        # Only `perplexity` carries a model's state from line to line.
        each.perplexity = found[0] if each.is_kenlm else lutlm.load(each.path).perplexity(test)
    jobs = {(n, key): job for n, each in enumerate(everyone) for key, job in each.scorers.items()}
    for (number, key), seconds in common.time_in_turn(jobs, rounds, enough_seconds=1).items():
        everyone[number].speeds[key] = tokens / seconds


def headline_table(everyone: list[Entrant], kernels: list[str]) -> str:
    rows = []
    for each in everyone:
        ratios = (f"{each.best_speed(k) / everyone[0].best_speed(k):.2f}×" for k in kernels)
        size = f"{each.path.stat().st_size / 1e6:.1f} MB"
        rows.append(
            [each.name, f"{each.perplexity:.1f}", size, f"{each.cost.cpu_seconds:,.0f} s", *ratios]
        )
    return table(
        ["model", "perplexity", "file", "building", *(f"speed, {k}" for k in kernels)], rows
    )


def ratio_table(everyone: list[Entrant], kernels: list[str]) -> str:
    """Each as a multiple of the probing model's."""
    peer, rows = everyone[0], []
    for each in (each for each in everyone if not each.is_kenlm):
        perplexity, size = (
            each.perplexity / peer.perplexity,
            each.path.stat().st_size / peer.path.stat().st_size,
        )
        speeds = (f"{each.best_speed(k) / peer.best_speed(k):.2f}" for k in kernels)
        building = each.cost.cpu_seconds / peer.cost.cpu_seconds
        rows.append([each.name, f"{perplexity:.3f}", *speeds, f"{size:.3f}", f"{building:.2f}"])
    return table(
        ["model", "perplexity", *(f"speed, {k}" for k in kernels), "file", "building"], rows
    )


def walking_table(everyone: list[Entrant], rounds: int) -> str:
    def row(entrant: Entrant) -> list[str]:
        model = lutlm.load(entrant.path)
        states = [
            model.state_after(line[: len(line) // 2].rpartition(" ")[0])
            for line in entrant.lines[:CONTEXTS]
        ]
        drawn = sum(len(model.sample(seed).split()) + 1 for seed in range(CONTEXTS))
        jobs = {
            "top": lambda: [model.top(state, 10) for state in states],
            "sample": lambda: [model.sample(seed) for seed in range(CONTEXTS)],
            "distribution": lambda: [model.distribution(state)[0] for state in states],
        }
        seconds = common.time_in_turn(jobs, rounds, enough_seconds=0.3).values()
        counts = len(states), drawn, len(states)
        return [entrant.name, *(f"{1e6 * s / n:.1f}" for s, n in zip(seconds, counts, strict=True))]

    rows = [row(each) for each in everyone if not each.is_kenlm]
    return table(["microseconds", "`top`, 10 tokens", "`sample`, a token", "`distribution`"], rows)


def cost_table(everyone: list[Entrant]) -> str:
    rows = []
    for each in everyone:
        seconds, resident = footprint(each)
        compiling = ""
        if not each.is_kenlm:
            compiling = f"{common.change_from_compiling(lutlm.load(each.path)):+.2%}"
        cost = each.cost
        numbers = (
            resident / 1e6,
            seconds * 1e3,
            cost.seconds,
            cost.cpu_seconds,
            cost.peak_bytes / 1e6,
        )
        rows.append([each.name, compiling, *(f"{number:,.0f}" for number in numbers)])
    header = ["model", "from compiling", "resident, MB", "load, ms"]
    return table([*header, "training, s", "its CPU time, s", "its peak, MB"], rows)


def footprint(entrant: Entrant) -> tuple[float, float]:
    text = contenders.write_lines(entrant.lines, entrant.path.with_suffix(".test"))
    library = "kenlm" if entrant.is_kenlm else "lutlm"
    command = [
        sys.executable,
        "-m",
        "benchmarks.support.footprint",
        library,
        str(entrant.path),
        str(text),
    ]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(LOADS)]
    seconds, resident = (statistics.median(run[k] for run in runs) for k in ("seconds", "bytes"))
    return seconds, resident


def speed_table(everyone: list[Entrant]) -> str:
    rows = []
    for each in everyone:
        for kernel in each.kernels:
            speeds = (each.speeds.get((kernel, call)) for call in CALLS)
            rows.append([each.name, kernel, *(f"{s / 1e6:.2f}" if s else "" for s in speeds)])
    return table(["model", "kernel", *CALLS.values()], rows)


def whole_runs(entrant: Entrant, work: Path, tokens: int, rounds: int) -> str:
    model, lines = lutlm.load(entrant.path), entrant.lines * (1 + THREADED_TOKENS // tokens)
    text = contenders.write_lines(entrant.lines[:1], work / "line.txt")
    command = [sys.executable, "-m", "lutlm", "score", str(entrant.path), str(text)]
    # As after `pip install`, which compiles the modules.
    environment = os.environ | {"PYTHONPYCACHEPREFIX": str(work), "PYTHONDONTWRITEBYTECODE": ""}
    jobs = {
        "one": lambda: model.score_batch(lines),
        "two": lambda: model.score_batch(lines, threads=2),
        "command": lambda: subprocess.check_output(command, env=environment),
    }
    seconds = common.time_in_turn(jobs, rounds, enough_seconds=2)
    return (
        f"With {entrant.name}, two threads are {seconds['one'] / seconds['two']:.2f} times as fast "
        f"as one, and `lutlm score` on one line takes {seconds['command']:.2f} s."
    )


def main() -> None:
    arguments = parse_arguments()
    from benchmarks.support import plot  # so that `--help` needs no matplotlib

    work, test = arguments.work, find_split(arguments.data, "test")
    everyone = enter_all(arguments, list(lines_of(test)))
    first_of_ours = next(each for each in everyone if not each.is_kenlm)
    tokens = lutlm.load(first_of_ours.path).evaluate(test).tokens
    measure(everyone, test, tokens, arguments.rounds)
    report = [
        f"{common.describe_machine()}; {tokens:,} test tokens.",
        headline_table(everyone, arguments.kernels),
        ratio_table(everyone, arguments.kernels),
        walking_table(everyone, arguments.rounds),
        "Millions of tokens a second, on one thread:",
        speed_table(everyone),
        whole_runs(first_of_ours, work, tokens, arguments.rounds),
        cost_table(everyone),
    ]
    common.publish(report, work / "results.md")
    points = [
        plot.Point(
            f"{e.name.strip('`')} ({e.cost.cpu_seconds:.0f} s)",
            e.best_speed(arguments.kernels[-1]),
            e.perplexity,
            e.is_kenlm,
        )
        for e in everyone
    ]
    plot.draw(points, work / "plot.svg")


if __name__ == "__main__":
    common.run(main)
