import json
import re
import sys

import numpy as np
import pytest

import lutlm
from tests.builders.assemblies import CASES, echo_lines
from tests.builders.ngrams import estimate, hugging_face_tokenizer, zipf_lines

pytestmark = pytest.mark.slow

TEXT, HELD_OUT = zipf_lines(400), zipf_lines(50, seed=1)
NO_TORCH = "import sys; sys.modules['torch'] = sys.modules['scipy'] = None"


@pytest.fixture(autouse=True)
def texts(tmp_path):
    (tmp_path / "train.txt").write_text("\n".join(TEXT))
    (tmp_path / "valid.txt").write_text("\n".join(HELD_OUT))


def test_estimate_convert_and_check_without_pytorch(run, tmp_path):
    made = run(
        "ngram", "--prune", 0, 0, 1, "train.txt", "--order", 3, "-o", "a.arpa.gz", prelude=NO_TORCH
    )
    assert re.fullmatch(r"wrote a\.arpa\.gz \([\d,]+ n-grams\)\n", made.stdout)
    expected = pytest.approx(estimate(TEXT, 3, prune=(0, 0, 1)).score_batch(HELD_OUT), abs=1e-4)
    for source, target in (
        ("a.arpa.gz", "b.fst.txt"),
        ("b.fst.txt", "c.arpa"),
        ("c.arpa", "d.lutlm"),
    ):
        assert run("convert", source, target).returncode == 0
    assert lutlm.load(tmp_path / "d.lutlm").score_batch(HELD_OUT) == expected
    found = json.loads(run("check", "d.lutlm", "--json", prelude=NO_TORCH).stdout)
    assert found["normalised"] is found["trim"] is found["tight"] is True


def test_a_fallback_is_said_and_a_tokenizer_is_taken(run, tmp_path):
    tokenizer = hugging_face_tokenizer()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    made = run("ngram", "-", "-o", "model", "--tokenizer", "tokenizer.json", stdin=b"kaka loka")
    assert "fall back" in made.stderr
    assert lutlm.load(tmp_path / "model").tokenize("a loka") == tokenizer.encode("a loka").tokens


def test_convert_normalises_on_request(run):
    assert (
        json.loads(run("check", CASES / "08-positive.arpa", "--json").stdout)["normalised"] is False
    )
    run("convert", CASES / "08-positive.arpa", "mended.arpa", "--normalise")
    assert json.loads(run("check", "mended.arpa", "--json").stdout)["normalised"] is True


def test_convert_reports_the_perplexity_that_an_approximation_loses(
    run, tmp_path, echo_path, echo_model
):
    lines = echo_lines(100, seed=2)
    (tmp_path / "echo.txt").write_text("\n".join(lines))
    said = run("convert", echo_path, "a.arpa", "--tokens", 20_000, "--valid", "echo.txt").stdout
    before, after = echo_model.perplexity(lines), lutlm.load(tmp_path / "a.arpa").perplexity(lines)
    assert f"from {before:.2f} to {after:.2f} ({after / before - 1:+.1%})" in said
    said = run("convert", echo_path, "a.arpa", "--tokens", 20_000).stdout
    assert float(re.search(r"own sentences goes from \S+ to (\S+)", said)[1]) == pytest.approx(
        after, 0.2
    )


def test_convert_lowers_an_order_but_not_over_its_source(run, tmp_path):
    run("ngram", "--prune=0", 0, 1, "train.txt", "--order", 3, "-o", "a.lm")
    saved = (tmp_path / "a.lm").read_text()
    assert saved.startswith("\\data\\")
    assert "take the place" in run("convert", "a.lm", "a.lm", "--order", 2).stderr
    assert "approximation" in run("convert", "a.lm", "b.lm", "--order", 2).stdout
    assert (lutlm.load(tmp_path / "b.lm").order, (tmp_path / "a.lm").read_text()) == (2, saved)


@pytest.mark.parametrize("weights", [["0,75", "0,25"], ["3,1"], ["1.5e308", "5e307"]], ids=str)
def test_weights_as_people_type_them(run, tmp_path, weights):
    models = [CASES / "02-crlf.arpa", CASES / "11-order-1.arpa"]
    run("mix", *models, "--weights", *weights, "-o", "both")
    assert lutlm.load(tmp_path / "both").info()["weights"] == pytest.approx([0.75, 0.25])


def test_mix_shows_the_weights_and_perplexities(run, tmp_path):
    estimate(TEXT, 1).save(tmp_path / "one")
    lutlm.formats.write(estimate(TEXT[:200], 3), tmp_path / "three.arpa")
    said = run(
        "mix", "one", "three.arpa", "--tune", "valid.txt", "-o", "both", prelude=NO_TORCH
    ).stdout
    mixture = lutlm.load(tmp_path / "both")
    assert re.search(rf"one +{mixture.info()['weights'][0]:.4f}", said)
    assert re.search(rf"mixture +{mixture.perplexity(HELD_OUT):.2f}", said)
    run("mix", "--weights", 1, 3, "one", "three.arpa", "-o", "both")
    assert json.loads(run("info", "both", "--json").stdout)["weights"] == [0.25, 0.75]


def test_train_with_ngrams_saves_one_mixture(run, tmp_path):
    options = "--valid", "valid.txt", "--preset", "fast", "--epochs", 1, "--ngram", 3
    said = run("train", "train.txt", *options, "-o", "model").stdout
    model = lutlm.load(tmp_path / "model")
    assert model.kind == "mixture"
    assert f"validation perplexity {model.perplexity(HELD_OUT):.2f};" in said


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ngram", "train.txt", "-o", 5], "--order 5"),
        (["ngram", "train.txt", "-o", "valid.txt"], "left alone"),
        (["ngram", "train.txt", "-o", "model", "--prune", "few"], "whole numbers"),
        (["mix", "a", "b", "-o", "both.arpa"], "lutlm convert"),
        (["train", "train.txt", "-o", "both.arpa"], "lutlm convert"),
        (["ngram", "train.txt", "-o", "a.arpa.zst"], "does not write"),
        (["ngram", "train.txt", "-o", "a.lutlm.gz"], "does not write"),
        (["convert", CASES / "02-crlf.arpa", "a.arpa", "--order", 9], "is exact"),
        (["convert", CASES / "26-spacing.fst.txt", "a.lutlm", "--normalise"], "not an n-gram"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(run, tmp_path, arguments, message):
    result = run(*arguments)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["train.txt", "valid.txt"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_pipe_is_counted_within_a_budget_that_the_model_would_not_fit(run, tmp_path):
    numbers = np.random.default_rng(0).integers(300, size=(10_000, 40))
    text = "\n".join(" ".join(map(str, row)) for row in numbers.tolist()).encode()
    # Unlike `getrusage`, this leaves out the memory of the process that started it.
    say_peak = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    options = "--order", 12, "--memory", "120M", "-o", "model"
    said = run("ngram", "-", *options, stdin=text, prelude=say_peak).stdout
    assert int(re.search(r"([\d,]+) n-grams", said)[1].replace(",", "")) > 3_000_000
    assert int(re.search(r"VmHWM:\s*(\d+) kB", said)[1]) < 120 << 10
