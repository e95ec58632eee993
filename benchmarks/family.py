"""Train members of Shopov & Mihov's family of assemblies, and print three tables.

    make benchmark-family DATA=path/to/ptb    # about two hours of one core; it keeps its models

Figures are for the test set, after compiling, from one seed and on one thread.

`published` stands beside the figures of Shopov & Mihov (2023), with these differences:
  - They do not name their corpus. Their figures look like Penn Treebank's, but may not be.
  - Their machines are direct: one with 51 inputs would have 16^52 transitions, which no one can
    store. Ours first round a sum of those inputs to one of 15 symbols, so we count its
    multiply-adds, and a lookup for that rounding. Their costs leave the decoder out.
  - Our layers' outputs are added, the cell is our own, words pass through a feature layer, and the
    softmax has two levels, for the GRU as well.
  - `direct` has two layers of 256 direct machines, which read the token or two machines below. It
    multiplies nothing before the decoder.
The counts are for one token, and the decoder's is the mean over the test tokens. Single wires run
as whole blocks, so the kernels also multiply by many zeros. NumPy scores the GRU.

`choices` trains `feedback-128` for 6 epochs with each quantiser and sparsifier, and a table for
each machine. "Bits" is the mean log2 of the states that a machine uses, and the wires are those of
the feedback. The presets take the uniform quantiser and projection, which no other pair beats.
Mixed precision saves bits but no bytes, as tables keep room for every code.

`families` rounds the state of a GRU whole or in parts, beside networks in floats. Each has 64 units
and 3 epochs, untuned.
"""

from __future__ import annotations

import itertools
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import lutlm
from benchmarks import common
from benchmarks.common import (
    change_from_compiling,
    describe_machine,
    find_split,
    lines_of,
    table,
    train_lutlm,
)
from lutlm import assembly
from lutlm.training.config.settings import show

TIMINGS = 5


class Run(NamedTuple):
    preset: str
    config: Mapping[str, Any] = {}


PUBLISHED = {
    "gru-1024": Run(
        "slides-4", {"family": "float", "cell": "gru", "units": 1024, "learning_rate": 0.003}
    ),
    "slides-4": Run("slides-4"),
    "slides-10": Run("slides-10"),
    "direct": Run(
        "feedback-256",
        {"direct": True, "layers": 2, "inputs": 2, "shortcut": False, "gate_codes": 4, "epochs": 6}
        | {"calibrate": False},
    ),
}
# Shopov & Mihov's perplexity and cost.
THEIRS = {
    "gru-1024": ["124.6", "7.08 MFLOPs"],
    "slides-4": ["123.8", "4,096 lookups"],
    "slides-10": ["122.9", "10,240 lookups"],
}
_SMALL = {"epochs": 6, "input_dropout": 0.2, "output_dropout": 0.04, "validations": 2}
CHOICES = {
    f"{quantiser}-{sparsifier}": Run(
        "feedback-128",
        _SMALL | {"tables": "machine", "quantiser": quantiser, "sparsifier": sparsifier},
    )
    for quantiser, sparsifier in itertools.product(
        ("uniform", "codebook", "mixed"), ("projection", "l0")
    )
}
_PLAIN = _SMALL | {"epochs": 3, "shortcut": False}
FAMILIES = {
    "monolithic": Run("feedback-128", _PLAIN | {"family": "monolithic", "codes": 256}),
    "product": Run("feedback-128", _PLAIN | {"family": "product", "machines": 4, "codes": 4}),
    "cartesian": Run("feedback-128", _PLAIN | {"family": "cartesian", "machines": 16, "codes": 16}),
    "float-gru": Run("feedback-128", _PLAIN | {"family": "float", "cell": "gru"}),
    "float-elman": Run("feedback-128", _PLAIN | {"family": "float", "cell": "elman"}),
}


