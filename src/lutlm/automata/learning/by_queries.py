"""Learning a deterministic automaton from a model's next-token distributions alone."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lutlm.automata.graph import TOLERANCE
from lutlm.automata.kinds import AnyAutomaton, as_model
from lutlm.automata.learning.lstar import Learner, OutOfBudget, absolute_gaps, relative_gaps
from lutlm.automata.learning.merging import completed
from lutlm.automata.learning.oracle import Oracle, Word
from lutlm.automata.learning.refinement import Hypothesis, Sample
from lutlm.automata.learning.weighing import expected_counts, measured, warn_if_cut_off, weighed
from lutlm.automata.probabilistic import Automaton
from lutlm.errors import require_at_least
from lutlm.support.arrays import Indices
from lutlm.support.memory import require_memory
from lutlm.text.id_arrays import Ids

DEFAULT_MAX_STATES = 500
_USUAL_TOKENS = 50_000
_USUAL_CELLS = 20_000_000  # tokens times the vocabulary
_QUERIES_PER_TOKEN = 10
_BYTES_PER_QUERY = 500  # besides the prediction
_HELD_OUT_DIVISOR = 5  # the samples to choose and to measure on are this many times smaller
# Tolerances for the first drafts, as fractions of how far the predictions are from their mean.
_DRAFT_TOLERANCES = 1 / 2, 1 / 4, 1 / 8
_DRAFT_STATES = 48, 128  # twice the budget, within these limits
_OVERSHOOT = 1.3  # growing past the budget and merging back gets out of local minima
_NEARLY_AS_GOOD = 1.02
_ALLOWED_MISSES = 0.01


class _Candidate(NamedTuple):
    states: int
    divergence: float
    misses: float
    table: Indices


def learn_by_queries(
    model: AnyAutomaton,
    *,
    max_states: int = DEFAULT_MAX_STATES,
    tolerance: float = 0.0,
    tokens: int | None = None,
    seed: int = 0,
) -> Automaton:
    """The model's minimal automaton, by weighted L*, or else the nearest one that was found.

    The method is that of Weiss, Goldberg & Yahav (2019). Two prefixes share a state until some
    continuation tells them apart. It looks for one among the shortest prefixes, repetitions, random
    walks and the model's own samples, and accepts the automaton if it finds none.

    So a deterministic automaton of up to `max_states` states comes back minimal and equivalent,
    rare arcs included. That is a test and not a proof. By default, a state that shows only after
    one exact sequence of symbols may be missed if there are over about 15,000 sequences of that
    length. L* also gives up after at most ten times `tokens` queries. More `tokens` look further.

    A trained network's predictions are near each other but never equal, so L* soon runs out of
    states. It is then run on samples with coarse tolerances, and local search improves the results
    by redirecting arcs, and by copying and merging states. The automaton is tight, and each state
    predicts the mean of the model's predictions there. This suits small alphabets; with 10,000
    words, most of the model is lost. There are two ways to say where to stop, and giving both saves
    time:

    - With `max_states` alone, the result has about the lowest divergence that was found on held-out
      samples.
    - With `tolerance`, it has the fewest states found that keep 99% of the predictions within that
      of the model's probabilities. If none do, it is the nearest.

    Which strings are possible is learnt as an automaton of its own. If that fits in the states
    allowed, and at most doubles the divergence, the result forbids exactly what the model does.
    Otherwise some forbidden strings get a probability, since forbidding a possible one would make
    the divergence infinite.

    The KL divergence from the model is measured on fresh samples, and kept in the result's
    `info()["approximation"]` and in its `.lutlm` file. There `divergence` and `standard_error` are
    in nats for each token, and `divergence_per_string` estimates what `lutlm.divergence` gives.

    Args:
        model: Any model. Only its predictions are compared, never its states.
        max_states: The most states that the result may have.
        tolerance: Probabilities that differ by no more than this count as equal. With 0, they
            must be equal but for rounding. For a trained network try 0.2, or less if it is
            well trained.
        tokens: How many to test a hypothesis on, and to sample if none passes. By default
            50,000, or fewer for a vocabulary of over 400.
        seed: For the tests and the samples.
    """
    model = as_model(model)
    width = len(model.vocabulary)
    if tokens is None:
        tokens = max(100, min(_USUAL_TOKENS, _USUAL_CELLS // width))
    require_at_least("The number of states", max_states, 1)
    require_at_least("The tolerance", tolerance, 0)
    require_at_least("The number of tokens", tokens, 100)
    require_at_least("The seed", seed, 0)
    model._guarantees().require_normalised()
    queries = max(tokens, min(_QUERIES_PER_TOKEN * tokens, _USUAL_CELLS // width))
    require_memory(
        (queries + 3 * tokens) * (8 * width + _BYTES_PER_QUERY),
        f"Keeping the predictions for {tokens:,} tokens",
        "ask for fewer tokens",
    )
    oracle, random = Oracle(model), np.random.default_rng(seed)
    fresh = model._sample_ids(tokens // _HELD_OUT_DIVISOR, random)
    gaps = absolute_gaps if tolerance else relative_gaps
    learner = Learner(oracle, gaps, tolerance or TOLERANCE, max_states, queries)
    if not learner.converges(tokens, random):
        table, fitting = _nearest(oracle, max_states, tolerance, tokens, random)
        return weighed(oracle, table, max_states, fitting, fresh, random)
    table, counts = learner.transitions().clip(0), learner.predictions()
    if tolerance:
        counts += expected_counts(oracle, table, model._sample_ids(tokens, random))
    return measured(oracle, table, counts, fresh)


def _nearest(
    oracle: Oracle, max_states: int, tolerance: float, tokens: int, random: np.random.Generator
) -> tuple[Indices, Ids]:
    """The best table that local search finds, and its sample in the model's own ids."""
    words = oracle.sample(tokens, random)
    warn_if_cut_off(max(map(len, words)))
    sample = Sample(oracle, words)
    held_out = Sample(oracle, oracle.sample(tokens // _HELD_OUT_DIVISOR, random))
    found: list[_Candidate] = []

    def evaluate(hypothesis: Hypothesis) -> _Candidate:
        divergence, misses = hypothesis.errors_on(held_out, tolerance)
        candidate = _Candidate(hypothesis.states, divergence, misses, hypothesis.from_state_0())
        if hypothesis.states <= max_states:
            found.append(candidate)
        return candidate

    def merge_down(hypothesis: Hypothesis, states: int) -> None:
        evaluate(hypothesis)
        while hypothesis.states > states:
            # One step ends at the budget itself.
            room = hypothesis.states - (max_states if hypothesis.states > max_states else states)
            evaluate(hypothesis := hypothesis.shrunk(min(room, max(1, hypothesis.states // 5))))

    for draft in _drafts(oracle, words, sample, max_states):
        merge_down(draft, 1)
    # Grow from the knee of the curve, where the states are the model's own and not its noise.
    knee = min(found, key=lambda candidate: candidate.divergence * candidate.states)
    hypothesis, latest, stalls = Hypothesis(knee.table, sample), knee, 0
    while hypothesis.states <= _OVERSHOOT * max_states and stalls < 3:
        if tolerance and latest.misses <= _ALLOWED_MISSES:
            break
        hypothesis = hypothesis.grown(max(1, hypothesis.states // 3))
        if (grown := evaluate(hypothesis)).divergence * _NEARLY_AS_GOOD < latest.divergence:
            latest = grown
        else:
            stalls += 1
    merge_down(hypothesis, max_states)

    least = min(candidate.divergence for candidate in found)
    good = [each for each in found if tolerance and each.misses <= _ALLOWED_MISSES]
    good = good or [each for each in found if each.divergence <= _NEARLY_AS_GOOD * least]
    best = min(good, key=lambda candidate: (candidate.states, candidate.divergence))
    return best.table, oracle.own_ids[sample.tokens].astype(np.int32)


def _drafts(
    oracle: Oracle, words: list[Word], sample: Sample, max_states: int
) -> Iterator[Hypothesis]:
    """What L* makes of the sample alone, so that no states are spent on unlikely prefixes."""
    spread = float(abs(sample.predictions - sample.background).max())
    states = int(np.clip(2 * max_states, *_DRAFT_STATES))
    for fraction in _DRAFT_TOLERANCES:
        learner = Learner(oracle, absolute_gaps, fraction * spread, states, len(sample.tokens) // 2)
        with contextlib.suppress(OutOfBudget):
            learner.agree_on(words)
        table = learner.transitions()
        table = completed(table, np.ones(table.shape))
        yield Hypothesis(table, sample).settled()
