import random
import unicodedata

import pytest

import lutlm
from lutlm.text.tokenizing.text_unit import TextTokenizer
from tests.builders.ngrams import estimate
from tests.builders.raw_text import raw_lines


@pytest.mark.parametrize(
    ("line", "tokens"),
    [
        ('"Well," he said--don\'t...', '" Well , " he said -- don\'t ...'),
        ("Кто-то (1,5 кг): 3.14, 12:30.", "Кто-то ( 1,5 кг ) : 3.14 , 12:30 ."),
        ("नमस्ते, दुनिया।", "नमस्ते , दुनिया ।"),
        ("می\u200cخواهم؟", "می\u200cخواهم ؟"),
        ("oui\xa0! 'a' -b-", "oui ! ' a ' - b -"),
        ("<s> a<unk>, </s>", "a <unk> ,"),
        ("hi👩🏽\u200d🔬❤\ufe0fyou 𐐷𐐯", "hi 👩🏽\u200d🔬 ❤\ufe0f you 𐐷𐐯"),
    ],
)
def test_words_and_punctuation_are_apart(line, tokens):
    assert TextTokenizer().split(line) == tokens.split(" ")


def test_nothing_but_white_space_is_lost():
    chance = random.Random(0)
    for _ in range(500):
        line = "".join(chance.choices("ab1.,-' \t\xa0é\u0301«😀\u200d\ud800я", k=12))
        visible = "".join(c for c in line if unicodedata.category(c) not in ("Zs", "Cc"))
        assert "".join(TextTokenizer().split(line)) == visible


@pytest.mark.parametrize("fold", [None, "lower", "lower,accents"])
def test_tokens_join_as_the_corpus_writes_them(fold, tmp_path):
    estimate(raw_lines(300), 2, "text", fold=fold).save(tmp_path / "model")
    tokenizer, lines = lutlm.load(tmp_path / "model")._vocabulary.tokenizer, raw_lines(50, seed=1)
    assert [tokenizer.join(tokenizer.split(line)) for line in lines] == lines


@pytest.mark.parametrize("line", ["Er rief: »Ja, gut!« und ging.", "Il dit : « oui » ; et puis ?"])
def test_each_language_keeps_its_own_spacing(line):
    assert estimate([line] * 200, 3, "text").sample(0, temperature=0.1) == line


def test_a_sample_keeps_its_prefix_and_has_no_marker():
    model = estimate([*raw_lines(200), *["The <unk> sees <unk>."] * 500], 3, "text")
    samples = [model.sample(seed, prefix="The  ", temperature=1 / (1 + seed)) for seed in range(30)]
    assert all(each.startswith("The  ") and each[5:6] != " " for each in samples)
    assert not any("<unk>" in each for each in samples)


@pytest.mark.slow
def test_next_gives_words_as_written_and_no_unknown(run, tmp_path):
    lines = [*raw_lines(200), *["Thank <unk> much."] * 500]
    (tmp_path / "text").write_text("\n".join(lines), "utf-8")
    run("ngram", "text", "--order", 2, "--unit", "text", "--fold", "lower", "-o", "model")
    assert run("next", "model", "Thank", "-n", 1).stdout.startswith("you\t")
    assert run("next", "model", "", "-n", 1).stdout.startswith("Thank\t")
