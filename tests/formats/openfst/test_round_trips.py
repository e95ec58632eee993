import gzip
import importlib.util
import math

import numpy as np
import pytest

import lutlm
from lutlm import automata, formats, rnn
from lutlm.automata import Automaton, WeightedAutomaton
from lutlm.errors import ModelFileError, OutputError, TooLargeError
from lutlm.support import memory
from tests.builders.assemblies import CASES
from tests.builders.automata import (
    all_strings,
    figure_2,
    lines_of,
    probes,
    random_deterministic,
    random_nondeterministic,
    weights_by_matrices,
    with_moved_weights,
)
from tests.requirements import data_folder, require

HALF = "0.69314718055994529"
# A trigram-like chain 2 -> 1 -> 0. State 1 forbids c, and state 2 has no final weight of its own.
BACKOFF = [
    (2, 1, "<eps>", 0.5), (2, 1, "a", 0.7),
    (1, 0, "<eps>", 0.8), (1, 2, "b", 0.5), (1, 0, "c", 0), (1, None, None, 0.1),
    (0, 1, "a", 0.5), (0, 0, "b", 0.2), (0, 0, "c", 0.1), (0, None, None, 0.2),
]  # fmt: skip


def saved(folder, text, table=None):
    (folder / "model.fst.txt").write_text(text)
    if table:
        (folder / "model.syms").write_text(table)
    return folder / "model.fst.txt"


def backoff_file(folder):
    lines = []
    for source, target, label, weight in BACKOFF:
        cost = -math.log(weight) if weight else "Infinity"
        lines.append(f"{source} {target} {label} {label} {cost}" if label else f"{source} {cost}")
    return saved(folder, "\n".join(lines))


def test_awkward_cases():
    spacing = 10 ** lutlm.load(CASES / "26-spacing.fst.txt").score_batch(
        ["otter swims", "heron near"]
    )
    assert spacing == pytest.approx([0.45, 0.075], rel=1e-6)
    infinity = lutlm.load(CASES / "27-infinity.fst.txt").score_batch(["reed pond", "reed", "stone"])
    assert 10**infinity == pytest.approx([0.7, 0, 0], rel=1e-6, abs=0)
    with pytest.raises(ModelFileError, match="line 2: there are 7 fields"):
        lutlm.load(CASES / "28-split-label.fst.txt")


@pytest.mark.parametrize(
    ("text", "table", "line"),
    [
        (f"7 3 a {HALF}\n7 {HALF}\n3 9 b\n9", None, "a b"),
        (f"0 1 a {HALF}\n0 {HALF}\n1", None, "a"),
        (f"0 1 a a 0,69314718\n0 {HALF}\n1", None, "a"),
        (f"0 1 2 2 {HALF}\n0 {HALF}\n1", "<epsilon> 0\nb 2\na 1", "b"),
        (f"0 1 0 0 {HALF}\n0 {HALF}\n1", "nothing 0\n0 1\n1 2", "0"),
        (f"0 1 5 5 {HALF}\n0 {HALF}\n1", None, "5"),
        (
            f"0 1 a a {HALF}\n0 1 #0 <eps>\n1 {HALF}\n1 1 a a {HALF}",
            "<eps> 0\na 1\n#0 2\n<s> 3",
            "",
        ),
    ],
)
def test_dialects(text, table, line, tmp_path):
    assert 10 ** lutlm.load(saved(tmp_path, text, table)).score(line) == pytest.approx(0.5)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_people_save_them(encoding, tmp_path):
    for suffix in "fst.txt", "syms":
        text = "\n" + (CASES / f"26-spacing.{suffix}").read_text()
        (tmp_path / f"m.{suffix}.gz").write_bytes(
            gzip.compress(text.replace("\n", "\r\n").encode(encoding))
        )
    assert (
        lutlm.load(tmp_path / "m.fst.txt.gz").arcs()
        == lutlm.load(CASES / "26-spacing.fst.txt").arcs()
    )


