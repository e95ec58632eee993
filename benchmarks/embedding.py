"""Compare the C library, the WebAssembly build and `lutlm.adapters.kenlm` with KenLM.

    make benchmark-embedding DATA=path/to/novels    # it needs micromamba, and what KenLM needs

The models are `fast` and two 5-grams, KenLM's probing one and lutlm's, all with one vocabulary.
Speeds are on test.txt, on one thread, and are medians of up to 15 rounds in which the calls take
turns. `lutlm_step` and KenLM's C++ `Score` are given token ids, and the other calls are given text.
WebAssembly is called through the JavaScript module, under Node. Every total from C and WebAssembly
must equal Python's exactly.

A single step mostly waits for memory. When neighbouring machines crowd the cache, it loses more
than KenLM's does, and its lead can vanish or turn into a lag of a tenth.

Opening is the median of 21 times, for every .lutlm file in --work, with the file in the page cache.
It stands beside reading the file for its SHA-256 with `hashlib`, since opening must do that too.
The library gives the checksum to a second core if there is one, so it is also timed on one core.
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import functools
import gzip
import hashlib
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import kenlm

import lutlm
from benchmarks import common
from benchmarks.common import find_split, lines_of, table
from benchmarks.support import contenders
from lutlm.adapters import kenlm as adapter

ROUNDS, OPENINGS, READ_BYTES = 15, 21, 1 << 18
JOBS = {"step": "a step for each token id", "line": "a call for each line", "batch": "one batch"}
Job = Callable[[], float]


@contextlib.contextmanager
def serving(*command: str | Path) -> Iterator[Callable[[str], float]]:
    """A program that runs the job named on each line of its input, and prints the total."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1) as process:

        def run(job: str) -> float:
            assert process.stdin and process.stdout
            print(job, file=process.stdin)
            return float(process.stdout.readline())

        yield run


def stream_table(options: argparse.Namespace, tokens: int) -> str:
    work, script = options.work, Path(__file__).with_name("native") / "streams.mjs"
    model, text = work / "fast.lutlm", work / "embedding.test"
    theirs = work / "kenlm.bin", work / "embedding-kenlm.test"
    with (
        serving(options.streams, model, text, *theirs) as native,
        serving(options.node, script, options.wasm / "lutlm.js", model, text) as wasm,
    ):
        jobs = {("KenLM", "step"): functools.partial(native, "kenlm")}
        for name, run in {"C": native, "wasm": wasm}.items():
            jobs |= {(name, job): functools.partial(run, job) for job in JOBS}
        expected = math.fsum(lutlm.load(model).score_batch(list(lines_of(text))))
        if wrong := [key for key, job in jobs.items() if key[0] != "KenLM" and job() != expected]:
            sys.exit(f"These differ from Python's total: {wrong}")
        speed = {
            key: tokens / each / 1e6 for key, each in common.time_in_turn(jobs, ROUNDS).items()
        }
    rows = [
        [
            title,
            f"{speed['KenLM', job]:.2f}" if job == "step" else "",
            *(f"{speed[name, job]:.2f}" for name in ("C", "wasm")),
            f"{speed['C', job] / speed['wasm', job]:.2f}",
        ]
        for job, title in JOBS.items()
    ]
    return table(["M tokens/s", "KenLM's C++", "`fast`, C", "`fast`, wasm", "C / wasm"], rows)


def kenlm_jobs(module: Any, path: Path, lines: list[str]) -> dict[str, Job]:
    model = module.Model(str(path))
    sentences = [[*line.split(), "</s>"] for line in lines]

    def by_word() -> float:
        total, state, following = 0.0, module.State(), module.State()
        for words in sentences:
            model.BeginSentenceWrite(state)
            for word in words:
                total += model.BaseScore(state, word, following)
                state, following = following, state
        return total

    return {
        "score": lambda: sum(map(model.score, lines)),
        "BaseScore": by_word,
        "full_scores": lambda: sum(each[0] for line in lines for each in model.full_scores(line)),
    }


def adapter_table(work: Path, tokens: int) -> str:
    ours, theirs = (list(lines_of(work / f"embedding{end}.test")) for end in ("", "-kenlm"))
    models = {
        "KenLM": kenlm_jobs(kenlm, work / "kenlm.bin", theirs),
        "`fast`": kenlm_jobs(adapter, work / "fast.lutlm", ours),
        "our 5-gram": kenlm_jobs(adapter, work / "5-gram.lutlm", ours),
    }
    jobs = {(name, call): job for name, calls in models.items() for call, job in calls.items()}
    seconds, calls = common.time_in_turn(jobs, ROUNDS), models["KenLM"]
    rows = [[name, *(f"{tokens / seconds[name, c] / 1e6:.2f}" for c in calls)] for name in models]
    return table(["M tokens/s", *(f"`{call}`" for call in calls)], rows)


