import copy
import dataclasses
import math
import pickle
import threading

import numpy as np
import pytest

import lutlm
from lutlm import automata
from lutlm.adapters import kenlm
from lutlm.errors import OptionError, OutputError, StateError
from lutlm.report.page import Named, render
from tests.builders.automata import all_strings, figure_2, lines_of, log10, weights_by_matrices
from tests.requirements import peer

WORDS = ["b", "</s>", "a"]
ROWS = [[0.4, 0, 0.6], [0.1, 0, 0.9], [0.7, 0.3, 0]]  # of figure_2
NEXT = [{"a": 1, "b": 2}, {"a": 2, "b": 1}, {"b": 2}]


class Cursor:
    def __init__(self):
        self.at = 0

    def move(self, token):
        self.at = NEXT[self.at][token]
        return self


def appended(state, token):
    state.append(NEXT[state[-1]][token])
    return state


def overwritten(state, token):
    state["h"][0][0] = NEXT[state["h"][0][0]][token]
    return dict(state)


def by_identity():
    nodes = [Cursor() for _ in ROWS]
    numbers = {node: number for number, node in enumerate(nodes)}
    return nodes[0], lambda s, t: nodes[NEXT[numbers[s]][t]], lambda s: ROWS[numbers[s]]


STYLES = {
    "number": lambda: (0, lambda s, t: NEXT[s][t], ROWS.__getitem__),
    "growing list": lambda: ([0], appended, lambda s: ROWS[s[-1]]),
    "array in a dict": lambda: (
        {"h": (np.zeros(1, int),)},
        overwritten,
        lambda s: np.float32([ROWS[s["h"][0][0]]]),
    ),
    "object changed in place": lambda: (Cursor(), Cursor.move, lambda s: ROWS[s.at]),
    "objects known by identity": by_identity,
    "with a lock": lambda: (
        [0, threading.Lock()],
        lambda s, t: [NEXT[s[0]][t], s[1]],
        lambda s: ROWS[s[0]],
    ),
    "linked": lambda: ((0, None), lambda s, t: (NEXT[s[0]][t], s), lambda s: ROWS[s[0]]),
}


def wrapped(style="number"):
    return lutlm.from_functions(WORDS, *STYLES[style]())


@pytest.mark.parametrize("style", STYLES)
def test_any_kind_of_state_gives_the_automatons_probabilities(style):
    model, strings = wrapped(style), all_strings("ab", 4)
    expected = log10(weights_by_matrices(figure_2(), strings))
    assert model.vocabulary == tuple(WORDS)
    assert model.score_batch(lines_of(strings), threads=2) == pytest.approx(expected, abs=1e-6)
    state = model.state_after("a")
    for token, row in ("a", 2), ("b", 1), ("a", 2):  # a step leaves its state as it was
        assert model.distribution(model.step(state, token)[1]) == pytest.approx(ROWS[row])
    assert model.score("a c") == -math.inf
    if style not in ("growing list", "linked"):
        assert automata.extract(model).states == 3 and automata.check(model).tight


def test_the_callers_start_is_left_alone():
    for start, advance, distribution in (
        STYLES["growing list"](),
        STYLES["object changed in place"](),
    ):
        before = pickle.dumps(start)
        lutlm.from_functions(WORDS, start, advance, distribution).score("a b a")
        assert pickle.dumps(start) == before


@dataclasses.dataclass(slots=True)
class Counted:
    steps: int = 0


def opened_by(word):
    def advance(state, token):
        state.at |= token == word
        return state

    return advance


def test_a_state_that_changes_in_place_never_spoils_a_later_score():
    def count(state, token):
        state["a"]["b"]["c"]["d"]["e"].steps += 1
        return state

    nested = {"a": {"b": {"c": {"d": {"e": Counted()}}}}}
    model = lutlm.from_functions(WORDS, nested, count, lambda s: ROWS[2])
    model.score("b " * 60)
    assert model.start() != model.state_after("b") == model.state_after("b")
    assert nested["a"]["b"]["c"]["d"]["e"].steps == 0

    def odds(count):
        return lambda s: [(0.5 if s.at else 0.9) / count] * count + [0.5 if s.at else 0.1]

    words = [*map(str, range(100)), "</s>"]
    model = lutlm.from_functions(words, Cursor(), opened_by("77"), odds(100))
    assert 10 ** model.score_batch(["1", "77", "1"]) == pytest.approx([9e-4, 45e-4, 9e-4])
    words = [*map(str, range(5000)), "</s>"]
    model = lutlm.from_functions(words, Cursor(), opened_by("4321"), odds(5000))
    with pytest.raises(OptionError, match="changed an object"):
        model.score("4321")