class Trained:
    def __init__(self, name: str, run: Run, data: Path, work: Path) -> None:
        self.name, path, config = name, work / f"{name}.lutlm", work / f"{name}.toml"
        if not path.exists():
            config.write_text("".join(f"{show(*pair)}\n" for pair in run.config.items()))
            train, valid = (find_split(data, split) for split in ("train", "valid"))
            train_lutlm(train, valid, run.preset, path, "--config", config, "--resume")
        self.model, self.test = lutlm.load(path), list(lines_of(find_split(data, "test")))
        self.info = self.model.info()
        self.record = self.info["training"]
        if (self.record["preset"], self.record.get("config", {})) != run:
            sys.exit(f"{path} was trained with other settings; delete it.")
        sizes = {"vocabulary_size": self.info["vocabulary"], "tokens": self.record["tokens"]}
        is_float = self.info["kind"] != "assembly"
        self.cost = lutlm.plan(*run, **sizes) if is_float else assembly.cost(self.model)

    def perplexity(self) -> str:
        return f"{self.model.perplexity(self.test):.1f}"

    def megabytes(self) -> str:
        return f"{self.info['bytes'] / 1e6:.2f}"

    def decoder_work(self) -> int:
        """The mean multiply-adds to score a test token: every class, and the words of its own."""
        model: Any = self.model
        if self.info["kind"] == "assembly":
            tree = model._program.decoder
            parts = tree.token_parents, tree.branch_weights, tree.token_weights
        else:
            parts = (
                model._weights.word_class,
                model._weights.class_weights,
                model._weights.word_weights,
            )
        word_class, class_weights, word_weights = parts
        rivals = np.bincount(word_class)[word_class[model._vocabulary.encode(self.test)[0]]]
        return int(np.count_nonzero(class_weights) + rivals.mean() * word_weights.shape[1])

    def tokens_a_second(self) -> float:
        seconds = []
        for _ in range(TIMINGS):
            started = time.perf_counter()
            tokens = self.model.evaluate(self.test).tokens
            seconds.append(time.perf_counter() - started)
        return tokens / statistics.median(seconds)

    def bits(self) -> float:
        """The mean, over machines, of log2 of the number of states that any transition enters."""
        machines = assembly.machines_of(self.model).machines.values()
        return float(np.mean([np.log2(len(np.unique(m.transducer.targets))) for m in machines]))


def published_table(models: list[Trained]) -> str:
    rows = []
    for each in models:
        cost = each.cost
        change = change_from_compiling(each.model)
        counts = cost.lookups, cost.multiply_adds, cost.additions, each.decoder_work()
        rows.append(
            [
                each.name,
                *THEIRS.get(each.name, ["", ""]),
                each.perplexity(),
                f"{change:+.2%}",
                *(f"{count:,}" for count in (*counts, cost.transitions)),
                each.megabytes(),
                f"{round(each.tokens_a_second(), -2):,.0f}",
            ]
        )
    header = ["model", "their perplexity", "their cost", "perplexity", "from compiling", "lookups"]
    header += ["multiply-adds", "additions", "decoder's multiply-adds", "transitions"]
    return table([*header, "file, MB", "tokens a second"], rows)


def choices_table(models: list[Trained]) -> str:
    rows = [
        [
            *each.name.split("-"),
            f"{each.record['validation_perplexity']:.1f}",
            each.perplexity(),
            f"{each.bits():.2f}",
            f"{each.cost.multiply_adds:,}",
            f"{each.info['bytes']:,}",
        ]
        for each in models
    ]
    header = ["quantiser", "sparsifier", "validation", "test", "bits a machine", "wires", "bytes"]
    return table(header, rows)


def families_table(models: list[Trained]) -> str:
    rows = [
        [m.name, m.perplexity(), f"{m.cost.machines}", f"{m.cost.transitions:,}", m.megabytes()]
        for m in models
    ]
    return table(["family", "perplexity", "machines", "transitions", "file, MB"], rows)


TABLES: dict[str, tuple[dict[str, Run], Callable[[list[Trained]], str]]] = {
    "published": (PUBLISHED, published_table),
    "choices": (CHOICES, choices_table),
    "families": (FAMILIES, families_table),
}


def main() -> None:
    parser = common.parser_with_work(__doc__, "build/family", reuse=False)
    parser.add_argument("data", type=Path, help="a folder with train.*, valid.* and test.*")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    arguments = common.parse(parser)
    print(describe_machine())
    for runs, make_table in map(TABLES.__getitem__, arguments.tables):
        models = [Trained(*item, arguments.data, arguments.work) for item in runs.items()]
        print(f"\n{make_table(models)}", flush=True)


if __name__ == "__main__":
    common.run(main)
