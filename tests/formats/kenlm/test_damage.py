import gzip
import struct

import pytest

import lutlm
from tests.builders.ngrams import parse_arpa
from tests.formats.kenlm.making import FILES, LINES, TYPES


def changed(name, at, new, folder):
    data = bytearray((FILES / name).read_bytes())
    at = data.index(at) if isinstance(at, bytes) else at
    data[at : at + len(new)] = new
    (folder / name).write_bytes(data)
    return folder / name


@pytest.mark.parametrize("name", TYPES)
def test_every_cut_is_refused(name, tmp_path):
    data, path = (FILES / f"{name}.bin").read_bytes(), tmp_path / "cut.bin"
    for size in *range(8, 160, 7), *range(160, len(data), 499), len(data) - 1:
        path.write_bytes(data[:size])
        with pytest.raises(lutlm.LutlmError, match=r"cut\.bin .*cut short"):
            lutlm.load(path)


@pytest.mark.parametrize(
    ("name", "at", "new", "cause"),
    [
        ("probing.bin", b"format", b"incomplete\n", "stopped before it had finished"),
        ("probing.bin", b"5\n", b"4", "version other than 5"),
        ("probing.bin", 60, struct.pack(">f", 1), "big-endian"),
        ("probing.bin", 88, b"\1", "order is below 2"),
        ("probing.bin", 92, struct.pack("<f", float("nan")), "multiplier"),
        ("probing.bin", 92, struct.pack("<f", 1e30), "multiplier"),
        ("probing.bin", 96, b"\6", "type is unknown"),
        ("probing.bin", 116, struct.pack("<Q", 1 << 56), "counts are damaged"),
        ("probing.bin", 116, struct.pack("<Q", 3), "words do not start where"),
        ("probing.bin", b"kaka\0", b"koko", "do not match their hashes"),
        ("trie.bin", 108, struct.pack("<Q", 1 << 40), "counts are out of range"),
        ("trie.bin", 124, struct.pack("<Q", 1 << 56), "counts are damaged"),
        ("trie.bin", 144, struct.pack("<Q", 1 << 32), "vocabulary's size"),
        ("trie.bin", 152, b"\xff" * 8, "vocabulary is damaged"),
        ("coqui.scorer", 116, struct.pack("<Q", 3), "counts disagree"),
        ("quantised-trie.bin", b"\2\5\3\0", b"\2\x1a", "quantisation is unknown"),
    ],
)
def test_a_bad_header_is_refused_for_its_cause(name, at, new, cause, tmp_path):
    with pytest.raises(lutlm.LutlmError, match=cause):
        lutlm.load(changed(name, at, new, tmp_path))


@pytest.mark.parametrize(
    ("name", "offset"),
    [("probing.bin", 0), ("trie.bin", 0), ("trie.bin", 8), ("array-trie.bin", 8)],
)
def test_damage_among_the_ngrams_is_refused_when_it_is_met(name, offset, tmp_path):
    """A word's probability is not a number, or its children lie outside the file."""
    weights = struct.pack("<ff", *parse_arpa((FILES / "source.arpa").read_text())["kaka",])
    at = (FILES / name).read_bytes().index(weights[:3])  # the fourth byte has a flag
    model = lutlm.load(changed(name, at + offset, b"\xff" * 4, tmp_path))
    for call in model.score_batch, lambda lines: list(map(model.state_after, lines)):
        with pytest.raises(lutlm.LutlmError, match="damaged among its n-grams"):
            call(["kaka é kaka"])


def test_bytes_after_a_file_without_strings_are_allowed_with_a_warning(tmp_path):
    whole = FILES / "probing-no-strings.bin"
    path = changed(whole.name, whole.stat().st_size, b"more", tmp_path)
    with pytest.warns(lutlm.LutlmWarning, match="4 bytes after its n-grams"):
        assert lutlm.load(path).score(LINES[0]) == lutlm.load(whole).score(LINES[0])


def test_a_compressed_binary_is_named(tmp_path):
    (tmp_path / "lm.bin.gz").write_bytes(gzip.compress((FILES / "trie.bin").read_bytes()))
    with pytest.raises(lutlm.LutlmError, match=r"KenLM binary model that is compressed; unpack"):
        lutlm.load(tmp_path / "lm.bin.gz")
