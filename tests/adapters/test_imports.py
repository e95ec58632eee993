import pytest

pytestmark = pytest.mark.slow

EXTRAS = "datatrove", "flashlight", "pyctcdecode", "transformers"


@pytest.mark.parametrize("name", EXTRAS)
def test_a_missing_library_names_its_extra(name, run):
    prelude = f"""
import sys, lutlm
sys.modules["{name}"] = None
sys.modules["torch"] = sys
try:
    import lutlm.adapters.{name}
except ImportError as error:
    sys.exit(str(error))
"""
    assert f"[{name}]" in run(prelude=prelude).stderr
