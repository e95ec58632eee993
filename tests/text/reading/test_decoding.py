import bz2
import gzip
import io
import lzma
import random

import numpy as np
import pytest

from lutlm.errors import LutlmWarning, OptionError, TextError
from lutlm.text.reading.decoding import read_line_batches
from tests.builders.packing import zstd

LINES = ["the café opens", "", "нет\u00a0воды\u2028here 水", "last 𝄞"]
TEXT = "\n".join(LINES) + "\n"


class Trickle(io.BytesIO):
    """Gives its start whole and then a few bytes at a time, cutting characters and CR LFs."""

    def read1(self, size=-1):
        return super().read1(3 if self.tell() else 40)


def lines_of(data, stream=io.BytesIO, **options):
    batches = read_line_batches(stream(data), "sample.txt", **options)
    return [line for batch in batches for line in batch]


@pytest.mark.parametrize("stream", [io.BytesIO, Trickle])
@pytest.mark.parametrize(
    "compress", [bytes, gzip.compress, bz2.compress, lzma.compress, zstd.compress]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_every_way_of_saving_gives_the_same_lines(encoding, line_end, compress, stream):
    assert lines_of(compress(TEXT.replace("\n", line_end).encode(encoding)), stream) == LINES


def test_last_line_needs_no_end():
    assert lines_of(b"a\nb") == ["a", "b"]
    assert lines_of(b"a") == ["a"]
    assert lines_of(b"") == []


def test_a_stray_cr_does_not_add_a_line():
    assert lines_of(b"a\rb\nc\n") == ["a\rb", "c"]


def test_joined_files_lose_every_byte_order_mark():
    assert lines_of("a\n".encode("utf-8-sig") + "b\n".encode("utf-8-sig")) == ["a", "b"]


def test_text_that_starts_like_bzip2_is_text():
    assert lines_of(b"BZh9 is not an archive\n") == ["BZh9 is not an archive"]


def test_stray_bytes_are_read_as_windows_1252_with_one_warning():
    with pytest.warns(LutlmWarning, match=r"sample.txt .* line 2") as caught:
        assert lines_of(b"ok\ncaf\xe9\n\x93so\x94 \xc3\xa9\n") == ["ok", "café", "“so” é"]
    assert len(caught) == 1


LEGACY = {
    "cp1251": "Привет, как дела",
    "koi8-r": "сегодня идёт дождь",
    "gbk": "请把风扇关掉",
    "big5": "請把風扇關掉",
    "shift_jis": "電気をつけてください",
    "euc_kr": "불을 켜 주세요",
    "cp1250": "Proszę włączyć światło, bo już późno",
}


@pytest.mark.parametrize("before", [0, 40_000])
@pytest.mark.parametrize("encoding", LEGACY)
def test_a_legacy_encoding_is_refused_until_it_is_named(encoding, before):
    lines = ["plain words"] * before + [LEGACY[encoding]]
    data = "\r\n".join(lines).encode(encoding)
    with pytest.raises(TextError, match=f"line {before + 1} .*--encoding"):
        lines_of(data)
    assert lines_of(gzip.compress(data, 1), encoding=encoding) == lines
    with pytest.warns(LutlmWarning, match="Windows-1252"):
        assert len(lines_of(data, encoding="UTF8")) == len(lines_of(data, lenient=True))


@pytest.mark.parametrize(
    "line",
    [
        *("Größe und Maß für die Straße", "l’été à Noël — déjà vu", "“Don’t,” she said… £5"),
        *("“Yes…”—“No…”—“Well…”", "“Déjà vu…”—“No…”—“Well…”"),
    ],
)
def test_western_text_needs_no_option(line):
    with pytest.warns(LutlmWarning, match="Windows-1252"):
        assert lines_of(line.encode("cp1252")) == [line]


def test_utf8_with_a_few_characters_cut_is_still_utf8():
    with pytest.warns(LutlmWarning, match="line 1"):
        assert lines_of(("нет воды".encode()[:-1] + b"\n") * 9) == ["нет водÑ"] * 9


def test_a_wrong_encoding_is_named():
    with pytest.raises(TextError, match="not gbk, as line 2 shows"):
        lines_of(b"a\n\xff\xff\n", encoding="gbk")
    for name in "cp9999", "hex", "":
        with pytest.raises(OptionError, match="no encoding"):
            lines_of(b"a", encoding=name)


def test_zstd_may_open_with_a_skipped_frame_and_have_a_long_window():
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 30})
    frame = packer.compress(TEXT.encode()) + packer.flush()
    assert lines_of(b"\x50\x2a\x4d\x18\x04\0\0\0size" + frame) == LINES


def test_compression_may_be_nested_up_to_a_limit():
    data = TEXT.encode()
    for compress in [gzip.compress, zstd.compress, bz2.compress, lzma.compress] * 2:
        data = compress(data)
    assert lines_of(data) == LINES
    with pytest.raises(TextError, match="compressed over 8 times"):
        lines_of(gzip.compress(data))


def test_one_nul_does_not_make_a_file_binary():
    assert lines_of(b"a\0b c\n") == ["a\0b c"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (random.Random(0).randbytes(4000), "binary"),
        (gzip.compress(random.Random(1).randbytes(4000), mtime=0), "binary"),
        (bytes(500), "binary"),
        (np.random.default_rng(0).zipf(1.2, 4000).clip(max=9999).astype("<u2").tobytes(), "binary"),
        ((300 * np.sin(np.arange(4000) / 7)).astype("<i2").tobytes(), "binary"),
        (b"PK\x03\x04 and so on", "zip"),
        (b"mmap lm http://example/ format version 5\n\0", "KenLM.*lutlm mix"),
        (gzip.compress(TEXT.encode() * 50, mtime=0)[:10] + b"\xff" * 40, "damaged"),
        (b"%PDF-1.7\n", "PDF"),
        (gzip.compress(TEXT.encode() * 50, mtime=0)[:-12], "cut short"),
        (bz2.compress(TEXT.encode())[:-12], "cut short"),
        (lzma.compress(TEXT.encode())[:-12], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_whole_text_is_refused_by_name(data, cause):
    with pytest.raises(TextError, match=f"sample.txt .*{cause}"):
        lines_of(data)
