import math
import warnings

import pytest

import lutlm
from lutlm import LutlmWarning, automata, formats
from lutlm.automata import Automaton
from tests.builders.assemblies import CASES
from tests.builders.ngrams import arpa_of, estimate

WORKFLOWS = CASES / "workflows"
LINES = ["turn the lamp on", "switch the lamp off", "turn the oven on"]
KENLMS = [-1.37366, -2.88149, -3.64473]  # on the ARPA file that the graphs were made from
WORDS = ["<eps>", "oven", "<unk>", "fan", "is", "it", "lamp", "off", "on", "switch", "the", "turn"]
IDS = {word: str(id_) for id_, word in enumerate([*WORDS, "#0", "<s>", "</s>"])}


def case(number):
    return next(path for path in WORKFLOWS.glob(f"{number}-*") if "words" not in path.name)


def saved(folder, text, name="G.fst.txt"):
    (folder / name).write_text(text, "utf-8")
    return folder / name


def numbered(text):
    rows = map(str.split, text.splitlines())
    return "\n".join(" ".join(IDS.get(field, field) for field in row) for row in rows)


def with_backoffs(label, output):
    return case("02").read_text().replace("#0\t#0", f"{label}\t{output}")


GRAPHS = {
    "as made": with_backoffs("#0", "<eps>"),
    "input side": with_backoffs("#0", "#0"),
    "output side": with_backoffs("<eps>", "<eps>"),
    "inverted": with_backoffs("<eps>", "#0"),
    "markers": case("05").read_text(),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_kaldis_graphs_give_kenlms_scores(name, tmp_path):
    saved(tmp_path, "".join(f"{word} {id_}\n" for word, id_ in IDS.items()), "words.txt")
    for text in GRAPHS[name], numbered(GRAPHS[name]):
        model = lutlm.load(saved(tmp_path, text))
        assert model.score_batch(LINES) == pytest.approx(KENLMS, abs=1e-5)


@pytest.mark.parametrize("name", GRAPHS)
def test_with_no_table_the_shape_tells_what_the_numbers_are(name, tmp_path):
    saved(tmp_path, "".join(f"w{id_} {id_}\n" for id_ in range(30)) + "#0 30", "words.txt")
    with warnings.catch_warnings(record=True) as guesses:
        warnings.simplefilter("always")
        model = lutlm.load(saved(tmp_path, numbered(GRAPHS[name]), "P.fst.txt"))
    assert len(guesses) == (name in ("input side", "markers"))
    assert model.score_batch(list(map(numbered, LINES[:2]))) == pytest.approx(KENLMS[:2], abs=1e-5)


def test_other_names_for_backing_off_and_for_the_unknown_word(tmp_path):
    for path in case("03"), saved(tmp_path, with_backoffs("#back", "<eps>")):
        assert lutlm.load(path).score_batch(LINES) == pytest.approx(KENLMS, abs=1e-5)
    scores = lutlm.load(case("01")).score_batch(["11 10 6 8", "9 10 6 7"])
    assert scores == pytest.approx(KENLMS[:2], abs=1e-5)


def test_a_closed_vocabulary_need_not_be_normalised(tmp_path):
    with pytest.warns(LutlmWarning, match="not normalised"):
        assert lutlm.load(case("04")).score_batch(LINES[:2]) == pytest.approx(KENLMS[:2], abs=1e-5)
    with pytest.warns(match="not normalised"), pytest.warns(match="read as the space"):
        unigrams = lutlm.load(saved(tmp_path, "0 0 a a 1\n0 0 | | 2\n0 3"), unit="char")
    assert unigrams.score("a a") == pytest.approx(-7 / math.log(10))


def test_a_state_that_pruning_has_left_idle(tmp_path):
    """State 4 is for "a b", which only the trigrams "<s> a b" and "b a b" lead to."""
    arcs = "1 2 a 1\n1 0 #0 1\n0 0 a 2\n0 3 b 2\n3 5 a 1\n3 0 #0 1\n0 3\n"
    arcs += "2 4 b 0.5\n2 0 #0 1\n5 4 b 0.25\n5 0 #0 1\n4 3 #0"
    with pytest.warns(LutlmWarning, match="not normalised"):
        model = lutlm.load(saved(tmp_path, arcs))
    assert model.score("a b a b") * -math.log(10) == pytest.approx(1 + 0.5 + 1 + 0.25 + 1 + 3)


@pytest.mark.parametrize("epsilon", ["@0@", "@_EPSILON_SYMBOL_@"])
def test_the_epsilons_of_foma_and_hfst(epsilon, tmp_path):
    model = lutlm.load(saved(tmp_path, case("06").read_text().replace("@0@", epsilon)))
    assert 10 ** model.score_batch(["b", "a b"]) == pytest.approx([0.5, 0.5], abs=1e-6)
    arcs = [(0, 1, epsilon, 0.5), (0, 2, epsilon, 0.2), (0, 3, "a", 0.3), (1, 3, "a", 1)]
    arcs += [(2, 1, epsilon, 0.5), (2, 3, epsilon, 0.5)]
    text = "".join(f"{q} {to} {y} {y} {-math.log(p):f}\n" for q, to, y, p in arcs)
    scores = lutlm.load(saved(tmp_path, text + "3")).score_batch(["a", ""])
    assert 10**scores == pytest.approx([0.9, 0.1], abs=1e-5)


def test_in_our_own_files_every_label_is_a_word(tmp_path):
    model = Automaton([(0, y, 0, 0.2) for y in ("#0", "<UNK>", "@0@", "@P.a.b@")], {0: 0.2})
    formats.write(model, tmp_path / "G.fst.txt")
    (tmp_path / "G.syms").unlink()
    assert automata.equivalent(lutlm.load(tmp_path / "G.fst.txt"), model)


def test_unigrams_that_are_not_normalised_come_back(tmp_path):
    text = arpa_of(estimate(LINES, 1), tmp_path / "model.arpa").read_text()
    model = lutlm.load(saved(tmp_path, text.replace("\n-0.", "\n-3."), "model.arpa"))
    formats.write(model, tmp_path / "model.fst.txt")
    with pytest.warns(LutlmWarning, match="not normalised"):
        again = lutlm.load(tmp_path / "model.fst.txt")
    assert again.score_batch(LINES) == pytest.approx(model.score_batch(LINES))
