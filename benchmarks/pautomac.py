"""Score each way of learning on the PAutomaC problems, and print the tables for the docs."""

from __future__ import annotations

import argparse
import csv
import math
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

import lutlm
from benchmarks import alergia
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


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def report_true_models(problems: list[Problem]) -> None:
    models = [lutlm.load(problem.file("_model")) for problem in problems]
    for name, scored in ("true models", models), ("networks", list(map(rnn.encode, models))):
        worst = max(abs(p.excess(model)) for p, model in zip(problems, scored, strict=True)) / 100
        print(f"The {len(scored)} {name} give the minimal score within a relative {worst:.0e}.")


def report_against_alergia(problems: list[Problem]) -> None:
    titles = "states", "excess", "seconds"
    heading(
        "problem",
        "true states",
        *(f"{who}: {title}" for who in ("lutlm", "Alergia") for title in titles),
    )
    excesses: list[list[float]] = [[], []]
    for problem in problems:
        started = time.perf_counter()
        ours = automata.learn(problem.file(".train"))
        results = (
            (ours, time.perf_counter() - started),
            alergia.learn(problem.training_lines(), ours.alphabet),
        )
        cells = []
        for (model, seconds), found in zip(results, excesses, strict=True):
            found.append(problem.excess(model))
            cells += [f"{model.states}", f"{found[-1]:.2f}", f"{seconds:.1f}"]
        row(problem.number, problem.states, *cells)
    row(
        "median",
        "",
        *(cell for found in excesses for cell in ("", f"{statistics.median(found):.2f}", "")),
    )


def report_all(problems: list[Problem], work: Path) -> None:
    titles = "merging", "assembly", "extracted", "merging's states", "extracted states", "its KL"
    heading("problem", "kind", "minimal score", *titles)
    excesses = []
    for problem in problems:
        learnt, assembly = automata.learn(problem.file(".train")), trained_assembly(problem, work)
        extracted = automata.approximate(assembly, EXTRACTED_STATES)
        excesses.append(
            [problem.excess(model) for model in (learnt, assembly, extracted.automaton)]
        )
        row(
            problem.number,
            problem.kind,
            f"{problem.minimal_score:.3f}",
            *(f"{excess:.2f}" for excess in excesses[-1]),
            learnt.states,
            extracted.automaton.states,
            f"{extracted.divergence:.4f}",
        )
    medians = (f"{statistics.median(column):.2f}" for column in zip(*excesses, strict=True))
    row("median", "", "", *medians, "", "", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with the problems and problems.tsv")
    parser.add_argument(
        "--work", type=Path, default=Path("build/pautomac"), help="keeps assemblies"
    )
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    problems = read_problems(arguments.data)
    report_true_models(problems)
    report_all(problems, arguments.work)
    report_against_alergia([problem for problem in problems if problem.kind == "DPFA"])


if __name__ == "__main__":
    main()
