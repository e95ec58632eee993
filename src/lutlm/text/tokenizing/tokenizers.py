"""Cutting a line into tokens, and joining tokens into a line.

These define the units. Scoring cuts with their fast twins, in `native/src/text/`.
"""

from __future__ import annotations

import copy
import re
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from types import ModuleType
from typing import Any, ClassVar

from lutlm.errors import MissingDependencyError, ModelFileError
from lutlm.support.arrays import to_utf8
from lutlm.text.reading.decoding import ASCII_SPACE, as_text
from lutlm.text.tokenizing.folding import Folding
from lutlm.text.tokenizing.habits import Habits
from lutlm.text.tokenizing.words import WordFinder, usual_finder

BEGIN = "<s>"
END = "</s>"
UNKNOWN = "<unk>"
# In a model that scores text which its tokenizer lacks apart from pieces that it lacks itself.
UNKNOWN_PIECE = "<unk-piece>"

UNITS = ("word", "char", "subword", "text")

_WORD = re.compile(f"[^{ASCII_SPACE}]+")
_CHARACTER = re.compile(f"{UNKNOWN}|.", re.DOTALL)
_OPENING_MARKER = re.compile(f"[{ASCII_SPACE}]*{BEGIN} ?")
_NO_FOLDING, _NO_HABITS = Folding(), Habits()
SUBWORD_SPACE = "\u2581"
BYTE_PIECE = re.compile("<0x([0-9A-F]{2})>")


@dataclass(frozen=True, kw_only=True)
class Tokenizer(ABC):
    unit: ClassVar[str]
    cuts_words: ClassVar[bool] = True  # a word may be several tokens

    # As class attributes, the defaults also serve version 1's pickles, which have neither field.
    folding: Folding = _NO_FOLDING
    habits: Habits = field(default=_NO_HABITS, compare=False, repr=False)

    def split(self, line: str) -> list[str]:
        """The line's tokens, without the markers that open and close it."""
        return self.cut(self.folding(line) if self.folding.steps else line)

    @abstractmethod
    def cut(self, line: str) -> list[str]:
        """The same, of a line that is folded already."""

    @abstractmethod
    def join(self, tokens: Iterable[str]) -> str: ...

    @property
    def finder(self) -> WordFinder:
        return usual_finder()

    def for_vocabulary(self, vocabulary: Container[str]) -> Tokenizer:
        """The same tokenizer, as a model with these tokens needs it."""
        return self

    def spell_out(self, line: str) -> list[str]:
        """As `split`, but with the text itself where that gives `<unk>` in its place."""
        return self.split(line)

    def bytes_of(self, token: str) -> bytes:
        """The UTF-8 that a token stands for, which may be a part of a character."""
        return to_utf8([token])[0]

    def continue_text(self, prefix: str, tokens: Iterable[str]) -> str:
        return self.join([*self.split(prefix), *tokens])

    def split_later_word(self, word: str) -> list[str]:
        """The tokens of a word that follows another, with whatever stands for the space."""
        return self.split(f"a {word}")[len(self.split("a")) :]


@dataclass(frozen=True)
class WordTokenizer(Tokenizer):
    """Splits at ASCII white space, as KenLM does."""

    unit = "word"
    cuts_words = False

    def cut(self, line: str) -> list[str]:
        words = split_at_spaces(line)
        if BEGIN in line:
            words = [word for word in words if word != BEGIN]
        return words[:-1] if words and words[-1] == END else words

    def join(self, tokens: Iterable[str]) -> str:
        return " ".join(tokens)


@dataclass(frozen=True)
class CharacterTokenizer(Tokenizer):
    """One token for each code point, spaces included."""

    unit = "char"

    def cut(self, line: str) -> list[str]:
        line = strip_markers(line)
        return _CHARACTER.findall(line) if UNKNOWN in line else list(line)

    def join(self, tokens: Iterable[str]) -> str:
        return "".join(tokens)


