import shutil
from xml.etree import ElementTree

import pytest

from lutlm.automata import WeightedAutomaton
from tests.builders.automata import random_deterministic
from tests.requirements import require

AWKWARD = '<script>alert("x")</script>', "a\\nb\\", "&lt;", "кот"


@pytest.mark.parametrize("with_graphviz", [True, False])
def test_a_small_automaton_draws_itself_and_text_stays_text(with_graphviz, monkeypatch):
    if with_graphviz:
        require(shutil.which("dot"), "graphviz")
    else:
        monkeypatch.setenv("PATH", "")
    arcs = [('"in" <b>', symbol, number, 0.25) for number, symbol in enumerate(AWKWARD)]
    picture = WeightedAutomaton([*arcs, (0, "loop", 0)], {1: 0.125})._repr_svg_()
    texts = {node.text for node in ElementTree.fromstring(picture).findall(".//{*}text")}
    assert texts == {'"in" <b>', *(f"{y}/0.25" for y in AWKWARD), "loop", "0.125", *"0123"}
    assert ('class="graph"' in picture) == with_graphviz


@pytest.mark.parametrize("text", ["<b>", "a:b", "node", 'x\\"', "\\N", "-1.", "]->2;"])
def test_a_name_or_symbol_that_looks_like_dot_stays_text(text):
    require(shutil.which("dot"), "graphviz")
    picture = WeightedAutomaton([(text, text, "end")], {"end": 1}, {text: 1})._repr_svg_()
    texts = [node.text for node in ElementTree.fromstring(picture).findall(".//{*}text")]
    assert 'class="graph"' in picture
    assert sorted(texts) == sorted([text, text, "end"])


def test_a_large_automaton_leaves_it_to_repr():
    model = random_deterministic(0, 100, 2)
    assert model._repr_svg_() is None
    assert repr(model) == "<lutlm Automaton: 100 states, 200 arcs, 2 symbols>"
