"""Train a small model and show what it can do: `python examples/demo.py [CORPUS]`.

With no corpus it learns from the docstrings of Python's standard library.
"""

from __future__ import annotations

import ast
import re
import sys
import sysconfig
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import lutlm
from lutlm.text.sources import read_lines

MINUTES = 0.5  # which only a large corpus of your own would need
MODEL_PATH = Path("demo.lutlm")
HELD_OUT_EVERY = 20
# Installations differ in whether they have these.
OPTIONAL_FOLDERS = {"site-packages", "dist-packages", "test", "tests", "idlelib", "lib2to3"}


def library_docstrings() -> Iterator[str]:
    library = Path(sysconfig.get_path("stdlib"))
    for path in sorted(library.rglob("*.py")):
        if OPTIONAL_FOLDERS.isdisjoint(path.relative_to(library).parts):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                module = ast.parse(path.read_bytes())
            for node in ast.walk(module):
                if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                    yield ast.get_docstring(node) or ""


def library_sentences() -> list[str]:
    """Each sentence once, or the held-out ones would repeat what was trained on."""
    sentences: dict[str, None] = {}
    for docstring in library_docstrings():
        for sentence in re.split(r"(?<=\.)\s+|\n\n", docstring):
            words = re.findall(r"[a-z]+(?:'[a-z]+)?", sentence.lower())
            if sentence.endswith(".") and ">>>" not in sentence and len(words) >= 4:
                sentences[" ".join(words)] = None
    return list(sentences)


def split(lines: list[str]) -> tuple[list[str], list[str]]:
    """Training lines, and held-out lines that training never sees, even to validate."""
    if len(lines) >= HELD_OUT_EVERY:
        kept = [line for number, line in enumerate(lines, 1) if number % HELD_OUT_EVERY]
        return kept, lines[HELD_OUT_EVERY - 1 :: HELD_OUT_EVERY]
    text = "\n".join(lines)
    cut = len(text) - len(text) // HELD_OUT_EVERY - 1
    cut = space if (space := text.rfind(" ", 0, cut)) > 0 else cut
    return text[:cut].split("\n"), text[cut:].split("\n")


def choose_unit(lines: list[str]) -> str:
    """Characters, for text written without spaces between its words."""
    words = sum(len(line.split()) for line in lines)
    return "char" if sum(map(len, lines)) > 20 * words else "word"


def tokens_a_second(model: lutlm.LanguageModel, lines: list[str], tokens: int) -> float:
    rounds, started = 0, time.perf_counter()
    while time.perf_counter() - started < 1:
        model.score_batch(lines)
        rounds += 1
    return rounds * tokens / (time.perf_counter() - started)


def main() -> None:
    corpus = [Path(argument) for argument in sys.argv[1:]]
    lines = list(read_lines(corpus, keep_empty_lines=False)) if corpus else library_sentences()
    training, held_out = split(lines)
    unit = choose_unit(lines)
    lutlm.train(iter(training), unit=unit, minutes=MINUTES).save(MODEL_PATH)

    model = lutlm.load(MODEL_PATH)
    result, info = model.evaluate(held_out), model.info()
    speed = tokens_a_second(model, held_out, result.tokens) / 1e6
    print(f"\nHeld-out perplexity: {result.perplexity:.1f}", end=" ")
    print(f"({result.tokens:,} tokens, {result.unknown:,} of them unknown)")
    print(f"Speed: {speed:.2f} million tokens a second, on one thread of {info['kernel']}")
    print(f"Size: {info['bytes'] / 1e6:.2f} MB, saved as {MODEL_PATH}")

    print("\nLikely next words:")
    joiner = " " if unit == "word" else ""
    openings = Counter(joiner.join(model.tokenize(line[:200])[:2]) for line in training)
    for prefix, _ in openings.most_common(4):
        likeliest = model.top(model.state_after(prefix), 5)
        print(f"  {prefix} ...", ", ".join(f"{token} {share:.0%}" for token, share in likeliest))

    print("\nSamples:")
    for seed in range(5):
        print(" ", model.sample(seed, temperature=0.8, max_tokens=40))


if __name__ == "__main__":
    try:
        main()
    except lutlm.LutlmError as error:
        sys.exit(f"error: {error}")
