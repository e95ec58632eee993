import copy
import itertools
import os
import pickle
import sys

import pytest

import lutlm
from lutlm.adapters import kenlm
from tests.builders.assemblies import random_model
from tests.builders.automata import figure_2
from tests.builders.ngrams import arpa_of, estimate, zipf_lines
from tests.builders.trees import random_tree_model
from tests.requirements import peer

SENTENCES = [
    *zipf_lines(40, seed=1),
    "",
    " kaka\tloka\n\vmika\f ",
    "kaka\u00a0loka \u3000 \x1c",
    "<s> kaka </s> loka <s> <unk> <UNK> stranger </s>",
    "kaka é".encode(),
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    lines = [*zipf_lines(300), "kaka <unk> loka"]
    return arpa_of(estimate(lines, 4), tmp_path_factory.mktemp("kenlm") / "model.arpa")


@pytest.fixture(scope="module")
def theirs(path):
    return peer("kenlm").Model(str(path))


def test_it_has_every_name_of_the_real_module_and_does_not_shadow_it(path, theirs):
    real = peer("kenlm")
    assert sys.modules["kenlm"] is real is not kenlm
    pairs = [(theirs, kenlm.Model(path)), (real.Config(), kenlm.Config()), (real, kenlm)]
    pairs += [(getattr(real, n), getattr(kenlm, n)) for n in ("LoadMethod", "ARPALoadComplain")]
    for original, ours in pairs:
        for name in (name for name in dir(original) if not name.startswith("_") and name != "os"):
            value = getattr(original, name)
            assert hasattr(ours, name) if callable(value) else getattr(ours, name) == value


@pytest.mark.parametrize("bos", [True, False])
@pytest.mark.parametrize("eos", [True, False])
def test_scores_are_kenlms(path, theirs, bos, eos):
    ours = kenlm.LanguageModel(os.fsencode(path), kenlm.Config())
    for sentence in SENTENCES:
        expected = pytest.approx(theirs.score(sentence, bos, eos), abs=1e-4)
        assert ours.score(sentence, bos=bos, eos=eos) == expected
        assert list(ours.full_scores(sentence, bos, eos)) == [
            (pytest.approx(log_prob, abs=1e-5), length, oov)
            for log_prob, length, oov in theirs.full_scores(sentence, bos, eos)
        ]


def test_perplexity_and_membership_are_kenlms(path, theirs):
    ours = kenlm.Model(path)
    for sentence in SENTENCES:
        assert ours.perplexity(sentence) == pytest.approx(theirs.perplexity(sentence), rel=1e-5)
    for word in "kaka", b"kaka", "KAKA", "<s>", "</s>", "<unk>", "<UNK>", "", "kaka loka":
        assert (word in ours) == (word in theirs)


def walk(module, model, words, opening):
    states, results = [module.State()], []
    getattr(model, opening)(states[0])
    for word in words:
        states.append(module.State())
        full = model.BaseFullScore(states[-2], word, states[-1])
        again = module.State()
        assert model.BaseScore(states[-2], word, again) == full.log_prob
        assert again == states[-1] and hash(again) == hash(states[-1])
        results.append((pytest.approx(full.log_prob, abs=1e-5), full.ngram_length, full.oov))
    return states, results


@pytest.mark.parametrize("opening", ["BeginSentenceWrite", "NullContextWrite"])
def test_steps_are_kenlms_and_the_same_states_are_equal(path, theirs, opening):
    words = [*" ".join(zipf_lines(30, seed=2)).split(), "stranger", "kaka", "</s>"]
    states, results = walk(kenlm, kenlm.Model(path), words, opening)
    their_states, their_results = walk(peer("kenlm"), theirs, words, opening)
    assert [(result[0].expected, *result[1:]) for result in results] == their_results
    assert list(map(states.index, states)) == list(map(their_states.index, their_states))
    for twin in states[1].__copy__(), states[1].__deepcopy__(), copy.deepcopy(states[1]):
        assert twin == states[1] and twin is not states[1]
    assert len(list(itertools.groupby(sorted(states)))) == len(set(their_states))


def test_pickling_and_errors(path, tmp_path):
    for model in kenlm.Model(path), kenlm.Model(lutlm.load(path)):
        assert pickle.loads(pickle.dumps(model)).score("kaka") == model.score("kaka")
    with pytest.raises(OSError, match="does not exist"):
        kenlm.Model(tmp_path / "absent")


MODELS = {
    "assembly": lambda: random_model(0),
    "mixture": lambda: lutlm.mix([random_model(0), estimate(zipf_lines(50))]),
    "characters": lambda: estimate(zipf_lines(100), 4, "char"),
    "subwords": lambda: estimate(zipf_lines(100), 3, "subword"),
}


@pytest.mark.parametrize("name", MODELS)
def test_word_by_word_any_model_gives_its_own_total(name):
    model = MODELS[name]()
    adapter = kenlm.Model(model)
    for line in "", "w0 kaka", "kaka loka 水 mika", "kaka <unk> loka":
        total = pytest.approx(model.score(line), abs=1e-4)
        assert adapter.score(f" {line}\n") == total
        assert sum(log_prob for log_prob, _, _ in adapter.full_scores(line)) == total
        assert len(list(adapter.full_scores(line, bos=False, eos=False))) == len(line.split())
    assert ("水" in adapter) == (name == "subwords")  # which spell it in bytes
    assert adapter.order > 100


@pytest.mark.slow
@pytest.mark.parametrize("opening", ["BeginSentenceWrite", "NullContextWrite"])
@pytest.mark.parametrize(
    "make",
    [
        MODELS["assembly"],
        lambda: random_tree_model(1, carries_state=True),
        lambda: estimate(["w0 w0"], 1),
    ],
)
def test_the_native_calls_equal_those_in_python(make, opening, monkeypatch):
    native = kenlm.Model(model := make())
    monkeypatch.setattr(kenlm, "_calls_for", kenlm._PythonCalls)
    plain = kenlm.Model(model)
    words = ["w0", "<unk>", "", "</s>", "w0", "<s>", b"w0", "stranger", "\ud800", *["w0"] * 1100]
    (states, results), (plain_states, expected) = (
        walk(kenlm, m, words, opening) for m in (native, plain)
    )
    assert [(result[0].expected, *result[1:]) for result in results] == expected
    assert list(map(states.index, states)) == list(map(plain_states.index, plain_states))
    for line, bos, eos in itertools.product([*SENTENCES[-5:], "w0 w0"], [1, 0], [True, None]):
        assert native.score(line, bos, eos) == pytest.approx(plain.score(line, bos, eos))
        found = native.full_scores(sentence=line, bos=bos, eos=eos)
        assert [(pytest.approx(p), *rest) for p, *rest in found] == [
            *plain.full_scores(line, bos, eos)
        ]


def test_methods_may_be_overridden_and_pickled_and_a_foreign_state_is_refused(path):
    class Doubled(kenlm.Model):
        def full_scores(self, sentence, bos=True, eos=True):
            yield from [*super().full_scores(sentence, bos, eos)] * 2

    model, state = kenlm.Model(path), kenlm.State()
    for score in pickle.loads(pickle.dumps(model.score)), copy.deepcopy(model.score):
        assert Doubled(path).score("kaka", False) == pytest.approx(2 * score("kaka", False))
    for other in MODELS["assembly"](), MODELS["mixture"]():
        for writer, reader in itertools.permutations([model, kenlm.Model(other)]):
            writer.BeginSentenceWrite(state)
            with pytest.raises(lutlm.LutlmError, match="another model"):
                reader.BaseScore(in_state=state, word="kaka", out_state=state)
    with pytest.raises(TypeError, match="str or bytes"):
        model.score(["kaka"])


def test_an_impossible_word_scores_minus_infinity():
    adapter = kenlm.Model(figure_2())
    assert 10 ** adapter.score("aa", eos=False) == pytest.approx(0.6 * 0.9)
    assert adapter.perplexity("aa b") == float("inf")
