"""A small model of how words are spelt, which pays for each word that a vocabulary lacks."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm.support.arrays import Flags, Floats, Indices, sum_by
from lutlm.text.tokenizing.tokenizers import UNKNOWN

ORDER = 4
# A symbol is one of these two, or a character's place in the alphabet plus FIRST_LETTER.
BOUNDARY, ESCAPE, FIRST_LETTER = 1, 2, 3
SYMBOL_BITS = 7
COST_STEPS = 8  # to a bit
_MOST_LETTERS = (1 << SYMBOL_BITS) - FIRST_LETTER
_MOST_NGRAMS = 30_000  # of six bytes each
_NGRAMS_PER_WORD, _ALWAYS_ALLOWED = 0.8, 2000
_DISCOUNT = 0.8
_LONGEST_TO_LEARN = 40
_SYMBOLS_PER_PART = 1 << 20
_LOG10_PER_STEP = -np.log10(2) / COST_STEPS


@dataclass(frozen=True, eq=False)
class Speller:
    """A back-off model of a word's characters and then its end.

    An n-gram's key has its last symbol in the lowest bits. A character outside the alphabet is
    ESCAPE, and costs eight more bits for each of its bytes in UTF-8.

    It is a 4-gram over symbols of 7 bits: 1 is a word's start or end, 2 is ESCAPE, and 3 onwards
    are the alphabet's. Costs are in eighths of a bit. If `spells_marker` is 0, a written `<unk>`
    costs nothing.
    """

    alphabet: NDArray[np.int32]  # code points, in order
    keys: NDArray[np.int32]  # in order; the first are those of every symbol alone
    costs: NDArray[np.uint8]
    backoffs: NDArray[np.uint8]  # the cost of leaving an n-gram as a context
    # Where words are cut: the mean bytes of a token in training. Otherwise it is empty.
    token_bytes: NDArray[np.float32]
    spells_marker: NDArray[np.uint8]  # (1,): 0 if the training text had `<unk>` written in it

    def __post_init__(self) -> None:
        forms = [(array.dtype.type, array.ndim) for array in self.to_arrays().values()]
        symbols = np.arange(BOUNDARY, FIRST_LETTER + len(self.alphabet))
        if (
            forms != [(np.int32, 1)] * 2 + [(np.uint8, 1)] * 2 + [(np.float32, 1), (np.uint8, 1)]
            or len(self.spells_marker) != 1
            or not ((self.token_bytes >= 1) & (self.token_bytes < np.inf)).all()
            or len(self.alphabet) > _MOST_LETTERS
            or not len(self.keys) == len(self.costs) == len(self.backoffs)
            or not np.array_equal(self.keys[: len(symbols)], symbols)
            or any((each[1:] <= each[:-1]).any() for each in (self.alphabet, self.keys))
        ):
            raise ValueError("the speller's tables do not fit each other")

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return dict(vars(self))

    def log10_probs(self, words: Sequence[str]) -> Floats:
        points, lengths = _code_points(words)
        steps = np.zeros(len(points), np.int16)
        for first in range(0, len(points), _SYMBOLS_PER_PART):
            overlap = min(first, ORDER)
            part = points[first - overlap : first + _SYMBOLS_PER_PART]
            steps[first : first + _SYMBOLS_PER_PART] = self._steps(part)[overlap:]
        totals = np.add.reduceat(steps, lengths.cumsum() - lengths, dtype=np.int64)
        return np.asarray(totals * self.is_spelt(words) * _LOG10_PER_STEP)

    def is_spelt(self, words: Sequence[str]) -> Flags:
        """In prepared text `<unk>` has no spelling to pay for. In other text it is junk."""
        is_word = np.fromiter(map(UNKNOWN.__ne__, words), bool, len(words))
        return np.asarray(is_word | bool(self.spells_marker[0]))

    def _steps(self, points: NDArray[np.int32]) -> Indices:
        symbols = _symbols_of(points, self.alphabet)
        steps, unmatched = np.zeros(len(points), np.int64), np.ones(len(points), bool)
        for keys in reversed(list(_keys_by_length(symbols))):
            places, is_listed = self._find(keys)
            steps += self.costs[places] * (unmatched & is_listed)
            unmatched &= ~is_listed
            places, is_listed = self._find(keys >> SYMBOL_BITS)
            steps += self.backoffs[places] * (unmatched & is_listed)
        in_utf8 = 1 + np.searchsorted([0x80, 0x800, 0x10000], points, "right")
        return np.asarray(steps + 8 * COST_STEPS * in_utf8 * (symbols == ESCAPE))

    def _find(self, keys: NDArray[np.int32]) -> tuple[Indices, NDArray[np.bool_]]:
        places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return places, self.keys[places] == keys


def learn_speller(
    words: Sequence[str], token_bytes: Sequence[float] = (), spells_marker: bool = False
) -> Speller:
    """By interpolated absolute discounting, with the least frequent n-grams left out."""
    points, _ = _code_points([word for word in words if len(word) <= _LONGEST_TO_LEARN])
    found, counts = np.unique(points[points >= 0], return_counts=True)
    common = np.argsort(-counts, kind="stable")[:_MOST_LETTERS]
    alphabet = np.sort(found[common[counts[common] > 1]])
    singles, *longer = _keys_by_length(_symbols_of(points, alphabet))
    seen = [np.unique(each[each > 0], return_counts=True) for each in longer]
    ranked = np.sort(np.concatenate([counts for _, counts in seen]))[::-1]
    most = int(np.clip(_NGRAMS_PER_WORD * len(words), _ALWAYS_ALLOWED, _MOST_NGRAMS))
    too_rare = ranked[most] if len(ranked) > most else 0

    keys = np.arange(BOUNDARY, FIRST_LETTER + len(alphabet), dtype=np.int32)
    probs = np.bincount(singles, minlength=keys[-1] + 1)[BOUNDARY:] + 1.0
    probs, left_over = probs / probs.sum(), np.ones(len(keys))
    for length, (own, counts) in enumerate(seen, 2):
        contexts, owners = np.unique(own >> SYMBOL_BITS, return_inverse=True)
        kept, totals = counts > too_rare, sum_by(owners, counts, len(contexts))
        own, owners = own[kept], owners[kept]
        taken = (counts[kept] - _DISCOUNT) / totals[owners]
        parents = keys.searchsorted(contexts[owners])
        left_over -= sum_by(parents, taken, len(keys))
        suffixes = keys.searchsorted(own & (1 << SYMBOL_BITS * (length - 1)) - 1)
        probs = np.append(probs, taken + left_over[parents] * probs[suffixes])
        keys, left_over = np.append(keys, own), np.append(left_over, np.ones(len(own)))
    return Speller(
        alphabet,
        keys,
        _in_steps(probs),
        _in_steps(left_over),
        np.array(token_bytes, np.float32),
        np.array([spells_marker], np.uint8),
    )


@functools.cache
def plain_speller() -> Speller:
    """It knows no letter, so a character costs nine bits or more, and the end one."""
    return learn_speller([])


def _code_points(words: Sequence[str]) -> tuple[NDArray[np.int32], Indices]:
    """Each word's, and then -1. Also how many that makes for each."""
    lengths = np.fromiter(map(len, words), np.int64, len(words)) + 1
    text = " ".join([*words, ""]).encode("utf-32-le", "surrogatepass")
    points = np.frombuffer(text, "<i4").copy()
    points[lengths.cumsum() - 1] = -1
    return points, lengths


def _symbols_of(points: NDArray[np.int32], alphabet: NDArray[np.int32]) -> NDArray[np.int32]:
    places = alphabet.searchsorted(points)
    others = np.where(points < 0, BOUNDARY, ESCAPE)
    is_letter = np.append(alphabet, -2)[places] == points
    return np.where(is_letter, FIRST_LETTER + places, others).astype(np.int32)


def _keys_by_length(symbols: NDArray[np.int32]) -> Iterator[NDArray[np.int32]]:
    """Of the n-gram that ends at each symbol. It is 0 if that would reach into the word before."""
    yield (keys := symbols)
    before = np.append(np.int32(BOUNDARY), symbols)[:-1]
    for length in range(2, ORDER + 1):
        contexts = before if length == 2 else np.where(before == BOUNDARY, 0, np.roll(keys, 1))
        yield (keys := np.where(contexts > 0, contexts << SYMBOL_BITS | symbols, 0))


def _in_steps(probabilities: NDArray[Any]) -> NDArray[np.uint8]:
    return np.asarray(np.rint(-COST_STEPS * np.log2(probabilities)).clip(0, 255), np.uint8)
