"""A small automaton for a model with too many states to list: state merging on its samples."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lutlm.arrays import Floats, log, sum_by
from lutlm.automata import merging
from lutlm.automata.extraction import extract
from lutlm.automata.graph import TOLERANCE
from lutlm.automata.kinds import AnyAutomaton, as_model
from lutlm.automata.probabilistic import Automaton
from lutlm.automata.walkers import DEFAULT_BUDGET, with_end_last
from lutlm.errors import AutomatonError, BudgetError, LutlmWarning, TooLargeError, require_at_least
from lutlm.model import DEFAULT_MAX_TOKENS, LanguageModel
from lutlm.text.corpus import Ids, sentence_stops

DEFAULT_SAMPLE_TOKENS = 500_000
# The model's own predictions leave nothing to smooth, but a state may yet meet a token that none
# of the samples allowed.
_SMOOTHING = 1e-3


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

    `budget` and `tolerance` are for `extract`, which is tried first.
    """
    require_at_least("The number of states", states, 1)
    require_at_least("The number of tokens", tokens, 100)
    require_at_least("The seed", seed, 0)
    model = as_model(model)
    with contextlib.suppress(AutomatonError, BudgetError, TooLargeError):
        whole = extract(model, budget=budget, tolerance=tolerance)
        if whole.states <= states:
            return Approximation(whole, True, 0.0, 0.0, 0)
    return _from_samples(model, states, tokens, np.random.default_rng(seed))


def _from_samples(
    model: LanguageModel, states: int, tokens: int, random: np.random.Generator
) -> Approximation:
    lexicon = with_end_last(model._lexicon)
    own_ids = np.array([model._lexicon.ids[token] for token in lexicon.tokens])
    renumbered = own_ids.argsort().astype(np.int32)
    fitting, choosing, fresh = (model._sample_ids(tokens // share, random) for share in (1, 5, 5))
    lengths = np.diff(sentence_stops(fitting, model._lexicon.end), prepend=0)
    if lengths.max() > DEFAULT_MAX_TOKENS:
        warnings.warn(
            f"Some samples were cut off after {DEFAULT_MAX_TOKENS:,} tokens, and those weigh "
            "most in the fit and the divergence. The model may not be tight; `lutlm check` tells.",
            LutlmWarning,
            stacklevel=3,
        )
    fit = merging.fit_best(renumbered[fitting], renumbered[choosing], len(own_ids), states)

    # The model's whole predictions are far less noisy than the tokens that it drew.
    expected, visited = np.zeros_like(fit.counts), fit.states_along(renumbered[fitting])
    for state, prediction in zip(visited.data, _predictions(model, fitting), strict=True):
        expected[state] += prediction
    fit = dataclasses.replace(fit, counts=expected[:, own_ids], smoothing=_SMOOTHING)

    logs = log(fit.probabilities()).take(renumbered, axis=1)
    visited = fit.states_along(renumbered[fresh])
    divergence, error = _measure(model, fresh, (logs[state] for state in visited))
    record = {"divergence": divergence, "standard_error": error, "tokens": len(fresh)}
    automaton = Automaton._recorded(fit.graph(lexicon), {"approximation": record})
    return Approximation(automaton, False, divergence, error, len(fresh))


def _predictions(model: LanguageModel, ids: Ids) -> Iterator[Floats]:
    state, end = model.start(), model._lexicon.end
    for token in ids.data:
        yield model.distribution(state)
        state = model.start() if token == end else model._follow(state, token)


def _measure(model: LanguageModel, ids: Ids, other_logs: Iterator[Floats]) -> tuple[float, float]:
    """The mean divergence over tokens, and its standard error, with strings as the samples."""
    pairs = zip(_predictions(model, ids), other_logs, strict=True)
    each = np.array([own @ (np.log(np.where(own > 0, own, 1)) - logs) for own, logs in pairs])
    ends = ids == model._lexicon.end
    excess = sum_by(ends.cumsum() - ends, each - each.mean(), 0)
    return max(0.0, float(each.mean())), math.sqrt(excess @ excess) / len(each)
