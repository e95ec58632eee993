import gzip

import pytest

import lutlm
from lutlm import automata, formats
from lutlm.automata.acceptor import Acceptor
from lutlm.errors import ModelFileError, OutputError
from lutlm.formats.acceptors import read_acceptor
from tests.builders.acceptors import acceptor_of, by_search, language, random_parts
from tests.builders.automata import figure_2
from tests.formats.openfst.test_round_trips import backoff_file, saved
from tests.requirements import peer


@pytest.mark.parametrize("seed", range(15))
def test_determinising_and_minimising_agree_with_openfst(seed, tmp_path):
    pynini, pywrapfst = peer("pynini"), peer("pywrapfst")
    arcs, finals, starts = random_parts(seed, states=7, epsilons=True)
    table = pywrapfst.SymbolTable()
    for symbol in "<eps>", "a", "b":
        table.add_symbol(symbol)

    def compiled(text):
        compiler = pywrapfst.Compiler(isymbols=table, osymbols=table)
        compiler.write(text)
        return pynini.Fst.from_pywrapfst(compiler.compile())

    def written(acceptor):
        formats.write(acceptor, tmp_path / "ours.fst.txt")
        return compiled((tmp_path / "ours.fst.txt").read_text())

    listed = [(7, "a", 8), *((7, "", start) for start in starts), *arcs]
    lines = [f"{q} {t} {y or '<eps>'} {y or '<eps>'}\n" for q, y, t in listed]
    given = compiled("".join(lines) + "".join(f"{state}\n" for state in finals))
    subsets = pynini.determinize(pynini.rmepsilon(given))
    minimal = subsets.copy().minimize()
    ours = Acceptor(arcs, finals, starts, alphabet="ab")
    assert automata.minimise(ours).states == minimal.num_states()
    for result in automata.determinise(ours), automata.minimise(ours):
        assert pynini.equivalent(written(result).connect(), minimal)
    assert pynini.equivalent(pynini.determinize(written(ours).connect()), minimal)
    printed = saved(tmp_path, given.print(isymbols=table, osymbols=table))
    assert automata.equivalent(read_acceptor(printed), ours)


@pytest.mark.filterwarnings("ignore:.*--unit char")
@pytest.mark.parametrize("seed", range(6))
def test_an_acceptor_comes_back(seed, tmp_path):
    formats.write(acceptor_of(parts := random_parts(seed), "ab "), tmp_path / "m.fst.txt")
    back = read_acceptor(tmp_path / "m.fst.txt", unit="char")
    assert language(back) == by_search(parts) and back.alphabet == ("a", "b", " ")
    costs = {line.split()[-1] for line in (tmp_path / "m.fst.txt").read_text().splitlines()}
    assert costs <= {"0", "Infinity"}


@pytest.mark.parametrize(
    ("text", "accepted"),
    [
        ("0 1 a\n1 0 <eps>\n0 1 <eps>\n1", ["", "a", "a a"]),
        ("0 1 a a\n1 2 @0@ @0@\n2", ["a"]),
        ("0 1 a a 5000\n0 1 b b Infinity\n1 5000\n0 Infinity", ["a"]),
    ],
)
def test_epsilons_read_nothing_and_only_infinity_forbids(text, accepted, tmp_path):
    path = tmp_path / "m.att.gz"
    path.write_bytes(gzip.compress(text.replace("\n", "\r\n").encode("utf-16")))
    assert language(read_acceptor(path), ["", "a", "b", "a a"]) == accepted


def test_other_models_give_their_support(tmp_path):
    figure_2().save(tmp_path / "m.lutlm")
    assert language(read_acceptor(tmp_path / "m.lutlm"), ["a", "aa", "b", "ba"]) == ["aa", "b"]
    formats.write(lutlm.load(backoff_file(tmp_path)), tmp_path / "ours.att")
    # The failure arc must not give `c` back to the state that forbids it.
    assert language(read_acceptor(tmp_path / "ours.att"), ["a", "a c"]) == ["a"]


def test_files_that_hold_no_acceptor(tmp_path):
    with pytest.warns(lutlm.LutlmWarning, match="acceptor of no strings"):
        assert read_acceptor(saved(tmp_path, "")).states == 0
    with pytest.raises(ModelFileError, match="as in a transducer"):
        read_acceptor(saved(tmp_path, "0 1 a b\n1"))
    with pytest.raises(ModelFileError, match=r"absent\.att"):
        read_acceptor(tmp_path / "absent.att")
    for name in "m.lutlm", "m.arpa":
        with pytest.raises(OutputError, match="an acceptor has none"):
            formats.write(Acceptor([], 0), tmp_path / name)
    formats.write(Acceptor([(0, "a", 1)], 1, [0, 1]), tmp_path / "m.dot")
    assert (tmp_path / "m.dot").read_text().count("shape=point") == 2
