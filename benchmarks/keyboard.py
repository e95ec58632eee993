"""Measure the keystrokes that three suggestions save, and how long `complete` takes to give them.

    make benchmark-keyboard DATA="de ru bg en"

Data. Each folder has files of raw text in one language. Its smallest file is held out, and the
second half of that is typed; --validation types the second quarter, for tuning. Nothing is tuned
for any one language. `filtering.py` describes the manual's de, ru and bg. Its en is 14 novels by
five authors (2.6 million words), with "The Hound of the Baskervilles" held out.

A simulated typist gets three suggestions before each letter, and takes a right one at once. That
costs one key, and brings the space after the word. The saving is a fraction of all the keys,
punctuation's too. Every model has the `text` unit. Each call of `complete` gets the line so far.

A history is a user's layer over the model of 5 MB. It starts with the held-out lines before those
that are typed, and learns each line once that is typed. Its slowest calls are the first after each
line, which index the vocabulary with the user's new words.
"""

from __future__ import annotations

import argparse
import re
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import lutlm
from benchmarks import common
from benchmarks.support.raw_text import Language, parser_for_languages

SUGGESTIONS, MEGABYTES = 3, 5
_WORD = re.compile(r"\w+(?:['\u2019-]\w+)*")


@dataclass
class Typist:
    """Takes a suggestion as soon as it is right. That is one key, and brings the space with it."""

    characters: int = 0
    saved: int = 0
    seconds: list[float] = field(default_factory=list)  # of each call
    learning_seconds: list[float] = field(default_factory=list)

    def type(self, model: lutlm.LanguageModel, lines: list[str], learns: bool = False) -> Typist:
        model.complete("a")  # it sorts the vocabulary, once
        for line in lines:
            self.characters += len(line) + 1
            for word in _WORD.finditer(line):
                self._type_word(model, line, word)
            if learns:
                started = time.perf_counter()
                model = lutlm.personalise(model, sentences=[line])
                self.learning_seconds.append(time.perf_counter() - started)
        return self

    def _type_word(self, model: lutlm.LanguageModel, line: str, word: re.Match[str]) -> None:
        for at in range(*word.span()):
            started = time.perf_counter()
            offered = model.complete(line[:at], SUGGESTIONS)
            self.seconds.append(time.perf_counter() - started)
            if word[0] in dict(offered):
                self.saved += word.end() - at - 1 + line.startswith(" ", word.end())
                return

    def cells(self) -> list[str]:
        median, slow = 1e3 * np.percentile(self.seconds, [50, 99])
        return [f"{self.saved / self.characters:.1%}", f"{median:.2f}", f"{slow:.2f}"]


def rows_for(language: Language, arguments: argparse.Namespace) -> list[list[str]]:
    """All the held-out text is typed, and what comes before it is the user's history."""
    history, typed = language.earlier, language.held_out

    def built(name: str, *command: str) -> Path:
        path: Path = arguments.work / f"{language.name}-{name}.lutlm"
        if not (arguments.reuse and path.exists()):
            common.run_lutlm(*command, *language.training, "--unit", "text", "-o", path)
        return path

    paths = {
        "`ngram --order 4`": built("4-gram", "ngram", "--order", "4"),
        "`train`": built("default", "train", "--quiet"),
        f"`train --size {MEGABYTES}`": built("small", "train", "--quiet", "--size", str(MEGABYTES)),
    }
    rows = []
    for name, path in paths.items():
        model, size = lutlm.load(path), f"{path.stat().st_size / 1e6:.2f} MB"
        cells = Typist().type(model, typed).cells()
        rows.append([language.name, name, f"{len(model.vocabulary):,}", size, *cells, ""])
    personal = lutlm.personalise(model, sentences=history)
    personal.save_layer(layer := arguments.work / f"{language.name}.layer")
    typist = Typist().type(personal, typed, learns=True)
    name = f"with a history of {sum(len(line.split()) for line in history):,} words"
    sizes = f"{len(personal.vocabulary):,}", f"+{layer.stat().st_size / 1e6:.2f} MB"
    learning = f"{1e3 * np.median(typist.learning_seconds):.1f}"
    return [*rows, [language.name, name, *sizes, *typist.cells(), learning]]


def main() -> None:
    arguments = common.parse(parser_for_languages(__doc__))
    languages = (Language.in_folder(each, arguments.validation) for each in arguments.folders)
    rows = [row for language in languages for row in rows_for(language, arguments)]
    times = "median, ms", "99th percentile, ms", "learning a line, ms"
    header = ["text", "model", "vocabulary", "file", "keys saved", *times]
    parts = [common.describe_machine(), common.table(header, rows)]
    common.publish(parts, arguments.work / "keyboard.md")


if __name__ == "__main__":
    common.run(main)
