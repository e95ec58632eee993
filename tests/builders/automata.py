"""Worked examples, random automata, and references that share no code with the library."""

import itertools
import math

import numpy as np

from lutlm.automata import Automaton, WeightedAutomaton


def figure_2(a=0.9, b=0.1):
    """The shape of Svete & Cotterell's Figure 2: its strings are a b* a b* and b b*."""
    arcs = [(0, "a", 1, 0.6), (0, "b", 2, 0.4), (1, "a", 2, a), (1, "b", 1, b), (2, "b", 2, 0.7)]
    return Automaton(arcs, {2: 0.3}, unit="char")


def figure_5(loops=(0.9, 0.1), last="c"):
    """Their Figure 5, for which there is no deterministic automaton."""
    arcs = [(0, "a", 1, 0.5), (0, "a", 2, 0.5), (1, "b", 1, loops[0]), (2, "b", 2, loops[1])]
    arcs += [(1, "c", 3, 1 - loops[0]), (2, last, 3, 1 - loops[1])]
    return Automaton(arcs, [3], unit="char")


def leaky():
    arcs = [(0, "a", 1, 0.5), (0, "b", 2, 0.3), (1, "a", 1, 0.5), (2, "b", 2, 1)]
    return Automaton(arcs, {0: 0.2, 1: 0.5}, unit="char")


def from_transitions(transitions, seed=0):
    transitions = np.asarray(transitions)
    states, symbols = transitions.shape
    weights = np.random.default_rng(seed).uniform(0.1, 1, (states, symbols + 1))
    weights[:, :-1] *= transitions >= 0
    return Automaton.from_table(transitions, weights / weights.sum(1, keepdims=True))


def quadratic(states, symbols):
    q, y = np.indices((states, symbols))
    return from_transitions((q * q + q * y + 3 * y + 1) % states)


def random_deterministic(seed, states=None, symbols=None, missing=None, stopping=1.0):
    """`missing` is the share of weights that are 0. With some, it may not be tight."""
    random = np.random.default_rng(seed)
    states, symbols = states or random.integers(1, 12), symbols or random.integers(1, 5)
    weights = random.uniform(0.1, 1, (states, symbols + 1))
    weights[:, -1] *= stopping
    weights *= random.random(weights.shape) >= (0.3 * (seed % 2) if missing is None else missing)
    weights[~weights.any(axis=1), -1] = 1
    transitions = random.integers(0, states, (states, symbols))
    weights /= weights.sum(axis=1, keepdims=True)
    return Automaton.from_table(transitions, weights, start=random.integers(states))


def random_nondeterministic(seed, states=4, symbols=2, density=0.4, stopping=1.0):
    random = np.random.default_rng(seed)
    steps = random.random((states, symbols, states)) * (
        random.random((states, symbols, states)) < density
    )
    final = stopping * random.uniform(0.2, 1, states) * (random.random(states) < 0.7)
    final[~steps.any(axis=(1, 2))] = 1
    totals = steps.sum(axis=(1, 2)) + final
    initial = random.random(states) * (np.arange(states) <= seed % states)
    return from_matrices(initial / initial.sum(), steps / totals[:, None, None], final / totals)


def from_matrices(initial, steps, final, kind=Automaton):
    arcs = [(q, y, t, steps[q, y, t]) for q, y, t in np.argwhere(steps).tolist()]
    return kind(
        arcs, dict(enumerate(final)), dict(enumerate(initial)), alphabet=range(steps.shape[1])
    )


def matrices(automaton):
    """The initial vector, the weights by source, symbol and target, and the final vector."""
    steps = np.zeros((automaton.states, len(automaton.alphabet), automaton.states))
    for source, symbol, target, weight in automaton.arcs():
        steps[source, automaton.alphabet.index(symbol), target] += weight
    return automaton.initial.copy(), steps, automaton.final.copy()


def with_moved_weights(automaton, seed, factor=1.0):
    """Every string has `factor` times its weight, but no state's weights sum to 1."""
    initial, steps, final = matrices(automaton)
    potentials = np.random.default_rng(seed).uniform(0.2, 5, automaton.states)
    steps = steps * potentials / potentials[:, None, None]
    return from_matrices(
        factor * initial * potentials, steps, final / potentials, WeightedAutomaton
    )


def with_copied_states(automaton, copies, seed):
    """The same model, in which each arc goes to one of several copies of its target."""
    random, count = np.random.default_rng(seed), automaton.states
    arcs = [
        (source + copy * count, symbol, target + count * int(random.integers(copies)), weight)
        for source, symbol, target, weight in automaton.arcs()
        for copy in range(copies)
    ]
    final = dict(enumerate(np.tile(automaton.final, copies)))
    return Automaton(arcs, final, dict(enumerate(automaton.initial)), alphabet=automaton.alphabet)


def all_strings(alphabet, longest):
    lengths = range(longest + 1)
    return [s for length in lengths for s in itertools.product(alphabet, repeat=length)]


def weights_by_matrices(automaton, strings):
    initial, steps, final = matrices(automaton)
    weights = []
    for string in strings:
        vector = initial
        for symbol in string:
            vector = vector @ steps[:, automaton.alphabet.index(symbol)]
        weights.append(vector @ final)
    return np.array(weights)


def log10(weights):
    return [math.log10(weight) if weight else -math.inf for weight in weights]


def lines_of(strings):
    return [" ".join(string) for string in strings]


def probes(automaton, seed=0):
    """Every short string, and longer ones along the automaton's own arcs."""
    strings = all_strings(automaton.alphabet, 3 if len(automaton.alphabet) < 6 else 1)
    random, leaving = np.random.default_rng(seed), {}
    for source, symbol, target, _ in automaton.arcs():
        leaving.setdefault(source, []).append((symbol, target))
    for _ in range(30):
        state, string = int(automaton.initial.argmax()), []
        while state in leaving and random.random() < 0.95:
            symbol, state = leaving[state][random.integers(len(leaving[state]))]
            string.append(symbol)
        strings.append(tuple(string))
    return strings


def minimal_states(automaton):
    """Moore's refinement of a deterministic automaton's reachable states, on exact weights."""
    initial, steps, final = matrices(automaton)
    reached = set(np.flatnonzero(initial).tolist())
    for _ in range(automaton.states):
        reached |= {t for q in reached for t in np.flatnonzero(steps[q].sum(axis=0)).tolist()}
    blocks = dict.fromkeys(reached, 0)
    for _ in range(automaton.states + 1):
        signatures = {
            q: (
                final[q],
                *((y, steps[q, y, t], blocks[t]) for y, t in np.argwhere(steps[q]).tolist()),
            )
            for q in reached
        }
        distinct = list(set(signatures.values()))
        blocks = {q: distinct.index(signatures[q]) for q in reached}
    return len(distinct)
