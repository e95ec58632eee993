"""Agreement with KenLM on ARPA files."""

from __future__ import annotations

import csv
import sys
import warnings
from array import array
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import lutlm


def compare_entries(first: Path, second: Path) -> str:
    (keys, values), (other_keys, other_values) = map(_entries, (first, second))
    if not np.array_equal(keys, other_keys):
        sys.exit(f"{first} and {second} do not list the same n-grams.")
    gaps = abs(values - other_values).max(axis=1)
    return (
        f"Both ARPA files list the same {len(keys):,} n-grams. Their numbers differ by at most "
        f"{gaps.max():.1e}, and by over 1e-5 in {(gaps > 1e-5).sum():,} entries."
    )


def compare_totals(folder: Path) -> str:
    """Against the totals that KenLM gave, which `expected_totals*.tsv` record."""
    gaps = []
    for path in sorted(folder.glob("expected_totals*.tsv")):
        for row in csv.DictReader(path.read_text("utf-8").splitlines(), delimiter="\t"):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", lutlm.LutlmWarning)  # of the files' known faults
                model = lutlm.load(folder / row["file"])
            gaps += [
                abs(model.score(row[f"sentence_{number}"]) - float(total))
                for number in (1, 2)
                if (total := row[f"log10_total_{number}"])
            ]
    if not gaps:
        sys.exit(f"{folder} has no expected_totals.tsv; add one.")
    return f"On other tools' files, {len(gaps)} totals are within {max(gaps):.0e} of KenLM's."


def _entries(path: Path) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Hashes of the n-grams, sorted, and their two numbers. Not by our reader, on purpose."""
    keys, values = array("q"), array("f")
    with path.open("rb") as stream:
        for line in stream:
            if len(fields := line.rstrip(b"\n").split(b"\t")) > 1:
                keys.append(hash(fields[1]))
                values.extend((float(fields[0]), float(fields[2]) if fields[2:] else 0.0))
    order = np.argsort(keys)
    return np.asarray(keys)[order], np.asarray(values).reshape(-1, 2)[order]
