"""Score each way of learning on the problems of the PAutomaC competition.

    make benchmark-automata DATA=path/to/pautomac    # about an hour

The folder holds PAutomaC's files and problems.tsv, with the columns `problem`, `kind`, `states` and
`minimal_score`. The manual uses the 24 odd-numbered problems. "Excess" is how far a model's score
on the test strings is above the minimal score, in per cent. As a check, the true models and the
networks that `lutlm encode` makes of them should reproduce that minimum.

On all the problems, it compares state merging (`lutlm learn`), a trained assembly, and the
automaton that `lutlm extract --states 200` makes of that assembly. "Its KL" is that automaton's
measured divergence from the assembly, in nats for each token. The assemblies have the
`feedback-128` preset, untuned for this data, and enough epochs for 2.5 million tokens. They are
kept in --work.

On the deterministic problems, state merging stands beside AALpy 2.0's Alergia. lutlm's seconds
include reading the file and choosing its threshold, and Alergia's are for its final run alone.
Alergia has no smoothing and no tuning, so the benchmark adds both. It spreads a fraction of each
state's probability evenly, and chooses that fraction, epsilon and the kind of machine on a tenth of
the strings, giving up on a setting after 120 s.
"""

from __future__ import annotations

import csv
import functools
import math
import statistics
from dataclasses import dataclass
from pathlib import Path

import lutlm
from benchmarks import common
from benchmarks.support import alergia
from lutlm import automata, formats, rnn
from lutlm.text.sources import read_lines

TRAINING_TOKENS = 2_500_000  # sets each assembly's epochs, so that all 24 train in half an hour
EXTRACTED_STATES = 200


@dataclass(frozen=True)
class Problem:
    folder: Path
    number: str
    kind: str
    states: int
    minimal_score: float

    def file(self, suffix: str) -> Path:
        return next(self.folder.glob(f"{self.number}.pautomac{suffix}*"))

    def training_lines(self) -> list[str]:
        return list(read_lines([self.file(".train")], keep_empty_lines=True))

    def excess(self, model: lutlm.LanguageModel) -> float:
        """How far the model's score is above the least possible, in per cent."""
        score = formats.pautomac_score(model, self.file(".test"), self.file("_solution"))
        return 100 * (score / self.minimal_score - 1)


def read_problems(folder: Path) -> list[Problem]:
    with (folder / "problems.tsv").open() as table:
        return [
            Problem(
                folder, row["problem"], row["kind"], int(row["states"]), float(row["minimal_score"])
            )
            for row in csv.DictReader(table, delimiter="\t")
        ]


def trained_assembly(problem: Problem, work: Path) -> lutlm.LanguageModel:
    path = work / f"{problem.number}.lutlm"
    if not path.exists():
        lines = problem.training_lines()
        epochs = math.ceil(TRAINING_TOKENS / sum(len(line.split()) + 1 for line in lines))
        lutlm.train(lines, preset="feedback-128", epochs=epochs, progress=False).save(path)
    return lutlm.load(path)


def report_true_models(problems: list[Problem]) -> None:
    models = [lutlm.load(problem.file("_model")) for problem in problems]
    for name, scored in ("true models", models), ("networks", list(map(rnn.encode, models))):
        worst = max(abs(p.excess(model)) for p, model in zip(problems, scored, strict=True)) / 100
        print(f"The {len(scored)} {name} give the minimal score within a relative {worst:.0e}.")


def report_against_alergia(problems: list[Problem]) -> None:
    rows, excesses = [], list[list[float]]([[], []])
    for problem in problems:
        our_seconds, ours = common.timed(functools.partial(automata.learn, problem.file(".train")))
        results = (ours, our_seconds), alergia.learn(problem.training_lines(), ours.alphabet)
        rows.append([problem.number, f"{problem.states}"])
        for (model, seconds), found in zip(results, excesses, strict=True):
            found.append(problem.excess(model))
            rows[-1] += [f"{model.states}", f"{found[-1]:.2f}", f"{seconds:.1f}"]
    medians = (cell for found in excesses for cell in ("", f"{statistics.median(found):.2f}", ""))
    titles = "states", "excess", "seconds"
    header = (f"{who}: {title}" for who in ("lutlm", "Alergia") for title in titles)
    rows.append(["median", "", *medians])
    print("", common.table(["problem", "true states", *header], rows), sep="\n")


def report_all(problems: list[Problem], work: Path) -> None:
    rows, excesses = [], []
    for problem in problems:
        learnt, assembly = automata.learn(problem.file(".train")), trained_assembly(problem, work)
        extracted = automata.approximate(assembly, EXTRACTED_STATES)
        excesses.append(
            [problem.excess(model) for model in (learnt, assembly, extracted.automaton)]
        )
        rows.append(
            [
                problem.number,
                problem.kind,
                f"{problem.minimal_score:.3f}",
                *(f"{excess:.2f}" for excess in excesses[-1]),
                learnt.states,
                extracted.automaton.states,
                f"{extracted.divergence:.4f}",
            ]
        )
    medians = (f"{statistics.median(column):.2f}" for column in zip(*excesses, strict=True))
    rows.append(["median", "", "", *medians, "", "", ""])
    titles = "merging", "assembly", "extracted", "merging's states", "extracted states", "its KL"
    print(
        "", common.table(["problem", "kind", "minimal score", *titles], rows), sep="\n", flush=True
    )


def main() -> None:
    parser = common.parser_with_work(__doc__, "build/pautomac", reuse=False)
    parser.add_argument("data", type=Path, help="a folder with the problems and problems.tsv")
    arguments = common.parse(parser)
    problems = read_problems(arguments.data)
    report_true_models(problems)
    report_all(problems, arguments.work)
    report_against_alergia([problem for problem in problems if problem.kind == "DPFA"])


if __name__ == "__main__":
    common.run(main)
