"""Builds the C library and the programs that test it, under `build/tests/`, where they are kept."""

import fcntl
import platform
import shutil
import subprocess
import sysconfig

import pytest

from tests.paths import ROOT

CMAKE = shutil.which("cmake", path=sysconfig.get_path("scripts")) or "cmake"

on_x86_linux = pytest.mark.skipif(
    platform.machine() != "x86_64" or platform.system() != "Linux",
    reason="the compilers and emulators are set up for x86-64 Linux",
)


def cmake(*arguments):
    subprocess.run([CMAKE, *arguments], check=True)


def build(name, targets, *options):
    folder = ROOT / "build/tests" / name
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # pytest's workers share it
        cmake("-S", ROOT, "-B", folder, "-DLUTLM_TESTS=ON", *options)
        cmake("--build", folder, "--parallel", "2", "--target", *targets)
    return folder


def cross_options(system, processor, c_compiler, cxx_compiler):
    settings = {"SYSTEM_NAME": system, "SYSTEM_PROCESSOR": processor, "EXE_LINKER_FLAGS": "-static"}
    settings |= {"C_COMPILER": c_compiler, "CXX_COMPILER": cxx_compiler}
    return [f"-DCMAKE_{name}={value}" for name, value in settings.items()]
