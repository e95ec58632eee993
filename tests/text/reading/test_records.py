import json

import pytest

import lutlm
from lutlm.errors import LutlmWarning, TextError
from lutlm.text import sources
from lutlm.text.reading.records import Record
from tests.builders.ngrams import estimate
from tests.builders.packing import zstd
from tests.requirements import peer

TEXTS = ["a b\r\nb a\n", "b é", "a\n\na"]
LINES = ["a b", "b a", "b é", "a", "a"]


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def lines_in(path, field=None):
    return list(sources.read_lines([sources.corpus_at(path, field)], keep_empty_lines=False))


def write_parquet(path, records):
    peer("pyarrow.parquet").write_table(peer("pyarrow").Table.from_pylist(records), path)


@pytest.mark.parametrize("name", ["c.jsonl", "c.json", "c.jsonl.zst", "shard-0"])
@pytest.mark.parametrize("compress", [bytes, zstd.compress])
def test_json_lines_give_their_text(name, compress, tmp_path):
    data = json_lines({"id": 1, "text": text} for text in TEXTS)
    (tmp_path / name).write_bytes(compress(b"\xef\xbb\xbf\n" + data[:9]) + compress(data[9:]))
    assert lines_in(tmp_path / name) == LINES


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
@pytest.mark.parametrize(
    ("field", "lines"),
    [
        ("a.b", ["x"]),
        ("c.d", ["y"]),
        ("turns.say", ["p", "q"]),
        ("turns.1.say", ["q"]),
        ("l", ["m", "n"]),
    ],
)
def test_a_field_reaches_into_records(format, field, lines, tmp_path):
    record = {
        "a": {"b": "x"},
        "c.d": "y",
        "turns": [{"say": "p"}, {"say": "q"}, {"say": None}],
        "l": ["m", "n"],
    }
    if format == "jsonl":
        (tmp_path / "corpus").write_bytes(json_lines([record]))
    else:
        write_parquet(tmp_path / "corpus", [record])
    assert lines_in(tmp_path / "corpus", field) == lines


def test_each_record_is_a_document(tmp_path):
    (path := tmp_path / "c.jsonl").write_bytes(json_lines({"text": text} for text in TEXTS[:2]))
    assert list(sources.read_text([path], False, True).lines)[:5] == ["a b", "b a", "", "b é", ""]


