"""A tokenizer with its vocabulary: everything that a model knows about text."""

from __future__ import annotations

import itertools
from array import array
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm import extension
from lutlm.text.hugging_face import HuggingFaceTokenizer
from lutlm.text.tokenizers import (
    BEGIN,
    END,
    PLAIN_TOKENIZERS,
    UNKNOWN,
    SubwordTokenizer,
    Tokenizer,
    WordTokenizer,
)

OUTSIDE = -1  # stands for an unknown token where there is no `<unk>`; its probability is 0


def to_utf8(tokens: Iterable[str]) -> list[bytes]:
    return [token.encode("utf-8", "surrogatepass") for token in tokens]


@dataclass(frozen=True)
class Lexicon:
    tokenizer: Tokenizer
    tokens: tuple[str, ...]

    def __post_init__(self) -> None:
        if len(self.ids) != len(self.tokens):
            raise ValueError("the vocabulary repeats a token")
        if END not in self.ids or BEGIN in self.ids:
            raise ValueError(f"the vocabulary must have {END}, and not {BEGIN}")

    @cached_property
    def ids(self) -> dict[str, int]:
        return {token: number for number, token in enumerate(self.tokens)}

    @property
    def end(self) -> int:
        return self.ids[END]

    @cached_property
    def unknown(self) -> int:
        """The id of any token that is not in the vocabulary."""
        return self.ids.get(UNKNOWN, OUTSIDE)

    @cached_property
    def word_index(self) -> extension.core.WordIndex | None:
        """The fast way from lines to ids, where there is one."""
        if extension.MISSING or not isinstance(self.tokenizer, WordTokenizer):
            return None
        return self.token_index

    @cached_property
    def token_index(self) -> extension.core.WordIndex:
        return extension.core.WordIndex(to_utf8(self.tokens), self.end, self.unknown)

    def ids_of(self, tokens: Iterable[str]) -> NDArray[np.int32]:
        return np.array([self.ids.get(token, self.unknown) for token in tokens], np.int32)

    def encode(self, lines: Iterable[str]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """All the lines' ids, each line closed by `</s>`, and the offset just past each line."""
        if self.word_index is not None:
            return self.word_index.encode(list(lines))
        ids, stops = array("i"), array("q")
        look_up, unknown, end = self.ids.get, itertools.repeat(self.unknown), self.end
        for line in lines:
            ids.extend(map(look_up, self.tokenizer.split(line), unknown))
            ids.append(end)
            stops.append(len(ids))
        return np.asarray(ids, np.int32), np.asarray(stops, np.int64)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        # No UTF-8 text has the byte 0xFF, so it can separate any tokens.
        arrays = {"vocabulary": np.frombuffer(b"\xff".join(to_utf8(self.tokens)), np.uint8)}
        if isinstance(self.tokenizer, SubwordTokenizer):
            arrays["sentencepiece"] = np.frombuffer(self.tokenizer.pieces, np.uint8)
        elif isinstance(self.tokenizer, HuggingFaceTokenizer):
            arrays["hugging_face"] = np.frombuffer(self.tokenizer.definition, np.uint8)
        return arrays

    @classmethod
    def from_arrays(cls, unit: str, arrays: Mapping[str, NDArray[Any]]) -> Lexicon:
        tokenizer: Tokenizer
        if unit == HuggingFaceTokenizer.unit and "hugging_face" in arrays:
            tokenizer = HuggingFaceTokenizer(arrays["hugging_face"].tobytes())
        elif unit == SubwordTokenizer.unit:
            tokenizer = SubwordTokenizer(arrays["sentencepiece"].tobytes())
        else:
            tokenizer = PLAIN_TOKENIZERS[unit]
        encoded = arrays["vocabulary"].tobytes().split(b"\xff")
        return cls(tokenizer, tuple(token.decode("utf-8", "surrogatepass") for token in encoded))
