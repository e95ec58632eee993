"""Time Minsky's network beside dense NumPy, and minimisation at scale, on random automata."""

from __future__ import annotations

import multiprocessing
import resource
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from lutlm import automata, rnn
from lutlm.automata import Automaton

Result = TypeVar("Result")
ROUNDS = 5
LENGTH = 20


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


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
    table = random.integers(0, states, (states, symbols))
    model = Automaton.from_table(table, random.dirichlet(np.ones(symbols + 1), states))
    ids = random.integers(0, symbols, (4000, LENGTH))
    lines = [" ".join(map(str, string)) for string in ids]

    def build() -> rnn.ElmanNetwork:
        network = rnn.encode(model, "minsky")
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
    print("| scoring | tokens a second | against one at a time | against 128 at a time |")
    print("| --- | --- | --- | --- |")
    for name, speed in medians.items():
        ratios = (
            f"{r:,.0f}×" if r >= 1 else f"{r:.2f}×" for r in (speed / single, speed / batched)
        )
        print(f"| {name} | {speed:,.0f} | {' | '.join(ratios)} |")


def minimise_large(shape: str, states: int = 100_000, symbols: int = 20) -> tuple[int, float, int]:
    """The minimal states, the seconds, and the process's peak bytes."""
    random = np.random.default_rng(0)
    table = random.integers(0, states, (states, symbols))
    weights = random.dirichlet(np.ones(symbols + 1), states)
    if shape == "ten copies of each state":
        originals = np.arange(states) % (states // 10)
        table = table[originals] % (states // 10) + table // (states // 10) * (states // 10)
        weights = weights[originals]
    elif shape == "a ring where one state differs":  # the worst case for Moore's algorithm
        table = np.tile((np.arange(states)[:, None] + 1) % states, symbols)
        weights[1:] = weights[1]
    model = Automaton.from_table(table, weights)
    seconds, minimal = timed(lambda: automata.minimise(model))
    return minimal.states, seconds, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def report_minimisation() -> None:
    print("| 100,000 states, 20 symbols | minimal states | seconds | peak, MB |")
    print("| --- | --- | --- | --- |")
    for shape in "random", "ten copies of each state", "a ring where one state differs":
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            states, seconds, peak = fresh.submit(minimise_large, shape).result()
        print(f"| {shape} | {states:,} | {seconds:.1f} | {peak / 1e6:.0f} |")
    print()


if __name__ == "__main__":
    report_minimisation()  # first, because a child starts with its parent's peak
    report_minsky()
