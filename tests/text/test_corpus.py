import tracemalloc

import pytest

from lutlm.errors import TextError
from lutlm.text.corpus import read_corpus
from lutlm.text.vocabulary import Vocabulary


def test_ids_follow_frequency_and_close_each_sentence():
    read = read_corpus(["a b b", "<s> c b c </s>"], "word", None, "text")
    assert read.vocabulary.tokens == ("</s>", "<unk>", "b", "c", "a")
    assert read.ids.tolist() == [4, 2, 2, 0, 3, 2, 3, 0]


def test_the_cap_turns_the_rarest_words_into_unknowns():
    read = read_corpus(["a b b", "c b c"], "word", 4, "text")
    assert read.vocabulary.tokens == ("</s>", "<unk>", "b", "c")
    assert read.ids[0] == read.vocabulary.unknown


def test_a_corpus_with_unknowns_escapes_the_default_cap():
    assert len(read_corpus(["a b c"], "word", None, "text", 3).vocabulary.tokens) == 3
    assert len(read_corpus(["a b c <unk>"], "word", None, "text", 3).vocabulary.tokens) == 5


@pytest.mark.parametrize("unit", ["word", "char", "subword"])
@pytest.mark.parametrize("lines", [[], [""], ["<s> </s>"]])
def test_text_with_no_tokens_is_refused(unit, lines):
    with pytest.raises(TextError, match="notes is empty"):
        read_corpus(lines, unit, None, "notes")


def test_the_text_is_not_held_as_strings():
    lines = (f"{'long' * 25}{number % 7} " * 10 for number in range(10_000))
    tracemalloc.start()
    read = read_corpus(lines, "word", None, "text")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25 * len(read.ids)  # as strings, a token takes over 100 bytes


def test_any_token_survives_storage():
    vocabulary = read_corpus(["a\0 ÿ\u2028 \udc80 𝄞"], "char", None, "text").vocabulary
    assert Vocabulary.from_arrays("char", vocabulary.to_arrays()) == vocabulary
