"""The lutlm models that the comparison can train, each by one command."""

from __future__ import annotations

from pathlib import Path

from benchmarks.common import Cost, find_split, remembered, train_lutlm

TEACHER = "best"
COMMANDS = {
    "fast": "fast",
    "default": "default",
    "3-mb": "default --size 3",
    "best": "best",
    "best-carried": "best --carry-state",
    "feedback-256": "feedback-256",
    "feedback-128-taught": "feedback-128 --teacher",
    "feedback-256-taught": "feedback-256 --teacher",
}


def path_of(name: str, work: Path) -> Path:
    return work / f"{name}.lutlm"


def train(name: str, data: Path, work: Path, reuse: bool) -> Cost:
    def build() -> list[Cost]:
        preset, *flags = COMMANDS[name].split()
        if "--teacher" in flags:
            train(TEACHER, data, work, reuse=True)
            flags.append(str(path_of(TEACHER, work)))
        texts = find_split(data, "train"), find_split(data, "valid")
        return [train_lutlm(*texts, preset, path_of(name, work), *flags)]

    return remembered(work / f"{name}.json", reuse, build)[0]
