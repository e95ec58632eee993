"""Measure how often a clean document gets a lower perplexity than junk, beside KenLM's 5-gram.

    make benchmark-filtering DATA="de ru bg" OPTIONS="--foreign english.txt chinese.txt"

Data. Each folder has files of raw text in one language. Its smallest file is held out, and the
figures are for the second half of that; --validation uses the second quarter, for tuning. Nothing
is tuned for any one language, and KenLM reads the same raw text. The manual uses:
  - de: three novels by Fontane and Raabe (321,000 words). Spyri's "Heidi" is held out.
  - ru: "Anna Karenina" (290,000 words). "Fathers and Sons" is held out, with its footnotes.
  - bg: the PARSEME shared task's training text (131,000 words), from the Bulgarian National Corpus
    (Stoyanova and others). Its test text is held out.
  - As more foreign text: an English novel, and the Chinese passages of CMRC 2018 (Cui and others).

A document is some whole lines, with at least 40 words or 300 characters, and up to 300 are taken
from each text. The junk in other languages and scripts comes from the other folders and --foreign.
The rest is made from the clean documents: words of random letters, at the text's own frequencies;
one letter replaced in 30% of the words; base64; and each line's words shuffled.

Each figure is the fraction of all pairs of a clean document and a piece of junk in which the clean
one has the lower perplexity. So 1 is perfect, and 0.5 is chance.
"""

from __future__ import annotations

import argparse
import base64
import random
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import kenlm
import numpy as np

import lutlm
from benchmarks import common
from benchmarks.support import contenders
from benchmarks.support.raw_text import Language, parser_for_languages
from lutlm.tasks import document_perplexities

DOCUMENTS, WORDS, CHARACTERS = 300, 40, 300
DAMAGED_SHARE = 0.3
UNITS = "word", "text", "subword"

Perplexities = Callable[[list[str]], Iterable[float]]


def documents_in(lines: Iterable[str]) -> list[str]:
    """Each is a line, or as many as make up enough text."""
    documents, open_lines = [], list[str]()
    for line in lines:
        open_lines.append(line)
        if len((text := " ".join(open_lines)).split()) >= WORDS or len(text) >= CHARACTERS:
            documents.append("\n".join(open_lines))
            open_lines = []
    return documents[:: max(1, len(documents) // DOCUMENTS)][:DOCUMENTS]


def script_of(documents: list[str]) -> str:
    letters = filter(str.isalpha, "".join(documents[:20]))
    return Counter(unicodedata.name(each, "?").split()[0] for each in letters).most_common(1)[0][0]


def junk_for(clean: list[str], foreign: list[list[str]]) -> dict[str, list[str]]:
    chance = random.Random(0)
    letters = [each for each in "".join(clean).lower() if each.isalpha()]

    def made_up(word: str) -> str:
        return "".join(chance.choices(letters, k=len(word)))

    def damaged(word: str) -> str:
        at = chance.randrange(len(word) or 1)
        is_hit = chance.random() < DAMAGED_SHARE
        return word[:at] + chance.choice(letters) + word[at + 1 :] if is_hit else word

    def changed(change: Callable[[list[str]], Iterable[str]]) -> list[str]:
        lines = (document.split("\n") for document in clean)
        return ["\n".join(" ".join(change(line.split(" "))) for line in each) for each in lines]

    def encoded(document: str) -> str:
        return base64.encodebytes(document.encode()).decode().replace("\n", " ")

    kin = [each for each in foreign if script_of(each) == script_of(clean)]
    return {
        "other languages": [document for each in kin for document in each],
        "other scripts": [document for each in foreign if each not in kin for document in each],
        "made-up words": changed(lambda words: map(made_up, words)),
        "30% damaged": changed(lambda words: map(damaged, words)),
        "base64": list(map(encoded, clean)),
        "shuffled": changed(lambda words: chance.sample(words, len(words))),
    }


def ranked_rightly(measure: Perplexities, clean: list[str], junk: list[str]) -> float:
    """Of all pairs of a clean document and a piece of junk."""
    return float(np.less.outer(list(measure(clean)), list(measure(junk))).mean())


def kenlm_measure(path: Path) -> Perplexities:
    model = kenlm.Model(str(path))

    def perplexity(lines: list[str]) -> float:
        tokens = sum(len(line.encode().split()) + 1 for line in lines)
        return float(10 ** (-sum(map(model.score, lines)) / tokens))

    return lambda documents: [perplexity(each.split("\n")) for each in documents]


def rows_for(
    language: Language, foreign: list[list[str]], arguments: argparse.Namespace
) -> list[list[str]]:
    clean, work = documents_in(language.held_out), arguments.work
    junk = junk_for(clean, foreign)

    def row(name: str, seconds: float, measure: Perplexities) -> list[str]:
        fractions = (
            f"{ranked_rightly(measure, clean, each):.3f}" if each else "" for each in junk.values()
        )
        return [language.name, name, f"{seconds:.0f} s", *fractions]

    def our_row(unit: str) -> list[str]:
        path = work / f"{language.name}-{unit}.lutlm"
        command = ["train", *map(str, language.training), "--unit", unit, "-q", "-o", str(path)]
        record = path.with_suffix(".json")
        (cost,) = common.remembered(record, arguments.reuse, lambda: [common.run_lutlm(*command)])
        model = lutlm.load(path)
        return row(f"`--unit {unit}`", cost.seconds, lambda x: document_perplexities(model, x))

    lines = (line for path in language.training for line in common.lines_of(path))
    (cost,) = contenders.train_kenlm(lines, arguments.kenlm_programs, work / "kenlm.bin")
    theirs = row("KenLM 5-gram", cost.seconds, kenlm_measure(work / "kenlm.bin"))
    return [theirs, *map(our_row, UNITS)]


def main() -> None:
    parser = parser_for_languages(__doc__)
    parser.add_argument("--foreign", type=Path, nargs="*", default=[], help="more text, as junk")
    parser.add_argument("--kenlm-programs", type=Path, required=True, help="the folder of lmplz")
    arguments = common.parse(parser)
    languages = [Language.in_folder(each, arguments.validation) for each in arguments.folders]
    more, rows = [documents_in(common.lines_of(path)) for path in arguments.foreign], []
    for language in languages:
        others = [documents_in(each.held_out) for each in languages if each is not language]
        rows += rows_for(language, others + more, arguments)
    header = ["text", "model", "training", *junk_for(["a"], [])]
    parts = [common.describe_machine(), common.table(header, rows)]
    common.publish(parts, arguments.work / "filtering.md")


if __name__ == "__main__":
    common.run(main)
