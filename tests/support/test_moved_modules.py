"""`v1.pickle` was written by the released version 1, with its own scores beside each model."""

import math
import pickle
import subprocess
import sys

import pytest

from lutlm import automata, formats
from tests.paths import FIXTURES

PICKLE = FIXTURES / "v1.pickle"


@pytest.fixture(scope="module")
def things():
    return pickle.loads(PICKLE.read_bytes())


def test_pickled_models_score_as_they_did_and_take_their_states(things):
    assert len(things["models"]) == 8
    for name, (model, state, score) in things["models"].items():
        token = model.vocabulary[-2]
        assert model.score(token) == pytest.approx(score, abs=1e-5), name
        first = model.step(model.start(), token)[0]
        assert first + model.step(state, "</s>")[0] == pytest.approx(score, abs=1e-5), name


def test_pickled_weighted_automata_keep_their_weights_and_units(things, tmp_path):
    assert automata.total_weight(things["weighted"]) == pytest.approx(0.4 / (1 - 0.3))
    assert automata.push(things["spelt"]).score("aa") == pytest.approx(math.log10(0.125))
    formats.write(things["weighted"], tmp_path / "again.fst.txt")
    assert automata.equivalent(formats.read(tmp_path / "again.fst.txt"), things["weighted"])


def test_pickled_results_keep_their_fields(things):
    evaluation, properties, witness, bounds, *_ = things["results"]
    assert evaluation.perplexity == pytest.approx(0.24 ** (-1 / 3))
    assert (properties.tight, witness.text, bounds.states) == (True, "", 2)


def test_a_process_that_has_not_imported_lutlm_can_load_them():
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer)['weighted'].states)"
    found = subprocess.check_output([sys.executable, "-c", program], input=PICKLE.read_bytes())
    assert found.strip() == b"2"
