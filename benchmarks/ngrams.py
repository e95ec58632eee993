"""Compare lutlm's 5-gram with KenLM's: estimation, agreement, queries, mixing and export to ARPA.

    make benchmark-ngrams DATA=path/to/ptb                            # about 10 minutes
    make benchmark-ngrams DATA=path/to/novels OPTIONS="--no-mixture"  # about 45

Most of that time trains a `feedback-256` assembly, which --reuse keeps. Both estimators get the
same text in that model's vocabulary, with all unknown words made one ordinary word.

Estimation is the median wall time of whole commands, and the largest peak of memory. lmplz gets
`-S 4G`. The two ARPA files must list the same n-grams, and the largest difference between their
numbers is reported. It can exceed rounding, because of a quirk in how lmplz finds its discounts.
With --arpa, lutlm also scores other tools' files, against totals that KenLM gave.

Queries are on one thread, from Python strings to scores, and are medians of rounds in which the
calls take turns. A whole distribution is timed in 100 contexts drawn from the test text; KenLM has
no such call, so it loops over `BaseScore`.

The mixture's weights are tuned on valid.txt. The last rows show what the assembly and the mixture
lose when `lutlm convert` approximates them by n-grams.
"""

from __future__ import annotations

import argparse
import functools
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import kenlm
import numpy as np

import lutlm
from benchmarks import common
from benchmarks.common import Cost, find_split, lines_of, run_lutlm, table
from benchmarks.support import arpa_checks, contenders
from lutlm.core.runtime import available_kernels

LMPLZ_MEMORY = "4G"
CONTEXTS = 100


def parse_arguments() -> argparse.Namespace:
    parser = common.parser_for_kenlm(__doc__)
    parser.add_argument("--arpa", type=Path, help="a folder of ARPA files and expected_totals.tsv")
    parser.add_argument("--no-mixture", action="store_true", help="leave out mixing and export")
    parser.add_argument("--estimations", type=int, default=3, help="rounds of estimation")
    parser.add_argument("--rounds", type=int, default=15, help="rounds of queries")
    return common.parse(parser)


def estimation_table(text: Path, programs: Path, work: Path, rounds: int) -> str:
    def lmplz(arpa: Path) -> Cost:
        return contenders.run_lmplz(programs, text, arpa, LMPLZ_MEMORY)

    ours = functools.partial(run_lutlm, "ngram", text, "--order", "5", "-o")
    theirs = functools.partial(contenders.build_binary, programs, work / "lmplz.arpa")
    jobs: dict[str, tuple[Callable[[Path], Cost], Path]] = {
        "`lmplz`": (lmplz, work / "lmplz.arpa"),
        "then `build_binary`": (theirs, work / "lmplz.bin"),
        "`lutlm ngram`, to ARPA": (ours, work / "5gram.arpa"),
        "`lutlm ngram`, to `.lutlm`": (ours, work / "5gram.lutlm"),
    }
    runs = [[job(output) for job, output in jobs.values()] for _ in range(rounds)]
    rows, lmplz_seconds = [], statistics.median(run[0].seconds for run in runs)
    for (name, (_, output)), costs in zip(jobs.items(), zip(*runs, strict=True), strict=True):
        seconds = statistics.median(cost.seconds for cost in costs)
        sizes = max(cost.peak_bytes for cost in costs), output.stat().st_size
        times = f"{seconds:.1f}", f"{seconds / lmplz_seconds:.2f}"
        rows.append([name, *times, *(f"{size / 1e6:,.0f}" for size in sizes)])
    return table(["estimation", "seconds", "against `lmplz`", "peak, MB", "file, MB"], rows)


def query_table(programs: Path, work: Path, lines: list[str], rounds: int) -> str:
    contenders.build_binary(programs, work / "5gram.arpa", work / "5gram.bin")
    scorers = {
        "KenLM, `lmplz`'s file": contenders.kenlm_scorers(work / "lmplz.bin", lines),
        "KenLM, our file": contenders.kenlm_scorers(work / "5gram.bin", lines),
        "lutlm": contenders.lutlm_scorers(work / "5gram.lutlm", available_kernels()[0], lines),
    }
    jobs = {(name, call): job for name, calls in scorers.items() for call, job in calls.items()}
    seconds, rows = common.time_in_turn(jobs, rounds), []
    tokens = sum(line.count(" ") + 2 for line in lines)
    for name, calls in scorers.items():
        perplexities = [10 ** (-job() / tokens) for job in calls.values()]
        if np.ptp(perplexities) > 1e-5 * perplexities[0]:
            sys.exit(f"The calls of {name} disagree; their speeds mean nothing.")
        speeds = [
            f"{tokens / seconds[name, call] / 1e6:.2f}" if call in calls else ""
            for call in contenders.CALLS
        ]
        rows.append([name, f"{perplexities[0]:.3f}", *speeds])
    return table(["5-gram", "perplexity", *contenders.CALLS.values()], rows)


