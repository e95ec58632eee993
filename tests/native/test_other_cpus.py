"""The kernels and the choice among them on CPUs other than this one, against the NumPy stepper."""

import platform
import shutil
import struct
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest

from lutlm import extension
from lutlm.assembly.stepper import Stepper
from lutlm.assembly.tree_stepper import TreeStepper
from lutlm.runtime import load_program, tree_arrays
from lutlm.text.unicode_tables import to_utf8
from lutlm.training.native.contexts import native_contexts
from tests.builders import random_assembly, random_lexicon, random_lines
from tests.outside import require
from tests.tree_builders import likely_ids, likely_lines, random_tree_program

CALLS = [
    "set_frame",
    "add_rows",
    "add_sparse_sum",
    "add_quantiser",
    "add_table",
    "add_direct",
    "add_codebook",
    "add_total",
    "add_gating",
    "set_output_tree",
    "set_root_addend",
    "run",
    "run_tree",
    "train",
]
SIMDE = Path("/usr/include/simde")

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or platform.system() != "Linux",
    reason="the emulators are set up for x86-64 Linux",
)


class Recorder:
    """Writes the calls made on it in the form that `replay.cpp` reads."""

    def __init__(self):
        self.data = bytearray()

    def __getattr__(self, name):
        return lambda *arguments: self.add(CALLS.index(name), *arguments)

    def add(self, *arguments):
        for argument in arguments:
            if isinstance(argument, int):
                self.data += struct.pack("<i", argument)
            elif isinstance(argument, list):
                self.add(len(argument), *argument)
            else:
                data = argument if isinstance(argument, bytes) else argument.tobytes()
                self.data += struct.pack("<i", len(data)) + data


def build(folder, *options):
    cmake = shutil.which("cmake", path=sysconfig.get_path("scripts")) or "cmake"
    source = ["-S", Path(__file__).parent, "-DCMAKE_BUILD_TYPE=Release"]
    subprocess.run([cmake, *source, "-B", folder, *options], check=True)
    subprocess.run([cmake, "--build", folder, "--parallel", "2"], check=True)
    return folder / "replay"


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    require(shutil.which("aarch64-linux-gnu-g++"), "g++-aarch64-linux-gnu")
    require(shutil.which("qemu-aarch64"), "qemu-user")
    return build(
        tmp_path_factory.mktemp("arm"),
        "-DCMAKE_SYSTEM_NAME=Linux",
        "-DCMAKE_SYSTEM_PROCESSOR=aarch64",
        "-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++",
        "-DCMAKE_EXE_LINKER_FLAGS=-static",
    )


@pytest.fixture(scope="module")
def x86(tmp_path_factory):
    return build(tmp_path_factory.mktemp("x86"), f"-DEMULATE_AVX512={SIMDE.exists()}")


def answer(command, recorder):
    return subprocess.run(command, input=recorder.data, capture_output=True, check=True).stdout


def check_scores(output, stepper, lexicon, lines, tolerance):
    (ids, stops), memory, memories, steps = lexicon.encode(lines), stepper.start(), b"", []
    for token in ids:
        log10_prob, memory = stepper.step(memory, token)
        memories += memory
        steps.append(log10_prob)
    assert output[: len(memories)] == memories
    totals = [line.sum() for line in np.split(steps, stops[:-1])]
    scores, shares = np.split(np.frombuffer(output[len(memories) :]), [len(totals) + len(steps)])
    np.testing.assert_allclose(scores, np.append(totals, steps), atol=tolerance, rtol=0)
    np.testing.assert_allclose(
        shares, stepper.distribution(memory), atol=tolerance or 1e-12, rtol=0
    )


def check_against_the_stepper(command):
    for seed in range(8):
        tokens = [3, 17, 70, 300][seed % 4]
        assembly, lexicon = random_assembly(seed, tokens), random_lexicon(tokens)
        lines, recorder = random_lines(lexicon.tokens, seed, count=15), Recorder()
        load_program(recorder, assembly)
        recorder.run(to_utf8(lexicon.tokens), [line.encode() for line in lines])
        check_scores(answer(command, recorder), Stepper(assembly, 0), lexicon, lines, 1e-4)

        program, recorder = random_tree_program(seed + 1, tokens), Recorder()
        lines = [line[:1200] for line in likely_lines(lexicon.tokens, seed, count=4)]
        text = to_utf8(lexicon.tokens), [line.encode() for line in lines]
        recorder.run_tree(program.blend.slices, *tree_arrays(program), *text)
        check_scores(answer(command, recorder), TreeStepper(program, 0), lexicon, lines, 0)


def check_training(command):
    """Against this CPU's own, bit for bit."""
    program, random, recorder = random_tree_program(0), np.random.default_rng(0), Recorder()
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
    recorder.train(
        70, *runs, first_rows, row_rules, children, node_rules, 2, *learnt, ids.astype(np.int32)
    )
    layout = native_contexts(context), first_rows, parents, rules, children, node_rules
    extension.core.Trainer(*layout, 0, 0.25, *learnt, "plain").learn(
        ids.astype(np.int32), 5, 1, 0, 1
    )
    assert answer(command, recorder) == b"".join(each.tobytes() for each in learnt[:3])


def check_emulated_cpu(emulator, cpu, program, kernels):
    command = [emulator, "-cpu", cpu, program]
    assert subprocess.run(command, capture_output=True, text=True).stdout.split() == kernels
    for kernel in kernels:
        check_against_the_stepper([*command, kernel])
        check_training([*command, kernel])


@pytest.mark.parametrize(
    ("cpu", "kernels"),
    [("cortex-a53", ["neon", "plain"]), ("max", ["neon-dot", "neon", "plain"])],
)
def test_arm(arm, cpu, kernels):
    check_emulated_cpu("qemu-aarch64", cpu, arm, kernels)


@pytest.mark.parametrize(
    ("cpu", "kernels"), [("qemu64", ["plain"]), ("Haswell", ["avx2", "plain"])]
)
def test_older_x86(x86, cpu, kernels):
    require(shutil.which("qemu-x86_64"), "qemu-user")
    check_emulated_cpu("qemu-x86_64", cpu, x86, kernels)


def test_avx512_source_with_emulated_intrinsics(x86):
    require(SIMDE.exists(), "libsimde-dev")
    check_against_the_stepper([x86, "emulated-avx512"])
