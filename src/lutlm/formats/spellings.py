"""How another program's model spells our tokens, told by asking it for one word at a time.

- In a model of characters, `<U+0020>`, `<space>`, `<SPACE>`, `<sp>` or `<spc>` is the space.
  Failing those, SentencePiece's mark, `|` or `_` is, with a warning. Beside Chinese characters, or
  signs such as `=` and `(`, each of those three stands for itself.
- In a model of SentencePiece's pieces, as cc_net makes, text that the tokenizer has no piece for is
  a token like any other.
- NeMo writes the character `chr(100 + id)` for each piece. The tokenizer's unknown piece is then
  the token `<unk-piece>`.
"""

from __future__ import annotations

import string
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from lutlm.errors import ModelFileError
from lutlm.formats.fields import warn
from lutlm.formats.labels import UNSAFE_CHARACTERS, escaped, token_of
from lutlm.text.tokenizing.hugging_face import HuggingFaceTokenizer
from lutlm.text.tokenizing.tokenizers import (
    BEGIN,
    END,
    SUBWORD_SPACE,
    UNKNOWN,
    UNKNOWN_PIECE,
    SubwordTokenizer,
    Tokenizer,
)
from lutlm.text.tokenizing.unicode_tables import characters_in
from lutlm.text.vocabulary import HASHED_TOKEN, TokenTuple

HasWord: TypeAlias = Callable[[str], bool]

_SPACE_NAMES = escaped(" "), "<space>", "<SPACE>", "<sp>", "<spc>"
_SPACE_SIGNS = SUBWORD_SPACE, "|", "_"  # which may also stand for themselves
_SIGNS_OF_RAW_TEXT = "=@*/([{"
_HAN = range(0x4E00, 0xA000)  # which is written without spaces
_BYTE_LEVEL_SPACE = "\u0120"
_BOUNDARY_MARKS = SUBWORD_SPACE, _BYTE_LEVEL_SPACE, "</w>"  # which any spaced text needs
# How tokenizers mark a piece's place in its word.
_PREFIXED_FORMS = SUBWORD_SPACE + "{}", _BYTE_LEVEL_SPACE + "{}", "##{}"
PIECE_FORMS = *_PREFIXED_FORMS, "{}</w>", "{}@@"
NEMO_OFFSET = 100  # its word for a piece is chr(100 + id)
_SURROGATES = range(0xD800, 0xE000)
_MOST_STRAYS = 0.05  # as a share of the words


def spellings_for(tokenizer: Tokenizer, has_word: HasWord, name: str) -> dict[str, str]:
    """The file's word for each of our tokens, where it has one and the two differ.

    A word that spells one token is not also a token itself: NeMo's "h" is not the piece "h".
    """
    if isinstance(tokenizer, SubwordTokenizer | HuggingFaceTokenizer):
        return _piece_spellings(_pieces_by_id(tokenizer), has_word, name)
    if tokenizer.unit == "char":
        return _escapes(UNSAFE_CHARACTERS, has_word) | _space_spelling(has_word, name)
    return {}


def tokens_for(tokenizer: Tokenizer, words: Sequence[str], name: str) -> Sequence[str]:
    """Our token for each of a file's words. One that has only a hash gets a token that matches."""
    if tokenizer.unit == "word":
        return words
    known = TokenTuple(words)
    tokens = [token_of(word, tokenizer.unit) for word in words]
    for token in _possible_tokens(tokenizer) if known.hashed else ():
        if token in known:
            tokens[known.ids[token]] = token
    for token, word in spellings_for(tokenizer, known.__contains__, name).items():
        tokens[known.ids[word]] = token
    if len(set(tokens)) < len(tokens):
        raise ModelFileError(
            f"{name} spells one token in two ways; keep one of them, or check the tokenizer."
        )
    plain = [t for t in tokens if t not in (END, UNKNOWN) and not HASHED_TOKEN.fullmatch(t)]
    if tokenizer.unit == "char" and (long := next((t for t in plain if len(t) > 1), None)):
        raise ModelFileError(f"{name} has the word {long!r}; its unit is not char.")
    _warn_of_stray_pieces(tokenizer, plain, name)
    if tokenizer.cuts_words and (unmatched := TokenTuple(tokens).hashed) > _MOST_STRAYS * len(
        tokens
    ):
        warn(
            f"{name} has {unmatched:,} words that this unit or tokenizer never gives; give the one "
            "that the model was made with."
        )
    return tokens


def _possible_tokens(tokenizer: Tokenizer) -> Iterable[str]:
    if isinstance(tokenizer, SubwordTokenizer | HuggingFaceTokenizer):
        return _pieces_by_id(tokenizer).values()
    return characters_in() if tokenizer.unit == "char" else ()


def warn_of_missing_tokenizer(has_word: HasWord, name: str) -> None:
    """For a model that is opened with no word on how to cut its text."""
    letters = [*string.ascii_letters, *map(chr, range(0x430, 0x450)), "the", "de", "\u7684"]
    if any(_count(map(form.format, letters), has_word) > 2 for form in _PREFIXED_FORMS):
        kind = "subword pieces"
    elif _looks_like_nemo(has_word):
        kind = "NeMo's characters for subword pieces"
    else:
        return
    warn(
        f"{name} is a model of {kind}, and takes text that is cut into those. To score plain "
        "text, give its tokenizer, as in `lutlm convert --tokenizer`."
    )


