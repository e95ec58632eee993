from collections import Counter

import numpy as np
import pytest

from lutlm.support import extension
from lutlm.training.config.options import Options
from lutlm.training.data.corpus import read_training_data
from lutlm.training.native.contexts import choose_contexts, count_contexts
from lutlm.training.native.word_tree import WordTree
from tests.builders.ngrams import zipf_lines
from tests.builders.trees import runs_of


@pytest.fixture(scope="module")
def data():
    lines = ["<unk>", *zipf_lines(1500, words=20)]  # with that, no word is swapped for it
    return read_training_data(lines, ["a"], "word", Options("fast", "word", 0, None, None, False))


def counts_by_hand(data, longest):
    ids = [0, *data.train.read().tolist()]
    runs = (tuple(ids[a : a + n]) for n in range(2, longest + 1) for a in range(len(ids) - n + 1))
    return Counter(run for run in runs if 0 not in run[1:])


@pytest.mark.parametrize(("rows", "longest"), [(60, 2), (300, 3), (900, 5), (10**6, 4)])
def test_the_commonest_runs_are_kept_with_their_true_counts(data, rows, longest):
    found, wanted = choose_contexts(data, rows, longest), counts_by_hand(data, longest)
    tokens = found.machine.tokens
    kept = dict(zip(runs_of(found.machine)[tokens:], found.counts[tokens:], strict=True))
    assert kept and kept == {run: wanted[run] for run in kept}
    assert max((n for run, n in wanted.items() if run not in kept), default=0) <= min(kept.values())
    possible = (data.counts > 0).sum() + sum(count >= 3 for count in wanted.values())
    assert found.most_useful(rows).sum() == min(rows, possible)
    np.testing.assert_allclose(count_contexts(data, found.machine).counts, found.counts, atol=0.11)


def test_a_full_table_forgets_only_rare_runs():
    ids = np.random.default_rng(0).integers(1, 500, 20_000, np.int32)
    ids[::10], ids[1::10] = 7, 8
    none = np.zeros(0, np.int32)
    counter = extension.core.RunCounter(
        extension.core.Contexts(500, none, none), np.ones(500, np.uint8), 1, 0, 8
    )
    counter.add(ids)
    assert counter.seen_at_least(100).tolist() == [7, 8, ((ids[:-1] == 7) & (ids[1:] == 8)).sum()]


def test_a_tree_parts_clusters_first_and_is_the_same_on_any_threads():
    random = np.random.default_rng(0)
    clusters = np.arange(400) % 4
    centres = np.array([[9, 3], [9, -3], [-9, 3], [-9, -3]]).repeat(8, 1)
    features, counts = centres[clusters] + random.normal(size=(400, 16)), random.uniform(1, 2, 400)
    tree = WordTree.grown(features, counts, 0.3, threads=1)
    assert len(set(zip(tree.cut(4), clusters, strict=True))) == 4
    assert np.array_equal(tree.children, WordTree.grown(features, counts, 0.3, threads=3).children)
    assert (np.diff(tree.taken.sum(1)) <= 1e-3).all()
    assert (tree.taken.min(1) / tree.taken.sum(1))[:40].min() >= 0.3


def test_equal_features_and_wild_counts_still_give_a_shallow_tree():
    tree = WordTree.grown(np.zeros((3000, 16)), np.geomspace(1e12, 0.1, 3000), 0.2, threads=1)
    assert tree.taken.sum() / tree.counts.sum() < 12
