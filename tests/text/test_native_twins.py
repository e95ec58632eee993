"""The runtime folds and cuts text as the definitions in Python do."""

import dataclasses
import sys
import unicodedata

import numpy as np
import pytest

from lutlm.text.tokenizing.folding import STEPS, Folding
from lutlm.text.tokenizing.text_unit import TextTokenizer
from lutlm.text.tokenizing.tokenizers import PLAIN_TOKENIZERS
from lutlm.text.tokenizing.unicode_tables import characters_in
from lutlm.text.vocabulary import Vocabulary
from tests.builders.raw_text import awkward_lines

pytestmark = pytest.mark.slow


def tokens_of(unit, steps, lines):
    """By the runtime, and by Python. With no vocabulary, every token is noted as unknown."""
    plain = TextTokenizer() if unit == "text" else PLAIN_TOKENIZERS[unit]
    tokenizer = dataclasses.replace(plain, folding=Folding.named(steps))
    unknown = []
    ids, stops = Vocabulary(tokenizer, ("</s>", "<unk>")).encode(lines, unknown)
    noted = iter(unknown)
    found = [[next(noted) if n else "</s>" for n in line] for line in np.split(ids, stops[:-1])]
    return found, [[*tokenizer.split(line), "</s>"] for line in lines]


@pytest.mark.parametrize("steps", [None, *STEPS, "nfkc,lower,accents,no-punctuation"])
@pytest.mark.parametrize("unit", ["word", "text", "char"])
def test_awkward_lines(unit, steps):
    found, expected = tokens_of(unit, steps, awkward_lines(len(steps or ""), 1500))
    assert found == expected


@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC", "NFKD"])
def test_normal_forms_are_unicodes_for_every_character(form):
    whole = "".join(each for each in characters_in() if unicodedata.normalize("NFKD", each) != each)
    for text in (
        whole,
        unicodedata.normalize("NFD", whole),
        characters_in("M") + chr(sys.maxunicode),
    ):
        (found,), _ = tokens_of("char", form, [text])
        assert "".join(found[:-1]) == unicodedata.normalize(form, text)
