import dataclasses
import json

import pytest

from lutlm.core import container
from lutlm.errors import ModelFileError
from lutlm.training.checkpoint import Checkpoint
from tests.builders.assemblies import CASES


@pytest.mark.parametrize(("depth", "limit"), [(100, "limit of 32"), (100_000, r"limit of \d")])
def test_a_deeply_nested_checkpoint_is_refused_by_a_limit(tmp_path, monkeypatch, depth, limit):
    contents, dumps = container.read(CASES.parent / "fixtures" / "v2.checkpoint"), json.dumps
    marked = dataclasses.replace(contents, description={**contents.description, "position": "@"})
    nested = "[" * depth + "]" * depth
    monkeypatch.setattr(json, "dumps", lambda *a, **k: dumps(*a, **k).replace('"@"', nested))
    container.write(tmp_path / "run", marked)
    with pytest.raises(ModelFileError, match=f"nested past .*{limit}"):
        Checkpoint.load(tmp_path / "run")
