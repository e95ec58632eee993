"""A small automaton for a model with too many states to list: state merging on its samples."""

from __future__ import annotations

import contextlib
import dataclasses
import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lutlm.automata import merging
from lutlm.automata.extraction import extract
from lutlm.automata.graph import Floats, Indices, log, sum_by
from lutlm.automata.merging import Fit, Ids
from lutlm.automata.probabilistic import Automaton
from lutlm.automata.walkers import with_end_last
from lutlm.errors import BudgetError, TooLargeError, require_at_least
from lutlm.model import DEFAULT_MAX_TOKENS, LanguageModel

DEFAULT_SAMPLE_TOKENS = 500_000
_EXACT_BUDGET = 10_000
_STREAMS = 64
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
    model: LanguageModel, states: int, *, tokens: int = DEFAULT_SAMPLE_TOKENS, seed: int = 0
) -> Approximation:
    """A deterministic automaton of at most `states` states, from a sample of about `tokens`."""
    require_at_least("The number of states", states, 1)
    require_at_least("The number of tokens", tokens, 100)
    require_at_least("The seed", seed, 0)
    with contextlib.suppress(BudgetError, TooLargeError):
        whole = extract(model, budget=max(_EXACT_BUDGET, states))
        if whole.states <= states:
            return Approximation(whole, True, 0.0, 0.0, 0)

    lexicon, size = with_end_last(model._lexicon), len(model.vocabulary)
    sampler = _Sampler(model, np.array([model._lexicon.ids[token] for token in lexicon.tokens]))
    fitting, choosing, measuring = np.random.SeedSequence(seed).spawn(3)
    fit = merging.fit_best(
        sampler.ids(tokens, fitting), sampler.ids(tokens // 5, choosing), size, states
    )
    # The same strings again, for the model's whole predictions in place of the tokens it drew.
    expected = np.zeros_like(fit.counts)
    for _, visited, predictions in sampler.beside(fit, tokens, fitting):
        for state, prediction in zip(visited.tolist(), predictions, strict=True):
            expected[state] += prediction
    fit = dataclasses.replace(fit, counts=expected, smoothing=_SMOOTHING)
    divergence, error, measured = _measure(fit, sampler.beside(fit, tokens // 5, measuring))
    record = {"divergence": divergence, "standard_error": error, "tokens": measured}
    automaton = Automaton._recorded(fit.graph(lexicon), {"approximation": record})
    return Approximation(automaton, False, divergence, error, measured)


@dataclass(frozen=True)
class _Sampler:
    """Draws many strings side by side. The same seed draws the same strings."""

    model: LanguageModel
    own_ids: Indices  # the model's id for each of the automaton's tokens

    def ids(self, tokens: int, seed: np.random.SeedSequence) -> Ids:
        strings, drawn = array("q"), array("q")
        for numbers, _, choices in self._rounds(tokens, seed):
            strings.extend(numbers.tolist())
            drawn.extend(choices.tolist())
        return np.asarray(drawn)[np.argsort(strings, kind="stable")].astype(np.int32)

    def beside(
        self, fit: Fit, tokens: int, seed: np.random.SeedSequence
    ) -> Iterator[tuple[Indices, Indices, Floats]]:
        """For each round: the strings' numbers, the automaton's states, the model's predictions."""
        current: dict[int, int] = {}
        for numbers, predictions, choices in self._rounds(tokens, seed):
            states = np.array([current.get(number, 0) for number in numbers.tolist()])
            yield numbers, states, predictions
            targets = fit.transitions[states, choices]
            current = dict(zip(numbers.tolist(), targets.tolist(), strict=True))

    def _rounds(
        self, tokens: int, seed: np.random.SeedSequence
    ) -> Iterator[tuple[Indices, Floats, Indices]]:
        """Every string that is begun is finished, or the long ones would be too few."""
        model, random, end = self.model, np.random.default_rng(seed), len(self.own_ids) - 1
        streams, begun = [(number, 0, model.start()) for number in range(_STREAMS)], _STREAMS
        while streams:
            predictions = np.array([model.distribution(state) for _, _, state in streams])
            predictions = predictions[:, self.own_ids]
            totals = predictions.cumsum(axis=1)
            choices = (totals[:, :-1] <= (random.random(len(totals)) * totals[:, -1])[:, None]).sum(
                1
            )
            choices[[length == DEFAULT_MAX_TOKENS for _, length, _ in streams]] = end
            yield np.array([number for number, _, _ in streams]), predictions, choices
            tokens -= len(streams)
            following = []
            for (number, length, state), choice in zip(streams, choices.tolist(), strict=True):
                if choice != end:
                    following.append(
                        (number, length + 1, model._follow(state, self.own_ids[choice]))
                    )
                elif tokens > 0:
                    following.append((begun, 0, model.start()))
                    begun += 1
            streams = following


def _measure(
    fit: Fit, rounds: Iterator[tuple[Indices, Indices, Floats]]
) -> tuple[float, float, int]:
    """The mean divergence over tokens, its standard error over strings, and the count of tokens."""
    logs, numbers, divergences = log(fit.probabilities()), [], []
    for strings, states, predictions in rounds:
        own_logs = log(np.where(predictions > 0, predictions, 1))
        numbers.append(strings)
        divergences.append((predictions * (own_logs - logs[states])).sum(axis=1))
    strings, each = np.concatenate(numbers), np.concatenate(divergences)
    excess = sum_by(strings, each - each.mean(), 0)
    return float(each.mean()), math.sqrt(excess @ excess) / len(each), len(each)