def distribution_table(work: Path, assembly: Path, lines: list[str], rounds: int) -> str:
    random = np.random.default_rng(0)
    drawn = (lines[number].split(" ") for number in random.integers(len(lines), size=CONTEXTS))
    prefixes = [words[: random.integers(len(words) + 1)] for words in drawn]
    theirs, ngram = kenlm.Model(str(work / "lmplz.bin")), lutlm.load(work / "5gram.lutlm")
    their_states = [_kenlm_state(theirs, words) for words in prefixes]

    def looped(state: kenlm.State) -> list[float]:
        score, following = theirs.BaseScore, kenlm.State()
        return [score(state, word, following) for word in ngram.vocabulary]

    def whole(model: lutlm.LanguageModel) -> Callable[[], object]:
        states = [model.state_after(" ".join(words)) for words in prefixes]
        return lambda: sum(len(model.distribution(state)) for state in states)

    for words, state in zip(prefixes, their_states, strict=True):
        logs = np.log10(ngram.distribution(ngram.state_after(" ".join(words))))
        if not np.allclose(logs, looped(state), atol=1e-2):
            sys.exit(f"The distributions after {words} differ; their speeds mean nothing.")
    jobs = {
        "KenLM, a loop over `BaseScore`": lambda: sum(len(looped(s)) for s in their_states),
        "lutlm, 5-gram": whole(ngram),
        "lutlm, `feedback-256` assembly": whole(lutlm.load(assembly)),
    }
    seconds = common.time_in_turn(jobs, rounds)
    loop = next(iter(seconds.values()))
    rows = [[name, f"{s / CONTEXTS * 1e6:,.0f}", f"{loop / s:,.0f}"] for name, s in seconds.items()]
    return table(["a whole distribution", "microseconds", "times as fast"], rows)


def _kenlm_state(model: kenlm.Model, words: list[str]) -> kenlm.State:
    state, following = kenlm.State(), kenlm.State()
    model.BeginSentenceWrite(state)
    for word in words:
        model.BaseScore(state, word, following)
        state, following = following, state
    return state


def mixture_table(data: Path, work: Path, assembly: Path) -> str:
    train, valid, test = (find_split(data, name) for name in common.SPLITS)
    paths = {
        "5-gram": work / "plain.lutlm",
        "`feedback-256` assembly": assembly,
        "both, by `lutlm mix`": work / "mixture.lutlm",
        "the assembly as ARPA": work / "assembly.arpa",
        "the mixture as ARPA": work / "mixture.arpa",
    }
    ngram, _, mixture, assembly_arpa, mixture_arpa = paths.values()
    size = str(len(lutlm.load(assembly).vocabulary))
    run_lutlm("ngram", train, "--vocabulary-size", size, "-o", ngram)
    run_lutlm("mix", assembly, ngram, "--tune", valid, "-o", mixture)
    run_lutlm("convert", assembly, assembly_arpa)
    run_lutlm("convert", mixture, mixture_arpa)
    rows = []
    for name, path in paths.items():
        model = lutlm.load(path)
        perplexities = (f"{model.perplexity(text):.2f}" for text in (valid, test))
        rows.append([name, *perplexities, f"{path.stat().st_size / 1e6:,.1f}"])
    return table(["model", "validation", "test", "file, MB"], rows)


def main() -> None:
    arguments = parse_arguments()
    data, work, programs = arguments.data, arguments.work, arguments.kenlm_programs
    assembly = common.trained_assembly(data, work, arguments.reuse, "feedback-256")
    train, test = (
        contenders.in_vocabulary_of(lutlm.load(assembly), lines_of(find_split(data, name)))
        for name in ("train", "test")
    )
    text, lines = contenders.write_lines(train, work / "text.txt"), list(test)
    report = [
        f"{common.describe_machine()}.",
        estimation_table(text, programs, work, arguments.estimations),
        "Millions of tokens a second, on one thread:",
        query_table(programs, work, lines, arguments.rounds),
        distribution_table(work, assembly, lines, arguments.rounds),
        arpa_checks.compare_entries(work / "lmplz.arpa", work / "5gram.arpa"),
    ]
    if arguments.arpa:
        report.append(arpa_checks.compare_totals(arguments.arpa))
    if not arguments.no_mixture:
        report.append(mixture_table(data, work, assembly))
    common.publish(report, work / "ngrams.md")


if __name__ == "__main__":
    common.run(main)
