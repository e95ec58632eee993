"""A model with a user's layer over it."""

from __future__ import annotations

import dataclasses
import hashlib
import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lutlm.core import container
from lutlm.core.guarantees import refuse_overflow
from lutlm.core.hooks import Ranker, Ranking, State, refuse_foreign_state
from lutlm.core.model import LanguageModel
from lutlm.mixture.cache import SMOOTHING_BY_UNIT, Cache, Context
from lutlm.mixture.composite import CompositeModel, fingerprint_of
from lutlm.mixture.layer import Layer
from lutlm.support.arrays import Floats, highest, put_under, to_utf8
from lutlm.text.id_arrays import Ids
from lutlm.text.sources import as_text
from lutlm.text.tokenizing.habits import HabitCounter
from lutlm.text.tokenizing.tokenizers import BEGIN, END, UNKNOWN
from lutlm.text.vocabulary import OUTSIDE, Vocabulary

# The rest of each boosted word that may be under way, and the probability that it is.
_Pending: TypeAlias = tuple[tuple[Context, float], ...]

_BREAK = ""  # ends a boosted word that is cut into pieces: any token that is no part of a word
_MOST_FOR_BOOSTS = 0.25
# New tokens take up to this of the model's `<unk>`, and half of it once they are seen so often.
_MOST_OF_UNKNOWN, _HALF_AT = 0.5, 50


class _Weights(NamedTuple):
    """The coefficients of the terms that add up to a token's probability."""

    model: float  # on the model's probability for it
    unigram: float  # on its count in the user's sentences
    boost: float  # on the boosts of the words that begin with it
    others: list[tuple[float, Mapping[str, float]]]  # on its value in each of these tables


