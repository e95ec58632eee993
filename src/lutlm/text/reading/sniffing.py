"""What is given as sentences by mistake: a model, a table of counts, JSON, or names of files."""

from __future__ import annotations

import itertools
import os
import re
import warnings
from collections.abc import Iterable

from lutlm.errors import LutlmWarning
from lutlm.text.reading.decoding import JSON_START, MODEL_REMEDY, NotTextError

OPENING_LINES = 200
FILE_NAME = re.compile(r"\S+\.[A-Za-z]\w{0,5}|\S*/\S+")

_LINE_CHARACTERS = 2000  # of each, which is enough to tell by
_NUMBER = r"-?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|[Ii]nf(?:inity)?)"
_ARPA_LINE = re.compile(rf"\s*(?:{_NUMBER}\s|\\)")
_ARC = re.compile(rf"\s*(\d+)\s+(\d+)\s+(\S+)(?:\s+(\S+))??(?:\s+({_NUMBER}))?\s*")
_FINAL_STATE = re.compile(rf"\s*\d+(?:\s+{_NUMBER})?\s*")
_PAUTOMAC_TITLE = re.compile(r"\s*[IFST]\s*:\s*\(\s*state[\sa-z,]*\)\s*")
_FEWEST_ARCS, _FEWEST_COUNTS, _FEWEST_SPACED_COUNTS, _FEW_LINES = 3, 5, 10, 10
_COUNTS = (
    re.compile(rf"(?P<words>[^\t]+)(?:\t{_NUMBER})+\s*"),  # SRILM's, and Google's
    re.compile(r"[^\t]+(?:\t\d+,\d+,\d+)+(?P<words>)"),  # Google's later ones, by year
    re.compile(r"(?:\d+\t| +\d+ )(?P<words>.+)"),  # the second is from `uniq -c`
)
# A sentence may well begin or end with a number, so these need more evidence.
_SPACED_COUNTS = (
    re.compile(r"(?P<words>(?:\S+ ){0,5}\S+)[ ,;]\d+"),
    re.compile(r"\d+[,;]?[ ,;](?P<words>(?:\S+ ){0,5}\S+)"),
)
_COMMENT = re.compile(r"(?:#+|%+|//|;+)(?!.*[\t,]\d+$)")
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"]*"\s*:|\s*\[\s*"[^"]*"\s*,\s*"')


class ModelAsTextError(NotTextError):
    """A model's own text was given as sentences."""


def check_file(opening: list[str], name: str) -> None:
    if format := model_format_of(opening):
        raise ModelAsTextError(
            f"{name} is {format}, not sentences; {MODEL_REMEDY} To read its lines as they stand, "
            "give --field . (a dot)."
        )
    if fault := _fault_in(_sample(opening)):
        warnings.warn(f"{name} {fault}", LutlmWarning, stacklevel=2)


def check_lines(opening: list[str]) -> None:
    """Of lines that are given in Python. Their caller may mean them, so none is refused."""
    lines, fault = _sample(opening), None
    if format := model_format_of(lines):
        fault = f"is {format}, but is read as sentences; {MODEL_REMEDY}"
    elif lines and all(map(JSON_START.match, lines)):
        fault = "is JSON Lines, but is read as sentences; give its file as a Path."
    if fault := fault or _fault_in(lines):
        warnings.warn(f"The text {fault}", LutlmWarning, stacklevel=2)


def model_format_of(opening: list[str]) -> str | None:
    lines = _sample(opening)
    if lines and _PAUTOMAC_TITLE.fullmatch(lines[0]):
        return "a PAutomaC model"
    if _is_arpa(lines):
        return "an ARPA model"
    return "a model in OpenFst text" if _is_openfst(lines) else None


def _sample(opening: Iterable[str]) -> list[str]:
    lines = itertools.islice(filter(str.strip, opening), OPENING_LINES)
    return [line[:_LINE_CHARACTERS].lstrip("\ufeff") for line in lines]


