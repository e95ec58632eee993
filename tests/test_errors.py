import inspect

import pytest

import lutlm
from lutlm import errors
from tests.paths import FIXTURES


def test_every_error_that_a_host_may_catch_is_exported():
    raised = {name for name, _ in inspect.getmembers(errors, inspect.isclass)}
    private = {"ModuleType", "Sequence", "UnknownKindError"}  # the last is a ModelFileError
    assert raised - private <= set(lutlm.__all__)


def test_a_bad_file_a_bad_text_and_a_bad_argument_can_be_told_apart(tmp_path):
    (cut := tmp_path / "cut.lutlm").write_bytes((FIXTURES / "v1-word.lutlm").read_bytes()[:-9])
    model = lutlm.load(FIXTURES / "v1-word.lutlm")
    for error, call in [
        (lutlm.ModelFileError, lambda: lutlm.load(cut)),
        (lutlm.TextError, lambda: model.perplexity(tmp_path / "missing.txt")),
        (lutlm.OptionError, lambda: model.sample(temperature=0)),
        (lutlm.StateError, lambda: model.step("no state", "the")),
        (lutlm.OutputError, lambda: model.save(cut / "inside a file.lutlm")),
    ]:
        with pytest.raises(lutlm.LutlmError) as caught:
            call()
        assert type(caught.value) is error
