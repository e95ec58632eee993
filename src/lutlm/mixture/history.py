"""The counts of a user's own sentences, and how much of a prediction they take."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from lutlm.text.tokenizing.tokenizers import BEGIN, END

Context: TypeAlias = tuple[str, ...]

# The most that tokens alone take, and the number of them at which they take half of that.
_MOST_FOR_TOKENS, _HALF_AT = 0.1, 300


class Trust(NamedTuple):
    """A context takes up to `most`. It leaves more to the model if many tokens have followed it."""

    context_length: int
    most: float
    doubt: float
    doubt_per_token: float
    shortest: int = 1  # of the contexts that count


# Tuned on validation text. Inside a word, one sighting says more.
TRUST_BY_UNIT = {
    "word": Trust(2, 0.4, 2, 5),
    "text": Trust(2, 0.4, 2, 5),
    "subword": Trust(4, 0.4, 0, 1),
    "char": Trust(7, 0.4, 0, 1, shortest=4),
}


@dataclass(frozen=True)
class History:
    """Adding to it makes a new one, which shares the counts that stay as they are."""

    trust: Trust
    followers: Mapping[Context, dict[str, int]] = field(default_factory=dict)
    totals: Mapping[Context, int] = field(default_factory=dict)

    def with_sentences(self, sentences: Iterable[list[str]]) -> History:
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
        return History(self.trust, followers, totals)

    def after(self, recent: Context, token: str) -> Context:
        return (BEGIN,) if token == END else (*recent, token)[-self.trust.context_length :]

    def shares(self, recent: Context) -> Iterator[tuple[Context, float]]:
        """From the longest context down, the share that each takes of what is left."""
        for context in (recent[first:] for first in range(len(recent))):
            if len(context) >= self.trust.shortest and (total := self.totals.get(context)):
                doubt = self.trust.doubt + self.trust.doubt_per_token * len(self.followers[context])
                yield context, self.trust.most * total / (total + doubt)
        if total := self.totals.get(()):
            yield (), _MOST_FOR_TOKENS * total / (total + _HALF_AT)
