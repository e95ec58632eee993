from collections import Counter

import pytest

import lutlm
from tests.builders.ngrams import arpa_of, estimate, parse_arpa, zipf_lines
from tests.paths import WORKFLOWS

pytestmark = pytest.mark.filterwarnings("ignore:.*fall back")

CASE = WORKFLOWS / "26-counts-as-corpus.txt"


def table_of(lines, order, path, least=1):
    sentences = [f"<s> {line} </s>".split() for line in lines]
    counts = Counter(
        " ".join(words[at : at + size])
        for words in sentences
        for size in range(1, order + 1)
        for at in range(len(words) - size + 1)
    )
    rows = (f"{gram}\t{count}\r\n" for gram, count in sorted(counts.items()) if count >= least)
    path.write_text("".join(rows), "utf-16")
    return path


def test_counts_give_what_lmplz_makes_of_their_text():
    model = lutlm.ngram.estimate(CASE, order=3)
    assert len(model.vocabulary) == 11
    assert model.score("turn the lamp on") == pytest.approx(-1.37366, abs=1e-5)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_they_give_the_model_of_their_text_at_any_lower_order(order, tmp_path):
    lines = [*zipf_lines(150, seed=order, words=20), "", "kaka kaka kaka kaka kaka"]
    counted = lutlm.ngram.estimate(table_of(lines, 4, tmp_path / "counts"), order)
    models = counted, estimate(lines, order, keep_empty_lines=True)
    found, expected = (parse_arpa(arpa_of(m, tmp_path / "m.arpa").read_text()) for m in models)
    assert found == {gram: pytest.approx(each, abs=1e-6) for gram, each in expected.items()}


def test_counts_that_cannot_give_the_model_are_refused(tmp_path):
    with pytest.raises(lutlm.LutlmError, match="stops at order 3; give --order 3"):
        lutlm.ngram.estimate(CASE, order=5)
    with pytest.raises(lutlm.LutlmError, match="cut off"):
        lutlm.ngram.estimate(table_of(zipf_lines(99), 3, tmp_path / "counts", least=2), 3)


@pytest.mark.parametrize(("old", "new"), [("\t", " \t "), ("\n", ".0\n"), ("\n", "\t\n ")])
def test_padding_and_a_decimal_point_change_nothing(old, new, tmp_path):
    (path := tmp_path / "counts").write_text(CASE.read_text().replace(old, new))
    score = lutlm.ngram.estimate(path, order=3).score("turn the lamp on")
    assert score == pytest.approx(-1.37366, abs=1e-5)


@pytest.mark.parametrize(
    ("spoil", "line"),
    [
        (lambda text: f"My counts\n\n{text}", "line 1 is 'My counts'"),
        (lambda text: f"{text}lamp\tn/a\n", r"is 'lamp\\tn/a'"),
        (lambda text: text.replace("<s>\t", "<s>\tabout ", 1), r"is '<s>\\tabout"),
        (lambda text: text.replace("\t", ","), "line 1 is"),
    ],
)
def test_a_spoilt_table_is_not_taken_for_sentences(spoil, line, tmp_path):
    (path := tmp_path / "counts").write_text(spoil(CASE.read_text()))
    with pytest.raises(lutlm.TextError, match=line):
        lutlm.ngram.estimate(path, order=3)
