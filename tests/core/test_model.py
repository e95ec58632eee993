"""What `LanguageModel` derives from its three operations, on a model small enough to do by hand."""

import math
import pickle
from collections import Counter

import numpy as np
import pytest

from lutlm import LanguageModel, LutlmError
from lutlm.support.arrays import highest
from lutlm.text.tokenizing.tokenizers import WordTokenizer
from lutlm.text.vocabulary import Vocabulary
from tests.builders.ngrams import estimate


class Bigram(LanguageModel):
    kind = "bigram"
    # Row: the previous token, with `</s>` as the start. Column: the next.
    table = np.array(
        [[0.1, 0.1, 0.8, 0.0], [0.25, 0.25, 0.25, 0.25], [0.2, 0.1, 0.2, 0.5], [1.0, 0.0, 0.0, 0.0]]
    )

    def __init__(self):
        super().__init__(Vocabulary(WordTokenizer(), ("</s>", "<unk>", "a", "b")))

    def start(self):
        return 0

    def step(self, state, token):
        following = self._vocabulary.ids.get(token, 1)
        probability = self.table[state, following]
        return math.log10(probability) if probability else -math.inf, following

    def distribution(self, state):
        return self.table[state]

    _details = _to_contents = _from_contents = None


MODEL = Bigram()


@pytest.mark.parametrize(
    ("line", "probability"),
    [("", 0.1), ("a b", 0.4), (b"a\n", 0.16), ("x", 0.025), ("a </s> <s> a b", 0.16 * 0.4)],
)
def test_score_runs_from_start_through_end(line, probability):
    assert MODEL.score(line) == pytest.approx(math.log10(probability))


def test_an_impossible_line_scores_minus_infinity():
    assert MODEL.score("b") == -math.inf
    assert MODEL.perplexity(["b"]) == math.inf


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_score_batch_answers_every_line_in_order(threads):
    lines = ["a b", "", "x", "a"] * 2
    assert MODEL.score_batch(iter(lines), threads).tolist() == [MODEL.score(line) for line in lines]
    assert MODEL.score_batch([], threads).shape == (0,)


def test_perplexity_counts_ends_and_unknowns_and_skips_blank_lines(tmp_path):
    (tmp_path / "text").write_text("a b\n\nx\n")
    for text in (["a b", "", "x"], tmp_path / "text"):
        result = MODEL.evaluate(text)
        assert (result.tokens, result.unknown) == (5, 1)
        assert MODEL.perplexity(text) == pytest.approx((0.4 * 0.025) ** (-1 / 5))
        kept = MODEL.perplexity(text, keep_empty_lines=True)
        assert kept == pytest.approx((0.4 * 0.1 * 0.025) ** (-1 / 6))


def test_top_lists_the_likeliest_first():
    assert MODEL.top(MODEL.state_after("a"), 2) == [("b", 0.5), ("</s>", 0.2)]
    assert len(MODEL.top(MODEL.start(), 99)) == 4


def test_samples_come_as_often_as_they_score():
    random = np.random.default_rng(0)
    counts = Counter(MODEL.sample(random) for _ in range(4000))
    for line in ("a b", "a", "", "b"):
        # Four standard deviations at most.
        assert counts[line] / 4000 == pytest.approx(10 ** MODEL.score(line), abs=0.032)


def test_sampling_options():
    assert MODEL.sample(seed=3) == MODEL.sample(seed=3)
    assert MODEL.sample(0, temperature=0.001) == "a b"
    assert MODEL.sample(0, temperature=0.001, max_tokens=1) == "a"
    assert MODEL.sample(0, prefix="a a b") == "a a b"


@pytest.mark.parametrize("call", [MODEL.score_batch, MODEL.perplexity])
def test_one_string_is_not_read_as_lines_of_one_letter(call):
    with pytest.raises(TypeError, match=r"pass \[line\]"):
        call("a b")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MODEL.perplexity([" "]), "empty"),
        (lambda: MODEL.score_batch(["a"], threads=0), "threads"),
        (lambda: MODEL.sample(temperature=0), "temperature"),
        (lambda: MODEL.sample(-1), "seed"),
        (lambda: MODEL.top(0, -1), "number of tokens"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(LutlmError, match=message):
        call()


def test_the_vocabulary_is_a_tuple_that_needs_no_search():
    vocabulary = estimate(["a b", "b"], 1).vocabulary
    assert isinstance(vocabulary, tuple) and vocabulary == ("</s>", "<unk>", "b", "a")
    assert ("a" in vocabulary, "c" in vocabulary, [] in vocabulary) == (True, False, False)
    assert vocabulary.index("a") == 3 and type(pickle.loads(pickle.dumps(vocabulary))) is tuple


def test_the_highest_values_are_those_of_a_stable_sort():
    values = np.random.default_rng(0).integers(9, size=60).astype(float)
    for count in range(63):
        assert (
            highest(values, count).tolist() == np.argsort(-values, kind="stable")[:count].tolist()
        )
