"""Random models of the default kind, and their meaning worked out with lists and floats."""

import math

import numpy as np

from lutlm.assembly.compiled.program import TreeProgram
from lutlm.assembly.compiled.tree_stages import BinaryTree, Blend, ContextMachine, pack_nibbles
from lutlm.assembly.language_model import AssemblyModel
from tests.builders.assemblies import random_vocabulary


def random_children(random, tokens):
    """From a chain to a balanced tree. Each node's two children come after it."""
    spans, children, lopsided = [list(random.permutation(tokens))], [], random.random() < 0.3
    for span in spans:
        cut = 1 if lopsided and len(spans) < 40 else int(random.integers(1, len(span)))
        for side in span[:cut], span[cut:]:
            children.append(~side[0] if len(side) == 1 else len(spans))
            spans += [side] * (len(side) > 1)
    return np.array(children, np.int32).reshape(-1, 2)


def random_contexts(random, tokens, longest):
    """Every part of some strings of the first tokens, which `likely_ids` draws from."""
    numbers = {(token,): token for token in range(tokens)}
    strings = [(0, *random.integers(1, min(tokens, 4), longest).tolist()) for _ in range(12)]
    for length in range(2, longest + 1):
        for string in strings:
            for first in range(len(string) - length + 1):
                numbers.setdefault(string[first : first + length], len(numbers))
    runs = list(numbers)[tokens:]
    arrays = [numbers[run[:-1]] for run in runs], [run[-1] for run in runs]
    return ContextMachine("context", tokens, *(np.array(each, np.int32) for each in arrays))


def random_tree_program(seed, tokens=70, machines=None, loudness=None):
    """Unlike a trained model wherever the format allows: every nibble, and logits that wrap."""
    random = np.random.default_rng(seed)
    machines = machines or [128, 256, 64, 37, 320, 200, 192][seed % 7]
    slices, nodes = -(-machines // 64), tokens - 1
    context = random_contexts(random, tokens, [3, 8, 1, 2][seed % 4])
    rows = random.integers(256, size=(int(random.integers(1, 60)), slices, 3, 32), dtype=np.uint8)
    rows[0, :, :2], rows[0, :, 2] = 0x0F * (seed % 2), 0xFF
    if machines < 32:  # so that its states are few
        rows[..., machines:], rows[..., :machines] = 0, rows[..., :machines] & 15
    context_rows = random.integers(len(rows), size=context.contexts, dtype=np.int32)

    def weights(count, zero):
        whole = random.integers(2 * zero, size=(count, slices * 64), dtype=np.uint8)
        whole[:1], whole[1:2] = 0, 2 * zero - 1
        if seed % 4 in (1, 2):  # light, as the compiler's are
            whole = (zero + (whole.astype(int) - zero).clip(-9, 9)).astype(np.uint8)
        whole[:, machines:] = zero
        return whole.reshape(count, slices, 64)

    in_bytes, weighted = np.sort(random.integers(nodes + 1, size=2)) if seed % 5 else (1, nodes)
    loudness = loudness or [1, 30, 10**6][seed % 3]
    multipliers = random.integers(-2000 * loudness, 2000 * loudness, nodes) / math.sqrt(
        machines / 16
    )
    multipliers[in_bytes:] *= 2
    tree = BinaryTree(
        "tree",
        "machines",
        random_children(random, tokens),
        weights(in_bytes, 32),
        pack_nibbles(weights(weighted - in_bytes, 8)),
        multipliers.clip(-(2**31), 2**31 - 1).astype(np.int32),
        random.integers(-100 * min(loudness, 300), 100 * min(loudness, 300), nodes, np.int16),
    )
    return TreeProgram(context, Blend("machines", "context", machines, context_rows, rows), tree)


def heaviest_sum(tree):
    """The most that positive weights, or negative ones, bring to one of AVX2's 16-bit sums."""
    weights = tree.byte_weights.reshape(len(tree.byte_weights), -1).astype(int) - 32
    sums = np.arange(weights.shape[1]) // 2 % 16
    return max(
        (sign * weights[:, sums == each]).clip(min=0).sum(1).max()
        for sign in (1, -1)
        for each in range(16)
    )


def random_tree_model(seed, tokens=70, carries_state=False, **options):
    program = random_tree_program(seed, tokens, **options)
    return AssemblyModel(program, random_vocabulary(tokens), carries_state=carries_state)


def likely_ids(random, tokens, count):
    """Mostly the first tokens, so that long runs are met."""
    ids = random.integers(1, min(tokens, 4), count)
    return np.where(
        random.random(count) < 0.2,
        random.integers(tokens, size=count) * random.integers(2, size=count),
        ids,
    )


def likely_lines(vocabulary, seed, count=20, longest=30):
    random = np.random.default_rng(seed)
    lengths = [600, *random.integers(longest, size=count - 1)]
    return [
        " ".join(vocabulary[i] for i in likely_ids(random, len(vocabulary), n)) for n in lengths
    ]


def runs_of(context):
    runs = [(token,) for token in range(context.tokens)]
    for prefix, token in zip(context.prefixes, context.last_tokens, strict=True):
        runs.append((*runs[prefix], int(token)))
    return runs


def longest_run(runs, history):
    return next(runs.index(run) for n in range(8, 0, -1) if (run := tuple(history[-n:])) in runs)


def probabilities_by_hand(program, history):
    """From the file format's description, with no table and no rounding of logits."""
    blend, tree, runs = program.blend, program.decoder, runs_of(program.context)

    def nibble(packed, machine):
        return int(packed[machine % 32]) >> 4 * (machine % 64 // 32) & 15

    states, gates = [7] * blend.machines, [0] * blend.machines
    for stop in range(1, len(history) + 1):
        row = blend.rows[blend.context_rows[longest_run(runs, history[:stop])]]
        for at in range(blend.machines):
            value, keep, gates[at] = (nibble(part, at) for part in row[at // 64])
            states[at] = round(value + keep / 15 * (states[at] - value))

    def weight(node, at):
        if node < len(tree.byte_weights):
            return int(tree.byte_weights[node, at // 64, at % 64]) - 32
        if (node := node - len(tree.byte_weights)) < len(tree.nibble_weights):
            return nibble(tree.nibble_weights[node, at // 64], at) - 8
        return 0

    reached = {0: 1.0}
    for node, (first, second) in enumerate(tree.children.tolist()):
        product = sum(
            weight(node, at) * (states[at] - 7) * gates[at] for at in range(blend.machines)
        )
        logit = (product * int(tree.multipliers[node]) / 2**16 + int(tree.biases[node])) / 64
        share = 1 / (1 + math.exp(-min(16, max(-16, logit))))
        reached[first], reached[second] = reached[node] * (1 - share), reached[node] * share
    return [reached[~token] for token in range(program.tokens)]
