"""What a filter needs of documents beside their scores: lengths, and two signs of junk."""

from __future__ import annotations

import re
import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lutlm.support.arrays import Flags, Floats, Indices, sum_by, to_utf8
from lutlm.text.id_arrays import Ids, Stops
from lutlm.text.tokenizing.tokenizers import WordTokenizer
from lutlm.text.vocabulary import Vocabulary

_CHARACTERS_PER_TOKEN, _MOST_TOKENS_PER_WORD = 4, 4
_FINEST_CUTTING = 1.5  # times the tokens that so many bytes had in training
# So many tokens are about three words.
_RUN_LENGTHS = {"word": 3, "text": 3, "subword": 6, "char": 16}
_ODD = np.uint64(0x9E3779B97F4A7C15)
_OTHER_SPACES = 0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000


@dataclass(frozen=True)
class Documents:
    vocabulary: Vocabulary
    ids: Ids
    stops: Stops
    unknown: list[str]  # the text of each unknown token

    def lengths(self) -> Floats:
        """In tokens. With a speller, a score is spread over the text that it pays for.

        A long unknown word then counts as several tokens, or long names would look like junk. A
        foreign script that is cut into single letters counts as fewer, or it would look clean.
        """
        tokens, speller = np.diff(self.stops, prepend=0).astype(np.float64), self.vocabulary.speller
        if speller is None:
            return tokens
        if len(speller.token_bytes):
            sizes = np.add.reduceat(
                self.vocabulary.sizes[self.ids], self.stops - tokens.astype(int)
            )
            return np.asarray(np.minimum(tokens, _FINEST_CUTTING * sizes / speller.token_bytes[0]))
        characters = np.array([len(word) + 1 for word in self.unknown]) * speller.is_spelt(
            self.unknown
        )
        counted = (characters / _CHARACTERS_PER_TOKEN).clip(1, _MOST_TOKENS_PER_WORD)
        return tokens + self.sum_for_unknown(counted - 1)

    def sum_for_unknown(self, values: ArrayLike) -> Floats:
        return sum_by(self._owners(self.ids == self.vocabulary.unknown), values, len(self.stops))

    def unknown_shares(self) -> Floats:
        """A subword that is a bare byte counts too: it stands for an unknown character."""
        ids = self.ids[self.ids != self.vocabulary.end]
        return self._shares(
            (ids == self.vocabulary.unknown) | np.isin(ids, self.vocabulary.byte_pieces)
        )

    def repeated_shares(self) -> Floats:
        """A token is repeated if it lies in a run that has already occurred in its document."""
        codes, vocabulary = self.ids.astype(np.uint64), self.vocabulary
        spellings = [1 << 32 | zlib.crc32(word) for word in to_utf8(self.unknown)]
        codes[self.ids == vocabulary.unknown] = spellings
        codes, owners = codes[self.ids != vocabulary.end], self._owners(self.ids != vocabulary.end)
        length = _RUN_LENGTHS[vocabulary.tokenizer.unit]
        runs = max(0, len(codes) - length + 1)
        starts = np.flatnonzero(owners[:runs] == owners[length - 1 :])
        hashes = owners[starts].astype(np.uint64) + _ODD
        for offset in range(length):
            hashes = ((hashes ^ hashes >> np.uint64(32)) * _ODD + codes[starts + offset]) * _ODD
        repeats = np.delete(starts, np.unique(hashes, return_index=True)[1])
        flags = np.zeros(len(codes), bool)
        for offset in range(length):
            flags[repeats + offset] = True
        return self._shares(flags)

    def _owners(self, chosen: Flags) -> Indices:
        return self.stops.searchsorted(np.flatnonzero(chosen), "right")

    def _shares(self, flags: Flags) -> Floats:
        """There is a flag for each token but `</s>`."""
        owners, count = self._owners(self.ids != self.vocabulary.end), len(self.stops)
        tokens = np.bincount(owners, minlength=count).clip(1)
        return np.asarray(sum_by(owners, flags, count) / tokens)


def with_plain_spaces(vocabulary: Vocabulary, lines: list[str]) -> list[str]:
    """A no-break space glues two words into an unknown one, which is no sign of junk."""
    if vocabulary.speller is None or not isinstance(vocabulary.tokenizer, WordTokenizer):
        return lines
    unseen = "".join(map(chr, np.setdiff1d(_OTHER_SPACES, vocabulary.speller.alphabet).tolist()))
    spaces = re.compile(f"[\\t{unseen}]")  # with the tab, it is never empty
    return [line if line.isascii() else spaces.sub(" ", line) for line in lines]
