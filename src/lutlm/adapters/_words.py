"""Scoring a word at a time, as decoders ask, whatever the model's own tokens are."""

from __future__ import annotations

import functools
from typing import NamedTuple

from lutlm.core.hooks import State
from lutlm.core.model import LanguageModel
from lutlm.ngram.backoff_model import BackoffModel
from lutlm.text.tokenizing.tokenizers import BEGIN, END, UNKNOWN, WordTokenizer

# Decoders merge hypotheses that share their last `order - 1` words. This is longer than any.
UNBOUNDED_ORDER = 1000
_CACHED_WORDS = 1 << 16


class Context(NamedTuple):
    state: State
    words: int  # how many the model has been given, counting `<s>`
    opens: bool  # no space comes before the next word, in a model that has spaces


class WordScore(NamedTuple):
    log10_prob: float
    context: Context
    length: int  # of the longest n-gram matched, or else of all that the model has read
    unknown: bool


class WordScorer:
    def __init__(self, model: LanguageModel) -> None:
        self.model, self._vocabulary = model, model._vocabulary
        tokenizer = self._vocabulary.tokenizer
        self.by_word = tokenizer == WordTokenizer()  # and so without folding
        seen = model._traits.context_length
        self.order = seen + 1 if seen is not None and self.by_word else UNBOUNDED_ORDER
        self.start = Context(model.start(), 1, tokenizer.cuts_words)
        self.empty = Context(model._empty_context(), 0, tokenizer.cuts_words)
        self._tokens_of = functools.lru_cache(_CACHED_WORDS)(self._cut)
        self._ngram = model if self.by_word and isinstance(model, BackoffModel) else None

    def __reduce__(self) -> tuple[type[WordScorer], tuple[LanguageModel]]:
        return WordScorer, (self.model,)

    def knows(self, word: str) -> bool:
        """Whether the model has the word, or every one of its tokens."""
        if word in (BEGIN, END):
            return True
        if self.by_word:
            return word in self._vocabulary.ids and word not in (UNKNOWN, "")
        tokens = self._tokens_of(word, True)
        return (
            bool(word) and UNKNOWN not in tokens and all(t in self._vocabulary.ids for t in tokens)
        )

    def score(self, context: Context, word: str) -> WordScore:
        unknown = not self.knows(word)
        if self._ngram is not None:
            log10_prob, state, length = self._ngram._look_up(context.state, word)
            return WordScore(log10_prob, Context(state, 0, False), length, unknown)
        if word == BEGIN:
            return WordScore(0.0, self.start, 1, unknown)
        log10_prob, state, length = 0.0, context.state, min(context.words + 1, self.order)
        for token in self._tokens_of(word, context.opens):
            own, state = self.model.step(state, token)
            log10_prob += own
        following = self.start if word == END else Context(state, length, False)
        return WordScore(log10_prob, following, length, unknown)

    def _cut(self, word: str, opens: bool) -> list[str]:
        if self.by_word or word == END:
            return [word]
        tokenizer = self._vocabulary.tokenizer
        return (tokenizer.split if opens else tokenizer.split_later_word)(word or UNKNOWN)
