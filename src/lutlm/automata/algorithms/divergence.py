"""The KL divergence between any two language models: exact if they are small, or else sampled."""

from __future__ import annotations

import math
import operator
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lutlm.automata.algorithms.connectivity import can_stop, reachable
from lutlm.automata.algorithms.linear import expected_visits
from lutlm.automata.graph import Graph
from lutlm.automata.kinds import AnyAutomaton, as_model
from lutlm.automata.probabilistic import Automaton
from lutlm.automata.walkers import with_end_last
from lutlm.core.hooks import DEFAULT_MAX_TOKENS, State
from lutlm.core.model import LanguageModel
from lutlm.errors import AutomatonError, LutlmWarning, NetworkError, require_at_least
from lutlm.support.arrays import Floats, Indices
from lutlm.text.tokenizing.tokenizers import UNKNOWN
from lutlm.text.vocabulary import OUTSIDE, Vocabulary

# The search for an exact answer gives up at about the cost of sampling.
_MOST_PAIRS, _MOST_PREDICTIONS, _MOST_LEVELS = 100_000, 4_000_000, 3000
_MOST_STATES_IF_FINITE, _MOST_STATES_OTHERWISE = 20_000, 2000
_STEPS_PER_STATE = 15
_PREDICTIONS_AT_ONCE = 1 << 20
_FIRST_SAMPLES = 16  # and once so many have been cut off, no more are drawn


@dataclass(frozen=True)
class Divergence:
    """KL(p || q) for each string."""

    nats: float
    standard_error: float  # 0 if it is exact
    exact: bool


_INFINITE = Divergence(math.inf, 0.0, True)  # one forbidden token proves it


def divergence(p: AnyAutomaton, q: AnyAutomaton, samples: int = 4000, seed: int = 0) -> Divergence:
    """KL(p || q) in nats: the mean of ln(p(string) / q(string)) over p's strings.

    It takes any two normalised models. Tokens are matched by name. Those that q lacks divide the
    probability of its `<unk>` evenly, or are impossible if it has none.

    The result is exact if p's prefixes reach at most 100,000 pairs of states, within 3,000 tokens.
    For that, a model other than a deterministic automaton may have 20,000 states if its form shows
    it to be finite, and otherwise 2,000. A large vocabulary lowers these limits.

    Otherwise it is estimated on `samples` strings drawn from p with `seed`. Along each string it
    adds up the divergence between the two models' whole predictions. The standard error is that of
    the mean over the strings.

    It is infinite if q forbids a token that p allows, though sampling finds that only after the
    prefixes that it draws. A model from `train` allows `<unk>`, so compare it with an automaton by
    giving the automaton as p.

    It is an error if the exact search proves that p may never stop. A sample is cut off after
    10,000 tokens, with a warning, and sampling ends early once 16 have been cut off.
    """
    require_at_least("The number of samples", operator.index(samples), 2)
    require_at_least("The seed", seed, 0)
    models = as_model(p), as_model(q)
    for model in models:
        model._guarantees().require_normalised()
    _warn_of_other_tokens(*(model._vocabulary for model in models))
    vocabulary = with_end_last(models[0]._vocabulary)
    first, second = (_Aligned(model, vocabulary) for model in models)
    return _exact(first, second) or _sampled(first, second, samples, np.random.default_rng(seed))


class _Aligned:
    """A model that predicts and reads the tokens of another vocabulary."""

    def __init__(self, model: LanguageModel, vocabulary: Vocabulary) -> None:
        self.model, self.vocabulary = model, vocabulary
        self._ids = model._vocabulary.ids_of(vocabulary.tokens).astype(np.int64)
        is_unknown = self._ids == model._vocabulary.unknown
        sharing = math.inf if model._vocabulary.unknown == OUTSIDE else max(1, is_unknown.sum())
        self._log_fractions = np.where(is_unknown, -math.log(sharing), 0)

    def logs(self, states: Sequence[State]) -> Floats:
        return self.model._log_distributions(states).take(self._ids, axis=1) + self._log_fractions

    def follow(
        self, states: Sequence[State], sources: Indices, tokens: Indices, numbers: dict[State, int]
    ) -> Indices:
        """The number of the state after each source and token. A new state gets the next one."""
        steps, which = np.unique(sources * len(self._ids) + tokens, return_inverse=True)
        sources, tokens = np.divmod(steps, len(self._ids))
        targets = self.model._advance(
            [states[n] for n in sources.tolist()], self._ids[tokens].tolist()
        )
        return np.array([numbers.setdefault(each, len(numbers)) for each in targets], int)[which]


