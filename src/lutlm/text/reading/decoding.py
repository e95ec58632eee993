"""From a stream of bytes to lines, whatever its compression, encoding and line ends."""

from __future__ import annotations

import codecs
import io
import itertools
import re
from collections.abc import Iterable, Iterator

from lutlm.errors import OptionError, TextError
from lutlm.text.reading.stray_bytes import AS_WINDOWS_1252, StrayBytes
from lutlm.text.reading.unpacking import unpacked

ASCII_SPACE = " \t\n\r\v\f"
PARQUET_START = b"PAR1\x15"
MOST_LINE_CHARACTERS = 500_000_000
JSON_START = re.compile(r'[\s\ufeff]*\{\s*"')
MODEL_REMEDY = (
    "give the text that it was made from. `lutlm mix` joins models, and `lutlm convert` changes "
    "their format."
)

_UTF_8 = "utf-8"
_WIDE_ENCODINGS = "utf-16", "utf-16-be", "utf-16-le", "utf-32", "utf-32-be", "utf-32-le"
_USUAL_REMEDY = "give plain text, which may be compressed with gzip, bzip2, xz or zstd."
_OTHER_FORMATS = {
    b"PK\x03\x04": ("a zip archive or an office document", _USUAL_REMEDY),
    b"\x93NUMPY": ("a NumPy array", _USUAL_REMEDY),
    b"%PDF-": ("a PDF document", _USUAL_REMEDY),
    PARQUET_START: (
        "a Parquet table",
        "one is read only as a corpus, from a file of its own that is not compressed.",
    ),
    rb'.{8}\{"__metadata__":\{"format":"lutlm"': ("a lutlm model", MODEL_REMEDY),
    b"mmap lm http": ("a KenLM binary model", MODEL_REMEDY),
    b"\xd6\xfd\xb2\x7e": ("a binary OpenFst model", MODEL_REMEDY),
}
_CONTROL = re.compile("[\x00-\x08\x0e-\x19]")


class NotTextError(TextError):
    """The stream holds something other than text."""

    def __init__(self, message: str, holds: str | None = None) -> None:
        super().__init__(message)
        self.holds = holds  # what it is, if that is known


def decode_line(line: bytes) -> str:
    """Decode UTF-8, reading any stray byte as Windows-1252, as files are read."""
    return line.decode(_UTF_8, AS_WINDOWS_1252)


def as_text(line: str | bytes) -> str:
    if isinstance(line, str):
        return line
    if isinstance(line, bytes):
        return decode_line(line)
    raise TypeError(f"A line must be str or bytes, not {type(line).__name__}; join its words.")


def is_blank(line: str) -> bool:
    return not line.strip(ASCII_SPACE)


def not_blank(lines: Iterable[str]) -> Iterator[str]:
    return (line for line in lines if line.strip(ASCII_SPACE))


def codec_named(encoding: str) -> str:
    try:
        "a".encode(encoding)  # which refuses codecs that are not for text
    except (LookupError, ValueError):
        raise OptionError(
            f"There is no encoding {encoding!r}; give a name that Python knows, such as utf-8, "
            "cp1251, gb18030 or shift_jis."
        ) from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def read_line_batches(
    stream: io.BufferedIOBase,
    name: str,
    keep_inner_marks: bool = False,
    encoding: str | None = None,
    lenient: bool = False,
) -> Iterator[list[str]]:
    """Yield lines without their ends, as soon as they arrive, so that a pipe is answered.

    Files joined by `cat` have byte-order marks in the middle too. Those go unless they are asked
    for: in a model that another program made from such text, they tell words apart. A model is read
    `lenient`: its stray bytes get a warning even when they look like another encoding's.
    """
    texts = _decode(unpacked(stream, name), name, encoding, lenient)
    texts = (text if keep_inner_marks else text.replace("\ufeff", "") for text in texts)
    return _split_lines(texts, name)


