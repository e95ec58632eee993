import re
from collections import Counter

import numpy as np
import pytest

import lutlm
from lutlm.automata import Automaton
from tests.builders.assemblies import random_model
from tests.builders.ngrams import estimate, hugging_face_tokenizer, zipf_lines
from tests.builders.raw_text import raw_lines
from tests.builders.trees import random_tree_model
from tests.training.native.running import train

pytestmark = pytest.mark.filterwarnings("ignore:.*discounts")
LINES = raw_lines(600)
MAKERS = {
    "word": lambda: estimate(LINES, 4),
    "text": lambda: train(LINES, unit="text"),
    "folded": lambda: estimate(LINES, 4, "text", fold="lower,accents"),
    "char": lambda: estimate(LINES, 12, "char"),
    "subword": lambda: train(LINES, unit="subword"),
    "small pieces": lambda: estimate(LINES, 10, "subword", vocabulary_size=50),
    "hugging face": lambda: estimate(LINES, 12, tokenizer=hugging_face_tokenizer()),
    "mixture": lambda: train(LINES, unit="text", ngram=3),
    "personal": lambda: lutlm.personalise(estimate(LINES, 4, "text"), ["zebra"], LINES[:9]),
}


@pytest.fixture(scope="module", params=MAKERS)
def model(request):
    return MAKERS[request.param]()


def words(model, text, count=3):
    return [word for word, _ in model.complete(text, count)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("Thank you ver", "very"),
        ("Thank you very ", "much"),
        ("Thank you very much", "much"),
        ("Thank you very much,", "Anna"),
        ("Thank you very much, Mc", "McBride"),
        ("", "The"),
        ("Tha", "Thank"),
        ("The otter sees Anna. ", "The"),
        ("Is the heron\nTha", "Thank"),
        ("Anna said, «th", "the"),
        ("The otter doesn'", "doesn't"),
        ("The otter doesn\u2019", "doesn\u2019t"),
        ("THE OYS", "OYSTER"),
        ("The water-", "water-vole"),
        ("The caf", "café"),
        ("The otter sees Anna. " * 50 + "Thank you v", "very"),
    ],
    ids=lambda each: each[-25:],
)
def test_it_finishes_a_word_or_offers_the_next(model, text, word):
    assert words(model, text)[0] == word


@pytest.mark.slow
def test_it_offers_only_whole_words_each_once_and_in_order(model):
    for line in raw_lines(3, seed=1):
        for stop in range(len(line)):
            found = model.complete(line[:stop], 6)
            typed = re.search(r"(\w[\w'-]*)?$", line[:stop])[0]
            offered, shares = [word for word, _ in found], [share for _, share in found]
            assert len(set(offered)) == len(offered) > 0
            assert all(re.fullmatch(r"\w+(['-]\w+)*", w) and w.startswith(typed) for w in offered)
            assert shares == sorted(shares, reverse=True) and sum(shares) <= 1 + 1e-6
    assert all(word[0].isupper() for word in words(model, "Thank you! ", 8))


@pytest.mark.slow
@pytest.mark.parametrize(
    "text", [" ", "\n", "<unk>", "<", "a" * 5000, "😀", "\ud800", "!" * 999, b"\xff"], ids=len
)
def test_odd_text_gets_no_marker(model, text):
    assert not {"<unk>", "</s>", "unk", ""} & set(words(model, text, 50))
    assert model.complete(text, 0) == []


@pytest.mark.parametrize("make", [train, lambda lines: estimate(lines, 3)])
def test_it_agrees_with_the_whole_distribution(make, kernel):
    model, lines = (
        make(zipf_lines(300)) if kernel != "numpy" else estimate(zipf_lines(300), 3),
        zipf_lines(9, 1),
    )
    for *before, last in (line.split() for line in lines if " " in line):
        shares = model.distribution(model.state_after(" ".join(before)))
        for typed in "", last[:1], last[:3]:
            pairs = zip(model.vocabulary, shares, strict=True)
            matching = [share for word, share in pairs if word.startswith(typed) and word[0] != "<"]
            found = [share for _, share in model.complete(" ".join([*before, typed]), 4)]
            assert found == pytest.approx(sorted(matching, reverse=True)[:4])


