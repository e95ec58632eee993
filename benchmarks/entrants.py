"""The lutlm models that the comparison can train, each by one command."""

from __future__ import annotations

import dataclasses
import json
from pathlib import Path

from benchmarks.common import Cost, find_split, train_lutlm

TEACHER = "best"
COMMANDS = {
    "fast": "fast",
    "default": "default",
    "best": "best",
    "best-carried": "best --carry-state",
    "fast-taught": "fast --teacher",
    "default-taught": "default --teacher",
}


def path_of(name: str, work: Path) -> Path:
    return work / f"{name}.lutlm"


def train(name: str, data: Path, work: Path, reuse: bool) -> Cost:
    record = work / f"{name}.json"
    if not (reuse and record.exists()):
        preset, *flags = COMMANDS[name].split()
        if "--teacher" in flags:
            train(TEACHER, data, work, reuse=True)
            flags.append(str(path_of(TEACHER, work)))
        texts = find_split(data, "train"), find_split(data, "valid")
        cost = train_lutlm(*texts, preset, path_of(name, work), *flags)
        record.write_text(json.dumps(dataclasses.asdict(cost)))
    return Cost(**json.loads(record.read_text()))
