"""A new kind of model is one class and one line of `KINDS`. This one is the example to copy."""

import math
import pickle

import numpy as np
import pytest

import lutlm
from lutlm import automata
from lutlm.core import container, kinds
from lutlm.core.hooks import ModelHooks, refuse_foreign_state
from lutlm.text.tokenizing.tokenizers import WordTokenizer
from lutlm.text.vocabulary import Vocabulary
from tests.paths import FIXTURES


class Unigram(lutlm.LanguageModel):
    kind = "unigram"

    def __init__(self, vocabulary, probabilities):
        super().__init__(vocabulary)
        self._probabilities = probabilities

    def start(self):
        return ()

    def step(self, state, token):
        if state != self.start():
            refuse_foreign_state()
        number = self._vocabulary.ids.get(token, self._vocabulary.unknown)
        return math.log10(self._probabilities[number]), state

    def distribution(self, state):
        return self._probabilities.copy()

    def _to_contents(self):
        arrays = self._vocabulary.to_arrays() | {"probabilities": self._probabilities}
        return container.Contents(self.kind, {"unit": self._vocabulary.tokenizer.unit}, arrays)

    @classmethod
    def _from_contents(cls, contents):
        vocabulary = Vocabulary.from_arrays(contents.description["unit"], contents.arrays)
        return cls(vocabulary, contents.arrays["probabilities"])


def test_a_new_kind_gets_every_feature(tmp_path, monkeypatch):
    vocabulary = Vocabulary(WordTokenizer(), ("</s>", "<unk>", "tea", "toast"))
    Unigram(vocabulary, np.array([0.2, 0.1, 0.4, 0.3])).save(path := tmp_path / "new.lutlm")
    with pytest.raises(lutlm.ModelFileError, match="unknown kind of model, 'unigram'"):
        lutlm.load(path)
    monkeypatch.setitem(kinds.KINDS, "unigram", f"{__name__}:Unigram")
    model = pickle.loads(pickle.dumps(lutlm.load(path)))

    assert model.score_batch(["tea jam", ""]) == pytest.approx(np.log10([0.008, 0.2]))
    assert model.perplexity(["toast"]) == pytest.approx(0.06**-0.5)
    assert model.top(model.start(), 1) == [("tea", 0.4)]
    assert [word for word, _ in model.complete("tea to")] == ["toast"]
    assert model.sample(0, prefix="toast").startswith("toast")
    assert automata.extract(model).states == 1
    lutlm.mix([model, model]).save(path)
    assert lutlm.load(path).score("tea") == pytest.approx(math.log10(0.08))


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.lutlm")), ids=lambda path: path.stem)
def test_every_kinds_shortcuts_give_what_the_defaults_do(path):
    model = lutlm.load(path)
    ids = model._sample_ids(20, np.random.default_rng(0))
    stops = np.flatnonzero(ids == model._vocabulary.end) + 1
    for per_token in False, True:
        expected = ModelHooks._score_ids(model, ids, stops, per_token)
        assert model._score_ids(ids, stops, per_token) == pytest.approx(expected, abs=1e-3)

    longest = max(np.split(ids, stops), key=len)[:-1]
    total, state = ModelHooks._score_from(model, model.start(), longest)
    assert model._score_from(model.start(), longest)[0] == pytest.approx(total, abs=1e-3)
    advanced = model.start()
    for token in longest.tolist():
        [advanced] = model._advance([advanced], [token])
    logs = model._log_distributions([advanced, model._read(model.start(), longest)])
    assert np.exp(logs) == pytest.approx(np.array([model.distribution(state)] * 2), abs=1e-3)
