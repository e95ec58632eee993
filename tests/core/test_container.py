import errno
import os

import numpy as np
import pytest
from safetensors import safe_open

from lutlm.core import container
from lutlm.errors import ModelFileError, OutputError

CONTENTS = container.Contents(
    "sample",
    {"name": 'a "quoted" 水', "sizes": [1, 2]},
    {
        "bytes": np.arange(3, dtype=np.int8),
        "floats": np.arange(6.0).reshape(2, 3).T,
        "none": np.zeros((0, 4), np.int16),
        "one": np.array(7, np.float32),
    },
)
DATA = container.to_bytes(CONTENTS)


def resealed(data):
    start, stop = container._CHECKSUM_START, container._CHECKSUM_STOP
    return data[:start] + container._checksum(data) + data[stop:]


def test_contents_come_back_as_they_went_in():
    read = container.from_bytes(DATA, "file")
    assert (read.kind, read.description) == (CONTENTS.kind, CONTENTS.description)
    assert read.arrays.keys() == CONTENTS.arrays.keys()
    for name, array in CONTENTS.arrays.items():
        np.testing.assert_array_equal(read.arrays[name], array, strict=True)


def test_the_safetensors_library_reads_our_files(tmp_path):
    container.write(tmp_path / "file", CONTENTS)
    with safe_open(tmp_path / "file", "np") as opened:
        assert opened.metadata()["version"] == "1"
        for name, array in CONTENTS.arrays.items():
            np.testing.assert_array_equal(opened.get_tensor(name), array, strict=True)


def test_every_altered_byte_is_noticed():
    for at in range(len(DATA)):
        with pytest.raises(ModelFileError, match=r"damaged|cut short"):
            container.from_bytes(DATA[:at] + bytes([DATA[at] ^ 1]) + DATA[at + 1 :], "file")


def test_every_lost_tail_is_called_that():
    for length in range(1, len(DATA)):
        with pytest.raises(ModelFileError, match="cut short"):
            container.from_bytes(DATA[:length], "file")


def test_a_newer_version_asks_for_an_upgrade():
    with pytest.raises(ModelFileError, match=r"version 9.*upgrade"):
        container.from_bytes(resealed(DATA.replace(b'"version":"1"', b'"version":"9"')), "file")


@pytest.mark.parametrize(
    ("old", "new"),
    [(b"[3,2]", b"[9,2]"), (b"[0,48]", b"[-1,4]"), (b'"F64"', b'"X64"'), (b'"kind"', b'"kinx"')],
)
def test_a_wrong_header_is_refused_even_with_a_right_checksum(old, new):
    assert old in DATA
    with pytest.raises(ModelFileError, match="invalid"):
        container.from_bytes(resealed(DATA.replace(old, new)), "file")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "file"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OutputError, match="No space left"):
        container.write(path, CONTENTS)
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("file", b"old")]


def test_writing_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    container.write(link, CONTENTS)
    assert link.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (DATA, 0o600)
