"""Two signs of junk that perplexity can miss: unknown tokens, and repeated ones."""

from __future__ import annotations

import zlib

import numpy as np

from lutlm.arrays import Flags, Floats
from lutlm.text.corpus import Ids, Stops
from lutlm.text.lexicon import Lexicon
from lutlm.text.unicode_tables import to_utf8

# So many tokens are about three words.
_RUN_LENGTHS = {"word": 3, "text": 3, "subword": 6, "char": 16}
_ODD = np.uint64(0x9E3779B97F4A7C15)


def unknown_shares(lexicon: Lexicon, ids: Ids, stops: Stops) -> Floats:
    """A subword that is a bare byte counts too: it stands for an unknown character."""
    flags = (ids == lexicon.unknown) | np.isin(ids, lexicon.byte_pieces)
    return _shares(flags[ids != lexicon.end], _owners(lexicon, ids, stops), len(stops))


def repeated_shares(lexicon: Lexicon, ids: Ids, stops: Stops, unknown: list[str]) -> Floats:
    """A token is repeated if it lies in a run that has already occurred in its document."""
    codes, length = ids.astype(np.uint64), _RUN_LENGTHS[lexicon.tokenizer.unit]
    codes[ids == lexicon.unknown] = [1 << 32 | zlib.crc32(word) for word in to_utf8(unknown)]
    codes, owners = codes[ids != lexicon.end], _owners(lexicon, ids, stops)
    runs = max(0, len(codes) - length + 1)
    starts = np.flatnonzero(owners[:runs] == owners[length - 1 :][:runs])
    hashes = owners[starts].astype(np.uint64) + _ODD
    for offset in range(length):
        hashes = ((hashes ^ hashes >> np.uint64(32)) * _ODD + codes[starts + offset]) * _ODD
    repeats = np.delete(starts, np.unique(hashes, return_index=True)[1])
    flags = np.zeros(len(codes), bool)
    for offset in range(length):
        flags[repeats + offset] = True
    return _shares(flags, owners, len(stops))


def _owners(lexicon: Lexicon, ids: Ids, stops: Stops) -> Stops:
    """The document of each token but `</s>`."""
    return stops.searchsorted(np.flatnonzero(ids != lexicon.end), "right")


def _shares(flags: Flags, owners: Stops, documents: int) -> Floats:
    tokens = np.bincount(owners, minlength=documents)
    return np.asarray(np.bincount(owners, flags, documents) / np.maximum(tokens, 1))
