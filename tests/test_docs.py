import doctest
import re
from pathlib import Path

import pytest

from lutlm import assembly, automata, formats, ngram, rnn, tasks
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


def run_the_example_that_asserts(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    (example,) = (block for block in blocks if "assert" in block)
    exec(example, {})


@pytest.mark.parametrize("page", ["README.md", "docs/automata.md"])
def test_examples_of_automata_run(page):
    run_the_example_that_asserts(page)


@pytest.mark.filterwarnings("ignore:The text is too small")
@pytest.mark.parametrize("page", ["docs/kenlm.md", "docs/ngrams.md"])
def test_examples_of_ngrams_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.txt").write_text("the market fell\nthe dollar rose\nthe market rose again\n")
    Path("valid.txt").write_text("the dollar fell again\nthe market rose\n")
    formats.write(ngram.estimate("train.txt", 3), "news.arpa")
    run_the_example_that_asserts(page)


@pytest.mark.parametrize(
    ("package", "pages"),
    [
        (assembly, "assemblies"),
        (automata, "automata"),
        (rnn, "networks"),
        (formats, "formats"),
        (ngram, "ngrams"),
        (tasks, "ngrams decoding"),
    ],
)
def test_every_public_function_is_in_the_manual(package, pages):
    text = "".join((ROOT / f"docs/{page}.md").read_text("utf-8") for page in pages.split())
    assert [
        name for name in package.__all__ if name.islower() and not re.search(rf"[`.]{name}\b", text)
    ] == []
