from collections import Counter

import numpy as np
import pytest

from lutlm.text import id_arrays
from lutlm.text.id_arrays import IdFile
from lutlm.training.config.options import Options
from lutlm.training.data import batches
from lutlm.training.data import corpus as data

END, UNKNOWN = 0, 1


def text(lengths):
    """Every word is distinct, so a test can tell where it went."""
    ids = np.arange(2, 2 + sum(lengths), dtype=np.int32)
    ids[np.cumsum(lengths) - 1] = END
    return ids


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(id_arrays, "IDS_PER_PART", 333)


def hold_out(ids):
    stored = IdFile()
    stored.append(ids)
    train, valid = batches.hold_out(stored, END)
    return train.read(), valid


def sentences(ids):
    return [tuple(part) for part in np.split(ids, batches.sentence_stops(ids, END))[:-1]]


@pytest.mark.parametrize("lengths", [[10] * 500, [7] * 150, [200] * 25, [4700] + [10] * 30])
def test_whole_sentences_are_held_out(lengths):
    ids = text(lengths)
    train, valid = hold_out(ids)
    assert sorted(sentences(train) + sentences(valid)) == sentences(ids)
    assert 0.02 < len(valid) / len(ids) < 0.2


def test_held_out_sentences_come_from_all_through_the_text():
    _, valid = hold_out(text([10] * 5000))
    assert np.histogram(valid[valid != END], 5, (0, 50_000))[0].min() > 300


def test_one_long_line_is_cut_and_no_word_is_lost():
    ids = text([5000])
    train, valid = hold_out(ids)
    assert (len(valid), train[-1], valid[-1]) == (250, END, END)
    assert [*train[:-1], *valid] == ids.tolist()


def test_nothing_is_held_out_of_a_tiny_text():
    assert hold_out(text([10] * 20))[1] is None


def test_shuffling_keeps_every_sentence():
    ids = text([1, 5, 2, 9, 3, 1, 4])
    shuffled = sentences(batches.shuffle_sentences(ids, END, np.random.default_rng(0)))
    assert shuffled != sentences(ids)
    assert sorted(shuffled) == sorted(sentences(ids))


@pytest.mark.parametrize("streams", [1, 4, 7, 40])
@pytest.mark.parametrize("arrange", [batches.as_streams, batches.as_sentence_streams])
def test_streams_hold_each_token_once_after_the_one_before_it(arrange, streams):
    ids = text([1, 5, 2, 9, 3, 1, 4])
    inputs, targets = arrange(ids, END, streams)
    real = targets != batches.PADDING
    wanted = Counter(zip([END, *ids[:-1]], ids, strict=True))
    assert Counter(zip(inputs[real], targets[real], strict=True)) == wanted
    if arrange is batches.as_sentence_streams:
        assert (inputs[0] == END).all()


def test_words_seen_once_stand_in_for_unknowns_at_the_good_turing_rate():
    ids = np.array([*range(2, 1002), *range(1002, 1502), *range(1002, 1502), END], np.int32)
    swaps = batches.UnknownSwaps.plan(np.bincount(ids), END, UNKNOWN, marks_unknowns=False)
    swapped = swaps.apply(ids, np.random.default_rng(0))
    assert swaps.expected_counts(np.bincount(ids))[UNKNOWN] == 500
    assert 450 < (swapped[:1000] == UNKNOWN).sum() < 550
    assert (swapped[1000:] == ids[1000:]).all()


def test_a_text_with_its_own_unknowns_is_left_alone():
    ids = np.array([2, 3, UNKNOWN, END], np.int32)
    swaps = batches.UnknownSwaps.plan(np.bincount(ids), END, UNKNOWN, marks_unknowns=True)
    assert not swaps.rare.any()


def test_an_epoch_in_rounds_has_the_whole_text_in_a_fresh_order(monkeypatch):
    monkeypatch.setattr(data, "ROUND_TOKENS", 3000)
    monkeypatch.setattr(data, "_BLOCK_TOKENS", 100)
    lines = [f"<unk> {number} " + "a " * (number % 9) for number in range(2000)]
    read = data.read_training_data(
        lines, ["a"], "word", Options("fast", "word", 0, None, None, False)
    )
    first, second = (list(read.rounds(0, epoch)) for epoch in (0, 1))
    assert list(map(len, first)) == read.round_sizes and max(read.round_sizes) <= 3000
    seen, wanted = sentences(np.concatenate(first)), sentences(read.train.read())
    assert len(set(wanted) - set(seen)) < len(first)  # a sentence is cut where two rounds meet
    assert np.ptp([ids[1] for ids in sentences(first[0]) if len(ids) > 2]) > 1500
    assert len(set(sentences(first[0])) & set(sentences(second[0]))) < 200
    assert np.array_equal(next(read.rounds(0, 1, first=3)), second[3])


def test_one_long_document_is_still_spread_over_the_streams():
    ids = text([10] * 100)
    ids[:-1][ids[:-1] == END] = batches.RUNS_ON
    assert batches.as_sentence_streams(ids, END, 10)[0].shape == (100, 10)