def _unicode_form_of(head: bytes) -> str:
    """UTF-16 and UTF-32 need no byte-order mark, unless the text is only a few letters."""
    if b"\0" not in head and not head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _UTF_8
    import chardet  # slow to start, and most text never needs it

    guess = chardet.detect(
        head, include_encodings=_WIDE_ENCODINGS, compat_names=False, no_match_encoding=None
    )
    return guess["encoding"] or _UTF_8


def _refuse_binary(head: bytes, encoding: str, name: str) -> None:
    for signature, (description, remedy) in _OTHER_FORMATS.items():
        if re.match(signature, head, re.DOTALL):
            raise NotTextError(f"{name} is {description}, not text; {remedy}", description)
    if head[257:262] == b"ustar" and b"\0" in head[:257]:
        message = f"{name} is a tar archive, not text; unpack it and give the folder."
        raise NotTextError(message, "a tar archive")
    text = head.decode(encoding, "replace")
    # Random bytes are 8% control characters; real text has a stray one at most.
    if len(_CONTROL.findall(text)) <= max(2, len(text) // 100):
        return
    # In JSON Lines, a crash may have left a record of zeros.
    if 2 * sum(bool(JSON_START.match(line)) for line in text.split("\n")) <= text.count("\n"):
        raise NotTextError(f"{name} is a binary file, not text; {_USUAL_REMEDY}")


def _decode(chunks: Iterator[bytes], name: str, given: str | None, lenient: bool) -> Iterator[str]:
    head = next(chunks)
    encoding = _unicode_form_of(head) if given is None else codec_named(given)
    errors = "strict" if given or encoding == _UTF_8 else "replace"
    decoder, line_number = codecs.getincrementaldecoder(encoding)(errors), 1
    strays = StrayBytes(name, is_utf8=given is not None, is_model=lenient)
    try:
        _refuse_binary(head, encoding, name)
        for chunk in itertools.chain([head], chunks, [b""]):
            try:
                text = decoder.decode(chunk, final=not chunk)
            except UnicodeDecodeError as error:
                at = line_number + error.object.count(b"\n", 0, error.start)
                if encoding != _UTF_8:
                    line_number = at
                    raise
                strays.admit(error.object, at)
                decoder.errors = AS_WINDOWS_1252
                text, decoder.errors = decoder.decode(chunk, final=not chunk), errors
            line_number += text.count("\n")
            yield text
    except UnicodeError as error:
        raise TextError(
            f"{name} is not {given}, as line {line_number} shows "
            f"({getattr(error, 'reason', error)}); give another --encoding."
        ) from error


def _split_lines(texts: Iterator[str], name: str) -> Iterator[list[str]]:
    """A lone CR ends lines only where the text starts with such lines and no LF.

    Elsewhere it is white space, so that our line count is that of `wc -l` and `paste`.
    """
    cr_ends_lines = lf_ends_lines = False
    unfinished, length = [""], 0
    for text in filter(None, texts):
        if not (cr_ends_lines or lf_ends_lines):
            lf_ends_lines = "\n" in text
            cr_ends_lines = not lf_ends_lines and "\r" in (unfinished[-1][-1:] + text).rstrip("\r")
        unfinished.append(text)
        if cr_ends_lines and "\r" in unfinished[-2][-1:] + text:
            unfinished = [_cr_to_lf("".join(unfinished))]
        if "\n" in unfinished[-1]:
            *lines, rest = "".join(unfinished).split("\n")
            unfinished, length = [rest], len(rest)
            yield [line.rstrip("\r") for line in lines]
        elif (length := length + len(text)) > MOST_LINE_CHARACTERS:
            raise TextError(
                f"{name} has a line of over {MOST_LINE_CHARACTERS:,} characters; give text with a "
                "sentence on each line."
            )
    if last := "".join(unfinished):
        yield [last.rstrip("\r")]


def _cr_to_lf(text: str) -> str:
    """A final CR is left alone: the next chunk may start with its LF."""
    return re.sub(r"\r\n|\r(?!\Z)", "\n", text)
