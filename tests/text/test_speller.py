import itertools
import math

import numpy as np
import pytest

from lutlm.text import speller as module
from lutlm.text.speller import learn_speller, plain_speller

WORDS = [
    "".join(each) for n in (1, 2, 3, 4) for each in itertools.product(("ab", "ba", "b"), repeat=n)
]


def test_without_an_alphabet_a_word_costs_its_bytes():
    bits = plain_speller().log10_probs(["ab", "é水😀", "<unk>"]) / -math.log10(2)
    assert bits == pytest.approx([2 * 9 + 1, 3 + 8 * 9 + 1, 0])


def by_backing_off(speller, word):
    """As the docstring of Speller has it."""
    table = dict(
        zip(speller.keys.tolist(), zip(speller.costs, speller.backoffs, strict=True), strict=True)
    )
    alphabet = list(map(chr, speller.alphabet))
    symbols, steps = [1, *(3 + alphabet.index(c) if c in alphabet else 2 for c in word), 1], 0

    def key(gram):
        return sum(symbol << 7 * n for n, symbol in enumerate(reversed(gram)))

    for stop in range(2, len(symbols) + 1):
        gram = symbols[:stop][-4:]
        while key(gram) not in table:
            steps += int(table.get(key(gram[:-1]), (0, 0))[1])
            gram = gram[1:]
        steps += int(table[key(gram)][0])
    escaped = "".join(c for c in word if c not in alphabet)
    return -(steps / 8 + 8 * len(escaped.encode())) * math.log10(2)


@pytest.mark.parametrize("part", [5, 1 << 20])
def test_scores_are_those_of_backing_off(part, monkeypatch):
    monkeypatch.setattr(module, "_SYMBOLS_PER_PART", part)
    speller, words = learn_speller(WORDS), ["a", "aaab", "bébé", "", "abbabbaaaa", "水"]
    assert speller.log10_probs(words) == pytest.approx([by_backing_off(speller, w) for w in words])


@pytest.mark.parametrize("most", [12, 10_000])
def test_all_words_together_are_nearly_certain(most, monkeypatch):
    monkeypatch.setattr(module, "_MOST_NGRAMS", most)
    speller = learn_speller([word for word in WORDS if len(word) < 4] * 30)
    everything = ["".join(each) for n in range(15) for each in itertools.product("ab", repeat=n)]
    assert (10 ** speller.log10_probs(everything)).sum() == pytest.approx(1, abs=0.06)
    assert np.less(*speller.log10_probs(["aaa", "abb"]))
