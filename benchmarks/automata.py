"""Time minimisation at scale, and Minsky's network beside dense NumPy, on random automata.

    make benchmark-automata    # about a minute

Minimising takes three automata of 100,000 states and 20 symbols: a random one, one with ten copies
of each state, and a ring in which one state differs, which is the worst case for Moore's algorithm.
The peak is that of a whole fresh process.

Minsky's network is that of an automaton of 300 states and 26 symbols, and so has 7,800 units. lutlm
scores by running its recurrence on one thread. Dense NumPy has the same matrices, and every core.
Speeds are medians of 5 rounds, in which every way must give the automaton's own scores.
"""

from __future__ import annotations

import multiprocessing
import resource
import statistics
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import common
from benchmarks.common import table, timed
from lutlm.automata import Automaton, minimise
from lutlm.rnn import ElmanNetwork, encode

ROUNDS = 5
LENGTH = 20


def dense_scores(arrays: dict[str, Any], ids: NDArray[np.int64]) -> NDArray[np.float64]:
    """The recurrence as plain products, with a column for each string."""
    hidden, totals = np.tile(arrays["initial"][:, None], len(ids)), np.zeros(len(ids))
    for tokens in [*ids.T, np.full(len(ids), -1)]:
        odds = np.exp(arrays["output"] @ hidden)
        totals += np.log10(odds[tokens, np.arange(len(ids))] / odds.sum(axis=0))
        if tokens[0] >= 0:
            sums = arrays["recurrent"] @ hidden + arrays["input"][:, tokens]
            hidden = (sums + arrays["bias"][:, None] > 0).astype(np.float64)
    return totals


def report_minsky(states: int = 300, symbols: int = 26) -> None:
    random = np.random.default_rng(0)
    targets = random.integers(0, states, (states, symbols))
    model = Automaton.from_table(targets, random.dirichlet(np.ones(symbols + 1), states))
    ids = random.integers(0, symbols, (4000, LENGTH))
    lines = [" ".join(map(str, string)) for string in ids]

    def build() -> ElmanNetwork:
        network = encode(model, "minsky")
        network.score("")  # which sets the engine up
        return network

    seconds, network = timed(build)
    print(f"Minsky's network of {network.units:,} units builds in {seconds:.3f} s.\n")
    arrays, expected = network.to_arrays(), model.score_batch(lines)
    contenders: dict[str, Callable[[], Any]] = {
        "dense NumPy, one string at a time": lambda: dense_scores(arrays, ids[:1]),
        "dense NumPy, 128 strings at a time": lambda: dense_scores(arrays, ids[:128]),
        "`score` per line": lambda: [network.score(line) for line in lines],
        "`score_batch`": lambda: network.score_batch(lines),
    }
    speeds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, score in contenders.items():
            seconds, scores = timed(score)
            np.testing.assert_allclose(scores, expected[: len(scores)], rtol=0, atol=1e-9)
            speeds[name].append(len(scores) * (LENGTH + 1) / seconds)
    medians = {name: statistics.median(found) for name, found in speeds.items()}
    single, batched, *_ = medians.values()
    rows = []
    for name, speed in medians.items():
        ratios = speed / single, speed / batched
        rows.append(
            [name, f"{speed:,.0f}", *(f"{r:,.0f}×" if r >= 1 else f"{r:.2f}×" for r in ratios)]
        )
    header = ["scoring", "tokens a second", "against one at a time", "against 128 at a time"]
    print(table(header, rows))


def minimise_large(shape: str, states: int = 100_000, symbols: int = 20) -> tuple[int, float, int]:
    """The minimal states, the seconds, and the process's peak bytes."""
    random = np.random.default_rng(0)
    targets = random.integers(0, states, (states, symbols))
    weights = random.dirichlet(np.ones(symbols + 1), states)
    if shape == "ten copies of each state":
        originals = np.arange(states) % (states // 10)
        targets = targets[originals] % (states // 10) + targets // (states // 10) * (states // 10)
        weights = weights[originals]
    elif shape == "a ring where one state differs":  # the worst case for Moore's algorithm
        targets = np.tile((np.arange(states)[:, None] + 1) % states, symbols)
        weights[1:] = weights[1]
    model = Automaton.from_table(targets, weights)
    seconds, minimal = timed(lambda: minimise(model))
    return minimal.states, seconds, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def report_minimisation() -> None:
    rows = []
    for shape in "random", "ten copies of each state", "a ring where one state differs":
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            states, seconds, peak = fresh.submit(minimise_large, shape).result()
        rows.append([shape, f"{states:,}", f"{seconds:.1f}", f"{peak / 1e6:.0f}"])
    header = ["100,000 states, 20 symbols", "minimal states", "seconds", "peak, MB"]
    print(table(header, rows), end="\n\n")


def main() -> None:
    common.parse(common.new_parser(__doc__))
    report_minimisation()  # first, because a child starts with its parent's peak
    report_minsky()


if __name__ == "__main__":
    common.run(main)
