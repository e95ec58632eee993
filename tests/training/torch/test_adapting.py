import numpy as np
import pytest

import lutlm
from tests.builders.assemblies import CASES, echo_lines
from tests.training.torch.stopping import train

pytestmark = pytest.mark.slow

TEXT = CASES / "24-one-line.txt"


@pytest.mark.parametrize(
    "config",
    [
        {},
        {"gate_codes": 16, "output_gate": True, "output_density": 0.25},
        {"machines": 128, "class_density": 0.5, "word_columns": 32, "gate_feedback": False},
        {"feedback": False, "shortcut": False, "feature_bits": 8, "word_weights": "tied"},
    ],
    ids=range(4),
)
def test_training_starts_where_the_compiled_model_stands(config):
    base = train(TEXT, epochs=2, config=config)
    again = train(TEXT, start_from=base, epochs=1, config={"learning_rate": 1e-12})
    assert again.info()["cost"] == base.info()["cost"]
    tables = (model._program.stages["layer1"].transitions for model in (base, again))
    assert np.equal(*tables).mean() > 0.98
    assert again.perplexity(TEXT) == pytest.approx(base.perplexity(TEXT), rel=0.005)


def test_a_little_new_text_moves_a_model_and_keeps_what_it_knew(echo_model):
    new = [line for line in echo_lines(800, seed=3) if "dives upstream" in line]
    adapted = train(new, valid=new, start_from=echo_model, epochs=10)
    assert adapted.perplexity(new) < 0.8 * echo_model.perplexity(new)
    assert adapted.top(adapted.state_after("vole dives upstream says the"), 1)[0][0] == "vole"


def test_a_version_1_model_can_be_trained_on():
    path, lines = CASES.parent / "fixtures/v1-word.lutlm", echo_lines(200)
    again = train(lines, start_from=path, epochs=1, config={"learning_rate": 1e-12})
    assert again.perplexity(lines) == pytest.approx(lutlm.load(path).perplexity(lines), rel=0.01)


def test_what_cannot_be_trained_on_is_refused(echo_model):
    with pytest.raises(lutlm.LutlmError, match="--teacher"):
        train(start_from=CASES.parent / "fixtures/v1-layers.lutlm")
    with pytest.raises(lutlm.LutlmError, match="settles machines = 64"):
        train(start_from=echo_model, config={"machines": 128})
