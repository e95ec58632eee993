"""`LanguageModel.complete`."""

from __future__ import annotations

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lutlm.completion.casing import has_capital
from lutlm.completion.context import read_context
from lutlm.completion.predictor import Predictor, Ranker
from lutlm.text.corpus import Ids
from lutlm.text.decoding import ASCII_SPACE
from lutlm.text.tokenizers import WordTokenizer
from lutlm.text.unicode_tables import to_utf8
from lutlm.text.words import opens_word, parts_sentences

_LONGEST_WORD = 100
_SPARE_WORDS = 2
# The weight of a word that the model has in another case, or without the punctuation before it.
_VARIANT = 0.01


class _Place(NamedTuple):
    """Where the word goes."""

    before: str
    typed: str  # of the word so far
    starts_sentence: bool


class Completer:
    def __init__(self, model: Predictor) -> None:
        self._model, self._words = model, model._word_list
        self._tokenizer, self._casing = model._lexicon.tokenizer, self._words.casing

    def complete(self, text: str, count: int) -> list[tuple[str, float]]:
        cuts_words, spellings = self._tokenizer.cuts_words, self._tokenizer.habits.spellings
        search = self._from_pieces if cuts_words else self._from_words
        found = defaultdict[str, float](float)
        count = min(count, _LONGEST_WORD * len(self._model._lexicon.tokens))
        for place in self._places(text) if count else ():
            for word, probability in search(place, count):
                written = self._casing.respell(
                    spellings.get(word, word), *place[1:], not cuts_words
                )
                if written and probability > 0:
                    found[written] += probability
            if found:
                break
        return sorted(found.items(), key=lambda each: (-each[1], each[0]))[:count]

    def _places(self, text: str) -> Iterator[_Place]:
        """An apostrophe or a hyphen at the end is inside a word if it can be."""
        finder, line = self._tokenizer.finder, text[-2 * _LONGEST_WORD :].rpartition("\n")[2]
        gaps, words = finder.gaps_and_words(line)
        if words and (not gaps[-1] or finder.is_joiner(gaps[-1])):
            typed = words[-1] + gaps[-1]
            if len(typed) <= _LONGEST_WORD:
                starts = len(words) == 1 or parts_sentences(gaps[-2])
                yield _Place(text[: -len(typed)], typed, starts)
        if gaps[-1] or not words:
            yield _Place(text, "", not words or parts_sentences(gaps[-1]))

    def _from_words(self, place: _Place, count: int) -> Iterator[tuple[str, float]]:
        before, lead = self._without_lead(place.before)
        rank = self._model._ranker(read_context(self._model, before)[0])
        letters = self._tokenizer.folding(place.typed)
        minds_case = bool(letters) and not place.starts_sentence
        as_typed = letters, self._casing.variants(letters)[0]
        for own_lead, lead_weight in {"": _VARIANT, lead: 1}.items():
            starting = functools.partial(self._words.starting_with, own_lead, letters)
            capital = place.starts_sentence or has_capital(letters)
            families, least = self._likeliest_families(rank, starting(capital), count, 0)
            # Inside a sentence, a small letter is seldom a slip for a capital.
            if letters and (capital or not least):
                least /= _VARIANT if minds_case else 1
                families |= self._likeliest_families(rank, starting(not capital), count, least)[0]
            members = (self._words.members_of(family) for family in sorted(families))
            alike = np.fromiter(itertools.chain.from_iterable(members), np.int32)
            for token, probability in rank(len(alike), alike, 0):
                word = self._words.word_of(token)
                is_variant = minds_case and not word.startswith(as_typed)
                yield word, probability * lead_weight * (_VARIANT if is_variant else 1)

    def _likeliest_families(
        self, rank: Ranker, tokens: Ids, count: int, least: float
    ) -> tuple[set[str], float]:
        """A word may be several tokens, whose probabilities add, so it keeps a few more.

        If it finds that many, it also gives the last token's probability, and otherwise 0.
        """
        asked = count + _SPARE_WORDS + 1
        while True:
            ranking = rank(min(asked, len(tokens)), tokens, least)
            found = {self._words.family_of(token) for token, _ in ranking}
            if len(found) >= count + _SPARE_WORDS:
                return found, ranking[-1][1]
            if len(ranking) < asked:
                return found, 0
            asked *= 3

    def _without_lead(self, before: str) -> tuple[str, str]:
        """With the word unit, punctuation that opens a word is a part of its token."""
        if isinstance(self._tokenizer, WordTokenizer):
            lead = before[max(map(before.rfind, ASCII_SPACE)) + 1 :]
            if lead and not self._tokenizer.finder.gaps_and_words(lead)[1]:
                return before[: -len(lead)], self._tokenizer.folding(lead).strip(ASCII_SPACE)
        return before, ""

    def _from_pieces(self, place: _Place, count: int) -> Iterator[tuple[str, float]]:
        model, pieces, fold = self._model, self._words.pieces, self._tokenizer.folding
        state, is_fresh = read_context(model, place.before)
        spaces = [""] if place.typed or opens_word(place.before) else [" "]
        if is_fresh:
            spaces = [" " * pieces.opens_with_space]
        elif self._tokenizer.finder.is_space(place.before[-1]):
            spaces = [" "]
        swapped, *recased = map(fold, self._casing.variants(place.typed))
        weights = dict.fromkeys(recased, 1 if place.starts_sentence else _VARIANT)
        weights |= dict.fromkeys([swapped, fold(place.typed)], 1)
        targets = {
            to_utf8([space + letters])[0]: weight
            for space in spaces
            for letters, weight in weights.items()
        }

        def follow(state: object, token: str) -> object:
            return model.step(state, token)[1]

        # Two of the words may differ only in a capital, and be offered as one.
        wanted = count if place.typed and not place.starts_sentence else 2 * count
        found = pieces.search(state, follow, model.distribution, targets, wanted)
        for word, probability in found.items():
            if word.startswith(tuple(weights)) and not (self._words.hides_digits and "0" in word):
                yield self._casing.lower(word) if fold("a") == "A" else word, probability
