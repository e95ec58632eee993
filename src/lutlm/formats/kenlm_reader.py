"""Opening a KenLM binary or a `.scorer`, and matching its words to a tokenizer's tokens."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from lutlm.core import container
from lutlm.errors import ModelFileError, OptionError, TextError
from lutlm.formats.fields import warn
from lutlm.formats.spellings import tokens_for
from lutlm.ngram.kenlm_model import KenlmModel
from lutlm.support import extension
from lutlm.support.arrays import unpack_strings
from lutlm.text.reading.paths import read_file
from lutlm.text.tokenizing.tokenizers import Tokenizer, split_at_spaces
from lutlm.text.vocabulary import TokenTuple, Vocabulary

SIGNATURE = b"mmap lm "


def read(path: Path, tokenizer: Tokenizer, word_list: Path | None) -> KenlmModel:
    """`word_list` is any text that has the words of a file which keeps only their hashes."""
    extension.require("A KenLM binary")
    binary = container.map_bytes(path)
    with container.reporting_invalid(str(path)):
        words = TokenTuple(unpack_strings(extension.core.kenlm_vocabulary(binary)))
        if word_list and not words.hashed:
            raise OptionError(f"{path} spells its own words, so it takes no list of them.")
        if word_list:
            words = _spelt(words, _words_in(word_list))
        tokens = TokenTuple(tokens_for(tokenizer, words, str(path)))
        model = KenlmModel(Vocabulary(tokenizer, tokens), binary, path.resolve())
    if word_list and words.hashed:
        warn(f"{word_list} lacks {words.hashed:,} of the words of {path}; give a fuller list.")
    _warn_of_oddities(model, path)
    return model


def _warn_of_oddities(model: KenlmModel, path: Path) -> None:
    if model._native.has_strings():
        try:
            model._rest.tobytes().decode()
        except UnicodeDecodeError:
            warn(
                f"{path} has words that are not UTF-8, and they are read as Windows-1252. If they "
                "have another encoding, convert its ARPA file with iconv."
            )
    elif not (settings := model._scorer_settings()):
        if len(model._rest):
            warn(
                f"{path} has {len(model._rest):,} bytes after its n-grams that are not a scorer's, "
                "so it may be damaged; compare it with the original."
            )
    elif settings["of_characters"] and model._vocabulary.tokenizer.unit != "char":
        warn(f"{path} is a scorer of characters; to score plain text, give --unit char.")


def _spelt(words: TokenTuple, candidates: Iterable[str]) -> TokenTuple:
    spelt = list(words)
    for candidate in candidates:
        if (number := words.ids.get(candidate)) is not None:
            spelt[number] = candidate
    return TokenTuple(spelt)


def _words_in(path: Path) -> Iterator[str]:
    try:
        for lines in read_file(path):
            yield from set(split_at_spaces("\n".join(lines)))
    except TextError as error:
        raise ModelFileError(str(error)) from error
