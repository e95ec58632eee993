import pytest

from lutlm.errors import OptionError
from lutlm.text.tokenizing.subwords import learn_subwords
from lutlm.text.tokenizing.tokenizers import CharacterTokenizer, WordTokenizer
from tests.builders.assemblies import echo_lines


def test_words_split_as_bytes_do():
    line = " a\u00a0b\x1cc\u3000 d\te\vf\fg\r\nh\x85\0i "
    assert WordTokenizer().split(line) == [word.decode() for word in line.encode().split()]


@pytest.mark.parametrize("tokenizer", [WordTokenizer(), CharacterTokenizer()])
@pytest.mark.parametrize("line", ["<s> a b </s>", "<s> a b", "a b </s>\n", "a b\r\n"])
def test_markers_and_line_ends_are_not_tokens(tokenizer, line):
    assert tokenizer.split(line) == tokenizer.split("a b")


def test_characters_include_spaces_and_a_whole_unknown_marker():
    assert CharacterTokenizer().split(" 水<unk>𝄞") == [" ", "水", "<unk>", "𝄞"]


def test_subwords_join_back_into_the_line():
    lines = echo_lines(100)
    tokenizer = learn_subwords(lines, 40)
    assert len(tokenizer.tokens) <= 40
    assert [tokenizer.join(tokenizer.split(line)) for line in lines] == lines
    assert tokenizer.split("otter 水 <unk>").count("<unk>") == 2
    assert learn_subwords(lines, 40) == tokenizer


def test_subwords_are_learnt_from_one_very_long_line():
    assert "\u2581otter" in learn_subwords([" ".join(echo_lines(500))], None).tokens


def test_too_few_pieces_for_the_alphabet_is_explained():
    with pytest.raises(OptionError, match="raise the vocabulary size"):
        learn_subwords(echo_lines(100), 5)
