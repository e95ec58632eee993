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


@pytest.mark.parametrize("option", [{"fold": "lower"}, {"tokenizer": "x.json"}, {"unit": "char"}])
def test_a_missing_model_is_reported_before_options_that_would_not_suit_it(option, tmp_path):
    with pytest.raises(lutlm.ModelFileError, match="does not exist"):
        lutlm.load(tmp_path / "missing.arpa", **option)


def test_saving_under_another_formats_name_warns_unless_the_format_was_asked_for(tmp_path):
    model = lutlm.load(FIXTURES / "v1-ngram.lutlm")
    with pytest.warns(lutlm.LutlmWarning, match=r"call lutlm\.formats\.write"):
        model.save(tmp_path / "saved.arpa.gz")
    lutlm.formats.write(model, tmp_path / "written.arpa", format="lutlm")
    assert (tmp_path / "saved.arpa.gz").read_bytes() == (tmp_path / "written.arpa").read_bytes()