@pytest.mark.parametrize(
    ("text", "table", "message"),
    [
        ("0 7 a a\n7 1.0", None, "state 7 sum to 0.367"),
        ("0 1 a a nan\n1", None, "line 1: state 0 has the weight 'nan'"),
        ("0 1 a a\n1 -Infinity", None, "line 2: state 1 has the weight"),
        ("0 1 a b\n1", None, "line 1: the labels 'a' and 'b' differ"),
        ("0 1 a a 0\n1 2 b", None, "line 2: the arc has one label"),
        ("0 1 a a\nend", None, "line 2: a state is not a whole number"),
        ("0 1 a a\n1 2 b b\n2", "<eps> 0\na 1", "line 2: 'b' is not in"),
        ("0 1 a a\n1", "<eps> 0\na 1\nb 1", "model.syms, line 3"),
        ("0 1 </s> </s>\n0\n1", None, "state 0 is one and not the other"),
        ("0 1 <s> <s> 2\n1", None, "line 1: <s> is certain"),
        ("0 1 a a\n1 2 <s> <s>\n2", None, "<s> cannot be a symbol"),
        ("0 1 5 0 0.5\n1 2 6 6 0.5\n2", None, "line 1: .*--symbols"),
        ("0 1 @P.CASE.UP@ @P.CASE.UP@\n1", None, "line 1: @P.CASE.UP@ is a rule"),
        ("0 1 @0@ @0@\n1 0 @0@ @0@\n1", None, "hfst-remove-epsilons"),
        ("0 1 <eps> <eps>\n0 2 <eps> <eps>\n1\n2", None, "line 2: state 0 has a second epsilon"),
        ("0 1 <eps> <eps>\n1 0 <eps> <eps>\n1", None, "round in a circle"),
        ("0 1 0 0\n0 1 1 1\n1", None, "label 0 is epsilon"),
    ],
)
def test_faults_are_named(text, table, message, tmp_path):
    with pytest.raises(ModelFileError, match=message):
        lutlm.load(saved(tmp_path, text, table))


def test_failure_arcs_are_followed_only_for_what_is_absent(tmp_path):
    model = lutlm.load(backoff_file(tmp_path))
    arcs = [(2, "a", 1, 0.7), (2, "b", 2, 0.25), (1, "a", 1, 0.4), (1, "b", 2, 0.5)]
    in_full = Automaton(arcs, {2: 0.05, 1: 0.1}, alphabet="abc")
    strings = all_strings("abc", 4)
    expected = pytest.approx(weights_by_matrices(in_full, strings), rel=1e-12, abs=0)
    model.save(tmp_path / "saved.lutlm")
    formats.write(model, tmp_path / "again.fst.txt")
    assert (tmp_path / "again.fst.txt").read_text().count("<eps>\t<eps>") == 2
    copies = lutlm.load(tmp_path / "saved.lutlm"), lutlm.load(tmp_path / "again.fst.txt")
    for copy in model, *copies, rnn.encode(model), automata.extract(model):
        assert 10 ** copy.score_batch(lines_of(strings)) == expected
        assert copy.distribution(copy.state_after("a")) == pytest.approx([0.4, 0.5, 0, 0.1])
        assert 10 ** copy.step(copy.start(), "b")[0] == pytest.approx(0.25)
        assert copy.step(copy.start(), "c")[0] == -math.inf
        assert automata.check(copy) == automata.check(in_full)


def test_failure_arcs_are_not_written_out_past_the_memory(tmp_path, monkeypatch):
    model = lutlm.load(backoff_file(tmp_path))
    monkeypatch.setattr(memory, "usable_bytes", lambda: 100)
    with pytest.raises(TooLargeError, match="up to 9 arcs"):
        automata.entropy(model)
    assert automata.check(model).tight


