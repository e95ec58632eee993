"""Bytes that are not UTF-8: Windows-1252's are read as that, and another encoding's are refused.

Text is never read by a guess at its encoding. A word or two may be too little to tell another
encoding by, and there is then only the warning.
"""

from __future__ import annotations

import codecs
import re
import warnings
from typing import cast

from lutlm.errors import LutlmWarning, TextError

AS_WINDOWS_1252 = "lutlm-windows-1252"  # the name of a codec's error handler

_RIVALS = (
    *("cp874", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("big5", "cp866", "cp932", "cp949", "euc-jp", "gb18030", "koi8-r"),
)
_STRAY = re.compile("[\udc80-\udcff]")
_WHOLE = re.compile("[^\x00-\x7f\udc80-\udcff]")
# No encoding has these ASCII bytes inside a character, so the text may be cut at them.
_WORD = re.compile(rb"[^\0-/]+[\0-/]*")
_RUN = re.compile(rb"[\x80-\xff]{4,}")
_PUNCTUATION = "\u2018\u2019“”„«»…\u2013—•¡¿\xa0".encode("cp1252")
_ENOUGH_BYTES, _WORDS_AROUND = 8000, 4
# With these, single lines of Russian or Chinese are told, and those of Western languages pass.
_LEAST_CONFIDENCE, _LEAST_LEAD = 0.02, 2
_IN_A_TEXT = "they are read as Windows-1252. If it has another encoding, name that with --encoding."
_IN_A_MODEL = (
    "the model's words are read as Windows-1252. If they have another encoding, convert the "
    "model's file to UTF-8 with iconv."
)


def _read_as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    fault = cast(UnicodeDecodeError, error)
    return fault.object[fault.start : fault.end].decode("cp1252", "replace"), fault.end


codecs.register_error(AS_WINDOWS_1252, _read_as_windows_1252)


def warn_of_encoding(lines: list[bytes]) -> None:
    """Of lines that are given in Python."""
    if StrayBytes("The text", is_utf8=False).are_of_another_encoding(b"\n".join(lines)):
        warnings.warn(
            "The text's bytes are neither UTF-8 nor Windows-1252, so they are misread; decode "
            "them, or give lutlm.Records(path, encoding=...).",
            LutlmWarning,
            stacklevel=2,
        )


class StrayBytes:
    """Of one stream. If it `is_utf8` for certain, none of them is refused, nor are a model's."""

    def __init__(self, name: str, is_utf8: bool, is_model: bool = False) -> None:
        self._name, self._is_utf8, self._is_model = name, is_utf8 or is_model, is_model
        self._sample, self._strays, self._warned = b"", 0, False
        self._guess: str | None = None  # a hint, and too unsure to read the text by

    def are_of_another_encoding(self, chunk: bytes) -> bool:
        if self._is_utf8 or len(self._sample) >= _ENOUGH_BYTES:
            return False
        self._take_sample(chunk)
        if self._strays <= 1 or self._sample.translate(None, _PUNCTUATION).isascii():
            return False
        self._guess = _better_than_windows_1252(self._sample)
        # Western letters with accents do not come many in a row, though quotes and dashes do.
        runs = _RUN.findall(self._sample)
        in_runs = sum(len(run) for run in runs if len(set(run).difference(_PUNCTUATION)) > 2)
        return bool(self._guess) or 2 * in_runs > sum(byte > 0x7F for byte in self._sample)

    def admit(self, chunk: bytes, line_number: int) -> None:
        if self.are_of_another_encoding(chunk):
            hint = f" (it may be {self._guess})" if self._guess else ", such as cp1251 or gb18030"
            raise TextError(
                f"{self._name} is not UTF-8, as line {line_number} shows. Convert it with iconv, "
                f"or name its encoding with --encoding{hint}. If it is UTF-8 with some damage, "
                "give --encoding utf-8."
            )
        if not self._warned:
            self._warned = True
            fate = _IN_A_MODEL if self._is_model else _IN_A_TEXT
            warnings.warn(
                f"{self._name} has bytes that are not UTF-8, first on line {line_number}; {fate}",
                LutlmWarning,
                stacklevel=2,
            )

    def _take_sample(self, chunk: bytes) -> None:
        """Among more characters that are whole, stray bytes are mere damage."""
        text = chunk.decode("utf-8", "surrogateescape")
        if (strays := len(_STRAY.findall(text))) and strays >= len(_WHOLE.findall(text)):
            words = _WORD.findall(chunk)
            places = [at for at, word in enumerate(words) if not word.isascii()][:_ENOUGH_BYTES]
            near = {at + step for at in places for step in range(-_WORDS_AROUND, _WORDS_AROUND + 1)}
            passages = b"".join(word for at, word in enumerate(words) if at in near)
            self._sample += passages[:_ENOUGH_BYTES]
            self._strays += strays


def _better_than_windows_1252(sample: bytes) -> str | None:
    import chardet  # slow to start, and most text never needs it

    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_RIVALS, compat_names=False
    )
    western, to_beat = sample.decode("cp1252", "replace"), _LEAST_CONFIDENCE
    for guess in guesses:
        if guess["encoding"] and sample.decode(guess["encoding"], "replace") == western:
            to_beat = max(to_beat, _LEAST_LEAD * guess["confidence"])
    return guesses[0]["encoding"] if guesses[0]["confidence"] > to_beat else None
