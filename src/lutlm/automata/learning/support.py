"""Which tokens a model allows after which prefixes, so that an approximation can forbid the rest.

Samples cannot tell: they miss rare prefixes, and to forbid what follows one makes the divergence
infinite. So the support is learnt as an automaton of its own, from unlikely prefixes too.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from lutlm.automata.learning.lstar import Learner, support_gaps
from lutlm.automata.learning.merging import states_along
from lutlm.automata.learning.oracle import Oracle
from lutlm.support.arrays import Flags, Indices
from lutlm.text.id_arrays import Ids

_MOST_STATES = 500
_QUERIES_PER_TOKEN = 5
_ENOUGH_SIGHTINGS = 100  # of a symbol, to know what may follow it


@dataclass(frozen=True)
class Support:
    table: Indices
    allowed: Flags
    exact: bool  # or else it allows more than the model does

    def allowed_in(self, table: Indices) -> Flags:
        """For each state of another table, what is allowed after any prefix that reaches it."""
        allowed, pairs, seen = np.zeros(table.shape, bool), [0], {0}
        for pair in pairs:
            state, own = divmod(pair, len(self.table))
            allowed[state] |= self.allowed[own]
            targets = (table[state] * len(self.table) + self.table[own])[self.allowed[own]]
            pairs.extend(new := set(targets.tolist()) - seen)
            seen |= new
        return allowed

    def imposed_on(self, table: Indices, ids: Ids, most_states: int) -> Indices:
        """A table like the other, in which each state goes with just one state of the support."""
        visits = np.zeros((len(table), len(self.table)))
        np.add.at(visits, (states_along(table, ids), states_along(self.table, ids)), 1)
        leaders = visits.argmax(axis=0)
        busiest = np.argsort(-visits.max(axis=1), kind="stable").tolist()
        wanted = [
            (0 if most_states > len(self.table) else int(leaders[0]), 0),  # the start
            *((int(leader), own) for own, leader in enumerate(leaders)),
            *((state, int(visits[state].argmax())) for state in busiest),
        ]
        states, owns = np.array(list(dict.fromkeys(wanted))[:most_states]).T
        numbers = np.full(visits.shape, -1)
        numbers[states, owns] = np.arange(len(states))
        numbers = np.where(numbers < 0, numbers[leaders, np.arange(len(leaders))], numbers)
        imposed = numbers[table[states], self.table[owns]]
        imposed[:, -1] = 0
        return np.asarray(imposed)


def support_of(oracle: Oracle, tokens: int, random: np.random.Generator) -> Support:
    learner = Learner(oracle, support_gaps, 0, _MOST_STATES, _QUERIES_PER_TOKEN * tokens)
    if learner.converges(tokens, random):
        return Support(learner.transitions().clip(0), learner.predictions() > 0, True)
    oracle.probes([()], tokens, min(tokens, _MOST_STATES), random)
    return _by_last_symbol(oracle)


def _by_last_symbol(oracle: Oracle) -> Support:
    """State 0 is the start, state 1 follows any rare symbol, and each other follows one symbol."""
    sightings = Counter[int]()
    following = defaultdict[int, Flags](lambda: np.zeros(oracle.symbols + 1, bool))
    for prefix in oracle.prefixes():
        for symbol, longer in prefix.longer.items():
            sightings[symbol] += 1
            following[symbol] |= longer.prediction > 0
    common = [symbol for symbol, count in sightings.items() if count >= _ENOUGH_SIGHTINGS]
    targets = np.ones(oracle.symbols + 1, np.int64)
    targets[common], targets[-1] = 2 + np.arange(len(common)), 0
    first = oracle.root.prediction > 0
    anything = np.any([first, *following.values()], axis=0)
    allowed = np.array([first, anything, *(following[symbol] for symbol in common)])
    return Support(np.broadcast_to(targets, allowed.shape), allowed, False)
