import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import lutlm
from lutlm.adapters import kenlm
from lutlm.automata import Automaton
from lutlm.errors import ModelFileError, OptionError, OutputError, StateError
from tests.builders.ngrams import estimate, stepped_score
from tests.builders.raw_text import raw_lines
from tests.manual import ROOT
from tests.training.native.running import train

LINES = raw_lines(300)
WORDS, SENTENCES = ["quokka", "New Zealand"], ["The otter meets a wombat.", "Otto meets Ümit!"]
MAKERS = {
    "trained": lambda: train(LINES, unit="text"),
    "words": lambda: estimate(LINES, 3),
    "folded": lambda: estimate(LINES, 3, "text", fold="lower"),
    "subwords": lambda: estimate(LINES, 4, "subword"),
    "characters": lambda: estimate(LINES, 5, "char"),
}


@pytest.fixture(scope="module", params=MAKERS)
def base(request):
    return MAKERS[request.param]()


def test_it_is_a_proper_model(base):
    model = lutlm.personalise(base, WORDS, SENTENCES)
    line, state = "The otter meets a quokka in New Zealand, xq.", model.start()
    for token in *model.tokenize(line), "</s>":
        probabilities = model.distribution(state)
        among = np.arange(2, len(probabilities), dtype=np.int32)
        assert model._ranker(state)(5, among, 0)[0][1] == pytest.approx(probabilities[2:].max())
        score, state = model.step(state, token)
        number = model.vocabulary.index(token if token in model.vocabulary else "<unk>")
        assert (probabilities.sum(), 10**score) == pytest.approx(
            (1, probabilities[number]), rel=1e-5
        )
    assert state == model.start()
    assert model.score(line) == pytest.approx(stepped_score(model, line))


def test_it_offers_what_it_was_taught_and_the_model_stays_as_it_was(base):
    before = base.complete("The otter sees a qu")
    model = lutlm.personalise(base, WORDS, SENTENCES * 3)
    for text, word in (
        ("It sees a qu", "quokka"),
        ("In New ", "Zealand"),
        ("It meets a wo", "wombat"),
    ):
        assert model.complete(text, 1)[0][0] == word
    assert model.complete("Thank you v", 1)[0][0] == "very"
    assert base.complete("The otter sees a qu") == before


def test_a_taught_word_ends_where_it_was_taught_to(base):
    for word in "Oyste", "Herrin", "Szczepanski":
        model = lutlm.personalise(base, [word], boost=0.2)
        assert model.complete(f"The {word[:-1]}", 1)[0][0] == word


def test_a_taught_word_keeps_digits_that_the_model_folds():
    model = lutlm.personalise(estimate(["a 12 b"], 2, "text", fold="lower,digits"), ["R2D2"])
    assert dict(model.complete("a ", 9)).keys() == {"a", "b", "R2D2"}


def test_learning_by_steps_saving_and_pickling_give_one_model(base, tmp_path):
    model = lutlm.personalise(
        lutlm.personalise(base, WORDS[:1], SENTENCES[:1]), WORDS[1:], SENTENCES[1:]
    )
    model.save_layer(tmp_path / "layer")
    model.save(tmp_path / "whole")
    lutlm.mix([model, base]).save(tmp_path / "mixed")
    assert (tmp_path / "layer").stat().st_size < 300
    assert lutlm.load(tmp_path / "mixed").vocabulary == model.vocabulary
    state = model.state_after("Otto meets New")
    for other in (
        lutlm.personalise(base, WORDS, SENTENCES),
        lutlm.personalise(base, layer=tmp_path / "layer"),
        lutlm.load(tmp_path / "whole"),
        pickle.loads(pickle.dumps(model)),
    ):
        assert other.distribution(state).tolist() == model.distribution(state).tolist()
    with pytest.raises(StateError):
        lutlm.personalise(base, WORDS).step(state, "a")


def test_a_boosted_phrase_is_a_second_way_to_say_it():
    base = Automaton([(0, "a", 0, 0.5), (0, "b", 0, 0.25)], {0: 0.25})
    model = lutlm.personalise(base, ["a b", "c"], boost=0.1)
    stop = 0.8 * 0.25
    assert 10 ** model.score("a b") == pytest.approx((0.8 * 0.5 * 0.8 * 0.25 + 0.1) * stop)
    assert 10 ** model.score("c a") == pytest.approx(0.1 * 0.8 * 0.5 * stop)


@pytest.mark.slow
def test_hot_words_reach_a_decoder_and_a_rescoring(run, tmp_path):
    (base := estimate(LINES, 3)).save(tmp_path / "model")
    hot = kenlm.Model(lutlm.personalise(base, ["quokka"]))
    assert "quokka" in hot and hot.score("The quokka") > base.score("The quokka") + 1
    (tmp_path / "list").write_text("u\t1\t-1\tThe quota\nu\t2\t-1.5\tThe quokka\n")
    assert run("layer", "--words", "-", "-o", "hot", stdin=b"quokka").stdout.startswith("wrote")
    assert run("rescore", "model", "list").stdout == "u The quota\n"
    assert run("rescore", "model", "list", "--layer", "hot").stdout == "u The quokka\n"
    said = run("layer", "--sentences", "-", "-o", "hot", stdin=b"A wombat\n\n").stdout
    assert "1 word, 1 sentence" in said
    assert run("complete", "model", "A wo", "--layer", "hot").stdout.startswith("wombat\t")


def test_mistakes_are_named_and_nothing_is_lost(tmp_path):
    (base := estimate(LINES, 2)).save(path := tmp_path / "model")
    with pytest.raises(OutputError, match="not a layer"):
        lutlm.personalise(base).save_layer(path)
    with pytest.raises(ModelFileError, match="not a layer"):
        lutlm.personalise(lutlm.load(path), layer=path)
    with pytest.raises(OptionError, match="boost"):
        lutlm.personalise(base, WORDS, boost=5)
    with pytest.raises(TypeError, match="one string"):
        lutlm.personalise(base, "quokka")


@pytest.mark.slow
def test_the_terminal_example_suggests_and_learns(tmp_path):
    pty, select = pytest.importorskip("pty"), pytest.importorskip("select")
    estimate(LINES, 3, "text").save(tmp_path / "model")
    ours, theirs = pty.openpty()
    command = [sys.executable, ROOT / "examples/suggest.py", "model", "layer"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=theirs, stdout=theirs) as process:
        termios, shown = pytest.importorskip("termios"), b""
        for key in "Tha\t\tv\t\r\x04":
            # A key counts only once the example has drawn its line and waits in raw mode.
            shown += os.read(ours, 4096)
            while (
                termios.tcgetattr(theirs)[3] & termios.ICANON
                or select.select([ours], [], [], 0.05)[0]
            ):
                assert process.poll() is None
                shown += os.read(ours, 4096) if select.select([ours], [], [], 0.01)[0] else b""
            os.write(ours, key.encode())
        assert process.wait(60) == 0
    assert b"Thank you very " in shown
    assert "Thank you very" in (tmp_path / "layer").read_text()
