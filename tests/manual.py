"""The manual's pages, and running the examples in them.

In an `sh` or `python` block, a comment that starts with an arrow shows what the line before it, or
beside it, prints. `...` stands for any text. Whatever prints must show something of its output.
"""

import ast
import contextlib
import doctest
import io
import re
import shlex
from pathlib import Path

from typer.testing import CliRunner

from lutlm import LutlmError
from lutlm.cli.commands import app
from tests.paths import ROOT

PAGES = sorted(
    str(page.relative_to(ROOT)) for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"))
)
# These install, build and measure. Other tests run torchrun and build the C examples.
_OTHER_PROGRAMS = "apt-get cc cd cmake export git make pip python python3 source torchrun ./score"
_LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def examples(page):
    """The language and the text of each."""
    return re.findall(r"^```(sh|python|toml)\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def run_example(language, text, names):
    if language == "toml":
        Path(text.split()[1]).write_text(text)  # a comment at the top names the file
        return
    lines = text.splitlines()
    if language == "python":
        steps = [(each.lineno - 1, each) for each in ast.parse(text).body]
    else:
        words = (shlex.split(line, comments=True) for line in lines)
        steps = [(at, each) for at, each in enumerate(words) if each]
    for (at, step), (stop, _) in zip(steps, [*steps[1:], (None, None)], strict=True):
        shown = "\n".join(re.findall(r"# → ?(.*)", "\n".join(lines[at:stop])))
        printed = _run_statement(step, names) if language == "python" else _run_command(step)
        if printed is not None:
            _compare(lines[at], shown, printed)


def _compare(source, shown, printed):
    message = f"{source}\nshows:\n{shown}\nbut prints:\n{printed}"
    assert bool(shown.strip(". \n")) == bool(printed.strip()), message
    assert doctest.OutputChecker().check_output(shown, printed, _LOOSELY), message


def _run_statement(statement, names):
    """As at Python's prompt, where an expression prints its value."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            if not isinstance(statement, ast.Expr):
                exec(compile(ast.Module([statement], []), "manual", "exec"), names)
            elif (value := eval(ast.unparse(statement), names)) is not None:
                print(repr(value))
        except LutlmError as error:
            print(f"{type(error).__name__}: {error}")
    return output.getvalue()


def _run_command(words):
    """Its standard output. It runs within this process, which has imported PyTorch already."""
    if words[0] in _OTHER_PROGRAMS.split():
        return None
    words, target = (words[:-2], words[-1]) if words[-2] == ">" else (words, None)
    output = ""
    if words[0] in ("echo", "printf"):
        output, words = words[1].replace("\\n", "\n"), words[3:]
    elif words[0] == "cat":
        output, words = Path(words[1]).read_text("utf-8"), words[3:]
    if words:
        assert words[0] == "lutlm"
        result = CliRunner().invoke(app, words[1:], output, catch_exceptions=False)
        assert result.exit_code == 0, (words, result.output)
        output = result.stdout
    if target:
        Path(target).write_text(output, "utf-8")
    return "" if target else output
