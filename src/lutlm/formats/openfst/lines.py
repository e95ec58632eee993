"""The lines of OpenFst's text form, before any label is given a meaning."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lutlm.errors import ModelFileError
from lutlm.formats.fields import is_index, line_error, numbered_lines, parse_number, warn
from lutlm.formats.openfst import symbol_tables
from lutlm.text.tokenizing.tokenizers import split_at_spaces

_HIGHEST_LOG = 709  # of a float64
_LONGER_THAN_FSTPRINTS = 16  # characters in a weight


class Arc(NamedTuple):
    line: int
    source: int
    target: int
    label: str
    output: str
    weight: float


@dataclass
class Listing:
    start: int = 0
    arcs: list[Arc] = field(default_factory=list)
    finals: dict[int, float] = field(default_factory=dict)
    is_ours: bool = False  # and so a label such as `#0` is a word like any other

    def labels(self) -> set[str]:
        return {label for arc in self.arcs for label in (arc.label, arc.output)}

    def states(self) -> set[int]:
        return {
            self.start,
            *self.finals,
            *(q for arc in self.arcs for q in (arc.source, arc.target)),
        }


def parse(path: Path) -> Listing:
    rows = [(number, split_at_spaces(line)) for number, line in numbered_lines(path)]
    for number, fields in rows:
        if len(fields) > 5:
            fault = f"there are {len(fields)} fields, and an arc has at most 5"
            raise line_error(path, number, f"{fault}; a label cannot hold a space.")
        if not all(map(is_index, fields[: 2 if len(fields) > 2 else 1])):
            raise line_error(path, number, "a state is not a whole number; correct the line.")
    if not rows:
        raise ModelFileError(f"{path} is empty; copy the file again.")
    labels = _labels_per_arc([fields for _, fields in rows])
    arcs = [fields for _, fields in rows if len(fields) > 2]
    if labels == 1 and all(len(fields) == 4 and all(map(is_index, fields)) for fields in arcs):
        warn(
            f"{path} has four whole numbers for each arc, which are read as an acceptor's label "
            "and weight. If it is a transducer, keep one side with fstproject."
        )
    listing = Listing(int(rows[0][1][0]), is_ours=_is_ours([fields for _, fields in rows], path))
    for number, fields in rows:
        source = int(fields[0])
        if len(fields) <= 2:
            listing.finals[source] = _weight(fields[1:], source, path, number)
        elif len(fields) == 3 and labels == 2:
            fault = "the arc has one label where others have two, so the file may be cut short"
            raise line_error(path, number, f"{fault}; correct it, or copy it again.")
        else:
            weight = _weight(fields[2 + labels :], source, path, number)
            listing.arcs.append(
                Arc(number, source, int(fields[1]), fields[2], fields[1 + labels], weight)
            )
    return listing


def _labels_per_arc(rows: list[list[str]]) -> int:
    """Four fields are two labels, or a label and a weight. The rest of the file tells which."""
    widths = set(map(len, rows))
    if 5 in widths:
        return 2
    fours = [fields for fields in rows if len(fields) == 4]
    if any(parse_number(fields[3]) is None and fields[2] == fields[3] for fields in fours):
        return 2
    return 1 if 3 in widths or any(_is_weighted(*fields[2:]) for fields in fours) else 2


def _is_weighted(label: str, other: str) -> bool:
    return label != other and parse_number(other) is not None


def _weight(fields: list[str], state: int, path: Path, number: int) -> float:
    cost = parse_number(fields[0]) if fields else 0.0
    if cost is None or not cost > -_HIGHEST_LOG:
        fault = f"state {state} has the weight {fields[0]!r}"
        raise line_error(path, number, f"{fault}; give -ln p as a number, or Infinity for p = 0.")
    return math.exp(-cost)


def _is_ours(rows: list[list[str]], path: Path) -> bool:
    """We give every line a weight, to 17 digits. Round numbers alone could be anyone's."""
    if not all(len(row) == 2 or (len(row) == 5 and row[2] == row[3]) for row in rows):
        return False
    costs = {row[-1] for row in rows} - {"Infinity"}
    if not all(cost == f"{parse_number(cost) or 0:.17g}" for cost in costs):
        return False
    has_long_cost = any(len(cost) >= _LONGER_THAN_FSTPRINTS for cost in costs)
    return has_long_cost or symbol_tables.usual_path(path).is_file()
