"""A KenLM binary as a `LanguageModel`. `native/src/kenlm/` reads its bytes where they lie."""

from __future__ import annotations

import hashlib
import struct
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm.automata.graph import Graph
from lutlm.core import container, runtime
from lutlm.core.guarantees import Guarantees
from lutlm.errors import ModelFileError, OptionError
from lutlm.ngram.backoff_model import BackoffModel
from lutlm.ngram.language_model import NgramModel, exact_ngram
from lutlm.ngram.tables import Table
from lutlm.support import extension
from lutlm.support.arrays import Arrays
from lutlm.text.vocabulary import Vocabulary

_TYPES = "probing", "rest-probing", "trie", "quantised trie", "array trie", "quantised array trie"
# After a DeepSpeech or Coqui scorer's n-grams: a magic number, a version, a flag and two weights.
_SCORER = struct.Struct("<4si?dd")
_SCORER_MAGIC = b"EIRT"
_SAMPLES, _SAMPLE_BYTES = 64, 4096
_SAMPLED_CONTEXTS = 32


class KenlmModel(BackoffModel):
    """Get one from `lutlm.load`. Saved, it is the same binary with its tokenizer beside it.

    Scores are KenLM's to the last bit, except that a line of over 65,536 tokens is summed more
    precisely. `distribution` looks every word up, so it is slower than an ARPA model's. A pickle
    holds the file's path, and not its n-grams.

    Words are taken to be UTF-8. Other bytes are read as Windows-1252 if the file has the words'
    strings; if it has only their hashes, such words cannot be found. The list of words inside a
    `.scorer` is not read, since it needs an alphabet that is kept elsewhere.
    """

    kind = "kenlm"
    _native: extension.core.KenlmEngine

    def __init__(self, vocabulary: Vocabulary, binary: NDArray[np.uint8], path: Path | None = None):
        """`path` is the binary's own file, which a pickle then names and does not copy."""
        extension.require("A KenLM binary")
        super().__init__(vocabulary)
        self._binary, self._path = binary, path
        self._native = runtime.load_engine(self._contents_with({"binary": binary}), vocabulary)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._path is None:
            return super().__reduce__()
        return _reopen, (self._path, container.to_bytes(self._sampled()))

    @property
    def _is_trie(self) -> bool:
        return _TYPES[self._native.type()].endswith("trie")

    @property
    def _has_markers(self) -> bool:
        """Of a trie."""
        return self._counts()[0] == len(self.vocabulary) + 1

    @property
    def _rest(self) -> NDArray[np.uint8]:
        """What follows the n-grams: the words' strings, or the rest of a scorer."""
        return self._binary[len(self._binary) - self._native.rest_bytes() :]

    def _scorer_settings(self) -> dict[str, Any]:
        opening = self._rest[: _SCORER.size].tobytes()
        if len(opening) < _SCORER.size or not opening.startswith(_SCORER_MAGIC):
            return {}
        return dict(
            zip(("of_characters", "alpha", "beta"), _SCORER.unpack(opening)[2:], strict=True)
        )

    def _counts(self) -> list[int]:
        return self._native.counts()

    def _entries(self, order: int) -> Iterator[Table]:
        if not self._is_trie:
            raise OptionError(
                "The model is a KenLM probing binary, which holds only hashes of its n-grams, so "
                "they cannot be listed; use the ARPA file that it was built from, or a trie."
            )
        if not self._has_markers:
            raise OptionError(
                "The KenLM binary lacks <s> or </s>, so its n-grams make no model of sentences; "
                "use the ARPA file that it was built from."
            )
        return super()._entries(order)

    def _table(self, order: int, part: slice) -> Table:
        count = part.stop - part.start
        words, log_probs, backoffs = self._native.ngrams(order, part.start, count)
        backoffs += 0  # which turns minus zero, a flag there, into zero
        return Table(
            words.reshape(count, order), log_probs, backoffs[: count * (order < self.order)]
        )

    @cached_property
    def _as_ngrams(self) -> NgramModel | None:
        return exact_ngram(self) if self._is_trie and self._has_markers else None

    def _as_graph(self) -> Graph | None:
        return self._as_ngrams._as_graph() if self._as_ngrams else None

    def _guarantees(self) -> Guarantees:
        return self._as_ngrams._guarantees() if self._as_ngrams else self._sampled_guarantees()

    def _sampled_guarantees(self) -> Guarantees:
        """With the sums in a few of the contexts that the model's own sentences reach."""
        state, sums, random = self._empty_context(), list[float](), np.random.default_rng(0)
        for _ in range(_SAMPLED_CONTEXTS):
            sums.append(float(self.distribution(state).sum()))
            token = self._draw(state, 1, random)
            state = self.start() if token is None else self.step(state, self.vocabulary[token])[1]
        return Guarantees(finite_state=True, sums=(min(sums), max(sums)), sums_are_sampled=True)

    def _details(self) -> dict[str, Any]:
        details = {"type": _TYPES[self._native.type()], **super()._details()}
        if hashed := self._vocabulary.hashed:
            details["words_without_spelling"] = hashed
        return (
            details | self._scorer_settings() | ({"bytes": len(self._binary)} if self._path else {})
        )

    @cached_property
    def _fingerprint(self) -> bytes:
        return container.fingerprint(self._sampled())

    def _sampled(self) -> container.Contents:
        """The vocabulary, and enough of the binary to tell it from another quickly."""
        digest = hashlib.sha256(b"%d" % len(self._binary))
        for first in range(0, len(self._binary), max(_SAMPLE_BYTES, len(self._binary) // _SAMPLES)):
            digest.update(self._binary[first : first + _SAMPLE_BYTES].data)
        sample = np.frombuffer(digest.digest(), np.uint8)
        return self._contents_with({"sample": sample, **self._vocabulary.to_arrays()})

    def _to_contents(self) -> container.Contents:
        """The array `binary` (uint8) is KenLM's file, byte for byte.

        The vocabulary has a token for each of its words but `<s>`, in the order of their ids, and
        then `</s>` if the file lacks that. A word whose string the file lacks has a token such as
        `<hash 00758639bd217e70>`, with the word's MurmurHash64A.
        """
        return self._contents_with({"binary": self._binary, **self._vocabulary.to_arrays()})

    def _contents_with(self, arrays: Arrays) -> container.Contents:
        description = {"unit": self._vocabulary.tokenizer.unit}
        return container.Contents(self.kind, description, arrays, version=2)

    @classmethod
    def _from_contents(cls, contents: container.Contents) -> KenlmModel:
        return cls(_vocabulary_of(contents), contents.arrays["binary"])


def _vocabulary_of(contents: container.Contents) -> Vocabulary:
    return Vocabulary.from_arrays(contents.description["unit"], contents.arrays)


def _reopen(path: Path, sampled: bytes) -> KenlmModel:
    contents = container.from_bytes(sampled, "The pickled model")
    with container.reporting_invalid(str(path)):
        model = KenlmModel(_vocabulary_of(contents), container.map_bytes(path), path)
    if model._fingerprint != container.fingerprint(contents):
        raise ModelFileError(f"{path} has changed since this model was pickled; load it again.")
    return model
