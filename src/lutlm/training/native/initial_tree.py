"""The tree that training starts with, grown from small networks that are trained briefly."""

from __future__ import annotations

import dataclasses
import itertools
import time
from collections.abc import Iterator

import numpy as np

from lutlm.text.id_arrays import Ids
from lutlm.training.config.tree_recipe import TreeRecipe, fit_tree_recipe
from lutlm.training.data.corpus import TrainingData
from lutlm.training.group import Group
from lutlm.training.native.contexts import CountedContexts
from lutlm.training.native.learner import Learner, cut_evenly
from lutlm.training.native.network import Chains, Network
from lutlm.training.native.word_tree import WordTree

_MACHINES = 128
_ROUNDS = (0.3, 1.0)  # each one's fraction of the recipe's `tree_tokens`
_MOST_EPOCHS = 1.5
_TOKENS_PER_ROW = 150
_TOKENS_PER_STEP = 1 << 16


def sample_of(data: TrainingData, tokens: int, seed: int, draw: int) -> Iterator[Ids]:
    """So many tokens in a random order, which for each `draw` is not that of any epoch."""
    epochs = (data.rounds(seed, (draw + 1) << 32 | epoch) for epoch in itertools.count())
    for ids in itertools.chain.from_iterable(epochs):
        yield ids[:tokens]
        if (tokens := tokens - len(ids)) <= 0:
            return


def initial_tree(
    data: TrainingData,
    contexts: CountedContexts,
    recipe: TreeRecipe,
    seed: int,
    group: Group,
    threads: int,
    deadline: float,
) -> WordTree:
    """It stops early at `deadline`, a `time.monotonic` reading."""
    end, vocabulary_size = data.vocabulary.end, len(data.vocabulary.tokens)
    random = np.random.default_rng([seed, 4])
    tree = WordTree.at_random(contexts.token_counts, random, threads)
    for number, fraction in enumerate(_ROUNDS):
        tokens = int(fraction * min(recipe.tree_tokens, _MOST_EPOCHS * len(data.train))) + 1
        rows = 1 + tokens // _TOKENS_PER_ROW + min(vocabulary_size, 1000)
        # A single pass over new text has nothing to overfit, so it learns as a large corpus does.
        own = fit_tree_recipe("fast", {"machines": _MACHINES}, 1 << 30, vocabulary_size)
        own = dataclasses.replace(own, groups=recipe.groups)
        network = Network.blank(
            contexts.machine, Chains.of(contexts, tree, own.groups, rows), tree, _MACHINES
        )
        network.initialise(_MACHINES, random)
        learner, done = Learner(network, own, end, group, threads), 0
        for ids in sample_of(data, tokens, seed, number):
            for part in cut_evenly(ids, 1 + len(ids) // _TOKENS_PER_STEP, end):
                if group.leader_says(time.monotonic() > deadline):
                    return tree
                scales = 1 - done / tokens, 1 - (done + len(part)) / tokens
                learner.learn(part, [seed, 5, number, done], *scales)
                done += len(part)
        tree = learner.better_tree(sample_of(data, min(tokens, len(data.train)), seed, number))
    return tree
