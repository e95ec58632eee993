"""What the benchmarks on raw text share: a language's folder, split for training and testing."""

from __future__ import annotations

import argparse
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common import lines_of, parser_with_work


@dataclass(frozen=True)
class Language:
    name: str
    training: list[Path]
    held_out: list[str]  # lines, all by one author or from one source
    earlier: list[str]  # the lines before those

    @classmethod
    def in_folder(cls, folder: Path, validation: bool) -> Language:
        """Of the smallest file, the second quarter is to tune on and the second half to report."""
        smallest, *others = sorted(folder.iterdir(), key=lambda path: path.stat().st_size)
        lines = list(lines_of(smallest))
        lines = lines[: len(lines) // 2] if validation else lines
        return cls(folder.name, sorted(others), lines[len(lines) // 2 :], lines[: len(lines) // 2])


def parser_for_languages(method: str | None) -> argparse.ArgumentParser:
    parser = parser_with_work(method)
    parser.add_argument("folders", type=Path, nargs="+", help="of raw text, one for each language")
    parser.add_argument("--validation", action="store_true", help="use the text that is for tuning")
    return parser
