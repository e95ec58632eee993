import bz2
import csv
import gzip
import lzma
import pickle
import re
import warnings

import pytest

import lutlm
from lutlm import LutlmWarning, formats
from lutlm.errors import ModelFileError, OptionError, OutputError
from tests.builders.assemblies import CASES, cases_of, random_lines, random_model
from tests.builders.ngrams import arpa_of, estimate, zipf_lines
from tests.requirements import data_folder, peer

CLEAN = """\\data\\
ngram 1=4
ngram 2=3

\\1-grams:
-1.5\t<unk>\t0
0\t<s>\t-0.25
-0.5\t</s>\t0
-0.75\té\t-0.125

\\2-grams:
-0.25\t<s> é
-0.5\té é
-0.375\té </s>

\\end\\
"""


def load(folder, data, **options):
    (folder / "model.arpa").write_bytes(data.encode() if isinstance(data, str) else data)
    return lutlm.load(folder / "model.arpa", **options)


def load_quietly(path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LutlmWarning)
        return lutlm.load(path)


@pytest.mark.parametrize("case", cases_of("arpa"))
def test_awkward_cases(case, tmp_path):
    if case["expect"] == "refuses":
        with pytest.raises(ModelFileError, match="|".join(map(re.escape, case["message_has"]))):
            lutlm.load(CASES / case["file"])
        return
    if "warn" in case["why"]:
        with pytest.warns(LutlmWarning):
            model = lutlm.load(CASES / case["file"])
    else:
        model = lutlm.load(CASES / case["file"])
    for each in model, lutlm.load(arpa_of(model, tmp_path / "again.arpa")):
        assert each.score_batch(case["scores"]) == pytest.approx(
            list(case["scores"].values()), abs=1e-4
        )


def test_scores_worked_by_hand(tmp_path):
    scores = load(tmp_path, CLEAN).score_batch(["é é", "", "é x"])
    assert scores.tolist() == [-0.25 - 0.5 - 0.375, -0.25 - 0.5, -0.25 - (0.125 + 1.5) - 0.5]


DIALECTS = {
    "spaces": lambda text: text.replace("\t", "  ").replace("=", " =  "),
    "tabs between words": lambda text: text.replace(" é", "\té"),
    "indented": lambda text: text.replace("\n", " \n\t"),
    "no blank lines": lambda text: text.replace("\n\n", "\n").rstrip(),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "CR LF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "decimal commas": lambda text: text.replace(".", ","),
    "exponents": lambda text: text.replace("-0.375", "-3.75E-1").replace("-0.25", "-25e-2"),
    "no zero back-offs": lambda text: text.replace("\t0\n", "\n"),
    "a top back-off": lambda text: text.replace("é é", "é é\t-9"),
    "<UNK>": lambda text: text.replace("<unk>", "<UNK>"),
    "prose": lambda text: "1 2 3\nThe \\data\\ follow.\n" * 500 + text + "The end.",
    "mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode("utf-16")),
}


@pytest.mark.parametrize("name", DIALECTS)
def test_every_dialect_gives_the_same_model(name, tmp_path):
    clean = pickle.dumps(load(tmp_path, CLEAN))
    assert pickle.dumps(load(tmp_path, DIALECTS[name](CLEAN))) == clean


@pytest.mark.parametrize("inside", ["\u00a0", "\u0085", "\u2028", "\u3000", "\x1c", "\ufeff"])
def test_other_spaces_are_part_of_a_word(inside, tmp_path):
    model = load(tmp_path, CLEAN.replace("é", f"é{inside}"))
    assert model.score(f"é{inside}") == -0.25 - 0.375


@pytest.mark.parametrize(
    ("old", "new", "warning", "score"),
    [
        ("2=3", "2=30", "declares 30 entries of order 2 and has 3", -1.125),
        ("-0.5\té é", "0.5\té é", "positive log probability on line 13", -0.625),
        ("-0.375\té </s>", "-3\té é", "repeats n-grams, 1 in all", -0.75 - 0.125 - 0.5),
    ],
)
def test_what_is_mended_is_said(old, new, warning, score, tmp_path):
    with pytest.warns(LutlmWarning, match=warning):
        assert load(tmp_path, CLEAN.replace(old, new)).score("é é") == score


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.5\té é", "half\té é", "line 13: 'half' is not a log10 weight"),
        ("-0.5\té é", "nan\té é", "line 13: 'nan'"),
        ("-0.125", "inf", "line 9: 'inf'"),
        ("é é", "é x", "line 13: the word 'x' is not among the unigrams"),
        ("é é", "é", "line 13: an entry of order 2 has 3 or 4 fields"),
        ("\\2-grams:", "\\1-grams:", "line 11: the unigrams must come first"),
        ("ngram 2=3", "ngram two", "line 3: 'ngram two' is not a count"),
        ("ngram 2=3", "ngram 99999=3", "line 3: the order is 99999"),
        ("\\data\\", "", r"no line that holds only \\data\\"),
        ("\\data\\", "iARPA\n\\data\\", "compile-lm"),
        ("-0.5\t</s>\t0\n", "", "without </s>"),
    ],
)
def test_a_fault_is_named_with_its_line(old, new, message, tmp_path):
    with pytest.raises(ModelFileError, match=message):
        load(tmp_path, CLEAN.replace(old, new))