@dataclass(frozen=True, kw_only=True)
class PieceTokenizer(Tokenizer):
    """Has pieces of its own. Other text is `<unk>`, unless the model has a token for it."""

    unit = "subword"
    vocabulary: Container[str] = field(default=(), compare=False, repr=False)

    @property
    @abstractmethod
    def own_unknown(self) -> str:
        """What its library calls the unknown piece."""

    def for_vocabulary(self, vocabulary: Container[str]) -> Tokenizer:
        twin = copy.copy(self)  # which shares what the library has loaded
        vars(twin)["vocabulary"] = vocabulary
        return twin

    def _token_for_unknown(self, text: str, otherwise: str) -> str:
        names = text, self.own_unknown, UNKNOWN_PIECE
        return next(
            (n for n in names if n not in (END, UNKNOWN) and n in self.vocabulary), otherwise
        )


@dataclass(frozen=True)
class SubwordTokenizer(PieceTokenizer):
    """SentencePiece. `pieces` is its serialised model, normalisation rules included."""

    pieces: bytes

    @cached_property
    def _processor(self) -> Any:
        processor = import_sentencepiece().SentencePieceProcessor()
        try:
            processor.LoadFromSerializedProto(self.pieces)
            _pieces_of(processor)  # loading does not check that they are UTF-8
        except (RuntimeError, OSError, ValueError) as error:
            raise ModelFileError(
                "The model's subword tokenizer is invalid; train the model again."
            ) from error
        return processor

    @cached_property
    def tokens(self) -> list[str]:
        pieces = _pieces_of(self._processor)
        return [UNKNOWN if piece == self.own_unknown else piece for piece in pieces]

    @cached_property
    def own_unknown(self) -> str:
        return str(self._processor.id_to_piece(self._processor.unk_id()))

    def cut(self, line: str) -> list[str]:
        return self._cut(line, spells_out=False)

    def spell_out(self, line: str) -> list[str]:
        return self._cut(self.folding(line), spells_out=True)

    def join(self, tokens: Iterable[str]) -> str:
        return b"".join(map(self.bytes_of, tokens)).decode("utf-8", "replace").removeprefix(" ")

    def bytes_of(self, token: str) -> bytes:
        if byte := BYTE_PIECE.fullmatch(token):
            return bytes.fromhex(byte[1])
        return super().bytes_of(token.replace(SUBWORD_SPACE, " "))

    def _cut(self, line: str, spells_out: bool) -> list[str]:
        found: list[str] = []
        for part in strip_markers(line).split(UNKNOWN):
            data = part.encode("utf-8", "replace")
            tokens = list(map(self.tokens.__getitem__, self._processor.encode(data)))
            if UNKNOWN in tokens:
                for at, text in enumerate(map(as_text, self._processor.encode(data, out_type=str))):
                    if tokens[at] == UNKNOWN:
                        shown = text if spells_out and text != END else UNKNOWN
                        tokens[at] = self._token_for_unknown(text, shown)
            found += [*tokens, UNKNOWN]
        return found[:-1]


PLAIN_TOKENIZERS: dict[str, Tokenizer] = {"word": WordTokenizer(), "char": CharacterTokenizer()}


def split_at_spaces(line: str) -> list[str]:
    """Unlike `str.split`, at ASCII white space alone."""
    return _WORD.findall(line)


def strip_markers(line: str) -> str:
    """Remove the line end, and an `<s>` and `</s>` around the line with the space beside each."""
    line = line.rstrip("\r\n")
    if "s>" not in line:
        return line
    if opening := _OPENING_MARKER.match(line):
        line = line[opening.end() :]
    if (trimmed := line.rstrip(ASCII_SPACE)).endswith(END):
        line = trimmed.removesuffix(END).removesuffix(" ")
    return line


def _pieces_of(processor: Any) -> list[str]:
    return list(processor.id_to_piece(list(range(processor.get_piece_size()))))


def import_sentencepiece() -> ModuleType:
    try:
        import sentencepiece
    except ImportError as error:
        raise MissingDependencyError(
            "Subword models need SentencePiece; run: pip install sentencepiece"
        ) from error
    module: ModuleType = sentencepiece
    return module
