"""A weighted average of several models' predictions, as a `LanguageModel`."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from lutlm.core import container
from lutlm.core.guarantees import Guarantees
from lutlm.core.hooks import State, Traits, line_totals, refuse_foreign_state
from lutlm.core.model import LanguageModel
from lutlm.errors import ModelFileError, OptionError
from lutlm.mixture.components import Component, joint_vocabulary
from lutlm.mixture.composite import CompositeModel, fingerprint_of, require_shallow, stored_depth
from lutlm.mixture.scoring import mixed_scores
from lutlm.support.arrays import Floats, log, put_under
from lutlm.text.id_arrays import Ids, Stops
from lutlm.text.sources import as_text
from lutlm.text.tokenizing.tokenizers import BEGIN, UNKNOWN

_SETTINGS = "weight", "unknown_share", "band_factors"


class Mixture(CompositeModel):
    """A state is the mixture's fingerprint, and then each model's state.

    A model that finds a token impossible has nothing more to say of that sentence. Its state is
    then None, and the others share its weight.
    """

    kind = "mixture"

    def __init__(
        self,
        components: Sequence[Component],
        tuning: Mapping[str, Any] | None = None,
        checksum: bytes | None = None,
    ) -> None:
        """`tuning` is a record for `info`, and `checksum` that of the file that this came from."""
        super().__init__(components[0].vocabulary)
        self._components = list(components)
        inner = (part.model for part in components if isinstance(part.model, CompositeModel))
        self._depth = 1 + max((model._depth for model in inner), default=0)
        require_shallow(self._depth, OptionError)
        self._traits = _joint_traits([part.model._traits for part in components])
        self._tuning, self._checksum = dict(tuning or {}), checksum

    def start(self) -> State:
        return self._start

    def step(self, state: State, token: str) -> tuple[float, State]:
        states, token = self._states(state), as_text(token)
        if token == BEGIN:  # as in a line, where it is passed over
            return 0.0, state
        number = self._vocabulary.ids.get(token, self._vocabulary.unknown)
        terms, following, total_weight = [], list[State](), 0.0
        for part, own in zip(self._components, states, strict=True):
            log10_prob = -math.inf
            if own is not None:
                total_weight += (weight := part.weight_in(own))
                log10_prob, own = part.model.step(own, token)
                log10_prob += math.log10(weight) + part.log10_token_factors.item(number)
            terms.append(log10_prob)
            if log10_prob == -math.inf:
                own = part.model.start() if number == self._vocabulary.end else None
            following.append(own)
        if (total := max(terms)) > -math.inf:
            total += math.log10(sum(10 ** (term - total) for term in terms) / total_weight)
        return total, (self._fingerprint, *following)

    def distribution(self, state: State) -> Floats:
        return self._average(state, lambda model, own: model.distribution(own))

    def _log_distributions(self, states: Sequence[State]) -> Floats:
        def predict(model: LanguageModel, own: State) -> Floats:
            return np.asarray(np.exp(model._log_distributions([own])[0]))

        return log(np.array([self._average(state, predict) for state in states]))

    def _average(self, state: State, predict: Callable[[LanguageModel, State], Floats]) -> Floats:
        pairs = zip(self._components, self._states(state), strict=True)
        active = [(part, own, part.weight_in(own)) for part, own in pairs if own is not None]
        total, weights = np.zeros(len(self.vocabulary)), sum(weight for *_, weight in active)
        for part, own, weight in active:
            factors = weight / weights * (part.token_factors if part.lacking else 1)
            total += factors * predict(part.model, own)[part.ids[:-1]]
        return total

    def _score_ids(self, ids: Ids, stops: Stops, per_token: bool = False) -> Floats:
        scores = mixed_scores(self._components, ids, stops)
        return scores if per_token else line_totals(scores, stops)

    def _full_fingerprint(self) -> bytes:
        return self._fingerprint

    @cached_property
    def _fingerprint(self) -> bytes:
        if self._depth == 1 and not self._traits.wrapped:
            return container.fingerprint(self._to_contents())
        # Every level needs one, so hashing all that lies within would take cubic time.
        digest = hashlib.sha256()
        for part in self._components:
            model, settings = part.model, [getattr(part, name) for name in _SETTINGS]
            digest.update(fingerprint_of(model))
            digest.update(json.dumps(settings).encode())
        return digest.digest()[: container.FINGERPRINT_BYTES]

    @cached_property
    def _start(self) -> tuple[State, ...]:
        return self._fingerprint, *(component.model.start() for component in self._components)

    def _states(self, state: State) -> tuple[State, ...]:
        if (
            type(state) is tuple
            and len(state) == len(self._start)
            and state[0] == self._fingerprint
        ):
            return state[1:]
        refuse_foreign_state()

    def _read(self, state: State, ids: Ids) -> State:
        """Each model's own shortcut is faster, but would not notice that it had dropped out."""
        states = self._states(state)
        if self._may_drop_out or None in states:
            return super()._read(state, ids)
        pairs = zip(self._components, states, strict=True)
        return self._fingerprint, *(part.model._read(own, part.ids[ids]) for part, own in pairs)

    @cached_property
    def _may_drop_out(self) -> bool:
        """Trained models and n-grams, the kinds that forget, take any token if they have <unk>."""
        have_unknown = all(UNKNOWN in part.model.vocabulary for part in self._components)
        return not (self._traits.forgets and have_unknown)

    def _empty_context(self) -> State:
        return self._fingerprint, *(
            component.model._empty_context() for component in self._components
        )

    def _guarantees(self) -> Guarantees:
        each = [component.model._guarantees() for component in self._components]
        # A model that never drops out lends the mixture its own support, in part or in whole.
        always_active = [
            component
            for component, proven in zip(self._components, each, strict=True)
            if proven.full_support
            and (UNKNOWN in component.model._vocabulary.ids or not component.lacking)
        ]
        finite_state = all(proven.finite_state for proven in each)
        can_stop = bool(always_active) or all(proven.can_always_stop for proven in each)
        # Only a KenLM binary is mixed without being normalised first.
        is_unsure = any(proven.sums_are_sampled or not proven.normalised for proven in each)
        return Guarantees(finite_state, can_stop, bool(always_active), sums_are_sampled=is_unsure)

    def _details(self) -> dict[str, Any]:
        parts = self._components
        return {
            "weights": [part.weight for part in parts],
            "weights_follow_context": any(part.band_factors for part in parts),
            "tuning": dict(self._tuning),
            "models": {str(number): part.model.info() for number, part in enumerate(parts, 1)},
        }

    def _to_contents(self) -> container.Contents:
        """The description has `tuning`, a record that affects no score, and the list `models`.

        Each model there has its own `kind` and `description`, and the `weight`, `unknown_share` and
        `band_factors` of its `Component`. For each token, the weights are scaled to sum to 1. The
        arrays of the i-th model, counted from 0, have `i/` before their names.
        """
        arrays, models, version = self._vocabulary.to_arrays(), [], 1
        for number, component in enumerate(self._components):
            own = component.model._to_contents()
            arrays |= put_under(str(number), own.arrays)
            version = max(version, own.version)
            settings = {name: getattr(component, name) for name in _SETTINGS}
            models.append({"kind": own.kind, "description": own.description, **settings})
        description = {
            "unit": self._vocabulary.tokenizer.unit,
            "models": models,
            "tuning": self._tuning,
        }
        return container.Contents(self.kind, description, arrays, self._checksum, version)

    @classmethod
    def _from_contents(cls, contents: container.Contents) -> Mixture:
        description = contents.description
        require_shallow(stored_depth(contents), ModelFileError)
        models = [
            cls._inner(contents, str(n), each) for n, each in enumerate(description["models"])
        ]
        vocabulary = joint_vocabulary(models)
        components = [
            Component(model, vocabulary, *(entry[name] for name in _SETTINGS))
            for model, entry in zip(models, description["models"], strict=True)
        ]
        return cls(components, description["tuning"], contents.checksum)


def _joint_traits(each: Sequence[Traits]) -> Traits:
    lengths = [traits.context_length for traits in each]
    return Traits(
        carries_state=any(traits.carries_state for traits in each),
        forgets=all(traits.forgets for traits in each),
        context_length=None if None in lengths else max(filter(None, lengths), default=0),
        wrapped=any(traits.wrapped for traits in each),
    )
