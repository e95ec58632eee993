"""Compare three ways to get an automaton from the LSTMs of examples/laboratory.py.

Each way has the same budget of states and the same number of sampled tokens. Divergences are
KL(LSTM || automaton), in nats a string, and times are CPU seconds.
"""

from __future__ import annotations

import runpy
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

import lutlm
from lutlm import LanguageModel, automata
from lutlm.automata import Automaton

TOKENS = 30_000
LARGER_BUDGET = 50


def by_queries(model: LanguageModel, states: int) -> Automaton:
    return automata.learn_by_queries(model, max_states=states, tokens=TOKENS)


def by_approximating(model: LanguageModel, states: int) -> Automaton:
    return automata.approximate(model, states, tokens=TOKENS).automaton


def from_strings(model: LanguageModel, states: int) -> Automaton:
    random, lines, tokens = np.random.default_rng(0), [], 0
    while tokens < TOKENS:
        lines.append(model.sample(random))
        tokens += len(lines[-1].split()) + 1
    return automata.learn(lines, max_states=states)


METHODS: dict[str, Callable[[LanguageModel, int], Automaton]] = {
    "learn_by_queries": by_queries,
    "approximate": by_approximating,
    "learn": from_strings,
}


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def compare(network: LanguageModel, budget: int) -> list[str]:
    cells = []
    for method in METHODS.values():
        started = time.process_time()
        automaton = method(network, budget)
        seconds = time.process_time() - started
        nats = lutlm.divergence(network, automaton, seed=1).nats
        cells.append(f"{automaton.states}, {nats:.3f}, {seconds:.1f}")
    return cells


def report_networks() -> None:
    laboratory = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "laboratory.py"))
    methods = [f"`{name}`: states, nats, seconds" for name in METHODS]
    print_row("true states", "LSTM units", "budget", *methods)
    print_row(*["---"] * (3 + len(methods)))
    for states in laboratory["STATES"]:
        truth = automata.random_automaton(states, laboratory["SYMBOLS"], seed=0)
        lines = [truth.sample(seed) for seed in range(laboratory["STRINGS"])]
        for units in laboratory["UNITS"]:
            network = laboratory["train_lstm"](truth.vocabulary, lines, units)
            for budget in states, LARGER_BUDGET:
                print_row(states, units, budget, *compare(network, budget))


def report_recovery() -> None:
    truth = automata.random_automaton(50, 10, seed=0)
    hidden = lutlm.from_functions(
        truth.vocabulary,
        start=truth.start(),
        advance=lambda state, token: truth.step(state, token)[1],
        distribution=truth.distribution,
    )
    started = time.process_time()
    learnt = automata.learn_by_queries(hidden)
    seconds = time.process_time() - started
    verdict = "equivalent" if automata.equivalent(learnt, truth) else "NOT equivalent"
    print(f"\n50 states over 10 symbols: {learnt.states} states, {verdict}, in {seconds:.1f} s")


if __name__ == "__main__":
    torch.set_num_threads(1)
    report_networks()
    report_recovery()