def count_nemo_words(has_word: HasWord, code_points: range) -> int:
    """How many of these characters are words; 0 if the model has one that NeMo never writes."""
    return 0 if _has_word_below_nemos(has_word) else _count(map(chr, code_points), has_word)


def _warn_of_stray_pieces(tokenizer: Tokenizer, tokens: Sequence[str], name: str) -> None:
    """Another tokenizer of the same kind shares many pieces with the right one, but not all."""
    if not isinstance(tokenizer, SubwordTokenizer | HuggingFaceTokenizer):
        return
    pieces = {*_pieces_by_id(tokenizer).values(), tokenizer.own_unknown}
    # SentencePiece makes a piece of any run of characters that it lacks.
    strays = [t for t in tokens if t not in pieces and not pieces.isdisjoint(t)]
    if len(strays) > _MOST_STRAYS * len(tokens):
        warn(
            f"{name} has words that this tokenizer never gives, such as {strays[0][:80]!r}, and "
            f"{len(strays):,} in all; give the tokenizer that the model was made with."
        )


def _pieces_by_id(tokenizer: SubwordTokenizer | HuggingFaceTokenizer) -> dict[int, str]:
    tokens = tokenizer.tokens
    numbered = tokens.items() if isinstance(tokens, dict) else enumerate(tokens)
    return {
        number: UNKNOWN_PIECE if piece == UNKNOWN else piece
        for number, piece in numbered
        if piece not in (BEGIN, END)
    }


def _piece_spellings(pieces: dict[int, str], has_word: HasWord, name: str) -> dict[str, str]:
    escapes = _escapes(pieces.values(), has_word)
    known = [piece for piece in pieces.values() if piece in escapes or has_word(piece)]
    if all(len(piece) == 1 for piece in known) and not _has_word_below_nemos(has_word):
        codes = {piece: number + NEMO_OFFSET for number, piece in pieces.items()}
        coded = {
            piece: chr(code)
            for piece, code in codes.items()
            if code <= sys.maxunicode and code not in _SURROGATES and has_word(chr(code))
        }
        if len(coded) > len(known):
            first_unused = max(codes.values()) + 1
            beyond = range(first_unused, min(first_unused + 100, _SURROGATES.start))
            if _count(map(chr, beyond), has_word):
                warn(
                    f"{name} has NeMo's characters for more pieces than this tokenizer has; give "
                    "the tokenizer that the model was made with."
                )
            return {piece: word for piece, word in coded.items() if piece != word}
    if not known or (_marks_boundaries(pieces.values()) and not _marks_boundaries(known)):
        warn(
            f"{name} is not made of this tokenizer's pieces, so most text is unknown to it; give "
            "the tokenizer that it was made with, or none for a model of words."
        )
    return escapes


def _space_spelling(has_word: HasWord, name: str) -> dict[str, str]:
    if space := next(filter(has_word, _SPACE_NAMES), None):
        return {" ": space}
    if _looks_like_nemo(has_word):
        warn(f"{name} has NeMo's characters for subword pieces; give its tokenizer, not a unit.")
        return {}
    if sign := next(filter(has_word, _SPACE_SIGNS), None):
        if any(map(has_word, _SIGNS_OF_RAW_TEXT)) or any(map(has_word, map(chr, _HAN))):
            warn(f"{name} has no token for the space; if {sign!r} is that, rename it <space>.")
            return {}
        warn(
            f"{name} has no <space>, so its {sign!r} is read as the space; give text with spaces. "
            "If that is wrong, open it as a model of words, and put spaces between the characters."
        )
        return {" ": sign}
    is_spaced_script = any(all(map(has_word, common)) for common in ("etaoin", "ETAOIN", "оеаинт"))
    if is_spaced_script and not has_word("\u7684"):  # Chinese text has Latin letters too
        warn(
            f"{name} has no token for the space, so each is unknown to it; if a token stands for "
            "the space, rename it <space>."
        )
    return {}


def _looks_like_nemo(has_word: HasWord) -> bool:
    """Its characters run from "d" through the letters, and on into signs and control codes."""
    letters, signs = range(NEMO_OFFSET, ord("{")), range(ord("{"), 0xA0)
    return count_nemo_words(has_word, letters) > 4 and count_nemo_words(has_word, signs) > 1


def _has_word_below_nemos(has_word: HasWord) -> bool:
    return any(map(has_word, map(chr, range(ord("!"), NEMO_OFFSET))))


def _marks_boundaries(pieces: Iterable[str]) -> bool:
    return any(mark in piece for piece in pieces for mark in _BOUNDARY_MARKS)


def _escapes(tokens: Iterable[str], has_word: HasWord) -> dict[str, str]:
    return {t: word for t in tokens if (word := escaped(t)) != t and has_word(word)}


def _count(words: Iterable[str], has_word: HasWord) -> int:
    return sum(map(has_word, words))
