import gzip
import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest

import lutlm
from lutlm.errors import TooLargeError
from lutlm.support import memory
from tests.builders.assemblies import CASES, cases_of
from tests.builders.ngrams import (
    arpa_of,
    estimate,
    kneser_ney_by_the_book,
    parse_arpa,
    states_along,
    zipf_lines,
)
from tests.requirements import data_folder

LMPLZ = Path(__file__).parent / "lmplz"


def assert_same_entries(model, expected, folder):
    ours = parse_arpa(arpa_of(model, folder / "ours.arpa").read_text())
    assert ours.keys() == expected.keys()
    np.testing.assert_allclose([ours[gram] for gram in expected], list(expected.values()), 0, 2e-6)


@pytest.mark.parametrize(
    ("name", "order", "prune"),
    [("4", 4, ()), ("4-prune-0-1", 4, (0, 1)), ("3-prune-1-1-2", 3, (1, 1, 2)), ("1", 1, ())],
)
def test_every_entry_is_lmplzs(name, order, prune, tmp_path):
    theirs = parse_arpa(gzip.decompress((LMPLZ / f"{name}.arpa.gz").read_bytes()).decode())
    model = lutlm.ngram.estimate(LMPLZ / "corpus.txt.gz", order, prune=prune)
    assert_same_entries(model, theirs, tmp_path)


@pytest.mark.filterwarnings("ignore:.*KenLM refuses")
@pytest.mark.parametrize("seed", range(24))
def test_every_entry_follows_the_formulas(seed, tmp_path):
    lines = zipf_lines([1, 5, 40, 200][seed % 4], seed, words=[2, 20, 300][seed % 3])
    lines += ["", "<unk> kaka <unk>"][: seed % 5]
    order = 1 + seed // 3 + 6 * (seed > 20)  # the last are longer than any sentence
    model = estimate(lines, order, keep_empty_lines=True)
    assert_same_entries(model, kneser_ney_by_the_book(lines, order), tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        {"prune": (0, 1)},
        {"prune": (2, 2, 5)},
        {"prune": (10_000,)},
        {"vocabulary_size": 20},
        {"unit": "char", "order": 9},
        {"unit": "subword"},
    ],
    ids=str,
)
def test_predictions_sum_to_one(options):
    model = estimate(zipf_lines(200), **options)
    states = states_along(model, [*zipf_lines(10, seed=1), "never seen"])
    sums = [model.distribution(state).sum() for state in states]
    assert sums == pytest.approx([1] * len(sums), abs=1e-5)
    assert len(model.vocabulary) <= options.get("vocabulary_size", 1000)


@pytest.mark.parametrize("case", cases_of("corpus"))
def test_awkward_corpora(case, tmp_path):
    if case["expect"] == "refuses":
        with pytest.raises(lutlm.LutlmError, match="|".join(case["message_has"])):
            lutlm.ngram.estimate(CASES / case["file"], 3)
        return
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        lutlm.ngram.estimate(CASES / case["file"], 3).save(tmp_path / "model")
    model = lutlm.load(tmp_path / "model")
    assert np.isfinite(model.score_batch(["otter swims", "never seen", ""])).all()
    assert "otter" in model.vocabulary
    if "fall back" in case["why"]:
        assert any("fall back" in str(warning.message) for warning in said)


def test_markers_in_the_text_are_not_doubled():
    lines = zipf_lines(50)
    marked = estimate([f"<s> {line} </s>" for line in lines], 3)
    assert pickle.dumps(marked) == pickle.dumps(estimate(lines, 3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": 0}, "order is 0"),
        ({"order": 2, "prune": (0, 0, 1)}, "up to 2 counts"),
        ({"prune": (1, 0)}, "never fall"),
        ({"prune": (-1,)}, "thresholds"),
        ({"unit": "byte"}, "word, char, subword"),
        ({"vocabulary_size": 2}, "vocabulary size"),
        ({"tokenizer": "absent.json"}, "does not exist"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(lutlm.LutlmError, match=message):
        estimate(["a b"], **options)


def test_counting_that_would_not_fit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "usable_bytes", lambda: 1000)
    with pytest.raises(TooLargeError, match=r"lower order.*--memory"):
        estimate(zipf_lines(100))


def test_the_penn_treebank_5_gram_has_the_published_perplexity():
    folder = data_folder("ptb")
    model = lutlm.ngram.estimate(folder / "train.txt.gz")
    assert model.perplexity(folder / "test.txt.gz") == pytest.approx(141.2, abs=0.05)
