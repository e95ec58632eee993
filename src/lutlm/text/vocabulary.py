"""A tokenizer with its vocabulary: everything that a model knows about text."""

from __future__ import annotations

import dataclasses
import itertools
import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from lutlm.errors import OptionError
from lutlm.support import extension
from lutlm.support.arrays import Arrays, arrays_under, pack_strings, put_under, unpack_strings
from lutlm.text.id_arrays import Ids, Stops
from lutlm.text.speller import Speller
from lutlm.text.tokenizing.folding import Folding
from lutlm.text.tokenizing.habits import Habits
from lutlm.text.tokenizing.hugging_face import HuggingFaceTokenizer
from lutlm.text.tokenizing.text_unit import TextTokenizer
from lutlm.text.tokenizing.tokenizers import (
    BEGIN,
    BYTE_PIECE,
    END,
    PLAIN_TOKENIZERS,
    UNKNOWN,
    SubwordTokenizer,
    Tokenizer,
)
from lutlm.text.tokenizing.words import WordFinder

OUTSIDE = -1  # stands for an unknown token where there is no `<unk>`; its probability is 0


# A token that stands for a word by its hash. `native/src/text/hashed_words.h` makes them.
HASHED_TOKEN = re.compile("<hash [0-9a-f]{16}>")


class _IdsByHash(dict[str, int]):
    """Finds a word by its hash if it is not there by its spelling."""

    def get(self, token: str, default: Any = None) -> Any:
        number = super().get(token)
        return (
            super().get(extension.core.hashed_token(token), default) if number is None else number
        )

    def __contains__(self, token: object) -> bool:
        return isinstance(token, str) and self.get(token) is not None

    def __missing__(self, token: str) -> int:
        if token not in self:
            raise KeyError(token)
        return int(self.get(token))


class TokenTuple(tuple[str, ...]):
    """A tuple that finds a token without a search."""

    @cached_property
    def hashed(self) -> int:
        """How many tokens stand for words that have no spelling, as in some of KenLM's files."""
        return len(HASHED_TOKEN.findall("".join(self)))

    @cached_property
    def ids(self) -> dict[str, int]:
        return (_IdsByHash if self.hashed else dict)(zip(self, itertools.count()))

    def __contains__(self, token: object) -> bool:
        return isinstance(token, str) and token in self.ids

    def index(self, token: Any, *bounds: SupportsIndex) -> int:
        return self.ids[token] if token in self and not bounds else super().index(token, *bounds)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)


