"""What a command imports decides how soon it answers. `benchmarks/startup.py` has the times."""

import pytest
import typer.main
from typer.testing import CliRunner

from lutlm.cli.commands import COMMANDS, app
from tests.formats.kenlm.making import FILES
from tests.paths import FIXTURES, WORKFLOWS

LIBRARIES = "PIL chardet graphviz psutil pyarrow rapidfuzz rich scipy sentencepiece tabulate torch"
LIBRARIES += " msgspec pydantic xopen"
PARTS = "automata.algorithms cli.commands.train formats.writing report rnn tasks training"
HEAVY = {*LIBRARIES.split(), *(f"lutlm.{part}" for part in PARTS.split())}
READERS = {f"lutlm.{part}" for part in ("formats.openfst", "formats.pautomac", "mixture")}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "unneeded"),
    [
        (FIXTURES / "v2-tree.lutlm", {"lutlm.ngram", *READERS}),
        (FIXTURES / "v1-ngram.lutlm", {"lutlm.assembly", *READERS}),
        (FILES / "trie.bin", {"lutlm.assembly", *READERS}),
        (WORKFLOWS / "17-model.arpa", {"lutlm.assembly", *READERS}),
        (FIXTURES / "v1-mixture.lutlm", set()),
    ],
    ids=["default", "ngram", "kenlm", "arpa", "mixture"],
)
def test_score_imports_only_what_its_model_needs(run, model, unneeded):
    prelude = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    result = run("score", model, "--threads", 2, stdin=b"the otter\n", prelude=prelude)
    score, *imported = result.stdout.split()
    assert float(score) < 0
    assert set(imported) & (HEAVY | unneeded) == set()


@pytest.mark.slow
def test_garbage_is_collected_while_a_command_works(run):
    prelude = "import gc, lutlm; lutlm.load = lambda _: exit(f'collecting: {gc.isenabled()}')"
    assert run("info", "any", prelude=prelude).stderr == "collecting: True\n"


@pytest.mark.slow
@pytest.mark.parametrize("group", [[], ["automaton"]])
def test_the_help_has_a_whole_sentence_for_every_command(group):
    shown = CliRunner().invoke(app, [*group, "--help"], terminal_width=78).stdout
    rows = [line.split(maxsplit=1) for line in shown.partition("Commands:\n")[2].splitlines()]
    assert len(rows) == (10 if group else len(COMMANDS))
    assert [row for row in rows if row[1].endswith("...") or not row[1].endswith(".")] == []


def test_every_argument_has_help():
    commands = dict(typer.main.get_command(app).commands)
    commands |= commands.pop("automaton").commands
    bare = [
        (name, each.name) for name in commands for each in commands[name].params if not each.help
    ]
    assert bare == []


def test_a_typo_gets_a_suggestion():
    assert "Did you mean 'perplexity'?" in CliRunner().invoke(app, ["perplexty"]).output
