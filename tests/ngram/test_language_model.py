import contextlib
import math
import mmap
import pickle

import numpy as np
import pytest

import lutlm
from lutlm import automata, formats, rnn
from lutlm.errors import AutomatonError, StateError
from tests.builders.assemblies import random_lines
from tests.builders.automata import all_strings, lines_of
from tests.builders.ngrams import (
    arpa_of,
    arpa_text,
    backed_off,
    estimate,
    random_entries,
    score_by_backing_off,
    stepped_score,
    zipf_lines,
)

LINES = lines_of(all_strings(["a", "b", "stranger"], 5))


def model_of(entries, folder):
    (folder / "model.arpa").write_text(arpa_text(entries))
    return lutlm.load(folder / "model.arpa")


@pytest.mark.parametrize("seed", range(12))
def test_every_way_of_scoring_is_plain_back_off(seed, tmp_path):
    entries = random_entries(seed, order=1 + seed % 6)
    model = model_of(entries, tmp_path)
    expected = pytest.approx([score_by_backing_off(entries, line) for line in LINES], abs=1e-5)
    assert model.score_batch(LINES, threads=2) == expected
    assert list(map(model.score, LINES)) == model.score_batch(LINES).tolist()
    assert [stepped_score(model, line) for line in LINES] == expected
    for context in all_strings(["a", "b"], 4):
        logs = [backed_off(entries, ("<s>", *context, word)) for word in model.vocabulary]
        found = model.distribution(model.state_after(" ".join(context)))
        assert np.log10(found) == pytest.approx(logs, abs=1e-5)


def test_a_long_line_keeps_its_context_and_its_precision():
    model, line = estimate(zipf_lines(200)), " ".join(zipf_lines(3000, seed=1))
    assert model.score(line) == pytest.approx(stepped_score(model, line), abs=1e-6)


def test_a_state_keeps_only_the_context_that_matters():
    model, other = estimate(["a b c", "d b c"], 3), estimate(["a b c"], 3)
    assert model.state_after("a b c") == model.state_after("d b c") != model.state_after("c")
    assert pickle.loads(pickle.dumps(model)).start() == model.start()
    with pytest.raises(StateError):
        model.step(other.start(), "a")


def test_a_loaded_model_is_mapped_and_outlives_its_file(tmp_path):
    model, lines = estimate(zipf_lines(100)), zipf_lines(20, seed=1)
    model.save(tmp_path / "model")
    loaded = lutlm.load(tmp_path / "model")
    owner = loaded._levels[-1].words
    while isinstance(owner, np.ndarray):
        owner = owner.base
    assert isinstance(owner.obj, mmap.mmap)
    estimate(["another"]).save(tmp_path / "model")
    assert loaded.score_batch(lines).tolist() == model.score_batch(lines).tolist()


@pytest.mark.parametrize("options", [{"order": 1}, {"order": 3}, {"prune": (0, 1, 2)}], ids=str)
def test_an_automaton_and_its_network_give_the_same_scores(options):
    model = estimate(zipf_lines(40, words=5), **options)
    lines, automaton = random_lines(model.vocabulary[2:], 0), model.to_automaton()
    for twin in automaton, automata.extract(model), rnn.encode(model, "minsky"):
        assert twin.score_batch(lines) == pytest.approx(model.score_batch(lines), abs=1e-4)
    assert automata.equivalent(model, automaton, tolerance=1e-5)
    assert not automata.equivalent(model, estimate(zipf_lines(41, words=5), **options))


@pytest.mark.parametrize("seed", range(8))
def test_openfst_text_and_back_keeps_every_score(seed, tmp_path):
    model = model_of(random_entries(seed, order=2 + seed % 4), tmp_path)
    model = model.normalised() if seed < 4 else model
    formats.write(model, tmp_path / "model.fst.txt")
    with contextlib.nullcontext() if seed < 4 else pytest.warns(match="not normalised"):
        automaton = lutlm.load(tmp_path / "model.fst.txt")
    for twin in automaton, lutlm.load(arpa_of(automaton, tmp_path / "back.arpa")):
        assert twin.score_batch(LINES) == pytest.approx(model.score_batch(LINES), abs=1e-4)


def test_check_proves_an_estimated_model_sound():
    found = automata.check(estimate(zipf_lines(300)), budget=1)
    assert (found.normalised, found.trim, found.tight, found.deterministic) == (True,) * 4
    assert found.largest_miss < 1e-6


@pytest.mark.parametrize("seed", range(8))
def test_check_measures_a_miss_and_normalising_removes_it(seed, tmp_path):
    model = model_of(random_entries(seed, order=1 + seed % 4), tmp_path)

    def largest_miss(model):
        states = {model.start(), model._empty_context()}
        for _ in range(model.order):
            states |= {model.step(state, word)[1] for state in states for word in "abx"}
        return max(abs(model.distribution(state).sum() - 1) for state in states)

    found = automata.check(model)
    assert found.normalised is False
    assert found.largest_miss == pytest.approx(largest_miss(model), rel=1e-5)
    with pytest.raises(AutomatonError, match="--normalise"):
        model.to_automaton()
    assert largest_miss(model.normalised()) < 1e-5
    assert automata.check(model.normalised()).tight


def test_check_finds_a_model_that_cannot_stop(tmp_path):
    half = math.log10(0.5)
    entries = {
        ("<s>",): (0, 0),
        ("</s>",): (half, 0),
        ("a",): (half, -math.inf),
        ("a", "a"): (0, 0),
    }
    found = automata.check(model_of(entries, tmp_path))
    assert (found.normalised, found.tight, found.trim) == (True, False, False)
    assert found.lost_mass == pytest.approx(0.5)


def test_after_an_impossible_word_nothing_is_possible_until_the_sentence_ends(tmp_path):
    unigrams = "-99 <s>\n-0.30103 </s>\n-0.30103 a\n-inf <unk>"
    (path := tmp_path / "closed.arpa").write_text(
        f"\\data\\\nngram 1=4\n\n\\1-grams:\n{unigrams}\n\n\\end\\\n"
    )
    model = lutlm.load(path)
    state = model.state_after("a b")
    assert model.step(state, "a")[0] == -np.inf and not model.distribution(state).any()
    assert model.step(state, "</s>")[1] == model.start()
