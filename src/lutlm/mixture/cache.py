"""A cache model: the n-gram counts of a user's own sentences, and their weights in a mixture."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from lutlm.text.tokenizing.tokenizers import BEGIN, END

Context: TypeAlias = tuple[str, ...]

# The unigrams' highest weight, and the number of tokens at which they reach half of it.
_MOST_FOR_UNIGRAMS, _HALF_AT = 0.1, 300


class Smoothing(NamedTuple):
    """A context's weight is `max_weight * count / (count + pseudo-count)`.

    As in Witten-Bell smoothing, the pseudo-count grows with the distinct tokens that followed it.
    """

    context_length: int
    max_weight: float
    pseudo_count: float
    pseudo_count_per_type: float
    shortest: int = 1  # of the contexts that count


# Tuned on validation text. Inside a word, one occurrence says more.
SMOOTHING_BY_UNIT = {
    "word": Smoothing(2, 0.4, 2, 5),
    "text": Smoothing(2, 0.4, 2, 5),
    "subword": Smoothing(4, 0.4, 0, 1),
    "char": Smoothing(7, 0.4, 0, 1, shortest=4),
}


@dataclass(frozen=True)
class Cache:
    """Adding to it makes a new one, which shares the counts that stay as they are."""

    smoothing: Smoothing
    followers: Mapping[Context, dict[str, int]] = field(default_factory=dict)
    totals: Mapping[Context, int] = field(default_factory=dict)

    def with_sentences(self, sentences: Iterable[list[str]]) -> Cache:
        followers, totals, copied = dict(self.followers), dict(self.totals), set[Context]()
        for tokens in sentences:
            recent: Context = (BEGIN,)
            for token in *tokens, END:
                for context in (recent[first:] for first in range(len(recent) + 1)):
                    if context not in copied:
                        copied.add(context)
                        followers[context] = dict(followers.get(context, ()))
                    followers[context][token] = followers[context].get(token, 0) + 1
                    totals[context] = totals.get(context, 0) + 1
                recent = self.after(recent, token)
        return Cache(self.smoothing, followers, totals)

    def after(self, recent: Context, token: str) -> Context:
        return (BEGIN,) if token == END else (*recent, token)[-self.smoothing.context_length :]

    def weights(self, recent: Context) -> Iterator[tuple[Context, float]]:
        """From the longest context down, the fraction that each takes of the remaining weight."""
        smoothing = self.smoothing
        for context in (recent[first:] for first in range(len(recent))):
            if len(context) >= smoothing.shortest and (total := self.totals.get(context)):
                types = len(self.followers[context])
                pseudo_count = smoothing.pseudo_count + smoothing.pseudo_count_per_type * types
                yield context, smoothing.max_weight * total / (total + pseudo_count)
        if total := self.totals.get(()):
            yield (), _MOST_FOR_UNIGRAMS * total / (total + _HALF_AT)