@dataclass(frozen=True)
class Vocabulary:
    tokenizer: Tokenizer
    tokens: tuple[str, ...]
    speller: Speller | None = field(default=None, compare=False)
    base: Vocabulary | None = field(default=None, compare=False, repr=False)  # which this extends

    def __post_init__(self) -> None:
        object.__setattr__(self, "tokens", self._indexed)
        if len(self.ids) != len(self.tokens):
            raise ValueError("the vocabulary repeats a token")
        if END not in self.ids or BEGIN in self.ids:
            raise ValueError(f"the vocabulary must have {END}, and not {BEGIN}")
        object.__setattr__(self, "tokenizer", self.tokenizer.for_vocabulary(self.ids))

    @cached_property
    def ids(self) -> dict[str, int]:
        return self._indexed.ids

    @property
    def hashed(self) -> int:
        return self._indexed.hashed

    @property
    def _indexed(self) -> TokenTuple:
        return self.tokens if isinstance(self.tokens, TokenTuple) else TokenTuple(self.tokens)

    @property
    def end(self) -> int:
        return self.ids[END]

    @cached_property
    def unknown(self) -> int:
        """The id of any token that is not in the vocabulary."""
        return self.ids.get(UNKNOWN, OUTSIDE)

    @cached_property
    def native(self) -> extension.core.Tokenizer:
        """The runtime's twin of this. It has no library for subwords, and calls back for those."""
        subwords = self.tokenizer if self.tokenizer.unit == SubwordTokenizer.unit else None
        return extension.core.Tokenizer(self.tokenizer.unit, self._arrays_for_cutting(), subwords)

    @cached_property
    def completer(self) -> extension.core.Completer:
        """It suggests words. It sorts only the tokens that the base lacks."""
        extension.require("Suggesting words")
        earlier = self.base.completer if self.base else None
        return extension.core.Completer(self.native, self.tokenizer.habits.to_arrays(), earlier)

    @cached_property
    def splits_natively(self) -> bool:
        return not extension.MISSING and self.tokenizer.unit != SubwordTokenizer.unit

    @cached_property
    def byte_pieces(self) -> list[int]:
        is_cut = self.tokenizer.cuts_words
        return [n for n, token in enumerate(self.tokens) if is_cut and BYTE_PIECE.fullmatch(token)]

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        """The bytes of text that each token stands for. A marker counts as one."""
        tokens = (" " if token in (END, UNKNOWN) else token for token in self.tokens)
        return np.array([len(self.tokenizer.bytes_of(token)) or 1 for token in tokens])

    def require_spellings(self, consequence: str) -> None:
        if hashed := self.hashed:
            raise OptionError(
                f"The model keeps only hashes of {hashed:,} of its words, so {consequence}; give "
                "a list of the words to `lutlm convert --symbols`, or to lutlm.load as `symbols`."
            )

    def extended(self, tokens: Sequence[str]) -> Vocabulary:
        """With more tokens, in far less time than a new one would take."""
        more = TokenTuple([*self.tokens, *tokens])
        ids = type(self.ids)(self.ids)
        ids.update(zip(tokens, itertools.count(len(self.tokens))))
        vars(more).update(ids=ids, hashed=self.hashed)
        return dataclasses.replace(self, tokens=more, base=self)

    def ids_of(self, tokens: Iterable[str]) -> Ids:
        return np.array([self.ids.get(token, self.unknown) for token in tokens], np.int32)

    def encode(self, lines: Iterable[str], unknown: list[str] | None = None) -> tuple[Ids, Stops]:
        """All the lines' ids, each line closed by `</s>`, and the offset just past each line.

        The text of each unknown token is added to `unknown`. That of a written `<unk>` is itself.
        """
        if self.splits_natively:
            encoded = self.native.encode(list(lines), unknown is not None)
            if unknown is not None:
                unknown += encoded[2]
            return encoded[:2]
        ids, stops, end = array("i"), array("q"), self.end
        look_up, default = self.ids.get, itertools.repeat(self.unknown)
        split = self.tokenizer.split if unknown is None else self.tokenizer.spell_out
        for line in lines:
            ids.extend(map(look_up, tokens := split(line), default))
            if unknown is not None:
                is_unknown = map(self.unknown.__eq__, ids[len(ids) - len(tokens) :])
                unknown += itertools.compress(tokens, is_unknown)
            ids.append(end)
            stops.append(len(ids))
        return np.asarray(ids, np.int32), np.asarray(stops, np.int64)

    @property
    def format_version(self) -> int:
        """Version 1 would cut the text otherwise. It can pass over a speller."""
        return 2 if self.tokenizer.folding or isinstance(self.tokenizer, TextTokenizer) else 1

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """`vocabulary` has the tokens in UTF-8, separated by the byte 0xFF, as any list of
        strings is.

        A subword model also has `sentencepiece`, its serialised tokenizer, or `hugging_face`,
        its tokenizer.json compressed by zlib. A token such as `<hash 00758639bd217e70>` stands
        for the word with that MurmurHash64A.

        In the other arrays, code points are int32, and a set of characters is an array of
        ranges, each a first and a last code point. Ranges, and tables of single characters, are
        in ascending order.

        - `characters/` has, for the `text` unit, the sets `letters`, `digits`, `marks`,
          `joiners` and `spaces`. `tokenizing/words.py` has the pattern that uses them.
        - `fold/` has the names of the `steps`, and of the `rules` that they come to. The i-th
          rule has its tables under `fold/i/`, as `tokenizing/rewriting.py` specifies.
        - `habits/` affects no score. It has the punctuation `marks`, and for each its `spacing`
          (uint8): 1 for a space before, plus 2 for one after, or 4 if it opens and closes in
          turn. It also has the `folded` words, and how each is `written`.
        - `speller/` has the fields of `Speller`.
        """
        arrays = self._arrays_for_cutting() | put_under("habits", self.tokenizer.habits.to_arrays())
        return arrays | put_under("speller", self.speller.to_arrays() if self.speller else {})

    @classmethod
    def from_arrays(cls, unit: str, arrays: Arrays) -> Vocabulary:
        tokenizer: Tokenizer
        if unit == HuggingFaceTokenizer.unit and "hugging_face" in arrays:
            tokenizer = HuggingFaceTokenizer(arrays["hugging_face"].tobytes())
        elif unit == SubwordTokenizer.unit:
            tokenizer = SubwordTokenizer(arrays["sentencepiece"].tobytes())
        elif unit == TextTokenizer.unit:
            tokenizer = TextTokenizer(WordFinder(arrays_under("characters", arrays)))
        else:
            tokenizer = PLAIN_TOKENIZERS[unit]
        tokenizer = dataclasses.replace(
            tokenizer,
            folding=Folding.from_arrays(arrays_under("fold", arrays)),
            habits=Habits.from_arrays(arrays_under("habits", arrays)),
        )
        spelling = arrays_under("speller", arrays)
        speller = Speller(**spelling) if spelling else None
        return cls(tokenizer, tuple(unpack_strings(arrays["vocabulary"])), speller)

    def _arrays_for_cutting(self) -> dict[str, NDArray[Any]]:
        tokenizer, arrays = self.tokenizer, {"vocabulary": pack_strings(self.tokens)}
        if isinstance(tokenizer, SubwordTokenizer):
            arrays["sentencepiece"] = np.frombuffer(tokenizer.pieces, np.uint8)
        elif isinstance(tokenizer, HuggingFaceTokenizer):
            arrays["hugging_face"] = np.frombuffer(tokenizer.definition, np.uint8)
        elif isinstance(tokenizer, TextTokenizer):
            arrays |= put_under("characters", tokenizer.finder.tables)
        return arrays | put_under("fold", tokenizer.folding.to_arrays())
