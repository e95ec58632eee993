"""Whole words from a model of subwords or characters, by a beam search."""

from __future__ import annotations

import bisect
import codecs
import heapq
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

import numpy as np

from lutlm.arrays import Floats, highest
from lutlm.text.corpus import Ids
from lutlm.text.lexicon import Lexicon
from lutlm.text.tokenizers import END, UNKNOWN

_MOST_PIECES = 60  # beyond those that have been typed
_HOPELESS = 0.2  # times the probability of the last word that would be offered


class _Path(NamedTuple):
    probability: float
    spelt: bytes
    target: bytes  # what it must start with
    state: Hashable  # before `token`
    token: str | None


class Pieces:
    """A vocabulary by the bytes that its tokens stand for."""

    def __init__(self, lexicon: Lexicon) -> None:
        tokenizer, self._tokens = lexicon.tokenizer, lexicon.tokens
        self._finder = tokenizer.finder
        self._bytes = [b"" if t in (END, UNKNOWN) else tokenizer.bytes_of(t) for t in self._tokens]
        self.opens_with_space = b"".join(map(tokenizer.bytes_of, tokenizer.cut("a")))[:1] == b" "
        inner = np.array(list(map(self._may_go_on, self._bytes)))
        self._inner = np.flatnonzero(inner).astype(np.int32)
        self.closing = (~inner & [token != UNKNOWN for token in self._tokens]).astype(np.float64)
        usable = (
            (piece, token)
            for token, piece in enumerate(self._bytes)
            if piece == b" " or self._may_go_on(piece.removeprefix(b" "))
        )
        entries = sorted(usable)
        self._sorted = [piece for piece, _ in entries]
        self._sorted_tokens = np.array([token for _, token in entries], np.int32)

    def search(
        self,
        state: Hashable,
        follow: Callable[[Hashable, str], Hashable],
        predict: Callable[[Hashable], Floats],
        targets: Mapping[bytes, float],
        count: int,
    ) -> dict[str, float]:
        """Words that start as a target does, after any space, with the target's weight in each."""
        found, width = defaultdict[str, float](float), 2 * count + 6
        beam = [_Path(weight, b"", target, state, None) for target, weight in targets.items()]
        for _ in range(max(map(len, targets)) + _MOST_PIECES):
            longer = []
            for probability, spelt, target, before, last in beam:
                shares = predict(state := before if last is None else follow(before, last))
                tokens = self._matching(target[len(spelt) :])
                if len(spelt) >= len(target) and (word := self._judge(spelt + b" ")[0]):
                    found[word] += probability * float(shares @ self.closing)
                for token in tokens[highest(shares.take(tokens), width)].tolist():
                    more, share = spelt + self._bytes[token], probability * shares.item(token)
                    word, is_open = self._judge(more)
                    if is_open:
                        longer.append(_Path(share, more, target, state, self._tokens[token]))
                    elif word:
                        found[word] += share
            best = heapq.nlargest(count, found.values())
            floor = _HOPELESS * best[-1] if len(best) == count else 0
            beam = heapq.nlargest(width, longer, key=lambda path: path.probability)
            if not (beam := [path for path in beam if path.probability > floor]):
                break
        return found

    def _matching(self, rest: bytes) -> Ids:
        """The tokens that spell a first part of `rest`, or all of it and perhaps more."""
        if not rest:
            return self._inner
        bounds = [(rest[:size], rest[:size] + b"\0") for size in range(1, len(rest))]
        spans = (
            slice(*(bisect.bisect_left(self._sorted, each) for each in pair))
            for pair in [*bounds, (rest, rest + b"\xff")]
        )
        return np.concatenate([self._sorted_tokens[span] for span in spans])

    def _may_go_on(self, piece: bytes) -> bool:
        """Whether it may be inside a word. A part of a character may."""
        first = piece.decode("utf-8", "replace")[:1]
        return first == "\ufffd" or (
            first != "" and len(self._finder.gaps_and_words(f"a{first}a")[1]) == 1
        )

    def _judge(self, spelt: bytes) -> tuple[str, bool]:
        """The word so far, and whether it may still grow."""
        try:
            text = codecs.utf_8_decode(spelt.removeprefix(b" "), "strict", False)[0]
        except UnicodeDecodeError:
            return "", False
        (lead, *gaps), words = self._finder.gaps_and_words(text)
        if lead or not words:
            return "", not lead
        return words[0], len(words) == 1 and (not gaps[0] or self._finder.is_joiner(gaps[0]))
