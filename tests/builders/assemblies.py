"""Random assemblies, awkward files, and a small language whose true perplexity is known."""

import dataclasses
import json
import math

import numpy as np
import pytest

from lutlm.assembly.compiled.program import Program
from lutlm.assembly.compiled.stages import (
    Codebook,
    Direct,
    Gating,
    OutputTree,
    Quantiser,
    RowLookup,
    SparseSum,
    Table,
    Total,
    WireSum,
)
from lutlm.assembly.language_model import AssemblyModel
from lutlm.text.tokenizing.tokenizers import WordTokenizer
from lutlm.text.vocabulary import Vocabulary
from tests.paths import CASES


def cases_of(kind):
    cases = json.loads((CASES / "expected.json").read_text())
    return [pytest.param(case, id=case["file"]) for case in cases if case["kind"] == kind]


def random_vocabulary(size):
    # Lengths on both sides of the eight bytes that the native index reads at once.
    words = [f"w{number}" + "é" * (number % 9) for number in range(size - 2)]
    return Vocabulary(WordTokenizer(), ("</s>", "<unk>", *words))


def random_assembly(seed, tokens=70, layers=None, highest_level=None, logit_scale=1.0):
    """Unlike a trained model in every way that the format allows: several layers, full-range
    weights and levels, sums that saturate, and an uneven tree of any depth."""
    random = np.random.default_rng(seed)

    def whole(dtype, low, high, *shape):
        return random.integers(low, high, shape, endpoint=True).astype(dtype)

    def row_lookup(name, width):
        embedding = whole(np.int8, -128, 127, tokens, 5), whole(np.int16, 0, 32767, tokens)
        projection = whole(np.int8, -128, 127, width, 5), whole(np.int16, 0, 32767, width)
        return RowLookup(name, *embedding, *projection, 32, whole(np.int16, -500, 500, width))

    layers = layers or int(random.integers(1, 3))
    highest_level = highest_level or int(random.choice([14, 127]))
    width = 64 * int(random.integers(1, 5))
    encoder = []
    for layer in range(layers):
        gates = 16 if (seed + layer) % 3 == 1 else 4
        for part, thresholds in (("value", 15), ("gate", gates - 1)):
            name, blocks = f"{part}{layer}", int(random.integers(1, 40))
            weights = whole(np.int8, -128, 127, width // 16, blocks, 16, 4)
            weights[0, :, 0], weights[0, :, 1] = 127, -128
            encoder += [
                row_lookup(f"{name}_row", width),
                SparseSum(
                    f"{name}_sum",
                    f"table{random.integers(layers)}",
                    f"{name}_row",
                    weights,
                    whole(np.int16, 0, width - 4, width // 16, blocks),
                    whole(np.int32, -3000, 3000, width),
                    whole(np.int16, 0, 10_000 // highest_level, width),
                ),
                Quantiser(name, f"{name}_sum", np.sort(whole(np.int8, -128, 127, thresholds))),
            ]
        banks = int(random.choice([1, width // 64]))
        transitions = whole(np.uint8, 0, 255, banks, gates, 16, 16)
        if seed % 4 >= 2:  # the form that trained tables have, and then one entry off it
            _, _, state, value = np.indices(transitions.shape)
            gaps = np.rint(random.random((banks, gates, 1, 1)) * (state - value))
            transitions = (17 * (value + gaps)).astype(np.uint8)
            transitions[-1, 3, 0, 15] ^= seed % 8 == 7
        levels = whole(np.int8, 0, highest_level, banks, 16)
        cell = int(random.integers(256))
        reads = f"gate{layer}", f"value{layer}"
        encoder.append(Table(f"table{layer}", *reads, width, transitions, levels, cell))

    if highest_level < 16 and seed % 5 < 3:
        shown = whole(np.uint8, 0, highest_level, gates, 16)
        encoder.append(Gating("gated", f"gate{layers - 1}", f"table{layers - 1}", shown))
    if seed % 2:
        encoder += _random_direct_layer(whole, tokens, encoder[-1].name, width, highest_level)

    branches = int(random.integers(0, min(9, tokens - 1)))
    token_parents = whole(np.int32, 0, branches // 3, tokens)
    token_parents[-branches - 1 :] = np.arange(branches + 1)

    def children(count):
        columns = int(random.choice([width, width // 2, 30]))
        weights = whole(np.int8, -128, 127, count, columns)
        weights[:1, : columns // 2], weights[:1, columns // 2 :] = 127, -128
        kept = random.random((count, width // 4)) < random.choice([0.05, 1])
        weights *= kept.repeat(4, 1)[:, :columns]
        scales = logit_scale * random.random(count) / (highest_level * 300)
        return weights, scales.astype(np.float32), random.normal(size=count).astype(np.float32)

    branch_parents = random.integers(0, np.arange(branches) + 1).astype(np.int32)
    decoder = OutputTree(
        "decoder",
        encoder[-1].name,
        branch_parents,
        *children(branches),
        token_parents,
        *children(tokens),
    )
    if seed % 3 != 2:
        encoder.append(row_lookup("shortcut", 64 * (1 + (tokens + branches) // 64)))
        decoder = dataclasses.replace(decoder, addend="shortcut", addend_scale=logit_scale / 32)
    return Program(tuple(encoder), decoder)


def _random_direct_layer(whole, tokens, below, width, highest_level):
    """Ends in the total of `below` and of an odd number of machines, which feed back."""
    count, states = 37, 3
    wires = whole(np.int8, -128, 127, count, 4), whole(np.int16, 1, 9, count, 4).cumsum(1, np.int16)
    scaling = whole(np.int32, -3000, 3000, count), whole(np.int16, 0, 9000 // highest_level, count)

    def direct(name, machines, reads_token, sources, inputs, writes_state):
        shape = machines, states, inputs * tokens**reads_token
        tables = [whole(np.uint8, 0, states - 1, *shape) for _ in range(2)]
        positions = whole(np.int16, 0, count - 1, machines, len(sources))
        first = whole(np.uint8, 0, states - 1, 2, machines)
        outputs = None if writes_state else tables[1]
        return Direct(name, reads_token, sources, positions, tables[0], outputs, states, *first)

    return [
        WireSum("wires", below, None, *wires, *scaling),
        WireSum("fed", "vectors", "wires", *wires, *scaling),
        Quantiser("rounded", "fed", np.sort(whole(np.int8, -128, 127, 19))),
        direct("few", count, True, ("rounded", "few"), 20 * states, writes_state=False),
        direct("many", width // 2, False, ("few",) * 4, states**4, writes_state=True)
        if width // 2 >= count
        else direct("many", width // 2, True, (), 1, writes_state=True),
        Codebook("vectors", ("many",), whole(np.int8, 0, highest_level, width // 2, states, 2)),
        Total("total", (below, "vectors"), shift=int(whole(int, 0, 1)), floor=highest_level // 3),
    ]


def random_model(seed, tokens=70, **options):
    return AssemblyModel(random_assembly(seed, tokens, **options), random_vocabulary(tokens))


def random_lines(vocabulary, seed, count=25, longest=12):
    random = np.random.default_rng(seed)
    words = [*vocabulary, "never-seen"]
    return [" ".join(random.choice(words, random.integers(longest))) for _ in range(count)]


ANIMALS = ["otter", "heron", "vole", "newt"]
VERBS = ["swims", "waits", "dives", "hides"]
PLACES = ["upstream", "downstream"]
# Three free choices in seven tokens. The last word repeats the first, five tokens on, which no
# model can predict without carrying it in its state.
ECHO_PERPLEXITY = math.pow(len(ANIMALS) * len(VERBS) * len(PLACES), 1 / 7)
# That of a model which has learnt all but the echo. One that has learnt nothing has 14.
FORGETFUL_PERPLEXITY = ECHO_PERPLEXITY * math.pow(len(ANIMALS), 1 / 7)


def echo_lines(count, seed=0):
    random = np.random.default_rng(seed)
    choices = zip(*(random.choice(words, count) for words in (ANIMALS, VERBS, PLACES)), strict=True)
    return [f"{animal} {verb} {place} says the {animal}" for animal, verb, place in choices]
