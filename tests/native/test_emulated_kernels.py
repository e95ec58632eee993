from pathlib import Path

import pytest

from lutlm.core.runtime import KERNEL_VARIABLE
from tests.native.building import build, on_x86_linux
from tests.native.probing import check_probe
from tests.requirements import require

pytestmark = pytest.mark.slow


@on_x86_linux
@pytest.mark.parametrize("kernel", ["avx512", "avx2"])
def test_x86_kernels_with_emulated_intrinsics_and_no_extension_that_msvc_lacks(kernel):
    require(Path("/usr/include/simde").exists(), "libsimde-dev")
    check_probe([build("x86", ["probe_emulated"]) / "probe_emulated"], **{KERNEL_VARIABLE: kernel})