def test_dataclasses_with_the_same_fields_are_one_state():
    model = lutlm.from_functions(
        WORDS, Counted(), lambda s, t: Counted(NEXT[s.steps][t]), lambda s: ROWS[s.steps]
    )
    assert automata.extract(model, budget=10).states == 3


def test_a_long_line_is_read_with_one_state():
    seen = []
    model = lutlm.from_functions(
        WORDS, [0], lambda s, t: seen.append(s) or appended(s, t), lambda s: ROWS[s[-1]]
    )
    seen.clear()
    assert model.score("b " * 2000) == pytest.approx(math.log10(0.4 * 0.3) + 1999 * math.log10(0.7))
    assert len(seen) == 2000 and len(set(map(id, seen))) == 1
    linked = wrapped("linked")
    assert hash(linked.step(linked.state_after("b " * 2000), "b")[1])


def test_tensors_with_gradients_and_a_start_marker():
    torch = peer("torch")
    logits = torch.tensor([5.0, 0.0, math.log(3)], requires_grad=True)
    model = lutlm.from_functions(
        ["<s>", "</s>", "a"], logits * 1, lambda s, t: s.mul_(0), lambda s: s.softmax(0)
    )
    assert model.vocabulary == ("</s>", "a")
    assert [10 ** model.score(line) for line in ("a", "")] == pytest.approx([3 / 8, 1 / 4])


@pytest.mark.parametrize(
    ("words", "distribution", "message"),
    [
        (["a", "b"], lambda s: [0.5, 0.5], "</s> 0 times"),
        (["a", "a", "</s>"], lambda s: [0.2, 0.3, 0.5], "repeats a symbol"),
        (["a b", "</s>"], lambda s: [0.5, 0.5], "not one word"),
        ({"a", "</s>"}, lambda s: [0.5, 0.5], "give a list"),
        (WORDS, lambda s: [0.5, 0.5], r"shape \(2,\), but there are 3"),
        (WORDS, lambda s: [2.0, -1.0, 0.0], "include -1.*softmax"),
        (WORDS, lambda s: [1, 2, 3], "sum to 6"),
        (WORDS, lambda s: [math.nan, 0.5, 0.5], "include nan"),
        (WORDS, lambda s: {"a": 1.0}, "returned a dict"),
        (WORDS, lambda s: np.random.default_rng().dirichlet([1] * 3), "different answers"),
    ],
)
def test_what_is_no_language_model_is_refused(words, distribution, message):
    with pytest.raises(lutlm.LutlmError, match=message):
        lutlm.from_functions(words, start=0, advance=lambda s, t: s, distribution=distribution)


def test_a_fault_in_a_later_state_is_found_too():
    model = lutlm.from_functions(WORDS, 0, lambda s, t: s + 1, lambda s: [0.2, 0.3, 0.5 * (s < 50)])
    with pytest.raises(OptionError, match=r"sum to 0\.5"):
        model.score("a " * 50)


@pytest.mark.slow
@pytest.mark.parametrize("style", ["growing list", "with a lock"])
def test_it_serves_wherever_a_model_does(style):
    model = wrapped(style)
    assert model.top(model.start(), 1) == [("a", pytest.approx(0.6))]
    assert model.complete("a ", 1) == [("a", pytest.approx(0.9))]
    assert figure_2().score(model.sample(1).replace(" ", "")) > -math.inf
    assert model.info() == {"kind": "functions", "unit": "word", "vocabulary": 3}
    assert kenlm.Model(model).score("a a") == pytest.approx(math.log10(0.162))
    assert b"functions" in render(Named("mine", model))
    assert automata.approximate(model, 3, tokens=1000, budget=20).divergence < 0.05
    with pytest.raises(StateError):
        model.step(wrapped(style).start(), "a")


def test_it_mixes_but_nothing_that_holds_it_is_saved(tmp_path):
    model = wrapped("growing list")
    uniform = automata.Automaton([(0, y, 0, 1 / 3) for y in "ab"], {0: 1 / 3})
    mixed = lutlm.mix([model, uniform])
    expected = np.mean([[0.6, 0.9, 0.3], [1 / 3] * 3], axis=0).prod()
    assert 10 ** mixed.score("a a") == pytest.approx(expected)
    assert lutlm.mix([model, uniform], tune=["a a", "b"]).info()["weights"][0] > 0.5
    assert copy.deepcopy(model).score("b") == model.score("b")
    personal = lutlm.personalise(model, sentences=["a b"])
    for each in model, mixed, personal, lutlm.mix([mixed, personal]):
        assert each.distribution(each.state_after("a")).sum() == pytest.approx(1)
        assert "bytes" not in each.info()
        with pytest.raises(OutputError, match="cannot be saved"):
            each.save(tmp_path / "mine.lutlm")
    assert not list(tmp_path.iterdir())
