"""Compare three ways to get an automaton from an LSTM.

    make benchmark-extraction    # about 4 minutes

The LSTMs are those of examples/laboratory.py, trained on random automata over 3 symbols. Each way
gets 30,000 sampled tokens, and a budget of either the true number of states or 50. "Nats" is
KL(LSTM || automaton) for each string, and times are CPU seconds on one thread.

Last, `learn_by_queries` must recover a random automaton of 50 states over 10 symbols from its
predictions alone.
"""

from __future__ import annotations

import functools
import runpy
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

import lutlm
from benchmarks import common
from lutlm import LanguageModel, automata
from lutlm.automata import Automaton, approximate, learn, learn_by_queries

TOKENS = 30_000
LARGER_BUDGET = 50


def by_queries(model: LanguageModel, states: int) -> Automaton:
    return learn_by_queries(model, max_states=states, tokens=TOKENS)


def by_approximating(model: LanguageModel, states: int) -> Automaton:
    return approximate(model, states, tokens=TOKENS).automaton


def from_strings(model: LanguageModel, states: int) -> Automaton:
    random, lines, tokens = np.random.default_rng(0), [], 0
    while tokens < TOKENS:
        lines.append(model.sample(random))
        tokens += len(lines[-1].split()) + 1
    return learn(lines, max_states=states)


METHODS: dict[str, Callable[[LanguageModel, int], Automaton]] = {
    "learn_by_queries": by_queries,
    "approximate": by_approximating,
    "learn": from_strings,
}


def compare(network: LanguageModel, budget: int) -> list[str]:
    cells = []
    for method in METHODS.values():
        job = functools.partial(method, network, budget)
        seconds, automaton = common.timed(job, time.process_time)
        nats = lutlm.divergence(network, automaton, seed=1).nats
        cells.append(f"{automaton.states}, {nats:.3f}, {seconds:.1f}")
    return cells


def report_networks() -> None:
    laboratory = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "laboratory.py"))
    methods = [f"`{name}`: states, nats, seconds" for name in METHODS]
    rows = []
    for states in laboratory["STATES"]:
        truth = automata.random_automaton(states, laboratory["SYMBOLS"], seed=0)
        lines = [truth.sample(seed) for seed in range(laboratory["STRINGS"])]
        for units in laboratory["UNITS"]:
            network = laboratory["train_lstm"](truth.vocabulary, lines, units)
            for budget in states, LARGER_BUDGET:
                rows.append([states, units, budget, *compare(network, budget)])
    print(common.table(["true states", "LSTM units", "budget", *methods], rows), flush=True)


def report_recovery() -> None:
    truth = automata.random_automaton(50, 10, seed=0)
    hidden = lutlm.from_functions(
        truth.vocabulary,
        start=truth.start(),
        advance=lambda state, token: truth.step(state, token)[1],
        distribution=truth.distribution,
    )
    seconds, learnt = common.timed(lambda: learn_by_queries(hidden), time.process_time)
    outcome = "equivalent" if automata.equivalent(learnt, truth) else "NOT equivalent"
    print(f"\n50 states over 10 symbols: {learnt.states} states, {outcome}, in {seconds:.1f} s")


def main() -> None:
    common.parse(common.new_parser(__doc__))
    torch.set_num_threads(1)
    report_networks()
    report_recovery()


if __name__ == "__main__":
    common.run(main)
