import numpy as np
import pytest

import lutlm
from lutlm.automata.algorithms.generation import random_automaton
from lutlm.training.pretrained import classes_of
from lutlm.training.torch.teacher import Teacher
from lutlm.training.wrapped_teacher import WrappedTeacher
from tests.builders.wrapped import wrapped
from tests.training.torch.stopping import train


@pytest.mark.slow
@pytest.mark.parametrize("symbols", [3, 200])
def test_the_targets_are_the_teachers_own_distributions(symbols):
    truth = random_automaton(4, symbols, mean_length=3)
    model = WrappedTeacher(wrapped(truth))
    word_class, teacher = classes_of(model), Teacher(model, 2, 3, carries=False)
    given = np.random.default_rng(0).integers(symbols + 1, size=(6, 2)).astype(np.int32)
    _, targets, predicted = teacher.teach(given, given, 0.5, 0)
    rows = np.zeros((*targets.shape, symbols + 2))
    for stream in range(5):
        state = truth.start()
        for time, token in enumerate(targets[:, stream]):
            rows[time, stream, :-1] = truth.distribution(state)
            state = truth.step(state, truth.vocabulary[token])[1]
    words = targets.ravel()
    order = np.lexsort((words, word_class[words]))
    rows, own = rows.reshape(len(words), -1)[order], word_class[words[order]]
    classes = np.array([np.bincount(word_class, row) for row in rows])
    within = [
        row[word_class == n] / row[word_class == n].sum() for row, n in zip(rows, own, strict=True)
    ]
    assert predicted.classes.numpy() == pytest.approx(classes, abs=1e-6)
    assert predicted.words.numpy() == pytest.approx(np.concatenate(within), abs=1e-6)


def test_a_student_learns_from_a_wrapped_model_what_its_corpus_lacks():
    truth = random_automaton(3, 3, seed=1, mean_length=4)
    config = {"drawn_streams": 2, "teacher_share": 1, "machines": 16}
    student = train(
        ["0 0 0"] * 100,
        valid=[truth.sample(n) for n in range(50)],
        keep_empty_lines=True,
        teacher=wrapped(truth),
        config=config,
        epochs=4,
    )
    assert student.vocabulary == (*truth.vocabulary, "<unk>")
    assert lutlm.divergence(truth, student, 200).nats < 1
