"""Writes the small made-up files that the manual's examples read, into a new or empty folder."""

from __future__ import annotations

import argparse
import json
import random
from pathlib import Path

# Each subject has its own verbs and reasons, so there is more to learn than pairs of words.
STORIES = {
    "the market": (["fell", "rallied", "closed"], ["the bank cut its rate", "traders went home"]),
    "the stock": (["rose", "fell", "doubled"], ["the company made a profit", "its chief left"]),
    "the river": (["rose", "flooded", "froze"], ["the storm passed", "the snow melted"]),
    "the train": (["stopped", "left", "arrived"], ["the signal changed", "the storm passed"]),
    "the mayor": (["resigned", "spoke", "left"], ["the vote was counted", "the bridge closed"]),
}
WHEN = ["", "", "today", "again", "on monday", "on friday", "in march", "last night"]
MISHEARD = {"fell": "sell", "rose": "rows", "the": "a", "its": "it", "mayor": "mare", "on": "in"}
JUNK = ["Xq zzkv 0x3f!! wrrp", "Der Zug kam heute pünktlich an.", "buy buy buy buy buy now"]


def sentences(count: int, seed: int) -> list[str]:
    draw, lines = random.Random(seed), []
    for subject in draw.choices(list(STORIES), [5, 4, 3, 2, 1], k=count):
        verbs, reasons = STORIES[subject]
        words = [subject, *draw.choices(verbs, [6, 3, 1]), *draw.choices(WHEN)]
        if draw.random() < 0.6:
            words += ["after", *draw.choices(reasons)]
        lines.append(" ".join(filter(None, words)))
    return lines


def as_written(line: str) -> str:
    for name in "monday", "friday", "march":
        line = line.replace(name, name.title())
    return f"{line[0].upper()}{line[1:].replace(' after', ', after')}."


def recognised(name: str, seed: int) -> dict[str, list[str]]:
    """A recogniser's three best guesses at each utterance, and what was really said."""
    draw, guesses, references = random.Random(seed), [], []
    for number, said in enumerate(sentences(40, seed), 1):
        references.append(f"utt{number} {said}")
        wrong = [
            " ".join(MISHEARD.get(w, w) if draw.random() < chance else w for w in said.split())
            for chance in (0.5, 1)
        ]
        scored = sorted((draw.random() * 3, text) for text in dict.fromkeys([said, *wrong]))
        for rank, (cost, text) in enumerate(scored, 1):
            guesses.append(f"utt{number}\t{rank}\t{-cost:.2f}\t{text}")
    return {f"{name}.nbest.tsv": guesses, f"{name}.ref.txt": references}


def write_samples(folder: Path) -> None:
    documents = [*map(as_written, sentences(7, seed=5)), *JUNK]
    files = {
        "train.txt": sentences(2000, seed=1),
        "valid.txt": sentences(200, seed=2),
        "test.txt": sentences(200, seed=3),
        "raw.txt": list(map(as_written, sentences(2000, seed=4))),
        "crawl.jsonl": [json.dumps({"text": text}, ensure_ascii=False) for text in documents],
        "sent.txt": ["The marina closed today.", "The marina flooded again."] * 5,
        **recognised("dev", seed=6),
        **recognised("test", seed=7),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    target = parser.parse_args().folder
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        parser.error(f"{target} is not an empty folder; give a new one, so that nothing is lost.")
    write_samples(target)
