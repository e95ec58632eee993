import doctest
import re
from pathlib import Path

import pytest

from lutlm import automata, formats, rnn

ROOT = Path(__file__).parents[1]


def test_the_tour_runs():
    result = doctest.testfile(
        str(ROOT / "docs/tour.md"), False, optionflags=doctest.ELLIPSIS, encoding="utf-8"
    )
    assert result.attempted > 40 and not result.failed


@pytest.mark.parametrize("page", ["README.md", "docs/automata.md"])
def test_examples_of_automata_run(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    (example,) = (block for block in blocks if "automata" in block)
    assert "assert" in example
    exec(example, {})


@pytest.mark.parametrize(
    ("package", "page"), [(automata, "automata"), (rnn, "networks"), (formats, "formats")]
)
def test_every_public_function_is_in_the_manual(package, page):
    text = (ROOT / f"docs/{page}.md").read_text("utf-8")
    assert [
        name for name in package.__all__ if name.islower() and not re.search(rf"[`.]{name}\b", text)
    ] == []
