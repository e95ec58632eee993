"""The DLL, built by MinGW and run by Wine. `make test-windows` runs this."""

import re
import shutil
import subprocess

import pytest

from lutlm.core.runtime import KERNEL_VARIABLE, available_kernels
from tests.native.building import build, cross_options
from tests.native.probing import check_probe
from tests.native.test_library import functions

TOOLS = "x86_64-w64-mingw32-"


@pytest.fixture(scope="module")
def folder():
    for program, package in {
        f"{TOOLS}g++-posix": "g++-mingw-w64-x86-64-posix",
        "wine": "wine",
    }.items():
        assert shutil.which(program), f"Install the package {package}."
    compilers = f"{TOOLS}gcc-posix", f"{TOOLS}g++-posix"
    return build("windows", ["probe"], *cross_options("Windows", "AMD64", *compilers))


@pytest.mark.parametrize("kernel", available_kernels()[:-1])
def test_every_call_gives_pythons_answers(folder, kernel):
    environment = {"WINEPREFIX": str(folder / "wine"), "WINEDEBUG": "-all", KERNEL_VARIABLE: kernel}
    check_probe(["wine", folder / "probe.exe"], **environment)


def test_the_dll_exports_the_header_and_needs_only_windows(folder):
    listing = subprocess.check_output([f"{TOOLS}objdump", "-p", folder / "liblutlm.dll"], text=True)
    exported = listing.partition("[Ordinal/Name Pointer] Table")[2].partition("\n\n")[0]
    assert set(re.findall(r"\] (\S+)", exported)) == {name for _, name, _ in functions()}
    assert set(re.findall(r"DLL Name: (\S+)", listing)) == {"KERNEL32.dll", "msvcrt.dll"}
