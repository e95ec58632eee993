import gzip
import math

import numpy as np
import pytest

from lutlm import LutlmError, LutlmWarning, tasks
from lutlm.automata import Automaton
from tests.builders.ngrams import WORDS, estimate, zipf_lines
from tests.requirements import data_folder

MODEL = Automaton([(0, "a", 0, 0.5), (0, "b", 0, 0.1), (0, "<unk>", 0, 0.2)], {0: 0.2})
NBEST = "u1\t1\t-1\tb a\nu1\t2\t-2\ta a\nu1\t3\t-2.5\ta\nu2\t1\t-1\ta x\nu2\t2\t-3\t\n"
REFERENCE = "u1 a a\nu2 a b b\n"


def rescore(folder, nbest=NBEST, reference=REFERENCE, **options):
    for name, data in ("nbest", nbest), ("reference", reference):
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return tasks.rescore(MODEL, folder / "nbest", folder / "reference", **options)


@pytest.mark.parametrize(
    ("weights", "first", "second", "errors"),
    [
        ((0, 0, 0), "b a", "a x", 1 + 2),
        ((1 / math.log(5) - 0.01, 0, 0), "b a", "a x", 1 + 2),
        ((1 / math.log(5) + 0.01, 0, 0), "a a", "a x", 0 + 2),
        ((1, 0, 0), "a", "", 1 + 3),
        ((1, 1, 0), "a a", "a x", 0 + 2),
        ((0, 0, 2.1), "b a", "", 1 + 3),
    ],
)
def test_choices_and_error_rates_worked_by_hand(weights, first, second, errors, tmp_path):
    result = rescore(tmp_path, weights=tasks.Weights(*weights))
    assert result.transcripts == {"u1": first, "u2": second}
    assert (result.wer, result.wer_before, result.wer_oracle) == (20 * errors, 60, 40)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: gzip.compress(text.replace("\n", "\r\n\r\n").encode("utf-16")),
        lambda text: "id\trank\tscore\ttext\n" + text,
        lambda text: "".join(reversed(text.splitlines(keepends=True))),
        lambda text: text.replace("\t", "  ").replace("2.5", "2,5"),
    ],
)
def test_lists_as_people_save_them(change, tmp_path):
    assert rescore(tmp_path, change(NBEST)) == rescore(tmp_path)


def write_noisy_lists(folder, seed, scale):
    random, nbest, reference = np.random.default_rng(seed), [], []
    for number, line in enumerate(zipf_lines(200, seed, words=30)):
        words, texts = line.split(), [line]
        for _ in range(5):
            at, wrong = random.integers(len(words)), random.choice([*WORDS[30:60], "", "", "zz"])
            texts.append(" ".join([*words[:at], wrong, *words[at + 1 :]]))
        scores = scale * (random.normal(size=6) + (np.arange(6) == 0))
        ranked = enumerate(sorted(zip(scores.tolist(), texts, strict=True), reverse=True))
        nbest += [f"{number}\t{rank}\t{score}\t{text}" for rank, (score, text) in ranked]
        reference.append(f"{number} {line}")
    paths = folder / f"{seed}.nbest", folder / f"{seed}.ref"
    for path, lines in zip(paths, (nbest, reference), strict=True):
        path.write_text("\n".join(lines))
    return paths


@pytest.mark.slow
@pytest.mark.parametrize("scale", [0.01, 1, 1000])
def test_tuning_carries_over_to_other_lists_whatever_the_scores_unit(scale, tmp_path):
    model = estimate(zipf_lines(1000), 3)
    development, test = (write_noisy_lists(tmp_path, seed, scale) for seed in (1, 2))
    result = tasks.rescore(model, *test, tune=development)
    assert result.wer < 0.6 * result.wer_before
    assert tasks.rescore(model, *development, weights=result.weights).wer == result.wer_tuning
    for weight in 0.1, 0.3, 1, 3:
        weights = tasks.Weights(*(scale * weight * np.array([1, 2, 3])))
        assert result.wer_tuning <= tasks.rescore(model, *development, weights=weights).wer


def test_a_table_with_its_fields_in_quotes(tmp_path):
    quoted = "".join('"' + line.replace("\t", '"\t"') + '"\n' for line in NBEST.splitlines())
    assert rescore(tmp_path, quoted) == rescore(tmp_path)


