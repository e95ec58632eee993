import shutil

import pytest

from tests.native.building import on_x86_linux
from tests.native.fuzzing import fuzz
from tests.requirements import require

pytestmark = pytest.mark.slow


@on_x86_linux
def test_a_short_seeded_run_draws_no_report():
    require(shutil.which("clang++"), "clang")
    counts = fuzz("-seed=1", "-runs=1500")
    assert counts["number_of_executed_units"] == 1500
    assert 100 < counts["models_opened"] < 1400
