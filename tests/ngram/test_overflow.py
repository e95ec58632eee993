"""Back-off weights that a log can hold and a float64 cannot."""

import numpy as np
import pytest

import lutlm
from lutlm import formats
from lutlm.automata.backoff import NO_FALLBACK, BackoffAutomaton
from lutlm.automata.graph import Graph
from lutlm.errors import AutomatonError
from tests.builders.ngrams import arpa_text

ENTRIES = {
    ("<unk>",): (-1, 0),
    ("<s>",): (-99, 400),
    ("</s>",): (-0.5, 0),
    ("a",): (-0.5, 400),
    ("<s>", "a"): (-0.25, 0),
}
USES = {
    "sample": lambda model, folder: model.sample(seed=0),
    "sample ids": lambda model, folder: model._sample_ids(9, np.random.default_rng(0)),
    "layer": lambda model, folder: lutlm.personalise(model, ["b"]).score("a a"),
    "openfst": lambda model, folder: formats.write(model, folder / "model.fst.txt"),
}


@pytest.fixture
def model(tmp_path):
    (tmp_path / "model.arpa").write_text(arpa_text(ENTRIES))
    return lutlm.load(tmp_path / "model.arpa")


def test_the_file_scores_as_written(model):
    assert model.score("a a") == -0.25 + 2 * (400 - 0.5)


@pytest.mark.parametrize("use", USES)
def test_work_on_probabilities_is_refused_with_a_remedy_that_works(model, use, tmp_path):
    with pytest.raises(AutomatonError, match=r"above 1e308.*--normalise"):
        USES[use](model, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["model.arpa"]
    USES[use](model.normalised(), tmp_path)


def test_failure_arcs_that_overflow_are_refused_with_no_warning():
    vocabulary = lutlm.automata.random_automaton(1, 1, seed=0)._vocabulary
    graph = Graph.build(vocabulary, [1, 0, 0], [0, 0, 1], ([], [], [], []))
    with pytest.raises(AutomatonError, match="not 1"):
        BackoffAutomaton(graph, np.array([1, 2, NO_FALLBACK]), np.array([1e308, 1e308, 0]))
