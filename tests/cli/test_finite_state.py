import json
import math

import numpy as np
import pytest

import lutlm
from lutlm import automata, formats, rnn
from lutlm.automata import Automaton, WeightedAutomaton
from lutlm.cli.commands.encode import _METHODS
from lutlm.cli.commands.finite_state import extract
from lutlm.errors import OptionError
from tests.builders.automata import figure_2, figure_5, leaky

pytestmark = pytest.mark.slow

WITHOUT = "import sys; sys.modules[{!r}] = None".format


@pytest.fixture(autouse=True)
def models(tmp_path):
    for name, model in (
        ("a", figure_2()),
        ("b", figure_5()),
        ("changed", figure_2(0.8, 0.2)),
        ("c", leaky()),
    ):
        formats.write(
            Automaton(model.arcs(), dict(enumerate(model.final))), tmp_path / f"{name}.fst.txt"
        )
    even = WeightedAutomaton([(q, y, 1 - q) for q in (0, 1) for y in "ab"], [0])
    formats.write(even, tmp_path / "even.fst.txt")
    (tmp_path / "corpus.txt").write_text("a b\n")
    (tmp_path / "corpus.syms").write_text("<eps> 0\na 1\nb 2\n")


def test_to_a_network_and_back(run):
    encoded = run("encode", "a.fst.txt", "-o", "net.lutlm").stdout
    assert "minsky 6 0 1 kept compact 5 0 1 kept chosen" in " ".join(encoded.split())
    assert "counting" in encoded and encoded.endswith("wrote net.lutlm (compact: 5 units)\n")
    assert json.loads(run("info", "net.lutlm", "--json").stdout)["units"] == 5
    assert (
        run("score", "net.lutlm", stdin=b"a b a b\nz\n").stdout
        == f"{math.log10(0.01134):.6f}\n-inf\n"
    )
    assert (
        run("extract", "net.lutlm", "-o", "back.fst.txt").stdout
        == "wrote back.fst.txt (3 states, 5 arcs)\n"
    )
    same = run("equivalent", "a.fst.txt", "back.fst.txt")
    assert (same.returncode, same.stdout) == (0, "equivalent\n")
    different = run("equivalent", "net.lutlm", "changed.fst.txt")
    assert different.returncode == 1 and different.stdout.startswith('they differ on "a a"\n')
    assert run("equivalent", "net.lutlm", "absent").returncode == 2


def test_the_help_lists_every_method():
    assert _METHODS.replace(" or", ",").split(", ") == list(rnn.METHODS)


def test_check(run):
    assert " ".join(run("check", "c.fst.txt").stdout.split()) == (
        "deterministic yes tight no lost mass 0.3 "
        "accessible no co-accessible no trim no unambiguous no normalised yes"
    )
    assert json.loads(run("check", "b.fst.txt", "--json").stdout)["deterministic"] is False


def test_learning_and_approximating(run, tmp_path):
    random = np.random.default_rng(0)
    (tmp_path / "strings").write_text(
        "".join(leaky().sample(random, max_tokens=3) + "\n" for _ in range(300))
    )
    assert run("learn", "strings", "-o", "learnt.lutlm", "--unit", "char").returncode == 0
    assert 10 ** lutlm.load(tmp_path / "learnt.lutlm").score("") == pytest.approx(0.2, abs=0.06)
    result = run(
        "extract",
        "b.fst.txt",
        "-o",
        "small.lutlm",
        "--states",
        2,
        "--tokens",
        2000,
        "--budget",
        100,
    )
    assert result.stdout.startswith("approximation: the KL divergence from the model is 0.")
    assert lutlm.load(tmp_path / "small.lutlm").states == 2


def test_learning_by_queries(tmp_path, capsys):
    source, output = tmp_path / "a.fst.txt", tmp_path / "learnt.lutlm"
    extract(source, output, method="queries", tokens=500)
    assert automata.equivalent(lutlm.load(output), figure_2())
    extract(source, output, states=2, method="queries", tokens=500)
    divergence = lutlm.load(output).info()["approximation"]["divergence"]
    assert divergence > 0.01 and f"is {divergence:.4g} nats" in capsys.readouterr().out
    for method, states in ("guess", None), ("merging", None), ("exact", 2):
        with pytest.raises(OptionError, match="give"):
            extract(source, output, states, method)


def test_the_algorithms(run, tmp_path):
    facts = json.loads(run("automaton", "describe", "b.fst.txt", "--json").stdout)
    assert (facts["expected_length"], facts["twins"]) == (pytest.approx(59 / 9), False)
    assert run("automaton", "best", "a.fst.txt", "-n", 2).stdout == '"a a"\t0.162\n"b"\t0.12\n'
    infinite = run("automaton", "divergence", "a.fst.txt", "c.fst.txt", "--json").stdout
    assert json.loads(infinite, parse_constant=pytest.fail)["kl_divergence"] == math.inf
    assert float(
        run("automaton", "intersect", "a.fst.txt", "even.fst.txt").stdout
    ) == pytest.approx(95 / 187)
    for command, name, states in [
        ("trim", "c", 2), ("push", "c", 2), ("minimise", "even", 2),
        ("separate", "a", 5), ("determinise", "a", 3),
    ]:  # fmt: skip
        assert (
            run("automaton", command, f"{name}.fst.txt", "-o", f"{command}.fst.txt").returncode == 0
        )
        assert formats.read(tmp_path / f"{command}.fst.txt").states == states
    run("automaton", "dyck", 2, 3, "-o", "stack.lutlm", "--network")
    assert automata.equivalent(lutlm.load(tmp_path / "stack.lutlm"), automata.dyck(2, 3))
    run("convert", "even.fst.txt", "even.dot")
    assert '0 -> 1 [label="a\\nb"]' in (tmp_path / "even.dot").read_text()


def test_an_automaton_scores_without_scipy_pytorch_or_the_extension(run):
    prelude = "; ".join(map(WITHOUT, ["scipy", "torch", "lutlm._native"]))
    result = run("score", "b.fst.txt", stdin=b"a b c\nz c\n", prelude=prelude)
    assert result.stdout == f"{math.log10(0.09):.6f}\n-inf\n"
    assert "native extension is missing" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("encode b.fst.txt -o out --method grid", "state 0 has several arcs for 'a'"),
        ("encode a.fst.txt -o out.fst.txt", "only as a .lutlm file"),
        ("extract b.fst.txt -o out --budget 500", "more than 500 states"),
        ("extract a.fst.txt -o corpus.txt", "left alone"),
        ("convert even.fst.txt out", "state 0 sum to 3"),
        ("convert a.fst.txt out.svg", "does not write"),
        ("automaton trim c.fst.txt -o out", "push them first"),
        ("check corpus.txt", "not a lutlm model"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(run, tmp_path, arguments, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run(*arguments.split())
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
