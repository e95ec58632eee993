import os
import types

import psutil
import pytest

from lutlm.support import memory


@pytest.mark.parametrize(("limit", "usable"), [("max\n", 500), ("600\n", 300), ("9000\n", 500)])
def test_half_of_the_machine_or_of_its_container_can_be_spared(
    tmp_path, monkeypatch, limit, usable
):
    (tmp_path / "limit").write_text(limit)
    monkeypatch.delattr(os, "sysconf", raising=False)  # as on Windows
    monkeypatch.setattr(psutil, "virtual_memory", lambda: types.SimpleNamespace(total=1000))
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", (tmp_path / "absent", tmp_path / "limit"))
    assert memory.usable_bytes.__wrapped__() == usable