def test_tokens_that_are_one_word_add_up():
    counts = Counter({"said": 1, "said,": 2, "said.": 2, "sat": 4, "«sad": 9, "Sam": 1})
    arcs = [(0, "he", 1, 1.0), *((1, word, 2, count / 19) for word, count in counts.items())]
    model = Automaton(arcs, {2: 1.0})
    expected = [("said", pytest.approx(5 / 19)), ("sat", pytest.approx(4 / 19))]
    assert model.complete("He sa", 2) == expected
    assert (words(model, "he «s", 1), words(model, "he S", 1)) == (["sad"], ["Sam"])
    assert model.complete("she ") == []


def test_the_probability_of_a_word_of_characters_is_that_of_it_and_then_a_break():
    arcs = [(0, "a", 1, 1.0), (1, "b", 1, 0.5), (1, " ", 0, 0.2), (1, ",", 0, 0.1)]
    found = Automaton(arcs, {1: 0.2}, unit="char").complete("a ab", 3)
    assert dict(found) == pytest.approx({"ab": 0.2 / 4, "abb": 0.2 / 8, "abbb": 0.2 / 16})


def test_case_and_accents_are_put_back():
    model = estimate(LINES, 3, "text", fold="lower,accents")
    assert (words(model, "Anna sees zo", 1), words(model, "THE CA", 1)) == (["zoë"], ["CAFÉ"])
    assert (words(model, "The cafe", 1), words(model, "much, ", 1)) == (["café"], ["Anna"])
    turkish = estimate(["iki \u0131ş\u0131k aç\u0131k"] * 3, 2)
    assert (words(turkish, "", 1), words(turkish, "I", 1)) == (["İki"], ["Iş\u0131k"])


def test_a_typed_accent_rules_out_words_without_it():
    model = estimate(["un côté, un coton"] * 3, 2, "text", fold="accents")
    assert (words(model, "un cô"), words(model, "un co\u0302")) == (["côté"], ["co\u0302té"])


def test_pieces_after_closing_punctuation_start_a_new_word():
    model = estimate(["the oxen) go", "(ox)en) go"] * 5 + ["(ox) go"], 4, "char", fold="upper")
    assert (words(model, "(ox)", 1), words(model, "go (", 1)) == (["go"], ["ox"])


def test_a_recognisers_markers_are_no_words():
    assert sorted(words(estimate(["a <sil> [noise] b"], 2), "a [")) == ["a", "b"]


def test_a_model_of_single_sentences_starts_afresh_after_one():
    model = estimate(["We go home.", "We go on and on and on and on."] * 50, 3, "text")
    assert model.complete("We go home. ") == model.complete("")


@pytest.mark.parametrize("size", [1, 7, 60, 300])
def test_the_tree_ranks_some_tokens_as_its_distribution_does(size, kernel):
    model, random = random_tree_model(0, 300, loudness=1), np.random.default_rng(size)
    state, among = model.start(), random.permutation(300)[:size].astype(np.int32)
    shares = model.distribution(state)
    found = model._ranker(state)(5, among, 0)
    assert [share for _, share in found] == pytest.approx(np.sort(shares[among])[::-1][:5])
    assert all(token in among and shares[token] == pytest.approx(p) for token, p in found)
    assert model._ranker(state)(5, among, found[0][1])[0] == found[0]


@pytest.mark.parametrize("make", [random_model, random_tree_model])
@pytest.mark.parametrize("length", [0, 1, 30])
def test_reading_tokens_is_stepping_through_them(make, length, kernel):
    model, ids = make(1), np.random.default_rng(0).integers(70, size=length, dtype=np.int32)
    assert model._read(model.start(), ids) == model._score_from(model.start(), ids)[1]


@pytest.mark.slow
def test_the_command_prints_words_and_probabilities(run, tmp_path):
    (model := estimate(LINES, 3, "text")).save(tmp_path / "model")
    expected = "".join(f"{word}\t{share:.6g}\n" for word, share in model.complete("The he", 2))
    assert run("complete", "model", "The he", "-n", 2).stdout == expected
