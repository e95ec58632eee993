"""Tokens in formats whose fields are separated by white space, which a word cannot hold."""

from __future__ import annotations

import re
import warnings

from lutlm.errors import LutlmWarning
from lutlm.text.vocabulary import Vocabulary

UNSAFE_CHARACTERS = "".join(map(chr, range(ord(" ") + 1))) + "\ufeff"
_UNSAFE = re.compile(f"[{UNSAFE_CHARACTERS}]")
_ESCAPE = re.compile(r"<U\+([0-9A-F]{4})>")


def labels_of(vocabulary: Vocabulary) -> list[str]:
    if vocabulary.tokenizer.unit == "word":
        return list(vocabulary.tokens)
    return list(map(escaped, vocabulary.tokens))


def escaped(token: str) -> str:
    return _UNSAFE.sub(lambda found: f"<U+{ord(found[0]):04X}>", token)


def token_of(label: str, unit: str) -> str:
    if unit == "char" and label == "<space>":
        return " "
    return label if unit == "word" else _ESCAPE.sub(lambda found: chr(int(found[1], 16)), label)


def warn_that_unit_is_lost(vocabulary: Vocabulary, format: str, takes_tokenizer: bool) -> None:
    unit, steps = vocabulary.tokenizer.unit, ",".join(vocabulary.tokenizer.folding.steps)
    if unit == "word" and not steps:
        return
    lost = [f"the unit is {unit}"] * (unit != "word") + [f"text is folded by {steps}"] * bool(steps)
    remedy = "it will take pieces as words" if unit == "subword" else "prepare its text likewise"
    if unit == "char" and not steps:
        remedy = "`lutlm convert --unit char` restores it"
    elif takes_tokenizer:
        remedy = "`lutlm convert --tokenizer` restores it"
    message = f"{format} cannot record that {' and '.join(lost)}; {remedy}."
    warnings.warn(message, LutlmWarning, stacklevel=4)