def test_bad_records_are_counted_and_a_wrong_field_is_an_error(tmp_path):
    (path := tmp_path / "c.jsonl").write_text('{"text": "a"}\n\n{"text": null}\n{"te')
    with pytest.warns(LutlmWarning, match="line 3: its field 'text' is not a string. 2 of its 3"):
        assert lines_in(path) == ["a"]
    with pytest.raises(TextError, match=r"no field 'body'.*--field"):
        lines_in(path, "body")
    path.write_text('[\n{"text": "a"},\n{"text": "b"}\n]')
    with pytest.raises(TextError, match="one JSON array"):
        lines_in(path)
    write_parquet(path, [{"content": "a"}])
    with pytest.raises(TextError, match=r"no column 'text'.*'content'"):
        lines_in(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(TextError, match="cut short"):
        lines_in(path)


def test_text_that_only_looks_like_json_can_be_read_as_text(tmp_path):
    (path := tmp_path / "log.txt").write_text('{"level": 1}\n')
    with pytest.warns(LutlmWarning, match="read as plain text"):
        assert lines_in(path) == ['{"level": 1}']
    assert lines_in(path.rename(tmp_path / "log.jsonl"), ".") == ['{"level": 1}']


def test_a_folder_of_shards_is_read_without_its_readme(tmp_path):
    for name in "README.md", "metadata.json", "_committed_1":
        (tmp_path / name).write_text("{\n}")
    (tmp_path / "a.jsonl").write_bytes(json_lines([{"text": "a"}]))
    write_parquet(tmp_path / "b.parquet", [{"text": "b"}])
    with pytest.warns(LutlmWarning, match="describes the records"):
        assert lines_in(tmp_path) == ["a", "b"]


@pytest.mark.parametrize("name", ["package.json", "dataset_info.json", "meta.jsonl"])
@pytest.mark.parametrize("text", ["train.txt", "a.py"])
def test_json_beside_text_does_not_displace_it(name, text, tmp_path):
    (tmp_path / name).write_text('{"id": 1}')
    (tmp_path / text).write_text("a b")
    assert sorted(lines_in(tmp_path, ".")) == ["a b", '{"id": 1}']
    if (name, text) == ("meta.jsonl", "a.py"):  # a shard with another field, and its loader
        with pytest.raises(TextError, match="--field"), pytest.warns(match="describes the"):
            lines_in(tmp_path)
    else:
        with pytest.warns(LutlmWarning, match=f"{name} is not records.*--field"):
            assert lines_in(tmp_path) == ["a b"]


def test_source_code_is_not_taken_to_describe_one_file_of_records(tmp_path):
    for name, text in {"a.py": "a", "b.py": "b", "c.jsonl": '{"text": "c"}'}.items():
        (tmp_path / name).write_text(text)
    assert lines_in(tmp_path) == ["a", "b", "c"]


def test_damaged_zstd_is_named(tmp_path):
    (tmp_path / "c").write_bytes(zstd.compress(b"a b\n" * 99)[:-3])
    with pytest.raises(TextError, match="cut short or damaged"):
        lines_in(tmp_path / "c")


@pytest.mark.slow
def test_every_command_takes_a_field(run, tmp_path):
    (tmp_path / "c").write_bytes(json_lines({"m": {"body": text}} for text in LINES * 3))
    (tmp_path / "plain").write_text("\n".join(LINES * 3), "utf-8")
    for command in (
        "train @ --valid @ -q -o t",
        "ngram @ --order 2 -o n",
        "perplexity t @",
        "mix t n --tune @ -o both",
        "learn @ --valid @ -o learnt",
        "convert t t.arpa --tokens 500 --valid @",
        "layer --sentences @ -o @.layer",
    ):
        plain = run(*command.replace("@", "plain").split())
        records = run(*command.replace("@", "c").split(), "--field", "m.body")
        assert records.stdout == plain.stdout.replace("plain", "c") != ""
    run("report", "n", "--text", "c", "--field", "m.body", "-o", "page.html")
    assert "on 39 tokens" in (tmp_path / "page.html").read_text("utf-8")


def test_score_gives_a_number_for_each_record(run, tmp_path):
    (model := estimate(LINES, 2)).save(tmp_path / "model")
    scores = run("score", "model", stdin=b'{"text": "a b\\nb"}\n{"x": 1}\n{"text": "a"}').stdout
    expected = model.score("a b") + model.score("b"), float("nan"), model.score("a")
    assert scores.split() == [f"{each:.6f}" for each in expected]


@pytest.mark.slow
def test_filter_writes_a_tables_rows_as_json(run, tmp_path):
    (model := estimate(LINES, 2)).save(tmp_path / "model")
    arrow = peer("pyarrow")
    columns = {
        "m": arrow.array([[("body", b"a b")]], arrow.map_(arrow.string(), arrow.binary())),
        "x": [float("inf")],
        "seen": arrow.array([1], arrow.timestamp("ns")),
        "far": arrow.array([10**12], arrow.timestamp("s")),
    }
    peer("pyarrow.parquet").write_table(arrow.table(columns), tmp_path / "c")
    record = json.loads(run("filter", "model", "c", "--field", "m.body").stdout)
    assert record.pop("perplexity") == pytest.approx(model.perplexity(["a b"]))
    assert (record["m"], record["x"]) == ([["body", "YSBi"]], None)
    assert record["seen"] == "1970-01-01 00:00:00.000000001"
    assert model.evaluate(lutlm.Records(tmp_path / "c", "m.body")).tokens == 3


def test_replacing_a_field_keeps_another_that_is_infinite():
    line = '{"text": "a", "other": 1e999, "perplexity": 1}'
    written = Record("a", line, json.loads(line)).written({"perplexity": 2.0})
    assert json.loads(written) == {"text": "a", "other": float("inf"), "perplexity": 2}