def _fault_in(lines: list[str]) -> str | None:
    if file := _file_named_in(lines):
        return (
            f"has a line that names a file, {file}, but it is read as a sentence. To read files, "
            "give them as arguments, or in Python as a pathlib.Path."
        )
    if _are_listed_by_state(_connected_arcs(lines)):
        return "looks like a model in OpenFst text, but is read as sentences."
    if _holds_counts(lines):
        return (
            "looks like a table of counts, with a number beside each line's words. The numbers "
            "are read as words, and weigh nothing; give the sentences alone."
        )
    if _JSON.match("".join(lines[:3])) and not JSON_START.match(lines[0]):
        return (
            "looks like JSON, but is read as plain text; give a record on each line, as "
            "jq -c '.[]' writes them."
        )
    return None


def _is_arpa(lines: list[str]) -> bool:
    """Prose about the format may quote a title, but goes on as prose."""
    entries = list(itertools.dropwhile(lambda line: line.strip() != "\\1-grams:", lines))[1:]
    return 10 * sum(bool(_ARPA_LINE.match(line)) for line in entries) > 9 * len(entries)


def _is_openfst(lines: list[str]) -> bool:
    """A large graph's final states may come after its opening."""
    arcs = _connected_arcs(lines)
    finals = {line.split()[0] for line in lines if _FINAL_STATE.fullmatch(line)}
    is_large = len(lines) == OPENING_LINES
    return any(arc[2] in finals for arc in arcs) or (is_large and _are_listed_by_state(arcs))


def _connected_arcs(lines: list[str]) -> list[re.Match[str]]:
    """Dates, sums and scores have the shape of arcs too, but seldom make a graph."""
    arcs = _all_matches(_ARC, list(itertools.filterfalse(_FINAL_STATE.fullmatch, lines)))
    are_distinct = len({arc[0] for arc in arcs}) >= max(_FEWEST_ARCS, 0.9 * len(arcs))
    unreached = {arc[1] for arc in arcs} - {arc[2] for arc in arcs}
    is_marked = any(not "".join(arc[0].split()).isdecimal() for arc in arcs)
    return arcs if are_distinct and is_marked and len(unreached) <= 2 + len(arcs) // 10 else []


def _are_listed_by_state(arcs: list[re.Match[str]]) -> bool:
    runs = [source for source, _ in itertools.groupby(arc[1] for arc in arcs)]
    return 0 < len(runs) == len(set(runs))


def _holds_counts(lines: list[str]) -> bool:
    rows = list(itertools.dropwhile(_COMMENT.match, lines))[1:]  # the first may be a header
    for pattern in _COUNTS if len(rows) >= _FEWEST_COUNTS - 1 else ():
        if (found := _all_matches(pattern, rows)) and not _are_numbers(found):
            return True
    rows = [" ".join(row.split()) for row in rows]
    for pattern in _SPACED_COUNTS if len(rows) >= _FEWEST_SPACED_COUNTS - 1 else ():
        if (found := _all_matches(pattern, rows)) and not _are_numbers(found):
            return len({row["words"] for row in found}) == len(rows)
    return False


def _all_matches(pattern: re.Pattern[str], rows: list[str]) -> list[re.Match[str]]:
    found = list(filter(None, itertools.takewhile(bool, map(pattern.fullmatch, rows))))
    return found if len(found) == len(rows) else []


def _are_numbers(rows: list[re.Match[str]]) -> bool:
    """A corpus of numbered symbols is no table."""
    return all("".join(row["words"].split()).isdecimal() for row in rows)


def _file_named_in(lines: list[str]) -> str | None:
    if lines and all(map(os.path.isfile, lines)):
        return lines[0]
    files = [x for x in lines if is_like_file_name(x) and os.path.exists(x)]
    return files[0] if files and (len(lines) <= _FEW_LINES or 2 * len(files) > len(lines)) else None


def is_like_file_name(line: str) -> bool:
    """It may have spaces."""
    return FILE_NAME.fullmatch(line.replace(" ", "_")[-_LINE_CHARACTERS // 8 :]) is not None
