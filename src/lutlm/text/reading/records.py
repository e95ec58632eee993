"""The records of a corpus: lines of text, JSON Lines, or the rows of a table."""

from __future__ import annotations

import base64
import itertools
import json
import math
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, cast

from lutlm.errors import LutlmWarning, TextError, import_extra, require_choice, suggest
from lutlm.text.reading import sniffing, tables
from lutlm.text.reading.decoding import (
    ASCII_SPACE,
    JSON_START,
    PARQUET_START,
    codec_named,
    decode_line,
)

TEXT, JSON_LINES = RECORD_FORMATS = "text", "jsonl"
USUAL_FIELD = "text"
WHOLE_LINE = "."  # as a field, it asks for each line as it stands
_JSON_NAME = re.compile(r"\.(jsonl|ndjson|json)(\.(gz|bz2|xz|zstd?))?$", re.IGNORECASE)
_ARRAY = re.compile(r"[\s\ufeff]*\[\s*\{")
_MARK = "\ufeff"
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder(strict=False)
_TOO_DEEP = "it is nested over 200 deep"  # where Python gives up varies, but is past that
_OPENING_LINES = 10
_ROWS_PER_BATCH = 1024


@dataclass(frozen=True)
class Records(os.PathLike[str]):
    """A file or folder, with the field that holds each record's text, its encoding, or both.

    It serves wherever the path of a corpus does, and its two settings are those of `--field` and
    `--encoding`. The field is "text" by default, and these are its other forms:

        post.body     a field inside another, or one with that very name
        turns.say     that field of every item, if `turns` is a list
        turns.0.say   that field of the first item
        .             each line as it stands, even if the file looks like JSON, a table or a model

    JSON Lines is told by the file's name or its first lines. A file that is not named as JSON, and
    has no field "text", is read as plain text, with a warning. One JSON array is refused. CSV and
    TSV need a header and a field, and a row of TSV must be one line.

    A record without the field is left out with a warning; if none has it, that is an error. In a
    folder that is mostly records, a README, `dataset_info.json` and the like are left out. So is
    a JSON file with no records, beside records or text. With the field ".", they are all read.
    """

    path: str | os.PathLike[str]
    field: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.encoding is not None:
            codec_named(self.encoding)

    def __fspath__(self) -> str:
        return os.fspath(self.path)


class Record(NamedTuple):
    text: str
    line: str | None  # None for a row of a table
    fields: dict[str, Any] | None  # None for a line of plain text

    def written(self, numbers: Mapping[str, float]) -> str:
        """As a line of output, with some numbers added."""
        if self.fields is None:
            return "".join(f"{number:.7g}\t" for number in numbers.values()) + str(self.line)
        if self.line is None:
            others = {name: value for name, value in self.fields.items() if name not in numbers}
            line = json.dumps(_with_plain_numbers(others), ensure_ascii=False, default=_as_string)
        elif numbers.keys() & self.fields.keys():
            kept = (text for key, text in _members_of(self.line) if key not in numbers)
            line = f"{{{', '.join(kept)}}}"
        else:
            line = self.line
        if not numbers:
            return line
        # Spliced in, so that no other field's number or escape is rewritten.
        added = "".join(f", {json.dumps(key)}: {_in_json(each)}" for key, each in numbers.items())
        return f"{line.rstrip()[:-1]}{added}}}"


Parsed: TypeAlias = tuple[Record | str, str]  # a record or what is wrong with it, and its place


