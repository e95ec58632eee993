import csv
import math

import pytest

import lutlm
from lutlm import automata, formats, rnn
from lutlm.errors import ModelFileError, OptionError, OutputError, TextError
from lutlm.text.sources import read_lines
from tests.builders.automata import figure_2, random_nondeterministic
from tests.requirements import data_folder

MODEL = """I: (state)
\t(0) 1.0
F: (state)
\t(0) 0.2
\t(1) 0.5
S: (state,symbol)\x20
\t(0,0) 0.25
\t(0,1) 0.75
\t(1,1) 1.0
T: (state,symbol,state)\x20
\t(0,0,1) 1.0
\t(0,1,0) 0.5
\t(0,1,1) 0.5
\t(1,1,1) 1.0
"""


def saved(path, text):
    path.write_bytes(text.replace("\n", "\r\n").encode())
    return path


def test_a_model_and_its_score_by_hand(tmp_path):
    model = lutlm.load(saved(tmp_path / "model", MODEL))
    expected = [0.2, 0.8 * 0.25 * 0.5, 0.8 * 0.75 * (0.5 * 0.2 + 0.5 * 0.5)]
    assert 10 ** model.score_batch(["", "0", "1"]) == pytest.approx(expected, rel=1e-14)
    strings = saved(tmp_path / "1.pautomac.test", "2 2\n0\n1 0\n")
    score = formats.pautomac_score(model, strings, saved(tmp_path / "solution", "2\n0.5\n0.5\n"))
    assert score == pytest.approx(math.sqrt(3 / 2 * 3), rel=1e-14)
    assert formats.pautomac_score(figure_2(), strings, tmp_path / "solution") == math.inf
    with pytest.raises(OptionError, match="same problem"):
        formats.pautomac_score(model, strings, saved(tmp_path / "solution", "1\n1.0\n"))


@pytest.mark.parametrize("seed", range(4))
def test_written_models_come_back(seed, tmp_path):
    model = random_nondeterministic(seed)
    formats.write(model, tmp_path / "1.pautomac_model.txt")
    assert automata.equivalent(
        lutlm.load(tmp_path / "1.pautomac_model.txt"), model, tolerance=1e-12
    )
    with pytest.raises(OutputError, match="'a' is not"):
        formats.write(figure_2(), tmp_path / "letters", "pautomac")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MODEL.replace("0.75", "0.7"), "state 0 sum to 0.96"),
        (MODEL.replace("0.75", "-0.75"), "line 8: state 0 has the probability '-0.75'"),
        (MODEL.replace("(1,1) ", "(1) "), r"line 9: expected \(state,symbol\)"),
        (MODEL[: MODEL.index("T:")], "no T section"),
        ("5 2\n" + "1 0\n" * 5, "holds PAutomaC strings"),
    ],
)
def test_faults_are_named(text, message, tmp_path):
    with pytest.raises(ModelFileError, match=message):
        lutlm.load(saved(tmp_path / "model", text))


def test_strings_are_read_wherever_text_is(tmp_path):
    formats.write_pautomac_strings(["0 2", "", "1"] * 10, tmp_path / "strings")
    text = (tmp_path / "strings").read_text()
    assert text.startswith("30 3\n2 0 2\n0\n1 1\n")
    learnt = automata.learn(saved(tmp_path / "wider", text.replace("30 3", "30 5")))
    assert learnt.alphabet == ("0", "1", "2", "3", "4")
    assert learnt.evaluate(tmp_path / "strings").tokens == 60
    with pytest.warns(lutlm.LutlmWarning, match="promises 30 strings and has 29"):
        learnt.evaluate(saved(tmp_path / "cut", text[:-4]))
    with pytest.raises(TextError, match="line 31"):
        learnt.evaluate(saved(tmp_path / "cut", text[:-2]))
    with pytest.raises(TextError, match="line 2"):
        learnt.evaluate(saved(tmp_path / "wrong", text.replace("2 0 2", "3 0 2", 1)))
    with pytest.warns(lutlm.LutlmWarning, match="promises 30 strings and has 6"):
        learnt.evaluate(saved(tmp_path / "head", "\n".join(text.split("\n")[:7])))


@pytest.mark.parametrize(
    "text", ["1 1\n0\n", "2 2\n1 0\n1 1\n", "2 2\n1 0\n1 1 0\n", "3 1\n0\n0\n"]
)
def test_plain_lines_of_numbers_are_left_alone(text, tmp_path):
    assert (
        list(read_lines([saved(tmp_path / "text", text)], keep_empty_lines=True))
        == text.splitlines()
    )


@pytest.mark.slow
def test_the_true_models_and_their_networks_give_the_minimal_scores():
    folder = data_folder("pautomac")
    problems = list(
        csv.DictReader((folder / "problems.tsv").read_text().splitlines(), delimiter="\t")
    )
    assert len(problems) == 24
    for problem in problems:
        name = f"{folder}/{problem['problem']}.pautomac"
        model = lutlm.load(f"{name}_model.txt.gz")
        assert model.is_deterministic == (problem["kind"] == "DPFA")
        for scored in model, rnn.encode(model, permutations=1):
            score = formats.pautomac_score(scored, f"{name}.test.gz", f"{name}_solution.txt.gz")
            assert score == pytest.approx(float(problem["minimal_score"]), abs=1e-6)