def read_for_checksum(path: Path) -> None:
    digest, buffer = hashlib.sha256(), memoryview(bytearray(READ_BYTES))
    with path.open("rb", buffering=0) as stream:
        while size := stream.readinto(buffer):
            digest.update(buffer[:size])


def opening_row(library: ctypes.CDLL, path: Path) -> list[str]:
    cores = os.sched_getaffinity(0)
    seconds: dict[str, list[float]] = {"checksum": [], "all": [], "one": []}
    for _ in range(OPENINGS):
        started = time.perf_counter()
        read_for_checksum(path)
        seconds["checksum"].append(time.perf_counter() - started)
        for name, allowed in {"one": {min(cores)}, "all": cores}.items():
            os.sched_setaffinity(0, allowed)
            started = time.perf_counter()
            model = library.lutlm_open(os.fsencode(path), None, 0) or sys.exit(
                f"{path} is refused."
            )
            seconds[name].append(time.perf_counter() - started)
            library.lutlm_close(ctypes.c_void_p(model))
    milliseconds = (f"{1e3 * statistics.median(each):.1f}" for each in seconds.values())
    return [path.stem, f"{path.stat().st_size / 1e6:.1f}", *milliseconds]


def opening_table(library_path: Path, models: list[Path]) -> str:
    library = ctypes.CDLL(str(library_path.resolve()))
    library.lutlm_open.restype = ctypes.c_void_p
    header = ["model", "MB", "reading for SHA-256, ms", "`lutlm_open`, ms", "on one core, ms"]
    return table(header, [opening_row(library, path) for path in models])


def size_table(options: argparse.Namespace) -> str:
    stripped = options.work / "stripped.so"
    subprocess.run(["strip", "-o", stripped, options.library], check=True)
    files = (options.wasm / name for name in ("runtime.wasm", "runtime.js", "lutlm.js"))
    sizes = {
        "the shared library, stripped": stripped.stat().st_size,
        "WebAssembly and its JavaScript, gzipped": sum(
            len(gzip.compress(path.read_bytes())) for path in files
        ),
    }
    return table(["", "kB"], [[name, f"{size / 1e3:.0f}"] for name, size in sizes.items()])


def prepare(options: argparse.Namespace) -> int:
    """Builds the models and writes the test text for each. Gives its number of tokens."""
    work, train = options.work, find_split(options.data, "train")
    model = lutlm.load(common.trained_assembly(options.data, work, options.reuse, "fast"))
    if not (options.reuse and (work / "kenlm.bin").exists()):
        lines = contenders.in_vocabulary_of(model, lines_of(train))
        contenders.train_kenlm(lines, options.kenlm_programs, work / "kenlm.bin")
    if not (options.reuse and (work / "5-gram.lutlm").exists()):
        size = "--vocabulary-size", str(len(model.vocabulary))
        common.run_lutlm("ngram", train, "--order", "5", *size, "-o", work / "5-gram.lutlm")
    test = [" ".join(model.tokenize(line)) for line in lines_of(find_split(options.data, "test"))]
    contenders.write_lines(test, work / "embedding.test")
    contenders.write_lines(contenders.in_vocabulary_of(model, test), work / "embedding-kenlm.test")
    return sum(len(model.tokenize(line)) + 1 for line in test)


def main() -> None:
    parser = common.parser_for_kenlm(__doc__)
    parser.add_argument("--streams", type=Path, required=True, help="built from native/streams.cpp")
    parser.add_argument("--library", type=Path, required=True, help="liblutlm.so")
    parser.add_argument("--wasm", type=Path, required=True, help="the folder of lutlm.js")
    parser.add_argument("--node", default="node")
    options = common.parse(parser)
    tokens = prepare(options)
    parts = [
        common.describe_machine(),
        stream_table(options, tokens),
        adapter_table(options.work, tokens),
        opening_table(options.library, sorted(options.work.glob("*.lutlm"))),
        size_table(options),
    ]
    common.publish(parts, options.work / "embedding.md")


if __name__ == "__main__":
    common.run(main)
