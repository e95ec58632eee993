"""Commands as scripts use them: on folders, with redirected or closed streams."""

import json
import os
import shutil
import sys
import warnings
from pathlib import Path

import pytest

from lutlm.cli.main import main
from tests.paths import WORKFLOWS

TEXT = (WORKFLOWS / "17-corpus.txt").read_text()


@pytest.fixture
def call(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, and gives its status, output and messages."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(WORKFLOWS / "17-model.arpa", "m.arpa")
    shutil.copy(WORKFLOWS / "17-good.tsv", "nbest")
    os.mkdir("dir")
    Path("dir/text").write_text(TEXT)

    def call_command(command, **streams):
        status = 0
        with warnings.catch_warnings(), monkeypatch.context() as patch:
            warnings.simplefilter("always", UserWarning)
            for name, value in {"argv": ["lutlm", *command.split()], **streams}.items():
                patch.setattr(sys, name, value)
            try:
                main()
            except SystemExit as stop:
                status = stop.code
            if streams.get("stderr", "") is None:
                sys.stderr.close()
        return status, *capsys.readouterr()

    return call_command


@pytest.mark.slow
@pytest.mark.parametrize("link", [None, os.link, os.symlink])
@pytest.mark.parametrize(
    "command",
    [
        "ngram in.lm -o @.lm",
        "ngram . -o @.lm",
        "train dir --valid in.lutlm -o @.lutlm",
        "report m.arpa --text in.html -o @.html",
        "rescore m.arpa nbest --tune nbest in.txt -o @.txt",
        "mix m.arpa m.arpa --tune in.lutlm -o @.lutlm",
        "learn in.fst.txt -o @.fst.txt",
        "layer --words in.layer -o @.layer",
        "convert m.arpa @.arpa --valid in.arpa",
        "automaton intersect m.arpa in.lutlm -o @.lutlm",
    ],
)
def test_no_command_replaces_what_it_reads(command, link, call):
    suffix = command.partition("@")[2].split()[0]
    (given := Path(f"in{suffix}")).write_text(TEXT)
    if link:
        link(given, f"out{suffix}")
    status, _, messages = call(command.replace("@", "out" if link else "in"))
    assert status == 1 and "one of the inputs" in messages
    assert given.read_text() == TEXT


def test_standard_input_is_an_input_too(call):
    with open(shutil.copy("dir/text", "c.lm")) as stream:
        assert "one of the inputs" in call("ngram - -o c.lm", stdin=stream)[2]


@pytest.mark.parametrize("name", ["m.arpa", "g.fst.txt", "m.lutlm"])
def test_a_second_run_does_not_learn_from_the_firsts_output(name, call):
    call(f"ngram dir --order 2 -o dir/{name}")
    first = Path("dir", name).read_bytes()
    status, _, messages = call(f"ngram dir --order 2 -o dir/{name}")
    assert not status and f"{name} is written by this command" in messages
    assert Path("dir", name).read_bytes() == first


def test_a_model_may_be_converted_in_its_place(call):
    assert not call("convert m.arpa m.arpa")[0]


@pytest.mark.parametrize("command", ["filter", "score"])
def test_redirected_output_is_never_read(command, call):
    expected = call(f"{command} m.arpa dir")[1]
    with open("dir/z", "w") as stream:
        print("earlier", file=stream, flush=True)
        assert "z is written by this command" in call(f"{command} m.arpa dir", stdout=stream)[2]
        assert "one of the inputs" in call(f"{command} m.arpa dir/z", stdout=stream)[2]
    assert Path("dir/z").read_text() == f"earlier\n{expected}"


def test_filter_replaces_a_field_and_leaves_the_others_as_they_are_spelt(call):
    others = '"text":"the cat"', '"a" : 1e999', '"b":[1.50,{"perplexity":"\\u00e9}"}]'
    Path("c").write_text(f' {{"perplexity":1, {",".join(others)} ,"perplexit\\u0079" : {{}} }} ')
    kept, _, added = call("filter m.arpa c")[1].rpartition(', "perplexity": ')
    assert kept == "{" + ", ".join(others) and float(added.removesuffix("}\n")) > 1


@pytest.mark.parametrize("encoding", ["cp1251", "gbk"])
def test_filter_gives_legacy_text_rightly_or_not_at_all(encoding, call):
    path = shutil.copy(WORKFLOWS / f"21-{encoding}.jsonl", "c")
    status, output, messages = call("filter m.arpa c")
    assert (status, output) == (1, "") and "--encoding" in messages
    found = call(f"filter m.arpa c --encoding {encoding}")[1].splitlines()
    expected = Path(path).read_text(encoding).splitlines()
    assert [json.loads(x)["text"] for x in found] == [json.loads(x)["text"] for x in expected]


def test_filter_gives_every_shard_of_a_folder_and_nothing_else(call):
    shutil.copytree(WORKFLOWS / "22-zstd-shard", "dir", dirs_exist_ok=True)
    shutil.copy("dir/a.jsonl", "dir/part-0")
    others = {"b.json": '[{"n": 1}]', "b_stats.json": '{\n"n": 1\n}', "notes.md": "# Notes"}
    for name, text in others.items():
        Path("dir", name).write_text(text)
    status, output, messages = call("filter m.arpa dir")
    records = 4 * Path("dir/a.jsonl").read_text().count("\n")
    assert not status and len(list(map(json.loads, output.splitlines()))) == records
    assert all(f"{name} is not records" in messages for name in (*others, "text"))


def test_closed_streams(call):
    Path("c").write_text('{"text": "the cat"}\nbad\n')
    assert call("filter m.arpa c", stderr=None)[1] == call("filter m.arpa c")[1]
    assert "Standard input is closed" in call("score m.arpa", stdin=None)[2]
    assert "Standard output is closed" in call("score m.arpa c", stdout=None)[0]


@pytest.mark.parametrize("command", ["score m.arpa", "filter m.arpa", "train -o t"])
def test_too_many_threads_are_refused(command, call):
    assert "up to 4,096" in call(f"{command} dir --threads {10**19}")[2]


def test_a_record_that_is_nested_past_any_use_is_left_out(call):
    deep = '{"text": "a", "perplexity": 1, "x": ' + "[" * 200_000 + "]" * 200_000 + "}"
    Path("c").write_text(f'{deep}\n{{"text": "the cat"}}')
    _, output, messages = call("filter m.arpa c")
    assert output.count("\n") == 1 and "line 1: it is nested over 200 deep" in messages


def test_filter_keeps_text_beside_json_that_has_none(call):
    expected = call("filter m.arpa dir")[1]
    Path("dir/meta.jsonl").write_text('{"id": 1}')
    status, output, messages = call("filter m.arpa dir")
    assert (bool(status), output) == (False, expected) and "meta.jsonl is not records" in messages


def test_a_symbol_table_is_not_learnt(call):
    call("ngram dir --order 2 -o first.arpa")
    call("ngram dir --order 2 -o dir/m.fst.txt")
    assert "m.syms is a model's symbol table" in call("ngram dir --order 2 -o second.arpa")[2]
    assert Path("first.arpa").read_bytes() == Path("second.arpa").read_bytes()


@pytest.mark.parametrize("command", ["score", "perplexity", "filter"])
def test_a_model_in_a_legacy_encoding_is_pointed_out(command, call):
    Path("ru").write_text("кот сидит на окне\nпёс спит\n" * 200, "cp1251")
    call("ngram ru --encoding cp1251 --order 2 -o ru.arpa")
    assert not call(f"{command} ru.arpa ru --encoding cp1251")[2]
    Path("ru.arpa").write_text(Path("ru.arpa").read_text("utf-8"), "cp1251")
    messages = call(f"{command} ru.arpa ru --encoding cp1251")[2]
    assert "model's file to UTF-8 with iconv" in messages and "--encoding" not in messages
    assert messages.count("unknown to the model") == 1


@pytest.mark.slow
@pytest.mark.parametrize("command", ["score", "perplexity", "filter", "rescore"])
def test_a_model_of_characters_is_opened_with_its_unit(command, call):
    call("ngram dir --unit char --order 2 -o c.lutlm")
    call("convert c.lutlm c.arpa")
    file = "nbest" if command == "rescore" else "dir"
    assert call(f"{command} c.arpa {file}")[2].count("unknown to the model") == 1
    found, expected = (call(f"{command} {x} {file}") for x in ("c.arpa --unit char", "c.lutlm"))
    assert "unknown to" not in found[2] and found[1][:16] == expected[1][:16]