@pytest.mark.slow
@pytest.mark.parametrize("make", [random_deterministic, random_nondeterministic])
@pytest.mark.parametrize("seed", range(6))
def test_what_we_write_gives_the_same_weights_here_and_in_openfst(make, seed, tmp_path):
    model = make(seed) if seed % 3 else with_moved_weights(make(seed), seed)
    formats.write(model, tmp_path / "m.fst.txt")
    assert automata.equivalent(formats.read(tmp_path / "m.fst.txt"), model, tolerance=1e-12)
    require(importlib.util.find_spec("pynini"), "pynini")
    import pynini
    import pywrapfst

    table = pywrapfst.SymbolTable.read_text(str(tmp_path / "m.syms"))

    def compiled(text):
        compiler = pywrapfst.Compiler(arc_type="log64", isymbols=table, osymbols=table)
        compiler.write(text)
        return pynini.Fst.from_pywrapfst(compiler.compile())

    theirs, strings = compiled((tmp_path / "m.fst.txt").read_text()).arcsort(), probes(model)
    for string, weight in zip(strings, weights_by_matrices(model, strings), strict=True):
        chain = "".join(f"{at} {at + 1} {y} {y}\n" for at, y in enumerate(string))
        paths = pynini.compose(compiled(f"{chain}{len(string)}\n"), theirs)
        costs = pynini.shortestdistance(paths.topsort(), delta=1e-14, reverse=True)
        # It hands weights over with 9 digits.
        assert (math.exp(-float(costs[0])) if costs else 0) == pytest.approx(
            weight, rel=1e-6, abs=0
        )


def test_characters_and_awkward_symbols_come_back(tmp_path):
    spaces = Automaton([(0, y, 0, 0.2) for y in ' \t"\u00a0'], {0: 0.2}, unit="char")
    with pytest.warns(lutlm.LutlmWarning, match="--unit char"):
        formats.write(spaces, tmp_path / "spaces.fst.txt")
    assert lutlm.load(tmp_path / "spaces.fst.txt", unit="char").alphabet == spaces.alphabet
    words = WeightedAutomaton([(0, y, 1) for y in ("<eps>", "#0", "0", "<U+0020>", "\u00a0")], [1])
    formats.write(words, tmp_path / "words.att.gz")
    assert formats.read(tmp_path / "words.att.gz").arcs() == words.arcs()


def test_a_symbol_table_that_is_there_already_is_not_harmed(tmp_path):
    model = Automaton(figure_2().arcs(), {2: 0.3})
    (tmp_path / "m.syms").write_text(table := "<epsilon> 0\nb 4\na 9\n")
    formats.write(model, tmp_path / "m.fst.txt")
    assert automata.equivalent(lutlm.load(tmp_path / "m.fst.txt"), model)
    with pytest.raises(OutputError, match="has other symbols"):
        formats.write(random_deterministic(0), tmp_path / "m.att")
    assert (tmp_path / "m.syms").read_text() == table


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "seen", "reversed_"),
    [("earnest.mod.txt.gz", 29.9312, 738.944), ("earnest-seymore.pru.txt", 76.2407, 521.110)],
)
@pytest.mark.filterwarnings("ignore:The model has the word <UNK>")  # as one of these has
def test_opengrms_models_give_its_own_perplexities(name, seen, reversed_, tmp_path):
    """The figures are from ngramperplexity 1.3.17. Reversed lines force the failure arcs."""
    folder = data_folder("openfst") / "opengrm"
    model = lutlm.load(folder / name)
    lines = gzip.decompress((folder / "earnest.txt.gz").read_bytes()).decode().splitlines()
    assert model.perplexity(lines) == pytest.approx(seen, rel=1e-5)
    backwards = lines_of(line.split()[::-1] for line in lines[:300])
    assert model.perplexity(backwards) == pytest.approx(reversed_, rel=1e-5)
    formats.write(model, tmp_path / "model.arpa")
    as_arpa = lutlm.load(tmp_path / "model.arpa")
    assert as_arpa.perplexity(backwards) == pytest.approx(reversed_, rel=1e-5)
    assert np.sum(model.distribution(model.state_after("I AM"))) == pytest.approx(1, abs=1e-12)


def test_an_acceptor_of_counts_is_read_as_weighted():
    path = data_folder("openfst") / "opengrm" / "earnest.min.txt"
    with pytest.raises(ModelFileError, match="push"):
        lutlm.load(path)
    assert automata.total_weight(formats.read(path)) == pytest.approx(1688, rel=1e-6)


def test_four_whole_numbers_may_be_a_transducers_arc(tmp_path):
    with pytest.warns(lutlm.LutlmWarning, match="transducer"):
        assert formats.read(saved(tmp_path, "0 1 1 2\n1")).arcs() == [(0, "1", 1, math.exp(-2))]
