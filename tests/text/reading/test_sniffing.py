"""What is given as a corpus by mistake, and what only seems to be."""

import glob
import json
import random

import pytest

import lutlm
from lutlm.errors import LutlmWarning, TextError
from lutlm.text import sources
from tests.builders.ngrams import estimate
from tests.paths import TESTS

CASES = TESTS / "cases/workflows"
COUNTS = [(f"the {word}", 12 - at) for at, word in enumerate("abcdefghijkl")]


def lines_in(source):
    return list(sources.read_lines(sources.resolve(source), keep_empty_lines=False))


def written(folder, lines, name="corpus"):
    (folder / name).write_text("\n".join(lines), "utf-8")
    return folder / name


@pytest.mark.parametrize("name", ["11-jsonl-as-corpus.json", "12-repeated-padding.txt"])
def test_records_and_padded_lines_give_lmplzs_model(name):
    model = estimate([CASES / name], 3)
    scores = [model.score("turn the lamp on"), model.score("")]
    assert scores == pytest.approx([-1.37366, -1.47884], abs=1e-5)


@pytest.mark.parametrize("unit", ["word", "char", "text"])
@pytest.mark.parametrize("padding", ["<s> <s>\t<s> {} </s> </s>  </s>", "</s> {} </s>"])
def test_padding_changes_no_perplexity(padding, unit, tmp_path):
    model, padded = estimate(lines := ["a b", "b a a"], 2, unit), map(padding.format, lines)
    path = written(tmp_path, padded := list(padded))
    records = written(tmp_path, [json.dumps({"text": "\n".join(padded)})], "c.jsonl")
    expected = model.perplexity(lines)
    assert [model.perplexity(each) for each in (padded, path, records)] == [expected] * 3
    assert lutlm.tasks.document_perplexities(model, ["\n".join(padded)]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("pattern", "kind"),
    [
        ("cases/workflows/*.arpa", "an ARPA model"),
        ("cases/0*.arpa", "an ARPA model"),
        ("cases/workflows/*.fst.txt", "a model in OpenFst text"),
        ("fixtures/*.lutlm", "a lutlm model"),
    ],
)
def test_a_model_is_no_corpus(pattern, kind):
    paths = list(TESTS.glob(pattern))
    assert paths
    for path in paths:
        with pytest.raises(TextError, match=f"is {kind}.*lutlm mix.*lutlm convert"):
            lines_in(path)


def test_a_model_is_left_out_of_a_folder_but_may_be_asked_for(tmp_path):
    arpa = (CASES / "25-arpa-as-corpus.arpa").read_text().splitlines()
    path, _ = written(tmp_path, arpa), written(tmp_path, ["a b"], "text")
    with pytest.warns(LutlmWarning, match="corpus is a model and is left out"):
        assert lines_in(tmp_path) == ["a b"]
    with pytest.warns(LutlmWarning, match="an ARPA model"):
        assert lines_in(arpa) == lines_in(lutlm.Records(path, "."))


@pytest.mark.parametrize("row", ["{} {} + = 15", "{} {} Montag 2009", "{} {} win", "{} {} 0.25"])
@pytest.mark.parametrize("count", [30, 300])
def test_lines_with_the_shape_of_arcs_are_no_model(row, count, tmp_path):
    chance = random.Random(count)
    lines = [row.format(chance.randrange(5), chance.randrange(5)) for _ in range(count)]
    assert lines_in(written(tmp_path, lines)) == lines


def test_a_graph_needs_a_final_state_unless_it_is_long(tmp_path):
    arcs = [f"{state} {state + 1} a" for state in range(300)]
    with pytest.warns(LutlmWarning, match="looks like a model"):
        assert lines_in(written(tmp_path, arcs[:5])) == arcs[:5]
    for lines in [*arcs[:5], "5", ""], arcs:
        with pytest.raises(TextError, match=r"OpenFst.*--field \."):
            lines_in(written(tmp_path, lines))


@pytest.mark.parametrize("top", [[], ["# made by hand", "# on Monday"]])
@pytest.mark.parametrize(
    "row",
    [
        *("{}\t{}", "{}\t{}.5", "{}\t1999\t{}\t1", "{} {}", "{},{}", "{1:7} {0}", "{1}\t{0}"),
        *("{}  {}", "{:12}{:4}", "{1},{0}", "{1:<5}{0}"),
    ],
)
def test_counts_are_not_taken_for_sentences_in_silence(row, top, tmp_path):
    rows = top + [row.format(*each) for each in COUNTS]
    for source in rows, written(tmp_path, rows), CASES / "26-counts-as-corpus.txt":
        with pytest.warns(LutlmWarning, match="table of counts"):
            lines_in(source)


@pytest.mark.parametrize(
    "lines",
    [
        ["0 1 2", "1 0 1 1", "0", "1 1 0", "0 1"] * 4,
        ["0\t1\t2"] * 20,
        [f"set a timer for {minutes}" for minutes in range(20)],
        [f"{day} {day + 40} miles" for day in range(5)],
        ["A file starts so:", "\\data\\", "\\1-grams:", "-1 a", "and it goes", "on."],
        ["[laughs] yes", "{sighs} no"],
    ],
)
def test_text_that_is_a_little_like_them_is_read_in_silence(lines, tmp_path):
    assert lines_in(lines) == lines_in(written(tmp_path, lines)) == lines


def test_json_that_is_read_as_sentences_is_named(tmp_path):
    records = [{"text": "a"}, {"text": "b"}]
    with pytest.warns(LutlmWarning, match="JSON Lines"):
        lines_in(map(json.dumps, records))
    with pytest.warns(LutlmWarning, match="looks like JSON"):
        lines_in(written(tmp_path, [json.dumps(records, indent=2)]))


def test_names_of_files_are_not_taken_for_sentences_in_silence(tmp_path, monkeypatch):
    monkeypatch.chdir(CASES)
    with pytest.raises(TextError, match=r"my corpus\.txt does not exist"):
        lines_in(["17-corpus.txt", "my corpus.txt"])
    for source in glob.iglob("17-corpus.tx*"), written(tmp_path, ["17-corpus.txt"]):
        with pytest.warns(LutlmWarning, match="names a file, 17-corpus.txt"):
            lines_in(source)
    with pytest.warns(LutlmWarning, match="names a file"):
        lutlm.load("17-model.arpa").perplexity(["17-corpus.txt"])
