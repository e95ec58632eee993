import numpy as np
import pytest

import lutlm
from lutlm.assembly.language_model import AssemblyModel
from lutlm.training.torch.compiling import calibration
from tests.builders.ngrams import zipf_lines

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def model():
    lines, config = zipf_lines(300), {"calibrate": True, "validations": 1}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(calibration, "FEWEST_TOKENS", 100)
        return lutlm.train(lines, zipf_lines(300, 1), "feedback-128", config=config, progress=False)


def test_the_record_has_the_calibrated_models_perplexity(model):
    record = model.info()["training"]
    assert model.perplexity(zipf_lines(300, 1)) == pytest.approx(record["validation_perplexity"])
    assert record["validation_perplexity"] < record["uncalibrated_perplexity"]
    assert record["uncompiled_perplexity"] == pytest.approx(record["uncalibrated_perplexity"], 0.01)
    assert model.distribution(model.start()).sum() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(("classes", "words"), [(1.1, 0.92), (0.95, 1.15)])
def test_it_finds_again_the_model_that_drew_the_text(model, classes, words):
    ids = model._sample_ids(100_000, np.random.default_rng(0))
    spoilt = AssemblyModel(calibration._scaled(model._program, classes, words), model._vocabulary)
    true, before = (calibration.perplexity_on(each, ids) for each in (model, spoilt))
    spoilt._training["validation_perplexity"] = before
    after = calibration.perplexity_on(calibration.calibrated(spoilt, ids), ids)
    assert before > 1.003 * true and after == pytest.approx(true, rel=5e-4)