def test_a_row_of_empty_quotes_is_blank(tmp_path):
    assert rescore(tmp_path, NBEST + '""\t""\n', '""\n' + REFERENCE) == rescore(tmp_path)


def test_ranks_with_decimals_and_a_typeset_minus(tmp_path):
    nbest = "u1\t2.0\t\u22121,5\ta a\nu1\t1,0\t\u22121\tb\nu2\t10\t-1\ta b b\n"
    result = rescore(tmp_path, nbest, weights=tasks.Weights(0, 0.6, 0))
    assert (result.wer_before, result.wer) == (40, 0)


def test_the_lowest_float_is_an_impossible_score(tmp_path):
    nbest = NBEST.replace("-2.5", "-1.7e308").replace("-3", "-1e308")
    result = rescore(tmp_path, nbest, tune=(tmp_path / "nbest", tmp_path / "reference"))
    assert result.transcripts == {"u1": "a a", "u2": "a x"}


def test_an_impossible_hypothesis_loses_to_any_other(tmp_path):
    (tmp_path / "nbest").write_text("u 1 0 z\nu 2 -50 a\nv 1 0 y\nv 2 -1 z")
    model = Automaton([(0, "a", 0, 0.5)], {0: 0.5})
    with pytest.warns(LutlmWarning, match="75% of the words"):
        assert tasks.rescore(model, tmp_path / "nbest").transcripts == {"u": "a", "v": "y"}


def test_the_wrong_case_is_named_and_can_be_changed(tmp_path):
    with pytest.warns(LutlmWarning, match="letter case.*--case lower"):
        rescore(tmp_path, NBEST.upper(), REFERENCE.upper())
    options = {"case": "lower", "weights": tasks.Weights(1, 1, 0)}
    assert rescore(tmp_path, NBEST.upper(), REFERENCE.upper(), **options).transcripts["U1"] == "A A"


def test_costs_and_spare_references_are_pointed_out(tmp_path):
    with pytest.warns(LutlmWarning, match="negate"):
        rescore(tmp_path, NBEST.replace("-", ""))
    with pytest.warns(LutlmWarning, match="no hypotheses for 1 of"):
        assert rescore(tmp_path, reference=REFERENCE + "u3 a").wer_before == 60
    with pytest.warns(LutlmWarning, match="references .* letter case"):
        rescore(tmp_path, reference="u1 A A\nu2 A B B\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nbest": NBEST.replace("-2.5", "low")}, "line 3: this is not an id"),
        ({"nbest": NBEST.replace("-1\tb", "nan\tb")}, "line 1"),
        ({"nbest": NBEST.replace("-2\t", "-2\t-7\t")}, "line 2: there is a second score"),
        ({"nbest": "\n"}, "empty"),
        ({"reference": "u1 a"}, "no reference for u2"),
        ({"reference": REFERENCE + "u1 b"}, "line 3: u1 has another"),
        ({"reference": "u1\nu2"}, "no words"),
        ({"tune": ("a", "b"), "weights": tasks.Weights()}, "choose one"),
    ],
)
def test_faults_are_named(options, message, tmp_path):
    with pytest.raises(LutlmError, match=message):
        rescore(tmp_path, **options)


@pytest.mark.slow
def test_librispeechs_error_rates_are_the_published_ones():
    folder = data_folder("librispeech-nbest")
    paths = folder / "test-other.nbest.tsv.gz", folder / "test-other.ref.txt.gz"
    with pytest.warns(LutlmWarning, match="unknown"):
        result = tasks.rescore(MODEL, *paths, weights=tasks.Weights(0, 0, 0))
    assert (result.wer, result.wer_oracle) == pytest.approx((891_700 / 52_343, 691_300 / 52_343))


def test_lists_and_references_in_a_legacy_encoding(tmp_path):
    files = "u 1 0 a a мир\n".encode("cp1251"), "u a мир мор\n".encode("cp1251")
    tune = tmp_path / "nbest", tmp_path / "reference"
    result = rescore(tmp_path, *files, tune=tune, encoding="cp1251")
    assert (result.transcripts, result.wer) == ({"u": "a a мир"}, pytest.approx(200 / 3))
