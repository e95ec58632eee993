import doctest
import re
from pathlib import Path

import pytest

from lutlm import assembly, automata, formats, rnn
from lutlm.training.recipe import KEYS

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(("page", "examples"), [("tour", 40), ("assemblies", 25)])
def test_the_worked_pages_run(page, examples):
    result = doctest.testfile(
        str(ROOT / f"docs/{page}.md"), False, optionflags=doctest.ELLIPSIS, encoding="utf-8"
    )
    assert result.attempted > examples and not result.failed


def test_every_key_is_in_the_manual():
    text = (ROOT / "docs/configuration.md").read_text("utf-8")
    assert [key for key in KEYS if f"`{key}`" not in text] == []


@pytest.mark.parametrize("page", ["README.md", "docs/automata.md"])
def test_examples_of_automata_run(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    (example,) = (block for block in blocks if "automata" in block)
    assert "assert" in example
    exec(example, {})


@pytest.mark.parametrize(
    ("package", "page"),
    [(assembly, "assemblies"), (automata, "automata"), (rnn, "networks"), (formats, "formats")],
)
def test_every_public_function_is_in_the_manual(package, page):
    text = (ROOT / f"docs/{page}.md").read_text("utf-8")
    assert [
        name for name in package.__all__ if name.islower() and not re.search(rf"[`.]{name}\b", text)
    ] == []
