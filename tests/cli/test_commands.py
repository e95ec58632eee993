import gzip
import json
import os
import pty
import signal
import subprocess
import sys

import pytest

import lutlm
from tests.builders.assemblies import echo_lines
from tests.paths import FIXTURES

pytestmark = pytest.mark.slow

LINE = "otter swims upstream says the otter"
TEXT = "\n".join(echo_lines(300)).encode()
COMMAND = [sys.executable, "-m", "lutlm"]
WITHOUT = "import sys; sys.modules[{!r}] = None".format


def test_train_reports_the_compiled_models_perplexity(run, tmp_path):
    (tmp_path / "valid.txt").write_text("\n".join(echo_lines(50, seed=1)))
    options = "--valid", "valid.txt", "--epochs", "3", "-o", "model"
    trained = run("train", "-", *options, stdin=gzip.compress(TEXT))
    measured = json.loads(run("perplexity", "model", "valid.txt", "--json").stdout)
    assert f"validation perplexity {measured['perplexity']:.2f}\n" in trained.stdout
    assert (measured["tokens"], measured["unknown"]) == (350, 0)
    assert "validation perplexity" in trained.stderr
    assert " left\n" in trained.stderr
    assert "\x1b" not in trained.stderr
    assert sorted(os.listdir(tmp_path)) == ["model", "valid.txt"]


def test_a_terminal_gets_a_progress_bar(tmp_path):
    reader, terminal = pty.openpty()
    arguments = ["train", "-", "-o", tmp_path / "model", "--epochs", "2"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    subprocess.run([*COMMAND, *arguments], input=TEXT, stderr=terminal, env=environment, check=True)
    shown = os.read(reader, 1 << 16).decode(errors="ignore")
    os.close(reader)
    os.close(terminal)
    assert "━" in shown


def test_a_polite_kill_leaves_a_checkpoint_to_resume(run, tmp_path):
    (tmp_path / "text").write_bytes(TEXT)
    arguments = ["train", "text", "-o", "model", "--preset", "fast", "--epochs", "40"]
    with subprocess.Popen([*COMMAND, *arguments], cwd=tmp_path, stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if b"%" in line)
        process.terminate()
        assert b"--resume" in process.stderr.read()
    assert process.returncode == -signal.SIGTERM
    assert "resuming at" in run(*arguments, "--resume").stderr
    assert sorted(os.listdir(tmp_path)) == ["model", "text"]


def test_score_answers_every_line(run, echo_path, echo_model):
    lines = [LINE, "", "heron 水"]
    output = run("score", echo_path, stdin="\r\n".join(lines).encode("utf-16")).stdout
    scores = [float(total) for total in output.splitlines()]
    assert scores == pytest.approx(echo_model.score_batch(lines), abs=1e-6)


def test_score_answers_a_pipe_line_by_line_and_ends_quietly_when_it_closes(echo_path, echo_model):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "score", echo_path], bufsize=0, **pipes) as process:
        for line in ("a", LINE):
            process.stdin.write(f"{line}\n".encode())
            assert float(process.stdout.readline()) == pytest.approx(
                echo_model.score(line), abs=1e-6
            )
        process.stdout.close()
        process.stdin.write(b"unheard\n")
        assert process.stderr.read() == b""


def test_next_sample_and_info(run, echo_path):
    likeliest = run("next", echo_path, LINE.removesuffix("otter"), "-n", "2").stdout.splitlines()
    assert len(likeliest) == 2
    assert likeliest[0].startswith("otter\t0.9")
    samples = run("sample", echo_path, "-n", "4", "--seed", "1").stdout
    assert samples == run("sample", echo_path, "-n", "4", "--seed", "1").stdout
    assert len(set(samples.splitlines())) > 1
    info = json.loads(run("info", echo_path, "--json").stdout)
    assert info == lutlm.load(echo_path).info()
    assert (info["kind"], info["vocabulary"], info["bytes"]) == (
        "assembly",
        14,
        echo_path.stat().st_size,
    )
    assert f"machines    {info['machines']}\n" in run("info", echo_path).stdout


def test_scoring_imports_neither_pytorch_nor_scipy(run, echo_path):
    result = run(
        "score", echo_path, stdin=b"otter", prelude=f"{WITHOUT('torch')}; {WITHOUT('scipy')}"
    )
    assert (result.returncode, result.stderr) == (0, "")


def test_without_the_extension_numpy_scores_with_a_warning(run, echo_path, echo_model):
    result = run("score", echo_path, stdin=LINE.encode(), prelude=WITHOUT("lutlm._native"))
    assert float(result.stdout) == pytest.approx(echo_model.score(LINE), abs=1e-4)
    assert result.stderr.startswith("lutlm: warning: lutlm's native extension is missing")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train absent -o model", "absent does not exist"),
        ("train empty -o model", "empty is empty"),
        ("train binary -o model", "binary is a binary file"),
        ("train text -o absent/model", "absent does not exist"),
        ("train text -o text/model", "cannot be written"),
        ("train text -o .", "is a folder"),
        ("train text -o text", "is one of the inputs, so it is left alone"),
        ("train empty -o text", "is not a lutlm model, so it is left alone"),
        ("train text -o model --valid=", "path of the text is empty"),
        ("score cut text", "cut short"),
        ("score text whole", "not a lutlm model"),
        ("perplexity whole absent", "absent does not exist"),
        ("perplexity whole empty", "empty is empty"),
    ],
)
def test_a_mistake_gets_one_line_before_any_training(run, tmp_path, echo_path, arguments, message):
    whole = echo_path.read_bytes()
    files = {
        "text": TEXT,
        "empty": b"",
        "binary": bytes(range(256)),
        "whole": whole,
        "cut": whole[:999],
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    result = run(*arguments.split())
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert result.stderr.startswith("lutlm: error: ")
    assert message in result.stderr
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == files


def test_a_preset_that_needs_pytorch_says_what_to_install(run):
    result = run(
        "train", "-", "-o", "model", "--preset", "best", stdin=TEXT, prelude=WITHOUT("torch")
    )
    assert result.returncode == 1
    assert 'pip install ".[train]"' in result.stderr


def test_cost_counts_what_train_would_build(run, echo_path):
    def cost(*options):
        return json.loads(run("cost", "--json", *options).stdout)

    assert cost("--size", 3)["array_bytes"] <= 3e6 < cost()["array_bytes"]
    assert cost("--start-from", echo_path)["machines"] == lutlm.load(echo_path).info()["machines"]
    assert "feedback-256" in run("cost", "--teacher", echo_path).stderr


@pytest.mark.slow
@pytest.mark.parametrize("command", ["score", "perplexity"])
def test_the_fraction_of_unknown_words_leaves_out_the_ends_of_lines(command, run):
    said = run(command, FIXTURES / "v1-word.lutlm", "-", stdin=b"NOT KNOWN\n" * 20).stderr
    assert "100% of the words" in said and "letter case" in said
