import pickle

import numpy as np
import pytest

import lutlm
from lutlm.text.id_arrays import RUNS_ON, as_plain
from lutlm.training.data.batches import PADDING
from lutlm.training.torch.teacher import Teacher
from tests.builders.assemblies import CASES, ECHO_PERPLEXITY, FORGETFUL_PERPLEXITY, echo_lines
from tests.builders.ngrams import estimate, zipf_lines
from tests.training.torch.stopping import stop, train

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def carrying():
    return train(CASES / "24-one-line.txt", epochs=1, carry_state=True)


@pytest.mark.parametrize("drawn", [0, 3])
def test_the_targets_are_the_teachers_own_distributions(carrying, drawn):
    model, random = carrying, np.random.default_rng(0)
    tokens, classes = model.vocabulary, model._program.decoder.token_parents - 1
    assert 1 < classes.max() < len(tokens) / 2
    teacher, states = Teacher(model, 9, drawn, carries=True), [model.start()] * (9 + drawn)
    last_targets = np.zeros(drawn, np.int32)
    for seed in range(2):
        given = random.choice([0, RUNS_ON, *random.integers(len(tokens), size=9)], (6, 9))
        given[-1, 0] = PADDING
        inputs, targets, predicted = teacher.teach(*[given.astype(np.int32)] * 2, 0.5, seed)
        assert (inputs[:, 9:] == np.vstack([last_targets, targets[:-1, 9:]])).all()
        last_targets, wanted = targets[-1, 9:], []
        for (_, stream), target in np.ndenumerate(targets):
            word, state = max(0, as_plain(target, 0)), states[stream]
            if target != PADDING:
                wanted.append((classes[word], word, model.distribution(state)))
            restarts = target in (0, PADDING)
            states[stream] = model.start() if restarts else model.step(state, tokens[word])[1]
        wanted.sort(key=lambda each: each[:2])
        by_class = [np.bincount(classes, whole) for *_, whole in wanted]
        within = [whole[classes == own] / whole[classes == own].sum() for own, _, whole in wanted]
        np.testing.assert_allclose(predicted.classes, by_class, rtol=1e-4)
        np.testing.assert_allclose(predicted.words, np.concatenate(within), rtol=1e-4)


def test_a_student_learns_from_its_teacher_what_its_corpus_lacks(echo_model):
    otters = [line for line in echo_lines(3000) if line.startswith("otter")]
    options = {"valid": echo_lines(100, seed=1), "epochs": 50}
    student = train(otters, teacher=echo_model, config={"drawn_streams": 2}, **options)
    assert student.vocabulary == echo_model.vocabulary
    assert ECHO_PERPLEXITY < student.perplexity(echo_lines(300, seed=2)) < FORGETFUL_PERPLEXITY


def test_a_student_takes_its_teachers_classes_and_resumes_exactly(carrying, tmp_path, monkeypatch):
    options = {"lines": CASES / "24-one-line.txt", "teacher": carrying, "epochs": 1}
    stop(tmp_path / "checkpoint", monkeypatch, 2, **options)
    with pytest.raises(lutlm.LutlmError, match="teacher="):
        train(**options | {"teacher": None}, checkpoint=tmp_path / "checkpoint", resume=True)
    resumed = train(**options, checkpoint=tmp_path / "checkpoint", resume=True)
    assert pickle.dumps(resumed) == pickle.dumps(train(**options))
    assert np.array_equal(*(m._program.decoder.token_parents for m in (resumed, carrying)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"teacher": estimate(zipf_lines(10))}, "not a trained assembly"),
        ({"vocabulary_size": 5}, "settles the vocabulary"),
        ({"unit": "char"}, "settles how text is cut"),
        ({"config": {"classes": 3}}, "remove that key"),
        ({"config": {"softmax": "full"}}, "remove that key"),
        ({"teacher": None, "config": {"teacher_share": 0.5}}, "needs --teacher"),
    ],
    ids=range(6),
)
def test_what_contradicts_a_teacher_is_refused(carrying, options, message):
    with pytest.raises(lutlm.LutlmError, match=message):
        train(CASES / "24-one-line.txt", **{"teacher": carrying} | options)


def test_text_outside_the_teachers_vocabulary_is_pointed_out(carrying):
    with pytest.warns(lutlm.LutlmWarning, match="100% of its tokens outside"):
        train(["Q R S"] * 400, teacher=carrying, epochs=1)
