"""Made-up acoustic scores, in which some letters are misheard."""

import numpy as np

LETTERS = sorted(set("kalominupera" + "sito"))


def emissions(frames, labels, seed, misheard=0.15):
    """A frame for each of `frames` and a blank after it. The blank's label is ""."""
    random = np.random.default_rng(seed)
    logits = random.normal(size=(2 * len(frames), len(labels)))
    logits[1::2, labels.index("")] += 12
    for at, label in enumerate(frames):
        logits[2 * at, labels.index(label)] += 7
        if label.isalpha() and random.random() < misheard:
            logits[2 * at, random.integers(2, len(labels))] = logits[2 * at].max() + 0.5
    return (logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)).astype(np.float32)
