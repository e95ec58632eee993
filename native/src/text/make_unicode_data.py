"""Writes `unicode_data.cpp` from this Python's version of Unicode."""

import textwrap
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

from lutlm.text.tokenizing.folding import Folding
from lutlm.text.tokenizing.unicode_tables import changes_by
from lutlm.text.tokenizing.words import usual_finder


def case_changes(change: Callable[[str], str]) -> list[str]:
    """As `CaseChange` in `unicode_data.h`."""
    runs: list[tuple[list[int], int, list[int]]] = []
    for point, result in sorted(changes_by(change).items()):
        first, *more = map(ord, result)
        points, offset, last_more = runs[-1] if runs else ([0], 0, [])
        steps = (1, 2) if len(points) == 1 else (points[1] - points[0],)
        if (first - point, more) == (offset, last_more) and point - points[-1] in steps:
            points.append(point)
        else:
            runs.append(([point], first - point, more))
    return [
        f"{{{points[0]},{points[-1]},{points[1] - points[0] if points[1:] else 1},{offset},"
        f"{{{','.join(map(str, more))}}}}}"
        for points, offset, more in runs
    ]


def definition(item_type: str, name: str, items: Iterable[object]) -> str:
    rows = textwrap.fill(", ".join(map(str, items)), 100)
    return (
        f"static const {item_type} {name}Items[] = {{\n{rows}}};\n"
        f"const View<{item_type}> {name}{{{name}Items, std::size({name}Items)}};\n"
    )


def main() -> None:
    sets = {f"k{name.title()}": table for name, table in usual_finder().tables.items()}
    sets["kCompositions"] = Folding.named("nfc").rules[0][1]["pairs"]
    cases = {"kLowerCase": str.lower, "kUpperCase": str.upper, "kTitleCase": str.title}
    parts = [
        f"// Written by make_unicode_data.py, from Unicode {unicodedata.unidata_version}.\n"
        '// clang-format off\n#include "text/unicode_data.h"\n\n#include <iterator>\n',
        "namespace lutlm::unicode {\n",
        *(definition("int32_t", name, table.ravel()) for name, table in sets.items()),
        *(definition("CaseChange", name, case_changes(each)) for name, each in cases.items()),
        "}  // namespace lutlm::unicode\n",
    ]
    Path(__file__).with_name("unicode_data.cpp").write_text("\n".join(parts), "ascii")


if __name__ == "__main__":
    main()
