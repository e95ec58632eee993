"""Models that carry their state from sentence to sentence."""

import pickle

import numpy as np
import pytest

import lutlm
from lutlm.text import sources
from tests.builders.assemblies import ANIMALS
from tests.training.torch.stopping import train

pytestmark = pytest.mark.slow


def documents(count, seed):
    """Each names one animal in all of its four sentences."""
    animals = np.random.default_rng(seed).choice(ANIMALS, count)
    return [line for animal in animals for line in [*[f"the {animal}"] * 4, ""]]


LINES = documents(40, seed=1)
# Of a model that must guess the animal in every sentence.
FORGETFUL = len(ANIMALS) ** (1 / 3)


@pytest.fixture(scope="module")
def model():
    return train(documents(600, seed=0), carry_state=True, epochs=20)


def by_steps(model, lines):
    total, tokens, state = 0.0, 0, model.start()
    for line in lines:
        for token in [*line.split(), "</s>"] if line else []:
            log10_prob, state = model.step(state, token)
            total, tokens = total + log10_prob, tokens + 1
        state = state if line else model.start()
    return 10 ** (-total / tokens)


def test_it_remembers_across_sentences_and_not_across_documents(model):
    assert FORGETFUL ** (1 / 4) * 0.98 < model.perplexity(LINES) < FORGETFUL ** (1 / 2)
    assert model.step(model.state_after("the vole"), "</s>")[1] != model.start()
    assert 10 ** model.score_batch(["the vole"] * 2) == pytest.approx([0.25] * 2, abs=0.1)


@pytest.mark.parametrize("part_size", [1, 40, 150, 1 << 18])
def test_perplexity_is_that_of_stepping(model, kernel, part_size, monkeypatch):
    monkeypatch.setattr(sources, "_CHARACTERS_PER_PART", part_size)
    loaded, lines = pickle.loads(pickle.dumps(model)), ["", *LINES[:23], "", "", *LINES[23:42]]
    assert loaded.info()["carries_state"]
    assert loaded.perplexity(lines) == pytest.approx(by_steps(loaded, lines), rel=1e-6)


def test_a_files_end_closes_a_document(model, tmp_path):
    for name in "vole", "newt":
        (tmp_path / name).write_text(f"the {name}\r\nthe {name}")
    lines = ["the newt", "the newt", " ", "the vole", "the vole"]
    assert model.perplexity(tmp_path) == model.perplexity(lines)
    with pytest.raises(lutlm.LutlmError, match="closes a document"):
        model.perplexity(tmp_path, keep_empty_lines=True)


def test_a_model_trained_on_from_it_carries_its_state_too(model):
    assert train(LINES, valid=LINES, start_from=model, epochs=1).info()["carries_state"]


def test_a_filter_carries_the_state_through_each_document(model):
    texts = ["the vole\nthe vole", "the vole\n\nthe vole", ""]
    wanted = [model.perplexity(["the vole"] * 2)] * 2 + [10 ** -model.score("")]
    assert lutlm.tasks.document_perplexities(model, texts) == pytest.approx(wanted)


@pytest.mark.filterwarnings("ignore:The text is too small")
@pytest.mark.parametrize("options", [{}, {"ngram": 2}, {"config": {"family": "float", "units": 8}}])
def test_training_validates_by_documents(options):
    trained = train(documents(100, seed=0), valid=LINES, carry_state=True, epochs=2, **options)
    info = trained.info()
    figure = (
        info["tuning"]["perplexity"]
        if "tuning" in info
        else info["training"]["validation_perplexity"]
    )
    assert figure == pytest.approx(trained.perplexity(LINES), rel=1e-5)
    assert figure == pytest.approx(by_steps(trained, LINES), rel=1e-5)
    if "training" in info:
        assert figure == pytest.approx(info["training"]["uncompiled_perplexity"], rel=0.01)
