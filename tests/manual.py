"""The manual's pages, and running the examples in them."""

import re
import shlex
from pathlib import Path

from typer.testing import CliRunner

from lutlm.cli.commands import app
from tests.paths import ROOT

PAGES = ["README.md", *sorted(str(p.relative_to(ROOT)) for p in ROOT.glob("docs/**/*.md"))]
# These install, build and measure. Other tests run torchrun and build the C examples.
_OTHER_PROGRAMS = "apt-get", "make", "pip", "python", "torchrun", "cmake", "export", "cc", "./score"


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def examples(page):
    """The language and the text of each."""
    return re.findall(r"^```(sh|python|toml)\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def run_example(language, text, names):
    if language == "python":
        exec(text, names)
    elif language == "toml":
        Path(text.split()[1]).write_text(text)  # a comment at the top names the file
    else:
        for line in text.splitlines():
            _run_line(shlex.split(line, comments=True))


def _run_line(words):
    """Within this process, which has imported PyTorch already."""
    if not words or words[0] in _OTHER_PROGRAMS:
        return
    words, target = (words[:-2], words[-1]) if words[-2] == ">" else (words, None)
    output = ""
    if words[0] in ("echo", "printf"):
        output, words = words[1].replace("\\n", "\n"), words[3:]
    if words:
        assert words[0] == "lutlm"
        result = CliRunner().invoke(app, words[1:], output, catch_exceptions=False)
        assert result.exit_code == 0 and result.output, (words, result.output)
        output = result.stdout
    if target:
        Path(target).write_text(output)
