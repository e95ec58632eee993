"""A small automaton for a model with too many states to list: state merging on its samples."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass

import numpy as np

from lutlm.automata.algorithms.extraction import extract
from lutlm.automata.graph import TOLERANCE
from lutlm.automata.kinds import AnyAutomaton, as_model, known_graph
from lutlm.automata.learning import merging
from lutlm.automata.learning.lstar import Learner, relative_gaps
from lutlm.automata.learning.oracle import Oracle
from lutlm.automata.learning.weighing import divergence_of, warn_if_cut_off, weighed
from lutlm.automata.probabilistic import Automaton
from lutlm.automata.walkers import DEFAULT_BUDGET
from lutlm.errors import AutomatonError, BudgetError, TooLargeError, require_at_least
from lutlm.support.arrays import Indices
from lutlm.text.id_arrays import sentence_stops

DEFAULT_SAMPLE_TOKENS = 500_000
# For a short run of L*, which tells whether the model may fit in the states allowed.
_TRIAL_TOKENS = 2000
_TRIAL_CELLS = 20_000_000  # queries times the vocabulary
_TRIAL_QUERIES = 20_000
# A list of states that is this much longer than the answer is unlikely to end.
_SHORT_LIST, _LONG_LIST = 2000, 20_000


@dataclass(frozen=True)
class Approximation:
    """`divergence` is KL(model || automaton) in nats for each token, measured on fresh samples."""

    automaton: Automaton
    exact: bool  # the model's own minimal automaton was small enough
    divergence: float
    standard_error: float
    tokens: int  # how many it was measured on


def approximate(
    model: AnyAutomaton,
    states: int,
    *,
    tokens: int = DEFAULT_SAMPLE_TOKENS,
    seed: int = 0,
    budget: int = DEFAULT_BUDGET,
    tolerance: float = TOLERANCE,
) -> Approximation:
    """A deterministic automaton of at most `states` states, from a sample of about `tokens`.

    It first asks up to 20,000 queries, to see whether the model may fit in that many states. If
    so, and `extract` confirms it, that exact automaton is the answer. `extract` gets `tolerance`,
    and lists at most 20,000 + 4 * `states` states, unless `budget` is raised above its default.

    Otherwise states are merged on samples from the model, as in `learn`, and each predicts the mean
    of the model's predictions there. This suits a model that is quick to sample and has a small
    alphabet; with 10,000 words, most of the model is lost.

    `learn_by_queries` says what becomes of strings that the model forbids, and how the divergence
    is recorded. Both hold here too.
    """
    require_at_least("The number of states", states, 1)
    require_at_least("The number of tokens", tokens, 100)
    require_at_least("The seed", seed, 0)
    require_at_least("The budget", budget, 1)
    require_at_least("The tolerance", tolerance, 0)
    model = as_model(model)
    model._guarantees().require_normalised()
    oracle, random = Oracle(model), np.random.default_rng(seed)
    # Two states that are within the tolerance of a third may be twice as far from each other.
    queries = min(_TRIAL_QUERIES, _TRIAL_CELLS // len(model.vocabulary))
    learner = Learner(oracle, relative_gaps, 2 * max(tolerance, TOLERANCE), states, queries)
    graph = known_graph(model)
    listed = graph is not None and not graph.nondeterminism
    fits = not listed and learner.converges(min(_TRIAL_TOKENS, queries), random)
    if not learner.outgrown:
        if not listed and budget <= DEFAULT_BUDGET:
            may_be_finite = graph is None and oracle.states_recur()
            budget = min(budget, 4 * states + (_LONG_LIST if may_be_finite else _SHORT_LIST))
        with contextlib.suppress(AutomatonError, BudgetError, TooLargeError):
            whole = extract(model, budget=budget, tolerance=tolerance)
            if whole.states <= states:
                return Approximation(whole, True, 0.0, 0.0, 0)
    draft = learner.transitions().clip(0) if fits else None
    return _from_samples(oracle, draft, states, tokens, np.random.default_rng(seed))


def _from_samples(
    oracle: Oracle, draft: Indices | None, states: int, tokens: int, random: np.random.Generator
) -> Approximation:
    model, width = oracle.model, oracle.symbols + 1
    fitting, choosing, fresh = (
        model._sample_ids(tokens // divisor, random) for divisor in (1, 5, 5)
    )
    warn_if_cut_off(np.diff(sentence_stops(fitting, model._vocabulary.end), prepend=0).max() - 1)
    fit = merging.fit_best(oracle.renumbered(fitting), oracle.renumbered(choosing), width, states)
    tables = [fit.transitions] if draft is None else [draft, fit.transitions]
    made = (weighed(oracle, table, states, fitting, fresh, random) for table in tables)
    best = min(made, key=divergence_of)
    error = best._origin["approximation"]["standard_error"]
    return Approximation(best, False, divergence_of(best), error, len(fresh))
