"""AALpy's Alergia as a contender, with the smoothing and tuning that it lacks."""

from __future__ import annotations

import contextlib
import math
import signal
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from lutlm.automata import Automaton

END = "</s>"
# Its Markov chains merge only states entered by the same symbol, and its Mealy machines any.
KINDS = "mc", "smm"
EPSILONS = "auto", 0.005, 0.05, 0.5
SMOOTHINGS = 1e-5, 1e-4, 1e-3, 1e-2, 1e-1
MOST_SECONDS = 120  # for one setting


@contextlib.contextmanager
def time_limit(seconds: int) -> Iterator[None]:
    def give_up(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)


def learn(lines: list[str], alphabet: Sequence[str]) -> tuple[Automaton, float]:
    """The settings are chosen on a tenth of the lines. The seconds are for the final run alone."""
    held_out, rest = lines[: len(lines) // 10], lines[len(lines) // 10 :]
    tried = []
    for kind in KINDS:
        best = math.inf
        for epsilon in EPSILONS:
            try:
                with time_limit(MOST_SECONDS):
                    arcs, seconds = run(rest, kind, epsilon)
            except TimeoutError:
                break
            perplexity, smoothing = min(
                (smoothed(arcs, alphabet, share).perplexity(held_out), share)
                for share in SMOOTHINGS
            )
            tried.append((perplexity, kind, epsilon, smoothing))
            if perplexity > best and seconds > MOST_SECONDS / 4:  # the next is far slower still
                break
            best = min(best, perplexity)
    _, kind, epsilon, smoothing = min(tried, key=lambda result: result[0])
    arcs, seconds = run(lines, kind, epsilon)
    return smoothed(arcs, alphabet, smoothing), seconds


def run(
    lines: list[str], kind: str, epsilon: Any
) -> tuple[list[tuple[int, str, int, float]], float]:
    """The arcs, from start state 0, and the seconds that Alergia took."""
    from aalpy.learning_algs import run_Alergia

    strings = [
        [*(word for word in line.split() if word not in ("<s>", END)), END] for line in lines
    ]
    data = [["<s>", *s] if kind == "mc" else [("next", symbol) for symbol in s] for s in strings]
    started = time.perf_counter()
    model = run_Alergia(data, automaton_type=kind, eps=epsilon)
    seconds = time.perf_counter() - started
    states = sorted(model.states, key=lambda state: state is not model.initial_state)
    number = {state: position for position, state in enumerate(states)}
    if kind == "mc":
        moves = [(q, target.output, target, p) for q in states for target, p in q.transitions]
    else:
        moves = [
            (q, symbol, target, p) for q in states for target, symbol, p in q.transitions["next"]
        ]
    return [(number[q], symbol, number[target], p) for q, symbol, target, p in moves], seconds


def smoothed(
    arcs: list[tuple[int, str, int, float]], alphabet: Sequence[str], share: float
) -> Automaton:
    """A `share` of each state's probability is spread evenly, since one zero ruins the score."""
    column = {token: number for number, token in enumerate([*alphabet, END])}
    shape = max(max(source, target) for source, _, target, _ in arcs) + 1, len(column)
    targets, weights, arrivals = np.full(shape, -1), np.zeros(shape), np.zeros(shape)
    for source, token, target, probability in arcs:
        targets[source, column[token]], weights[source, column[token]] = target, probability
        arrivals[target, column[token]] += probability
    weights += share / len(column)
    targets = np.where(targets < 0, arrivals.argmax(axis=0), targets)[:, :-1]
    return Automaton.from_table(targets, weights / weights.sum(axis=1, keepdims=True), alphabet)
