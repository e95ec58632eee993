"""The default model as one to start from, and as a teacher."""

import numpy as np
import pytest

import lutlm
from lutlm.training.pretrained import tree_classes
from tests.builders.assemblies import ECHO_PERPLEXITY, FORGETFUL_PERPLEXITY, echo_lines
from tests.builders.ngrams import zipf_lines
from tests.builders.trees import likely_lines, random_tree_model
from tests.training.native.running import train

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def echo():
    return train(echo_lines(1500), valid=echo_lines(200, seed=1))


@pytest.mark.parametrize("options", [{}, {"config": {"machines": 70, "rows": 90}}, {"size": 0.03}])
def test_training_starts_where_the_compiled_model_stands(options):
    lines = zipf_lines(1500, words=570)
    base = train(lines, **options)
    again = train(lines[:300], start_from=base, epochs=1, config={"learning_rate": 1e-12})
    assert again.info()["cost"] == base.info()["cost"]
    states = [each._memory(each.state_after(" ".join(lines[:9]))) for each in (base, again)]
    assert states[0] == states[1]
    assert again.perplexity(lines) == pytest.approx(base.perplexity(lines), rel=0.003)


def test_a_little_new_text_moves_a_model_and_keeps_what_it_knew(echo):
    new = [line for line in echo_lines(800, seed=3) if "dives upstream" in line]
    adapted = train(new, valid=new, start_from=echo, epochs=10)
    assert adapted.perplexity(new) < 0.8 * echo.perplexity(new)
    assert adapted.top(adapted.state_after("vole dives upstream says the"), 1)[0][0] == "vole"


@pytest.mark.parametrize("tokens", [2, 100, 900])
def test_its_classes_share_out_its_own_distribution(tokens):
    model = random_tree_model(0, tokens, loudness=1)
    classes, state = tree_classes(model), model.state_after(likely_lines(model.vocabulary, 0)[1])
    of_token, whole = classes.token_classes(), model.distribution(state)
    groups = np.arange(of_token.max() + 2, dtype=np.int32)
    probabilities = classes.probabilities(
        np.frombuffer(model._memory(state), np.uint8), 0 * groups, groups
    )
    totals, order = np.bincount(of_token, whole), of_token.argsort(kind="stable")
    np.testing.assert_allclose(
        probabilities, np.append(totals, (whole / totals[of_token])[order]), 1e-5, 1e-30
    )


def test_a_student_learns_from_it_what_its_corpus_lacks(echo):
    otters = [line for line in echo_lines(3000) if line.startswith("otter")]
    student = train(otters, valid=echo_lines(100, seed=1), preset="fast", teacher=echo, epochs=5)
    assert (
        ECHO_PERPLEXITY < student.perplexity(echo_lines(300, seed=2)) < 1.1 * FORGETFUL_PERPLEXITY
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"config": {"machines": 128}}, "settles machines = 64"),
        ({"config": {"longest_run": 2}}, "remove that key"),
        ({"size": 1}, "settles the size"),
        ({"config": {"layers": 2}}, "the model to start from, but the key layers"),
        ({"preset": "best"}, "the model to start from, but the preset best"),
    ],
)
def test_what_contradicts_it_is_refused(echo, options, message):
    with pytest.raises(lutlm.LutlmError, match=message):
        train(start_from=echo, **options)
