"""What tests need from outside the project: other programs, and data that may not be shipped."""

import importlib.util
import os
from pathlib import Path

import pytest

# It may hold arpa/, librispeech-nbest/, openfst/opengrm/, pautomac/ and ptb/.
DATA = Path(os.environ.get("LUTLM_DATA", Path(__file__).parents[2] / "shared" / "data"))


def require(found, package):
    """CI installs every package, so there a missing one is a failure."""
    if not found:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"needs the package {package}")


def data_folder(name):
    if not (DATA / name).is_dir():
        pytest.skip(
            f"needs the {name} data, which is not ours to ship; set LUTLM_DATA to its parent"
        )
    return DATA / name


def peer(module):
    require(importlib.util.find_spec(module.partition(".")[0]), module)
    return importlib.import_module(module)
