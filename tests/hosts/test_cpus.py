"""The library and the trainer on other CPUs, under QEMU. `make test-cpus` runs this."""

import os
import shutil
import struct
import subprocess

import numpy as np
import pytest

from lutlm.core.runtime import KERNEL_VARIABLE
from lutlm.support import extension
from lutlm.training.native.contexts import native_contexts
from tests.builders.trees import likely_ids, random_tree_program
from tests.native.building import build, cross_options, on_x86_linux
from tests.native.probing import FIXTURES, check_probe
from tests.requirements import require

pytestmark = on_x86_linux


def recorded(*arguments):
    """In the form that `train.cpp` reads."""
    return b"".join(
        struct.pack("<i", each) if isinstance(each, int) else recorded(each.nbytes) + each.tobytes()
        for each in arguments
    )


@pytest.fixture(scope="module")
def arm():
    require(shutil.which("aarch64-linux-gnu-g++"), "g++-aarch64-linux-gnu")
    require(shutil.which("qemu-aarch64"), "qemu-user")
    compilers = "aarch64-linux-gnu-gcc", "aarch64-linux-gnu-g++"
    return build("arm", ["probe", "train"], *cross_options("Linux", "aarch64", *compilers))


def check_training(command):
    """Against this CPU's own, bit for bit."""
    program, random = random_tree_program(0), np.random.default_rng(0)
    context, children, ids = program.context, program.decoder.children, likely_ids(random, 70, 900)
    first_rows, parents = (
        np.arange(context.contexts, dtype=np.int32),
        context.suffixes.astype(np.int32),
    )
    rules = np.outer(1 + (parents >= 0), [0.05, 0.3, 0.002]).astype(np.float32) - np.float32(
        [0, 0.3, 0]
    )
    node_rules = np.tile(np.float32([0.1, 0.001]), (len(children), 1))
    shapes = (2, context.contexts, 3, 64), (2, len(children), 64)
    learnt = [
        random.normal(0, 9000, shape).clip(-32768, 32767).astype(np.int16) for shape in shapes
    ]
    learnt += [np.zeros(len(children), np.float32), np.zeros((context.contexts, 2), np.float32)]
    runs, row_rules = (context.prefixes, context.last_tokens), np.c_[parents, rules.view(np.int32)]
    data = recorded(
        70, *runs, first_rows, row_rules, children, node_rules, 2, *learnt, ids.astype(np.int32)
    )
    layout = native_contexts(context), first_rows, parents, rules, children, node_rules
    extension.core.Trainer(*layout, 0, 0.25, *learnt, "plain").learn(
        ids.astype(np.int32), 5, 1, 0, 1
    )
    assert subprocess.check_output(command, input=data) == b"".join(
        each.tobytes() for each in learnt[:3]
    )


def check_emulated_cpu(emulator, cpu, folder, kernels):
    probe, train = ([emulator, "-cpu", cpu, folder / name] for name in ("probe", "train"))
    command, environment = [*probe, *[FIXTURES / "v2-tree.lutlm"] * 2], {KERNEL_VARIABLE: "?"}
    refusal = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert f"choose from {', '.join(kernels)}." in refusal.stderr
    for kernel in kernels:
        check_probe(probe, **{KERNEL_VARIABLE: kernel})
        check_training([*train, kernel])


@pytest.mark.parametrize(
    ("cpu", "kernels"),
    [("cortex-a53", ["neon", "plain"]), ("max", ["neon-dot", "neon", "plain"])],
)
def test_arm(arm, cpu, kernels):
    check_emulated_cpu("qemu-aarch64", cpu, arm, kernels)


@pytest.mark.parametrize(
    ("cpu", "kernels"), [("qemu64", ["plain"]), ("Haswell", ["avx2", "plain"])]
)
def test_older_x86(cpu, kernels):
    require(shutil.which("qemu-x86_64"), "qemu-user")
    check_emulated_cpu("qemu-x86_64", cpu, build("x86", ["probe", "train"]), kernels)
