"""A model made as cc_net's are gives the perplexities of datatrove's own KenLM step."""

import json
import pickle

import pytest
from typer.testing import CliRunner

import lutlm
from lutlm.cli.commands import app
from tests.builders.raw_text import raw_lines
from tests.formats.kenlm.making import FILES
from tests.requirements import peer

MODEL, PIECES = FILES / "ccnet.arpa.bin", FILES / "ccnet.sp.model"
LINES = raw_lines(40, seed=5)
DOCUMENTS = [
    *LINES[:10],
    "\n".join(LINES),
    "\r\n \n".join(LINES[:3]) + "\n",
    "In 1,024.5 YEARS\nthe otter—“Zoë”…\tsees 水 and ％，。",
    "3\n4 x\u00a0y \x07",
    " ",
]


@pytest.fixture(scope="module")
def expected():
    step = peer("datatrove.utils.perplexity").KenlmModel("wikipedia", "en")
    step._model = peer("kenlm").Model(str(MODEL))
    step.tokenizer._model = peer("sentencepiece").SentencePieceProcessor(str(PIECES))
    return pytest.approx(list(map(step.get_perplexity, DOCUMENTS)), abs=0.0501)  # it rounds


def test_in_python(expected):
    model = lutlm.load(MODEL, tokenizer=PIECES, fold="ccnet")
    assert lutlm.tasks.document_perplexities(model, DOCUMENTS).tolist() == expected
    twin = pickle.loads(pickle.dumps(model))
    assert lutlm.tasks.document_perplexities(twin, DOCUMENTS).tolist() == expected


def test_by_the_commands(expected, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout

    corpus, options = tmp_path / "crawl.jsonl", ("--tokenizer", PIECES, "--fold", "ccnet")
    corpus.write_text("".join(json.dumps({"text": text}) + "\n" for text in DOCUMENTS))
    run("convert", MODEL, tmp_path / "en.lutlm", *options)
    for output in (
        run("filter", MODEL, corpus, *options),
        run("filter", tmp_path / "en.lutlm", corpus),
    ):
        assert [json.loads(line)["perplexity"] for line in output.split("\n")[:-1]] == expected


def test_as_a_step(expected):
    batch = [peer("datatrove.data").Document(text, "id") for text in DOCUMENTS]
    adapter = peer("lutlm.adapters.datatrove")
    adapter.PerplexityFilter(MODEL, tokenizer=PIECES.as_uri(), fold="ccnet").filter_batch(batch)
    assert [each.metadata["perplexity"] for each in batch] == expected


def test_without_its_tokenizer_it_says_so():
    with pytest.warns(lutlm.LutlmWarning, match="subword pieces.*give its tokenizer"):
        lutlm.load(MODEL)
    lutlm.load(MODEL, unit="word")