def test_no_part_of_a_file_loads(tmp_path):
    whole = CLEAN.replace("é", "e")
    for stop in range(len("\\data\\"), len(whole) - 1):
        with pytest.raises(ModelFileError, match="truncated"):
            load(tmp_path, whole[:stop])
    with pytest.raises(ModelFileError, match=r"damaged|cut short"):
        load(tmp_path, gzip.compress(whole.encode())[:-4])


def test_it_is_written_as_lmplz_writes(tmp_path):
    formats.write(load(tmp_path, CLEAN), tmp_path / "out.arpa.gz")
    text = gzip.decompress((tmp_path / "out.arpa.gz").read_bytes()).decode()
    assert text.partition("\\2-grams:")[0] == CLEAN.partition("\\2-grams:")[0]
    assert sorted(text.split("\n")) == sorted(CLEAN.split("\n"))


@pytest.mark.parametrize(
    "options", [{"order": 1}, {"order": 2}, {"order": 6}, {"prune": (1, 1, 2)}], ids=str
)
def test_kenlm_loads_what_we_write(options, tmp_path):
    model = estimate(zipf_lines(300), **options)
    theirs = peer("kenlm").Model(str(arpa_of(model, tmp_path / "model.arpa")))
    lines = zipf_lines(100, seed=1)
    assert model.score_batch(lines) == pytest.approx(list(map(theirs.score, lines)), abs=1e-4)
    assert pickle.dumps(lutlm.load(tmp_path / "model.arpa")) == pickle.dumps(model)


@pytest.mark.parametrize("unit", ["char", "subword"])
def test_other_units_come_back_when_they_are_named(unit, tmp_path):
    model = estimate([*zipf_lines(100), "a\ttab"], 3, unit)
    with pytest.warns(LutlmWarning, match=f"cannot record that the unit is {unit}"):
        formats.write(model, tmp_path / "model.arpa")
    options = {"unit": unit} if unit == "char" else {"tokenizer": model}
    loaded, lines = lutlm.load(tmp_path / "model.arpa", **options), ["kaka loka", "a\ttab"]
    assert loaded.score_batch(lines).tolist() == model.score_batch(lines).tolist()


def test_what_cannot_be_done_is_said(tmp_path):
    with pytest.raises(OutputError, match="approximate"):
        formats.write(random_model(0), tmp_path / "model.arpa")
    with pytest.raises(OptionError, match="give its tokenizer"):
        load(tmp_path, CLEAN, unit="subword")
    with pytest.raises(ModelFileError, match="unit is not char"):
        load(tmp_path, CLEAN.replace("é", "word"), unit="char")


def test_real_files_give_kenlms_totals():
    folder, compared = data_folder("arpa"), 0
    for table in "expected_totals.tsv", "expected_totals_tidied.tsv":
        for row in csv.DictReader((folder / table).read_text().splitlines(), delimiter="\t"):
            model = load_quietly(folder / row["file"])
            assert model.order == int(row["order"])
            for n in "12" if row["log10_total_1"] else "":
                expected = pytest.approx(float(row[f"log10_total_{n}"]), abs=1e-4)
                assert model.score(row[f"sentence_{n}"]) == expected, row["file"]
                compared += 1
    assert compared == 32


def test_kenlm_loads_every_real_file_once_we_have_written_it(tmp_path):
    kenlm = peer("kenlm")
    for path in data_folder("arpa").glob("*/*"):
        model = load_quietly(path)
        theirs = kenlm.Model(str(arpa_of(model, tmp_path / "model.arpa")))
        lines = random_lines([word for word in model.vocabulary if word != "</s>"], 0)
        expected = pytest.approx(list(map(theirs.score, lines)), rel=1e-5)
        assert model.score_batch(lines) == expected, path


def test_a_context_that_never_backs_off_is_written_for_kenlm_too(tmp_path):
    model, lines = load(tmp_path, CLEAN.replace("-0.125", "-inf")), ["é é", "é x"]
    path = arpa_of(model, tmp_path / "again.arpa")
    assert [10 ** peer("kenlm").Model(str(path)).score(line) for line in lines] == [10**-1.125, 0]
    assert lutlm.load(path).score_batch(lines).tolist() == [-1.125, float("-inf")]


def test_what_kenlm_refuses_is_pointed_out(tmp_path):
    # Filling in "é é" gives it the back-off of 2 and the unigram's -0.75.
    text = CLEAN.replace("-0.125", "2").replace("-0.5\té é\n", "").replace("2=3", "2=2\nngram 3=1")
    model = load(tmp_path, text.replace("\\end", "\\3-grams:\n-1\t<s> é é\n\\end"))
    with pytest.warns(LutlmWarning, match="probability above 1"):
        formats.write(model, tmp_path / "model.arpa")
    with pytest.warns(LutlmWarning, match="KENLM_MAX_ORDER=7"):
        formats.write(estimate(zipf_lines(30), 7), tmp_path / "model.arpa")


def test_writing_a_word_that_kenlm_takes_for_unknown_is_pointed_out(tmp_path):
    with pytest.warns(lutlm.LutlmWarning, match="<UNK> as well"):
        lutlm.formats.write(estimate(["a <UNK> b"], 2), tmp_path / "model.arpa")
