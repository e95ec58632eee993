import tracemalloc

import pytest

from lutlm.errors import TextError
from lutlm.text import sources
from lutlm.text.id_arrays import RUNS_ON
from lutlm.text.ids import held_out_ids, in_own_vocabulary
from lutlm.text.sources import Text
from lutlm.text.tokens import tokenize
from lutlm.text.vocabulary import Vocabulary


def read_corpus(lines, unit, size, name, usual_size=None):
    return in_own_vocabulary(tokenize(Text(lines, name), unit, size), size, usual_size)


def test_ids_follow_frequency_and_close_each_sentence():
    read = read_corpus(["a b b", "<s> c b c </s>"], "word", None, "text")
    assert read.vocabulary.tokens == ("</s>", "<unk>", "b", "c", "a")
    assert read.ids.read().tolist() == [4, 2, 2, 0, 3, 2, 3, 0]


def test_the_cap_turns_the_rarest_words_into_unknowns():
    read = read_corpus(["a b b", "c b c"], "word", 4, "text")
    assert read.vocabulary.tokens == ("</s>", "<unk>", "b", "c")
    assert read.ids.read()[0] == read.vocabulary.unknown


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


@pytest.mark.parametrize("unit", ["word", "char"])
@pytest.mark.parametrize("part_size", [1, 3, 1000])
def test_a_blank_line_closes_a_document_wherever_the_parts_meet(unit, part_size, monkeypatch):
    monkeypatch.setattr(sources, "_CHARACTERS_PER_PART", part_size)
    text = Text(["", "a", "a", " ", "", "a", "", "a", "a"], has_documents=True)
    own = in_own_vocabulary(tokenize(text, unit))
    wanted = [2, RUNS_ON, 2, 0, 2, 0, 2, RUNS_ON, 2, 0]
    assert own.ids.read().tolist() == wanted
    assert held_out_ids(text, own.vocabulary).tolist() == wanted


def test_endless_blank_lines_do_not_fill_a_part(monkeypatch):
    monkeypatch.setattr(sources, "_MOST_LINES_PER_PART", 5)
    [part] = Text(["a", *[""] * 100, "b", "c", *[""] * 100, "d"], has_documents=True).parts()
    assert (part.sentences, part.closes) == (list("abcd"), [True, False, True, True])
    assert len(part.lines) < 10
