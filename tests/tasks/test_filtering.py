import base64
import dataclasses
import json
import math
import random

import numpy as np
import pytest

import lutlm
from lutlm.automata import Automaton
from lutlm.tasks import document_perplexities
from lutlm.tasks.scorer import Scorer
from tests.builders.ngrams import estimate
from tests.builders.raw_text import raw_lines
from tests.requirements import peer
from tests.training.native.running import train

pytestmark = pytest.mark.filterwarnings("ignore:.*unknown to the model")
CLEAN = [" ".join(raw_lines(4, seed)) for seed in range(1, 11)]


@pytest.fixture(scope="module", params=["word", "text", "subword", "char"])
def model(request):
    chance = random.Random(0)
    rare = ["The " + "".join(chance.choices(["ot", "ter", "her", "on"], k=5)) for _ in range(300)]
    return train(raw_lines(600) + rare, unit=request.param)


@pytest.mark.slow
def test_junk_is_more_perplexing_than_clean_text(model):
    junk = [
        "Всё смешалось в доме, и никто не знал почему",
        "这是一个完全不同的句子",
        "<unk> <unk> <unk>",
        "qzx vkkw jjjq xqzv wwkq",
        base64.b64encode(CLEAN[0].encode()).decode(),
    ]
    assert min(document_perplexities(model, junk)) > 3 * max(document_perplexities(model, CLEAN))


def test_text_that_is_all_known_keeps_its_plain_perplexity(model):
    line = "Thank you very much, Anna! The otter sees Anna."
    assert document_perplexities(model, [line])[0] == pytest.approx(model.perplexity([line]))


def test_an_unknown_word_pays_for_its_spelling_and_counts_by_its_length(tmp_path):
    train(raw_lines(100)).save(tmp_path / "model")
    model, word = lutlm.load(tmp_path / "model"), "unheard"
    total = model.score(f"The {word}") + model._vocabulary.speller.log10_probs([word])[0]
    for each in model, lutlm.mix([estimate(raw_lines(100), 2), model], weights=[1e-99, 1]):
        found = document_perplexities(each, [f"The {word}", f"The\xa0{word}"], threads=2)
        assert found == pytest.approx([10 ** (-total / (2 + 8 / 4))] * 2)
    assert model.score(f"The {word}") == model.score("The <unk>")


def test_a_written_unknown_is_free_only_where_training_had_them():
    prepared = train([*raw_lines(100), "The <unk>"])
    assert document_perplexities(prepared, ["The <unk>"]) == pytest.approx(
        prepared.perplexity(["The <unk>"])
    )


@pytest.mark.slow
def test_filter_leaves_out_a_folders_binary_file(run, tmp_path):
    estimate(["a"], 2).save(tmp_path / "model")
    (tmp_path / "text").write_text("a")
    result = run("filter", "model", ".")
    assert result.stdout.endswith("\ta\n") and "model is not text" in result.stderr


def test_subwords_cover_every_character_where_there_is_room():
    roomy, tight = (estimate(raw_lines(200), 2, "subword", vocabulary_size=n) for n in (None, 70))
    tokenizer = roomy._vocabulary.tokenizer
    assert tokenizer.join(tokenizer.split("The 水 😀")) == "The 水 😀"
    assert (roomy.evaluate(["水"]).unknown, tight.evaluate(["水"]).unknown) == (0, 1)
    assert Scorer(roomy).measure([["The 水"]], True).unknown_share[0] >= 0.5


def test_the_shares_are_as_counted_by_hand():
    documents = [["a a a a a"], ["a b c", "x a b c"], ["p q r s t u"], ["p q r p q r"], [""], ["a"]]
    found = Scorer(estimate(["a b c"], 2)).measure(documents, True)
    assert found.unknown_share == pytest.approx([0, 1 / 7, 1, 1, 0, 0])
    assert found.repeated_share == pytest.approx([4 / 5, 3 / 7, 0, 1 / 2, 0, 0])


@pytest.mark.slow
def test_filter_reports_and_bounds_the_shares(run, tmp_path):
    estimate(["a a b c"], 2).save(tmp_path / "model")
    text = b"a a a a a\na b c\nx y c\nc b a"
    assert run("filter", "model", "--shares", stdin=text).stdout.split("\t")[1:3] == ["0", "0.8"]
    record = json.loads(run("filter", "model", "--shares", stdin=b'{"text": "a x"}').stdout)
    assert (record["unknown_share"], record["repeated_share"]) == (0.5, 0)
    bounds = "--max-unknown", 0.5, "--max-repeated", 0.5
    assert run("filter", "model", *bounds, stdin=text).stdout == "a b c\nc b a\n"
    assert run("filter", "model", *bounds, "--percentile", 25, stdin=text).stdout == "a b c\n"
    assert "from 0 to 1" in run("filter", "model", "--max-unknown", 30).stderr


def test_the_datatrove_step_agrees(model):
    document = peer("datatrove.data").Document
    from lutlm.adapters.datatrove import PerplexityFilter

    docs = [document(text, "") for text in ("The otter sees Quux.", "the otter " * 40)]
    assert PerplexityFilter(model, max_repeated=0.8).filter_batch(docs) == [
        True,
        (False, "repeated_tokens"),
    ]
    expected = document_perplexities(model, [doc.text for doc in docs])
    assert [doc.metadata["perplexity"] for doc in docs] == pytest.approx(expected)


def test_evaluate_by_hand():
    model = Automaton([(0, "a", 0, 0.5), (0, "<unk>", 0, 0.25)], {0: 0.25})
    assert dataclasses.astuple(model.evaluate(["a"])) == (pytest.approx(math.log10(1 / 8)), 2, 0)
    for each in model, lutlm.rnn.encode(model, "minsky"):
        result = each.evaluate(["a é a", "a"])
        assert result.perplexity_without_unknown == pytest.approx(2 ** (7 / 5))
        assert result.bits_per_byte == pytest.approx((9 + 1 + 16 + 1) / 9)


def test_the_figure_without_unknown_words_is_kenlms(tmp_path):
    lutlm.formats.write(model := estimate(raw_lines(50), 3), tmp_path / "m.arpa")
    theirs, lines = peer("kenlm").Model(str(tmp_path / "m.arpa")), raw_lines(50, seed=1)
    known = [score for line in lines for score, _, oov in theirs.full_scores(line) if not oov]
    result = model.evaluate(lines, threads=2)
    assert result.unknown > 3
    assert result.perplexity_without_unknown == pytest.approx(10 ** -np.mean(known))


def test_a_carried_state_gives_the_same_figures_as_stepping():
    model = train(raw_lines(100), carry_state=True)
    documents = [["The zzz sees", "Is yyy"], ["xxx"], ["Thank you", "www www"]]
    known = 0.0
    for document in documents:
        state = model.start()
        for token in " </s> ".join([*document, ""]).split():
            score, state = model.step(state, token)
            known += score * (token in model.vocabulary)
    result = model.evaluate([line for document in documents for line in (*document, "")])
    assert (result._sums.known_log10_prob, result.unknown) == (pytest.approx(known), 5)
    assert result._sums.bytes == sum(len(line) + 1 for document in documents for line in document)
    assert math.isfinite(result.bits_per_byte)
