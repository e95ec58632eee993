import gzip
import json
import subprocess
import sys

import pytest

from lutlm import tasks
from lutlm.automata import Automaton

pytestmark = pytest.mark.slow

MODEL = Automaton([(0, "a", 0, 0.5), (0, "b", 0, 0.125), (0, "<unk>", 0, 0.125)], {0: 0.25})
PERPLEXITIES = {"a a a": 32 ** (1 / 4), "b": 32 ** (1 / 2), "a  b": 4, "a é": 4}
TEXT = "\n".join(PERPLEXITIES).encode()


@pytest.fixture(autouse=True)
def model_file(tmp_path):
    MODEL.save(tmp_path / "model")


def test_a_documents_perplexity_is_over_all_its_lines():
    found = tasks.document_perplexities(MODEL, ["a\r\n\n b \n", "", "a a a"])
    assert found == pytest.approx([4, 4, 32 ** (1 / 4)])


def test_filter_adds_the_perplexity_to_text(run):
    saved = gzip.compress(TEXT.decode().replace("\n", "\r\n\r\n").encode("utf-16"))
    rows = [line.split("\t") for line in run("filter", "model", stdin=saved).stdout.splitlines()]
    assert {text: float(value) for value, text in rows} == pytest.approx(PERPLEXITIES)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        (["--max-perplexity", 4.1], ["a a a", "a  b", "a é"]),
        (["--min-perplexity", 3, "--max-perplexity", 5], ["a  b", "a é"]),
        (["--percentile", 25], ["a a a"]),
        (["--percentile", 100], list(PERPLEXITIES)),
        (["--percentile", 75, "--min-perplexity", 3], ["a  b", "a é"]),
    ],
    ids=str,
)
def test_filter_keeps_records_as_they_were_and_in_order(run, options, kept):
    result = run("filter", "model", *options, stdin=TEXT)
    assert result.stdout.splitlines() == kept
    assert f"kept {len(kept)} of 4 records" in result.stderr


def test_filter_leaves_the_rest_of_a_json_record_alone(run):
    records = [r'{"n": 1.10, "body": "a\n\"b\" \u00e9\ud800 a a"} ', '{"ppl": 0, "body": "b"}']
    said = run(
        "filter", "model", "--field", "body", "--key", "ppl", stdin="\n".join(records).encode()
    )
    first, second = said.stdout.splitlines()
    assert first.startswith(records[0][:-2])
    assert json.loads(first)["ppl"] == pytest.approx((8 * 64 * 16) ** (1 / 7))
    assert second == '{"body": "b", "ppl": 5.656854}'


@pytest.mark.parametrize("options", [[], ["--percentile", 100, "--annotate"]])
def test_a_malformed_record_is_reported_by_line_and_no_other_is_lost(run, tmp_path, options):
    lines = [json.dumps({"id": number, "text": "a"}) for number in range(1, 30_001)]
    faults = {1: '{"text": "a', 3: "[1]", 4: "{}", 20_000: '{"text": 7}', 30_000: "[" * 100_000}
    for number, line in (faults | {2: ""}).items():
        lines[number - 1] = line
    (tmp_path / "corpus.jsonl").write_text("\n".join(lines))
    result = run("filter", "model", "corpus.jsonl", *options)
    ids = [json.loads(line)["id"] for line in result.stdout.splitlines()]
    assert ids == [number for number in range(3, 30_001) if number not in faults]
    assert [f"line {number}:" in result.stderr for number in faults] == [True] * 5
    assert (result.returncode, result.stderr.count("\n")) == (0, 6)


@pytest.mark.parametrize("damage", [b"\0" * 512, b'the end of a cut record", "id": 0}'])
def test_a_damaged_first_record_leaves_the_rest_json(run, damage):
    record = json.dumps({"text": "a " * 200_000 * (damage[0] > 0)}).encode()
    result = run(
        "filter", "model", "--min-perplexity", 1, stdin=b"\n".join([damage, record, record])
    )
    assert result.stdout.encode().splitlines() == [record] * 2
    assert "line 1:" in result.stderr


def test_json_in_what_was_taken_for_text_is_pointed_out(run):
    assert (
        "line 4 looks like JSON" in run("filter", "model", stdin=b'a\na\na\n{"text": "a"}').stderr
    )


def test_a_byte_order_mark_inside_a_record_is_kept_and_not_scored(run):
    said = run("filter", "model", stdin='\ufeff{"text": "\ufeffb"}\n'.encode() * 2).stdout
    assert said == '{"text": "\ufeffb", "perplexity": 5.656854}\n' * 2


def test_filter_streams_and_ends_quietly_when_its_reader_leaves(tmp_path):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-m", "lutlm", "filter", tmp_path / "model", "--max-perplexity", "9"]
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        process.stdin.write(b"a b\n")
        assert process.stdout.readline() == b"a b\n"
        process.stdout.close()
        process.stdin.write(b"a\n")
        process.stdin.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(("text", "cause"), [(b"A B a", "--case lower"), (b"x y a", "language")])
def test_filter_warns_when_most_words_are_unknown(run, text, cause):
    said = run("filter", "model", stdin=text).stderr
    assert "67% of the words" in said and cause in said


def test_filter_scores_in_another_case_and_keeps_the_text(run):
    result = run("filter", "model", "--case", "lower", stdin=b"A B")
    assert (result.stdout, result.stderr) == ("4\tA B\n", "")


def test_rescore_prints_transcripts_or_error_rates(run, tmp_path):
    (tmp_path / "nbest").write_text("u\t1\t-1\tb\nu\t2\t-1.1\ta\nv\t1\t0\ta a\n")
    (tmp_path / "ref").write_text("u a\nv a b a\n")
    assert run("rescore", "model", "nbest", "--weight", 0).stdout == "u b\nv a a\n"
    options = "--tune", "nbest", "ref", "--reference", "ref", "-o", "chosen", "--json"
    facts = json.loads(run("rescore", "model", "nbest", *options).stdout)
    assert (facts["wer_before"], facts["wer"], facts["wer_oracle"]) == (50, 25, 25)
    assert (tmp_path / "chosen").read_text() == "u a\nv a a\n"
    assert "one of the inputs" in run("rescore", "model", "nbest", "-o", "nbest").stderr


def test_rescore_replaces_only_its_own_kind_of_file(run, tmp_path):
    (tmp_path / "nbest").write_text("u\t1\t-1\tb\n")
    for name, data in ("corpus", b"a b\n"), ("other", (tmp_path / "model").read_bytes()):
        (tmp_path / name).write_bytes(data)
        assert "left alone" in run("rescore", "model", "nbest", "-o", name).stderr
        assert (tmp_path / name).read_bytes() == data
    assert [run("rescore", "model", "nbest", "-o", "out.gz").returncode for _ in "12"] == [0, 0]
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()) == b"u b\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--percentile", 0], "percentile"),
        (["--min-perplexity", 9, "--max-perplexity", 3], "No perplexity"),
        (["--key", "text"], "replace the text"),
        (["--field", "body"], "--field"),
    ],
    ids=str,
)
def test_filters_mistakes_are_named(run, options, message):
    result = run("filter", "model", *options, stdin=b'{"text": "a"}')
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr.splitlines()[-1]
