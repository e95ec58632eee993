"""The manual leaves each kind's arrays to its source files, so its table must lead to them."""

import re
from pathlib import Path

import lutlm
from lutlm.core.kinds import KINDS
from lutlm.formats.reading import CHECKPOINT_KIND
from tests.manual import text_of

TABLE = text_of("docs/file-format.md").partition("### Kinds")[2]
ROWS = dict(re.findall(r"^\| `([a-z-]+)` \|.*\|(.*)\|$", TABLE, re.MULTILINE))


def test_every_kind_of_file_is_listed():
    assert ROWS.keys() == {*KINDS, CHECKPOINT_KIND}


def test_every_source_file_that_is_named_exists():
    named = []
    for cell in ROWS.values():
        first, *beside = re.findall(r"`(\S+\.py)`", cell)
        path = Path(lutlm.__file__).parent / first
        named += [path, *(path.parent / name for name in beside)]
    assert [path for path in named if not path.is_file()] == []
