import random
import unicodedata

import pytest

import lutlm
from lutlm.errors import LutlmWarning
from lutlm.tasks import document_perplexities
from tests.builders.ngrams import estimate
from tests.paths import WORKFLOWS

FRENCH = ["le thé est prêt", "il a déjà bu le thé"]
CHINESE = (WORKFLOWS / "27-unspaced-chinese.txt").read_text("utf-8").split()


def in_form(form, lines):
    return [unicodedata.normalize(form, line) for line in lines]


@pytest.mark.parametrize("unit", ["word", "char", "text"])
@pytest.mark.parametrize(("own", "other"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_another_normal_form_is_named_wherever_text_is_scored(own, other, unit):
    model, text = estimate(in_form(own, FRENCH), 2, unit), in_form(other, FRENCH)
    for use in (
        model.perplexity,
        lambda lines: document_perplexities(model, lines),
        lambda lines: lutlm.mix([model, model], lines),
    ):
        with pytest.warns(LutlmWarning, match=f"normalisation, {own}.*--fold {own.lower()}"):
            use(text)
        use(in_form(own, [*FRENCH, "le café est prêt"]))


def test_the_advised_fold_gives_both_forms_one_perplexity():
    model = estimate([composed := WORKFLOWS / "20-korean-nfc.txt"], 2, fold="nfc")
    assert model.perplexity(WORKFLOWS / "20-korean-nfd.txt") == model.perplexity(composed)


@pytest.mark.parametrize(
    "lines",
    [
        CHINESE,
        ["今日はとても良い天気ですね。", "明日は雨が降るでしょう、傘を持って行きます。"],
        ["วันนี้อากาศดีมากเลยนะครับ พรุ่งนี้ฝนอาจจะตกหนัก"],
        ["".join(random.Random(seed).choices("ACGT", k=30)) for seed in range(30)],
    ],
)
@pytest.mark.parametrize("unit", ["word", "text"])
def test_text_without_spaces_is_sent_to_the_char_unit(lines, unit):
    with pytest.warns(LutlmWarning, match="--unit char"):
        estimate(lines, 1, unit)
    estimate(lines, 2, "char")


def test_text_that_is_cut_into_words_is_not():
    model = estimate(["请 把 风扇 打开", "风扇 已经 关掉 了", "中华人民共和国 的 首都"] * 3, 2)
    with pytest.warns(LutlmWarning, match="no spaces"):
        model.perplexity(CHINESE)


def test_turkish_capitals_are_lowered_as_the_model_spells_them():
    model = lutlm.load(WORKFLOWS / "28-turkish-case.arpa")
    lines = ["Işık açık", "İki kapı açık", "I\u0307ki kapı açık", "Iki kapı açık"]
    expected = [5.57893, 4.50591, 4.50591, 4.50591]  # KenLM's, on the lines in lower case
    assert document_perplexities(model, lines, case="lower") == pytest.approx(expected, 1e-5)


def test_other_models_keep_the_usual_case():
    upper, english = estimate(["İKİ IŞIK"], 2), estimate(["it is", "ıt"], 2)
    for model, case, given, meant in (
        (upper, "upper", "iki ışık", "İKİ IŞIK"),
        (english, "lower", "It Is", "it is"),
    ):
        found = document_perplexities(model, [given], case=case)
        assert found == pytest.approx(model.perplexity([meant]))


def test_folding_turkish_to_plain_lower_case_is_warned_of():
    with pytest.warns(LutlmWarning, match="--fold turkish"):
        estimate([WORKFLOWS / "28-turkish-case.txt"], 1, fold="lower")
