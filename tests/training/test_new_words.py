import numpy as np
import pytest

from lutlm.errors import OptionError, TrainingError
from lutlm.training import api
from lutlm.training.config.options import Options
from lutlm.training.new_words import with_new_tokens
from tests.builders.assemblies import echo_lines
from tests.builders.ngrams import estimate
from tests.builders.raw_text import raw_lines
from tests.requirements import peer
from tests.training.checkpoints import checkpoint_at_every_step
from tests.training.native.running import stop, train

pytestmark = pytest.mark.slow

NEW = [f"{line} says the Quokka" for line in echo_lines(400, seed=2)] + ["a rare word"]


@pytest.fixture(scope="module", params=[{}, {"size": 0.026}, {"preset": "feedback-128"}], ids=str)
def base(request):
    if "preset" in request.param:
        peer("torch")
    return train(echo_lines(300), epochs=3, fold="lower", **request.param)


def test_new_tokens_share_out_the_unknown_one(base):
    size, counts = len(base.vocabulary), np.array([0, 1, *[5] * (len(base.vocabulary) - 2), 5, 1])
    wider = with_new_tokens(base, base._vocabulary.extended(["x", "y"]), counts)
    old, new = (each.distribution(each.state_after("otter dives x")) for each in (base, wider))
    assert new[[1, size, size + 1]] == pytest.approx(old[1] * np.array([0.2, 0.6, 0.2]), rel=0.02)
    assert np.delete(new[:size], 1) == pytest.approx(np.delete(old, 1), rel=1e-4)


def test_a_model_takes_on_frequent_new_words_only_if_asked(base):
    assert train(NEW, start_from=base, epochs=1).vocabulary == base.vocabulary
    model = train(NEW, start_from=base, new_words=5, epochs=20)
    assert model.vocabulary == (*base.vocabulary, "quokka")
    assert dict(model.complete("otter dives upstream says the otter says the "))["Quokka"] > 0.05


def test_new_words_need_a_model_to_start_from():
    with pytest.raises(OptionError, match="--start-from"):
        train(NEW, new_words=5)


def test_a_run_resumes_only_with_its_own_folding(tmp_path, monkeypatch):
    options = {"lines": raw_lines(200), "unit": "text", "fold": "lower"}
    checkpoint_at_every_step(monkeypatch)
    stop(path := tmp_path / "checkpoint", monkeypatch, 9, **options)
    with pytest.raises(TrainingError, match="fold='lower'"):
        train(**options | {"fold": None}, checkpoint=path, resume=True)
    resumed = train(**options, checkpoint=path, resume=True)
    assert resumed.start() == train(**options).start()


def test_a_run_that_began_without_byte_fallback_goes_on_without(tmp_path, monkeypatch):
    options = {"lines": raw_lines(200), "unit": "subword"}
    with monkeypatch.context() as patch:
        patch.setattr(api, "Options", lambda *first, byte_fallback, **rest: Options(*first, **rest))
        stop(path := tmp_path / "checkpoint", monkeypatch, 9, **options)
    assert "<0x41>" not in train(**options, checkpoint=path, resume=True).vocabulary
    assert "<0x41>" in estimate(options["lines"], 1, "subword").vocabulary