class PersonalModel(CompositeModel):
    """Get one from `lutlm.personalise`.

    The user's sentences are counted and mixed in. Their unigrams take up to a tenth of each
    prediction, and a context that the user has written before takes more. New words also get a
    part of the probability of `<unk>`. Each of the user's words gains its boost at every place, and
    together they take at most a quarter. A phrase gains it as a whole, and so does a word that the
    model cuts into several tokens.

    A state is the layer's fingerprint, the model's state, the last tokens, and what is pending.
    """

    kind = "personal"

    def __init__(self, model: LanguageModel, added: Layer) -> None:
        """If the model has a layer already, this adds to it, at the cost of what is added."""
        earlier = model if isinstance(model, PersonalModel) else None
        self._model: LanguageModel = earlier._model if earlier else model
        self._depth = model._depth if isinstance(model, CompositeModel) else 0
        self._layer: Layer = earlier._layer + added if earlier else added
        self._traits = dataclasses.replace(model._traits, context_length=None)
        own = self._model._vocabulary
        sentences = list(map(own.tokenizer.split, added.sentences))
        cache = earlier._cache if earlier else Cache(SMOOTHING_BY_UNIT[own.tokenizer.unit])
        self._cache: Cache = cache.with_sentences(sentences)
        self._phrases: dict[Context, float] = dict(earlier._phrases) if earlier else {}
        for word, boost in added.words.items():
            cuts = own.tokenizer.split(word), own.tokenizer.split_later_word(word)
            ending = [_BREAK] * own.tokenizer.cuts_words
            self._phrases |= {(*tokens, *ending): boost for tokens in cuts if tokens}

        counts = self._cache.followers.get((), {})
        seen = Counter(token for phrase in self._phrases for token in phrase if token)
        new = sorted(token for token in {*counts, *seen} if token not in own.ids)
        super().__init__(self._with_spellings(model, added, new))
        self._counts = self._dense(counts)
        new_counts = np.array([counts.get(token, 0) + seen[token] for token in new])
        self._unknown_factors = _MOST_OF_UNKNOWN * new_counts / (new_counts.sum() + _HALF_AT)
        self._unknown_left = 1 - float(self._unknown_factors.sum())
        self._add_boosts()
        written = to_utf8([repr(sorted(self._layer.words.items())), *self._layer.sentences])
        digest = hashlib.sha256(b"\xff".join(written)).digest()
        self._layer_fingerprint = digest[: container.FINGERPRINT_BYTES]

    def save_layer(self, path: str | os.PathLike[str]) -> None:
        """Write the user's words and sentences alone, as JSON. `save` writes the model too."""
        self._layer.save(Path(path))

    def start(self) -> State:
        return self._layer_fingerprint, self._model.start(), (BEGIN,), ()

    def step(self, state: State, token: str) -> tuple[float, State]:
        (own, recent, pending), token = self._parts(state), as_text(token)
        if token == BEGIN:  # as in a line, where it is passed over
            return 0.0, state
        number = self._vocabulary.ids.get(token, self._vocabulary.unknown)
        if number == OUTSIDE:
            return -math.inf, state
        token, weights = self.vocabulary[number], self._weights(own, recent, pending)
        log10_prob, following = self._model.step(own, token)
        try:
            total = weights.model * 10**log10_prob * self._factor_of(number)
        except OverflowError:
            refuse_overflow()
        count, boosts = self._counts.item(number), self._boosts.item(number)
        total += weights.unigram * count + weights.boost * boosts
        total += sum(weight * table.get(token, 0) for weight, table in weights.others)
        if log10_prob == -math.inf and token != END:  # the model must be able to go on
            following = own
        begun = ((phrase, weights.boost * boost) for phrase, boost in self._starting.get(token, ()))
        pending = tuple(
            (rest[1:], weight / total)
            for rest, weight in (*pending, *begun)
            if rest[0] == token and rest[1:] and weight > 0
        )
        after = self._layer_fingerprint, following, self._cache.after(recent, token), pending
        return math.log10(total) if total else -math.inf, after

    def distribution(self, state: State) -> Floats:
        own, recent, pending = self._parts(state)
        probabilities, unknown = self._model.distribution(own), self._model._vocabulary.unknown
        spare = 0 if unknown == OUTSIDE else probabilities[unknown]
        probabilities = np.append(probabilities, spare * self._unknown_factors)
        if spare:
            probabilities[unknown] *= self._unknown_left
        weights = self._weights(own, recent, pending)
        return weights.model * probabilities + self._from_layer(weights)

    def _ranker(self, state: State) -> Ranker:
        """Among those that are likeliest by the model, or by the layer."""
        own, recent, pending = self._parts(state)
        rank, weights = self._model._ranker(own), self._weights(own, recent, pending)
        from_layer, size = self._from_layer(weights), len(self._model.vocabulary)
        if (unknown := self._model._vocabulary.unknown) != OUTSIDE:
            spare = rank(1, np.array([unknown], np.int32), 0)[0][1]
            from_layer[size:] += weights.model * spare * self._unknown_factors

        def rank_both(count: int, among: Ids, least: float) -> Ranking:
            if count < len(among):
                layer_probabilities = from_layer.take(among)
                used = np.flatnonzero(layer_probabilities > 0)
                best_by_layer = among[used[highest(layer_probabilities[used], count)]].tolist()
                known = among if among.max() < size else among[among < size]
                both = {*best_by_layer, *(token for token, _ in rank(count, known, least))}
                among = np.array(sorted(both), np.int32)
            found = dict.fromkeys(among.tolist(), 0.0)
            found.update(rank(len(among), among[among < size], 0))
            totals = [(t, weights.model * p + from_layer.item(t)) for t, p in found.items()]
            return sorted(totals, key=lambda each: -each[1])[:count]

        return rank_both

    def _read(self, state: State, ids: Ids) -> State:
        """Only the last tokens leave anything in the layer's part of a state."""
        kept = max(self._cache.smoothing.context_length, self._longest_phrase)
        if len(ids) > kept and self._model._traits.forgets:
            vocabulary, own = self._model._vocabulary, self._parts(state)[0]
            early = ids[:-kept]
            early = np.where(early < len(vocabulary.tokens), early, np.int32(vocabulary.unknown))
            state = self._layer_fingerprint, self._model._read(own, early), (), ()
            ids = ids[-kept:]
        for token in ids.tolist():
            state = self.step(state, UNKNOWN if token == OUTSIDE else self.vocabulary[token])[1]
        return state

    def _full_fingerprint(self) -> bytes:
        if self._traits.wrapped:
            return fingerprint_of(self._model) + self._layer_fingerprint
        return container.fingerprint(self._to_contents())

    def _empty_context(self) -> State:
        return self._layer_fingerprint, self._model._empty_context(), (), ()

    def _weights(self, own: State, recent: Context, pending: _Pending) -> _Weights:
        others: list[tuple[float, Mapping[str, float]]] = [
            (weight, {rest[0]: 1} if rest[0] else self._breaks(own)) for rest, weight in pending
        ]
        boost = max(0.0, 1 - sum(weight for _, weight in pending))
        left, unigram, cache = boost * (1 - self._boosted), 0.0, self._cache
        for context, fraction in cache.weights(recent):
            if context:
                others.append((left * fraction / cache.totals[context], cache.followers[context]))
            else:
                unigram = left * fraction / cache.totals[context]
            left *= 1 - fraction
        return _Weights(left, unigram, boost, others)

    def _breaks(self, own: State) -> dict[str, float]:
        """The model's prediction, given that a word has ended."""
        probabilities = self._model.distribution(own) * self._model._vocabulary.completer.closing()
        if not (total := probabilities.sum()):
            return {END: 1}
        pairs = zip(self._model.vocabulary, (probabilities / total).tolist(), strict=True)
        return {token: p for token, p in pairs if p}

    def _from_layer(self, weights: _Weights) -> Floats:
        total = weights.unigram * self._counts
        if self._boosted:
            total += weights.boost * self._boosts
        for weight, table in weights.others:
            total[self._ids_of(table)] += weight * np.fromiter(table.values(), np.float64)
        return total

    def _factor_of(self, token: int) -> float:
        """On the probability that the model gives it, or gives `<unk>` in its place."""
        if (new := token - len(self._model.vocabulary)) >= 0:
            return float(self._unknown_factors[new])
        return self._unknown_left if token == self._model._vocabulary.unknown else 1

    def _add_boosts(self) -> None:
        total = sum(sorted(self._phrases.values()))
        self._boosted = min(total, _MOST_FOR_BOOSTS)
        self._longest_phrase = max(map(len, self._phrases), default=0)
        self._starting = defaultdict[str, list[tuple[Context, float]]](list)
        for phrase, boost in sorted(self._phrases.items()):
            self._starting[phrase[0]].append((phrase, boost * self._boosted / total))
        starting = self._starting.items()
        self._boosts = self._dense({t: sum(boost for _, boost in each) for t, each in starting})

    def _with_spellings(self, model: LanguageModel, added: Layer, new: list[str]) -> Vocabulary:
        """Where the text is folded, a word that is taught keeps the spelling it is taught in."""
        vocabulary, tokenizer = self._model._vocabulary.extended(new), model._vocabulary.tokenizer
        if not tokenizer.folding or tokenizer.cuts_words:
            return vocabulary
        used, taught = (HabitCounter(tokenizer.finder, tokenizer.folding) for _ in range(2))
        for sentence in added.sentences:
            used.add(sentence)
        for word in added.words:
            taught.add(f"a {word}")
        spellings = {**used.habits(set(new)).spellings, **tokenizer.habits.spellings}
        habits = dataclasses.replace(tokenizer.habits, spellings=spellings | taught.spellings())
        return dataclasses.replace(
            vocabulary, tokenizer=dataclasses.replace(tokenizer, habits=habits)
        )

    def _ids_of(self, tokens: Iterable[str]) -> Ids:
        return np.fromiter(map(self._vocabulary.ids.__getitem__, tokens), np.int32)

    def _dense(self, values: Mapping[str, float]) -> Floats:
        dense = np.zeros(len(self.vocabulary))
        dense[self._ids_of(values)] = list(values.values())
        return dense

    def _parts(self, state: State) -> tuple[State, Context, _Pending]:
        if type(state) is tuple and len(state) == 4 and state[0] == self._layer_fingerprint:
            return state[1:]
        refuse_foreign_state()

    def _details(self) -> dict[str, Any]:
        sizes = {"words": len(self._layer.words), "sentences": len(self._layer.sentences)}
        return {"layer": sizes, "model": self._model.info()}

    def _to_contents(self) -> container.Contents:
        """The description has the `model`'s own `kind` and `description`, and the `layer`.

        The model's arrays have `model/` before their names. The layer is `Layer.to_json`'s object.
        """
        own = self._model._to_contents()
        description = {
            "unit": self._vocabulary.tokenizer.unit,
            "model": {"kind": own.kind, "description": own.description},
            "layer": self._layer.to_json(),
        }
        arrays = self._vocabulary.to_arrays() | put_under("model", own.arrays)
        return container.Contents(self.kind, description, arrays, version=2)

    @classmethod
    def _from_contents(cls, contents: container.Contents) -> PersonalModel:
        model = cls._inner(contents, "model", contents.description["model"])
        return cls(model, Layer.from_json(contents.description["layer"]))
