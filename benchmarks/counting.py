"""Compare `lutlm ngram --memory` with lmplz: a 5-gram of a large text, within one budget of memory.

    make benchmark-counting DATA=path/to/books    # about 15 minutes, and 20 GB of disk

Each program runs once on train.txt. "Disk" is the most that the temporary files and the output took
together. It is sampled twice a second from the whole disk, so nothing else should be writing there.
The perplexity on test.txt shows that the models agree. lmplz refuses <unk>, so for it that becomes
an ordinary word.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import multiprocessing
import shutil
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import lutlm
from benchmarks import common
from benchmarks.common import Cost, find_split, lines_of, run_lutlm, table
from benchmarks.support import contenders
from lutlm.formats.writing import LUTLM, format_of

ORDER = 5
HEADER = "seconds", "against `lmplz`", "CPU seconds", "peak, MB", "disk, GB", "file, GB"


def parse_arguments() -> argparse.Namespace:
    parser = common.parser_for_kenlm(__doc__, reuse=False)
    parser.add_argument("--memory", default="2G", help="the budget of both programs")
    return common.parse(parser)


@contextlib.contextmanager
def watching_disk(folder: Path) -> Iterator[list[int]]:
    """Samples of the growth of the folder's whole disk, as temporary files have no names."""
    before, samples, done = shutil.disk_usage(folder).used, [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.5):
            samples.append(shutil.disk_usage(folder).used - before)

    threading.Thread(target=watch, daemon=True).start()
    yield samples
    done.set()


def keep_what_is_asked(arpa: Path, lines: list[str]) -> None:
    """Cuts the file down to the entries that scoring the lines can look up, so it loads at once."""
    sentences = [f"<s> {line} </s>".encode().split() for line in lines]
    sections: list[list[bytes]] = []
    with arpa.open("rb") as stream:
        for order in range(1, ORDER + 1):
            heading = f"\\{order}-grams:\n".encode()
            next(line for line in stream if line == heading)
            grams = (words[at : at + order] for words in sentences for at in range(len(words)))
            asked = {b"<unk>", *map(b" ".join, grams)}
            if order == ORDER:  # with no back-off, the line ends with the words
                asked = {gram + b"\n" for gram in asked}
            entries = iter(stream.readline, b"\n")
            sections.append([heading, *(e for e in entries if e.split(b"\t")[1] in asked), b"\n"])
    counts = (f"ngram {n}={len(each) - 2}\n".encode() for n, each in enumerate(sections, 1))
    body = map(b"".join, sections)
    arpa.write_bytes(b"".join([b"\\data\\\n", *counts, b"\n", *body, b"\\end\\\n"]))


def lines_for_lmplz(path: Path) -> Iterator[str]:
    return (line.replace("<unk>", contenders.UNKNOWN_FOR_KENLM) for line in lines_of(path))


def perplexity_of(path: Path, lines: list[str]) -> float:
    if format_of(path, None) != LUTLM:
        keep_what_is_asked(path, lines)
    return lutlm.load(path).perplexity(lines)


def main() -> None:
    arguments = parse_arguments()
    work, memory = arguments.work, arguments.memory
    train, test = (find_split(arguments.data, name) for name in ("train", "test"))
    text = contenders.write_lines(lines_for_lmplz(train), work / "counted.txt")
    theirs = functools.partial(contenders.run_lmplz, arguments.kenlm_programs, text, memory=memory)
    ours = functools.partial(run_lutlm, "ngram", train, "--memory", memory, "-o")
    our_name = f"`lutlm ngram --memory {memory}`"
    jobs: dict[str, tuple[Callable[[Path], Cost], Path, Iterator[str]]] = {
        f"`lmplz -S {memory}`": (theirs, work / "counted-by-lmplz.arpa", lines_for_lmplz(test)),
        f"{our_name}, to ARPA": (ours, work / "counted.arpa", lines_of(test)),
        f"{our_name}, to `.lutlm`": (ours, work / "counted.lutlm", lines_of(test)),
    }
    rows, seconds = [], list[float]()
    # A child's peak memory starts from its parent's, so the scoring is done by another process.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as scorer:
        for name, (job, output, lines) in jobs.items():
            with watching_disk(work) as samples:
                cost = job(output)
            seconds.append(cost.seconds)
            times = f"{cost.seconds:.0f}", f"{cost.seconds / seconds[0]:.2f}"
            costs = f"{cost.cpu_seconds:.0f}", f"{cost.peak_bytes / 1e6:,.0f}"
            sizes = [f"{size / 1e9:.1f}" for size in (max(samples), output.stat().st_size)]
            perplexity = scorer.submit(perplexity_of, output, list(lines)).result()
            output.unlink()
            rows.append([name, *times, *costs, *sizes, f"{perplexity:.3f}"])
    text.unlink()
    report = [f"{common.describe_machine()}.", table(["5-gram", *HEADER, "perplexity"], rows)]
    common.publish(report, work / "counting.md")


if __name__ == "__main__":
    common.run(main)
