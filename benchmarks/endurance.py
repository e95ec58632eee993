"""Measure memory over long use, time on huge lines, and how soon Ctrl-C is heard.

    make benchmark-endurance DATA=test.txt MODELS="news.lutlm 5-gram.lutlm"

Each model scores the text again and again, for 100 million tokens by `score_batch` and 10 million
by `step`. The growth of resident memory is counted from after the first pass, which fills the
caches. It then scores the text repeated as one line, of 25 MB and of 100 MB. "Ctrl-C" is the
longest of eight waits, for signals that are sent at several moments into calls on the longer line.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import signal
import time
from collections.abc import Callable
from pathlib import Path

import lutlm
from benchmarks import common
from benchmarks.common import describe_machine, lines_of, table
from benchmarks.support.footprint import resident_bytes

SCORED_TOKENS, STEPS = 100_000_000, 10_000_000
LINE_MEGABYTES = 25, 100
INTERRUPT_DELAYS = 0.01, 0.1, 0.3, 0.6  # seconds into a call; the first fall in its splitting


def growth(one_pass: Callable[[], object], passes: int) -> str:
    """From after the first pass, which fills the caches."""
    one_pass()
    before = resident_bytes()
    for _ in range(passes):
        one_pass()
    return f"{(resident_bytes() - before) / 1e6:+.1f}"


def seconds_to_stop(work: Callable[[], object], delay: float) -> float:
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    due = time.perf_counter() + delay
    signal.setitimer(signal.ITIMER_REAL, delay)
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            work()
    return time.perf_counter() - due


def measure(model: lutlm.LanguageModel, lines: list[str]) -> list[str]:
    tokens = [token for line in lines for token in (*model.tokenize(line), "</s>")]

    def step_through() -> None:
        state = model.start()
        for token in tokens:
            state = model.step(state, token)[1]

    cells = [
        growth(lambda: model.score_batch(lines), -(-SCORED_TOKENS // len(tokens))),
        growth(step_through, -(-STEPS // len(tokens))),
    ]
    text = " ".join(lines) + " "
    for size in (megabytes * 10**6 for megabytes in LINE_MEGABYTES):
        line = (text * -(-size // len(text)))[:size]
        cells.append(f"{common.timed(functools.partial(model.score, line))[0]:.1f}")
    calls = lambda: model.score(line), lambda: model.score_batch([line])
    stops = itertools.starmap(seconds_to_stop, itertools.product(calls, INTERRUPT_DELAYS))
    return [*cells, f"{max(stops):.2f}"]


def main() -> None:
    parser = common.new_parser(__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    arguments = common.parse(parser)
    lines = list(lines_of(arguments.text))
    rows = [[path.stem, *measure(lutlm.load(path), lines)] for path in arguments.models]
    header = [
        "model",
        f"MB gained in {SCORED_TOKENS:,} tokens",
        f"in {STEPS:,} steps",
        *(f"a {size} MB line, s" for size in LINE_MEGABYTES),
        "Ctrl-C, s",
    ]
    print(f"{describe_machine()}.\n\n{table(header, rows)}")


if __name__ == "__main__":
    common.run(main)
