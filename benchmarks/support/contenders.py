"""Building each model from the same text and vocabulary, and the ways of scoring with it."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from unittest import mock

import kenlm
import numpy as np

import lutlm
from benchmarks.common import Cost, run_measured
from lutlm.core.runtime import KERNEL_VARIABLE

# lmplz refuses `<unk>` in its text, so for KenLM it becomes an ordinary word.
UNKNOWN_FOR_KENLM = "<UNKNOWN-WORD>"
CALLS = {
    "batch": "`score_batch`",
    "line": "`score` per line",
    "word": "`step` per word",
    "beam": "`step_batch`",
}
BEAM = 64

Scorer = Callable[[], float]  # scores the whole text and gives its log10 probability


def write_lines(lines: Iterable[str], path: Path) -> Path:
    with path.open("w", encoding="utf-8") as stream:
        stream.writelines(f"{line}\n" for line in lines)
    return path


def run_lmplz(programs: Path, text: Path, arpa: Path, memory: str = "1G", order: int = 5) -> Cost:
    options = ["-o", str(order), "-S", memory, "--discount_fallback"]
    return run_measured([programs / "lmplz", *options, "--text", text, "--arpa", arpa])


def build_binary(programs: Path, arpa: Path, output: Path, form: str = "probing") -> Cost:
    return run_measured([programs / "build_binary", form, arpa, output])


def train_kenlm(lines: Iterable[str], programs: Path, *outputs: Path) -> list[Cost]:
    """The probing binary, and then the trie if there is a second output."""
    text, arpa = write_lines(lines, outputs[0].with_suffix(".txt")), outputs[0].with_suffix(".arpa")
    # Enough for it to sort in memory, and no more, since touching memory takes it time.
    counting = run_lmplz(programs, text, arpa, "1G" if text.stat().st_size < 2e7 else "4G")
    forms = zip(outputs, ("probing", "trie"), strict=False)
    costs = [counting.then(build_binary(programs, arpa, *each)) for each in forms]
    text.unlink()
    arpa.unlink()
    return costs


def in_vocabulary_of(model: lutlm.LanguageModel, lines: Iterable[str]) -> Iterable[str]:
    """The lines for KenLM, with every word that lutlm treats as unknown made one word."""
    known = set(model.vocabulary) - {"<unk>"}
    for line in lines:
        yield " ".join(w if w in known else UNKNOWN_FOR_KENLM for w in model.tokenize(line))


def kenlm_scorers(path: Path, lines: list[str]) -> dict[str, Scorer]:
    model = kenlm.Model(str(path))
    sentences = [[*line.split(" "), "</s>"] for line in lines]

    def by_word() -> float:
        total, step, state, following = 0.0, model.BaseScore, kenlm.State(), kenlm.State()
        for words in sentences:
            model.BeginSentenceWrite(state)
            for word in words:
                total += step(state, word, following)
                state, following = following, state
        return total

    return {"line": lambda: sum(map(model.score, lines)), "word": by_word}


def lutlm_scorers(path: Path, kernel: str, lines: list[str]) -> dict[str, Scorer]:
    with mock.patch.dict(os.environ, {KERNEL_VARIABLE: kernel}):
        model = lutlm.load(path)
    sentences = [[*model.tokenize(line), "</s>"] for line in lines]

    def by_word() -> float:
        total, step = 0.0, model.step
        for words in sentences:
            state = model.start()
            for word in words:
                log10_prob, state = step(state, word)
                total += log10_prob
        return total

    # The same steps, for a decoder that has many hypotheses.
    beams = [
        sorted(sentences[at : at + BEAM], key=len, reverse=True)
        for at in range(0, len(lines), BEAM)
    ]
    columns = [
        [list(filter(None, each)) for each in itertools.zip_longest(*beam)] for beam in beams
    ]

    def by_beam() -> float:
        parts = []
        for beam in columns:
            states = [model.start()] * BEAM
            for words in beam:
                scores, states = model.step_batch(states[: len(words)], words)
                parts.append(scores)
        return float(np.concatenate(parts).sum())

    return {
        "batch": lambda: float(model.score_batch(lines).sum()),
        "line": lambda: sum(map(model.score, lines)),
        "word": by_word,
        "beam": by_beam,
    }