def _between_predictions(own: Floats, other: Floats) -> Floats:
    """The divergence of each row, from logarithms."""
    gaps = np.subtract(own, other, out=np.zeros_like(own), where=own > -np.inf)
    if np.isinf(gaps).any():  # even where the probability underflows
        return np.full(len(own), np.inf)
    return np.asarray(np.einsum("ij,ij->i", np.exp(own), gaps))


class _Table:
    """As much of a model's automaton as has been asked for, within a budget."""

    def __init__(self, aligned: _Aligned) -> None:
        self._aligned, model, size = aligned, aligned.model, len(aligned.vocabulary.tokens)
        most = (
            _MOST_STATES_IF_FINITE if model._guarantees().finite_state else _MOST_STATES_OTHERWISE
        )
        if isinstance(model, Automaton) and model.is_deterministic:
            most = _MOST_PAIRS
        self._steps_left = most * _STEPS_PER_STATE
        most = min(most, 1 + _MOST_PREDICTIONS // len(model.vocabulary))
        self._states, self._numbers = [model.start()], {model.start(): 0}
        self.logs = np.zeros((min(most, 1 + _MOST_PREDICTIONS // size), size))
        self.logs[:1] = aligned.logs(self._states)
        self._targets = np.full(self.logs.shape, -1, np.int32)

    def follow(self, sources: Indices, tokens: Indices) -> Indices | None:
        """None if the budget is spent."""
        size, known = self.logs.shape[1], len(self._states)
        steps = np.unique((sources * size + tokens)[self._targets[sources, tokens] < 0])
        self._steps_left -= len(steps)
        if self._steps_left < 0:
            return None
        for first in range(0, len(steps), _MOST_STATES_OTHERWISE):
            part = np.divmod(steps[first : first + _MOST_STATES_OTHERWISE], size)
            self._targets[part] = self._aligned.follow(self._states, *part, self._numbers)
            if len(self._numbers) > len(self.logs):
                return None
        if len(self._numbers) > known:
            self._states = list(self._numbers)
            self.logs[known : len(self._states)] = self._aligned.logs(self._states[known:])
        return self._targets[sources, tokens].astype(np.int64)


def _exact(first: _Aligned, second: _Aligned) -> Divergence | None:
    """Search the pairs of states that p's prefixes reach, a level at a time."""
    tables, numbers, frontier = (_Table(first), _Table(second)), {0: 0}, np.zeros(1, np.int64)
    most_pairs = min(_MOST_PAIRS, _MOST_PREDICTIONS // len(first.vocabulary.tokens))
    levels = []
    for _ in range(_MOST_LEVELS):
        left, right = np.divmod(frontier, _MOST_PAIRS)
        own = tables[0].logs[left]
        each = _between_predictions(own, tables[1].logs[right])
        if np.isinf(each).any():
            return _INFINITE
        owners, tokens = np.nonzero(own[:, :-1] > -np.inf)
        try:
            if (left_targets := tables[0].follow(left[owners], tokens)) is None or (
                right_targets := tables[1].follow(right[owners], tokens)
            ) is None:
                return None
        except NetworkError:  # its values overflow, perhaps on strings too rare to matter
            return None
        pairs, which = np.unique(left_targets * _MOST_PAIRS + right_targets, return_inverse=True)
        known = len(numbers)
        found = np.array([numbers.setdefault(pair, len(numbers)) for pair in pairs.tolist()], int)
        arcs = known - len(frontier) + owners, tokens, found[which], np.exp(own[owners, tokens])
        levels.append((each, np.exp(own[:, -1]), *arcs))
        if len(numbers) == known:
            each, final, *parts = map(np.concatenate, zip(*levels, strict=True))
            arcs = parts[0], parts[1], parts[2], parts[3]
            return _summed(Graph.build(first.vocabulary, np.arange(known) == 0, final, arcs), each)
        if len(numbers) > most_pairs:
            return None
        frontier = pairs[found >= known]
    return None


def _summed(pairs: Graph, each: Floats) -> Divergence:
    kept = reachable(pairs)  # a weight may have underflowed
    pairs = pairs.with_states(kept)
    if not can_stop(pairs).all():
        raise AutomatonError(
            "A divergence needs a tight first model, but after some prefix it can never stop; "
            "`lutlm automaton push` conditions an automaton on stopping."
        )
    return Divergence(max(0.0, float(expected_visits(pairs) @ each[kept])), 0.0, True)


def _sampled(
    first: _Aligned, second: _Aligned, samples: int, random: np.random.Generator
) -> Divergence:
    widest = max(len(each.model.vocabulary) for each in (first, second))
    totals, cut = np.zeros(0), 0
    while len(totals) < samples and cut < _FIRST_SAMPLES:
        count = min(max(_FIRST_SAMPLES, 7 * len(totals)), 1 + _PREDICTIONS_AT_ONCE // widest)
        more, unfinished = _along_strings(first, second, min(count, samples - len(totals)), random)
        if np.isinf(more).any():
            return _INFINITE
        totals, cut = np.append(totals, more), cut + unfinished
    if cut:
        warnings.warn(
            f"{cut:,} of {len(totals):,} samples were cut off after {DEFAULT_MAX_TOKENS:,} tokens, "
            "so the divergence is too low. The first model may not be tight; `lutlm check` tells.",
            LutlmWarning,
            stacklevel=3,
        )
    error = float(totals.std(ddof=1)) / math.sqrt(len(totals))
    return Divergence(max(0.0, float(totals.mean())), error, False)


def _along_strings(
    first: _Aligned, second: _Aligned, count: int, random: np.random.Generator
) -> tuple[Floats, int]:
    """For each of some strings, the divergences of the whole predictions on its way, added up.

    That has the same mean as ln(p / q), and varies far less. Also how many were cut off.
    """
    totals, running, sides = np.zeros(count), np.arange(count), (first, second)
    states = [[side.model.start()] for side in sides]
    places = [np.zeros(count, np.int64)] * 2  # of each running string's state, among those
    for _ in range(DEFAULT_MAX_TOKENS + 1):
        own, other = (sides[n].logs(states[n])[places[n]] for n in (0, 1))
        totals[running] += (each := _between_predictions(own, other))
        sums = np.exp(own).cumsum(axis=1)
        if not sums[:, -1].all():
            raise AutomatonError(
                "After some prefix the first model allows no token at all, so it cannot be "
                "sampled; extract it exactly, and push the result."
            )
        tokens = (sums <= random.random((len(sums), 1)) * sums[:, -1:]).sum(axis=1)
        going = tokens < first.vocabulary.end
        if np.isinf(each).any() or not going.any():
            return totals, 0
        running = running[going]
        for n, side in enumerate(sides):
            numbers: dict[State, int] = {}
            places[n] = side.follow(states[n], places[n][going], tokens[going], numbers)
            states[n] = list(numbers)
    return totals, len(running)


def _warn_of_other_tokens(first: Vocabulary, second: Vocabulary) -> None:
    if first.tokenizer != second.tokenizer and {*first.tokens, UNKNOWN} != {
        *second.tokens,
        UNKNOWN,
    }:
        warnings.warn(
            f"The models cut text differently (by {first.tokenizer.unit} and by "
            f"{second.tokenizer.unit}), so this compares strings of tokens, and not texts. To "
            "compare them on a text, use `bits_per_byte` from `evaluate`.",
            LutlmWarning,
            stacklevel=3,
        )
