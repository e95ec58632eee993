"""Holds a KenLM binary, as lutlm reads it, to the `kenlm` module."""

import numpy as np

import lutlm
from lutlm.adapters import kenlm
from tests.requirements import peer


def check_against_kenlm(path, lines, **options):
    theirs, ours = peer("kenlm").Model(str(path)), lutlm.load(path, **options)
    expected = [theirs.score(line) for line in lines]
    assert ours.score_batch(lines).tolist() == expected  # bit for bit
    assert list(map(ours.score, lines)) == expected
    adapter = kenlm.Model(ours)
    assert adapter.order == theirs.order
    for line in lines[:200]:
        for bos in True, False:
            assert list(adapter.full_scores(line, bos)) == list(theirs.full_scores(line, bos))
    return theirs, ours


def check_distribution(theirs, ours, prefix, words):
    probabilities, state = ours.distribution(ours.state_after(prefix)), ours.state_after(prefix)
    expected = [list(theirs.full_scores(f"{prefix} {word}", eos=False))[-1][0] for word in words]
    found = np.log10(probabilities[list(map(ours.vocabulary.index, words))])
    np.testing.assert_allclose(found, expected, atol=1e-9)
    np.testing.assert_allclose([ours.step(state, word)[0] for word in words], expected, atol=1e-9)