@dataclass
class RecordReader:
    field: str | None = None
    format: str | None = None  # None tells it from each file's name or first lines
    encoding: str | None = None
    read: int = 0
    malformed: int = 0
    fault: str = ""  # of the first malformed record, and where it is

    def __post_init__(self) -> None:
        if self.format is not None:
            require_choice("format", self.format, RECORD_FORMATS)
        if self.encoding is not None:
            codec_named(self.encoding)
        if self.field == WHOLE_LINE:
            self.format = TEXT

    @property
    def key(self) -> str:
        return USUAL_FIELD if self.field is None else self.field

    def format_of(self, name: str, opening: Iterable[str]) -> str | None:
        """None if it has no line to tell by yet."""
        lines = list(itertools.islice(filter(is_record, opening), _OPENING_LINES))
        if self.format != TEXT and _JSON_NAME.search(name) and _ARRAY.match("".join(lines[:2])):
            raise TextError(
                f"{name} is one JSON array, not a record on each line; convert it with: jq -c '.[]'"
            )
        if self.format or _JSON_NAME.search(name):
            return self.format or JSON_LINES
        is_json = [bool(JSON_START.match(line)) or _ends_as_json(line) for line in lines]
        return (JSON_LINES if 2 * sum(is_json) >= len(is_json) else TEXT) if lines else None

    def parse(self, line: str) -> Record | str:
        """Or what is wrong with it."""
        try:
            fields = json.loads(line := line.lstrip(_MARK), strict=False)
        except RecursionError:
            return _TOO_DEEP
        except ValueError as error:
            return f"it is not valid JSON ({getattr(error, 'msg', error)})"
        return self._record(fields, line) if isinstance(fields, dict) else "it is not a JSON object"

    def parse_all(self, lines: list[str], numbers: Iterator[int], name: str) -> list[Parsed]:
        """Those that are not blank, each with its place."""
        numbered = zip(lines, numbers, strict=False)
        return [(self.parse(x), f"{name}, line {number}") for x, number in numbered if is_record(x)]

    def table_header(self, name: str, opening: list[str]) -> tables.Header | None:
        """CSV and TSV are read as records only when a field is asked for."""
        if self.field is None or self.format is not None or not any(map(is_record, opening)):
            return None
        return tables.find_header(opening, self.field, name)

    def check_plain(self, name: str, opening: list[str]) -> None:
        """Of a file that is about to be read as lines, unless those were asked for."""
        if self.format is None and not tables.warn_if_table(opening, name):
            sniffing.check_file(opening, name)

    def rows_under(
        self, header: tables.Header, batches: Iterable[list[str]], name: str
    ) -> Iterator[list[Parsed]]:
        """Of CSV or TSV, each with its place."""
        rows = tables.rows_under(header, itertools.chain.from_iterable(batches), name)
        while batch := list(itertools.islice(rows, _ROWS_PER_BATCH)):
            yield [
                (row if isinstance(row, str) else self._record(row, None), f"{name}, line {number}")
                for number, row in batch
            ]

    def rows_of(self, path: Path, whole: bool) -> Iterator[list[Parsed]]:
        """Of a Parquet file. Unless they are wanted `whole`, only the text's column is read."""
        parquet = import_extra("pyarrow.parquet", f"{path} is a Parquet table, which", "parquet")
        places = (f"{path}, row {number}" for number in itertools.count(1))
        try:
            with parquet.ParquetFile(path) as table:
                names = table.schema_arrow.names
                needed = [name for name in names if f"{self.key}.".startswith(f"{name}.")]
                if not needed:
                    raise TextError(
                        f"{path} has no column {self.key!r}, so give the text's with --field; "
                        + suggest(self.key, names)
                    )
                for batch in table.iter_batches(_ROWS_PER_BATCH, columns=None if whole else needed):
                    yield [(self._record(row, None), next(places)) for row in _rows_in(batch)]
        except TextError:
            raise
        except (OSError, ValueError, OverflowError, NotImplementedError) as error:
            raise TextError(
                f"{path} is cut short or damaged, or has a column that cannot be read ({error}); "
                "copy it again, or write it without that column."
            ) from error

    def counted(self, found: Record | str, place: str, warns: bool) -> Record | None:
        if isinstance(found, Record):
            self.read += 1
            return found
        self.malformed += 1
        self.fault = self.fault or f"{place}: {found}"
        if warns:  # not by `warn`, whose registry would keep every one of these messages
            message = f"{place}: {found}; the record is left out."
            warnings.warn_explicit(message, LutlmWarning, __file__, 0)
        return None

    def _record(self, fields: dict[str, Any], line: str | None) -> Record | str:
        try:
            found = [decode_line(x) if type(x) is bytes else x for x in _reach(fields, self.key)]
        except RecursionError:
            return _TOO_DEEP
        if not found:
            return f"it has no field {self.key!r}"
        if not all(isinstance(each, str) for each in found):
            return f"its field {self.key!r} is not a string"
        return Record("\n".join(found).replace(_MARK, ""), line, fields)


def is_record(line: str) -> bool:
    return bool(line.strip(ASCII_SPACE + _MARK))


def plain_record(line: str) -> Record:
    return Record(line.replace(_MARK, ""), line.lstrip(_MARK), None)


def is_parquet(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as stream:
        return stream.read(len(PARQUET_START)) == PARQUET_START


def has_json_name(path: Path) -> bool:
    return _JSON_NAME.search(path.name) is not None


def _members_of(line: str) -> Iterator[tuple[str, str]]:
    """Each key of a valid object, with its whole member as it is spelt."""

    def past_punctuation(at: int) -> int:
        return cast(re.Match[str], _BETWEEN.match(line, at)).end()

    start = past_punctuation(line.index("{") + 1)
    while line[start] != "}":
        key, end = _DECODER.raw_decode(line, start)
        _, end = _DECODER.raw_decode(line, past_punctuation(end))
        yield key, line[start:end]
        start = past_punctuation(end)


def _reach(value: Any, field: str) -> Iterator[Any]:
    """A name may have dots of its own. In a list, a number picks an item, and a name all."""
    first, _, rest = field.partition(".")
    if isinstance(value, list):
        if first.isdecimal() and len(first) < 10:
            value, field = value[int(first) : int(first) + 1], rest
        for item in value:  # a table's map is a list of pairs
            inner = _reach(dict([item]) if isinstance(item, tuple) else item, field)
            yield from (each for each in inner if each is not None)
    elif not field:
        yield value
    elif isinstance(value, dict) and (field in value or first in value):
        yield from _reach(value[field], "") if field in value else _reach(value[first], rest)


def _with_plain_numbers(value: Any) -> Any:
    """A table may hold NaN or infinity, which JSON cannot."""
    if isinstance(value, dict):
        return {name: _with_plain_numbers(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_with_plain_numbers, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _as_string(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def _rows_in(batch: Any) -> Iterator[dict[str, Any]]:
    """Times become strings first, since Python's own cannot hold them all."""
    columns = (
        (each.cast("string") if str(each.type).startswith(("time", "date")) else each).to_pylist()
        for each in batch.columns
    )
    return (dict(zip(batch.schema.names, row, strict=True)) for row in zip(*columns, strict=True))


def _in_json(number: float) -> str:
    # JSON has no word for infinity, but its parsers read this number as that.
    return json.dumps(float(f"{number:.7g}")) if number < math.inf else "1e999"


def _ends_as_json(line: str) -> bool:
    """A record that `split` has cut has only its end."""
    return '"' in line and line.rstrip().endswith("}")
