"""Saving under Windows' rules for open files, which other systems imitate here."""

import errno
import os

import pytest

from lutlm.errors import OutputError
from lutlm.support import files


class Windows:
    """No open file can be replaced. One that is `locked` cannot be renamed either."""

    def __init__(self, monkeypatch):
        self.mapped, self.locked, self.deleted_on_close = set(), set(), []
        self._replace, self._open = os.replace, os.open
        monkeypatch.setattr(files, "_REPLACES_OPEN_FILES", False)
        monkeypatch.setattr(os, "replace", self.replace)
        monkeypatch.setattr(os, "open", self.open)

    def replace(self, source, target):
        is_open = target.exists() and target.read_bytes() in self.mapped | self.locked
        if is_open or source.read_bytes() in self.locked:
            raise PermissionError(errno.EACCES, "Access is denied")
        self._replace(source, target)

    def open(self, path, flags, *others, **options):
        if flags == files._DELETE_ON_CLOSE:
            self.deleted_on_close.append(path.read_bytes())
            path.unlink()
            path, flags = os.devnull, os.O_RDONLY
        return self._open(path, flags, *others, **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def saved(folder, names, age):
    files.replace({folder / name: [f"{age} {name}".encode()] for name in names})
    return {name: f"{age} {name}".encode() for name in names}


@pytest.mark.parametrize("names", ["a", "abc"])
def test_a_mapped_file_is_replaced(tmp_path, monkeypatch, names):
    windows, old = Windows(monkeypatch), saved(tmp_path, names[:2], "old")
    windows.mapped.add(b"old a")
    assert saved(tmp_path, names, "new") == contents(tmp_path)
    assert windows.deleted_on_close == list(old.values())


@pytest.mark.parametrize(("names", "locked"), [("a", "old a"), ("abc", "old b"), ("abc", "new b")])
def test_a_locked_file_is_named_and_every_old_one_stays(tmp_path, monkeypatch, names, locked):
    windows, old = Windows(monkeypatch), saved(tmp_path, names[:2], "old")
    windows.mapped.add(b"old a")
    windows.locked.add(locked.encode())
    with pytest.raises(OutputError, match=f"{locked[-1]} cannot be replaced .*close any program"):
        saved(tmp_path, names[::-1], "new")
    assert contents(tmp_path) == old
