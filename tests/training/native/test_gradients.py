"""One native step against autograd, on the model's equations written again in float64."""

import numpy as np
import pytest
import torch

from lutlm.core.runtime import available_kernels
from lutlm.support import extension
from lutlm.text.id_arrays import RUNS_ON
from lutlm.training.native.contexts import native_contexts
from lutlm.training.native.network import WEIGHT_ONE
from tests.builders.trees import longest_run, random_children, random_contexts, runs_of

TOKENS, SLICES, SHARED_ROWS = 12, 2, 3
NODE_RATE, ROW_RATE, BIAS_SCALE = 0.05, 0.02, 0.3


def through(exact, rounded):
    return exact + (rounded - exact).detach()


def loss_by_autograd(deltas, weights, biases, chains, paths, restarts):
    """And each token's sums, whose gradients the rows' steps are made from."""
    state, loss, all_sums = 0, 0, []
    for chain, path, restart in zip(chains, paths, restarts, strict=True):
        sums = deltas[chain].sum(0)
        sums.retain_grad()
        squashed = sums + sums.sign() * (1 - (1 - sums.abs() / 4) ** 4 - sums.abs())
        value = through(squashed[0], (7 * squashed[0]).round() / 7)
        keep, gate = through((1 + squashed[1:]) / 2, (7.5 + 7.5 * squashed[1:]).round() / 15)
        state = value + keep * ((0 if restart else state) - value)
        state = through(state, (7 * state).round() / 7)
        for node, side in path:
            logit = weights[node] @ (state * gate) + biases[node]
            loss = loss - torch.nn.functional.logsigmoid(logit if side else -logit)
        all_sums.append(sums)
    return loss, all_sums


def paths_of(children, node=0, above=()):
    found = {}
    for side, child in enumerate(children[node].tolist()):
        path = (*above, (node, side))
        found |= {~child: path} if child < 0 else paths_of(children, child, path)
    return found


def by_machine(sliced):
    return np.concatenate(list(sliced), -1) / WEIGHT_ONE


def relative_error(found, wanted):
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


@pytest.mark.parametrize("kernel", available_kernels()[:-1])
@pytest.mark.parametrize("seed", range(3))
def test_a_step_follows_the_gradient(seed, kernel):
    random = np.random.default_rng(seed)
    context, children = random_contexts(random, TOKENS, 3), random_children(random, TOKENS)
    parents = np.append([-1, 0, 0], context.suffixes + SHARED_ROWS).astype(np.int32)
    parents[SHARED_ROWS:][:TOKENS] = random.integers(1, SHARED_ROWS, TOKENS)
    rows, nodes = len(parents), TOKENS - 1
    deltas = (WEIGHT_ONE * random.normal(0, 0.35, (SLICES, rows, 3, 64))).astype(np.int16)
    weights = (WEIGHT_ONE * random.normal(0, 0.1, (SLICES, nodes, 64))).astype(np.int16)
    biases = random.normal(size=nodes).astype(np.float32)
    ids = np.array([1, 2, 3, 1, 7, RUNS_ON, 2, 2, 11, 0, 3, 1, 2, 5, 0], np.int32)
    read, runs, chains = [0, *ids.clip(0).tolist()], runs_of(context), []
    for stop in range(1, len(ids) + 1):
        chains.append([SHARED_ROWS + longest_run(runs, read[:stop])])
        while parents[chains[-1][-1]] >= 0:
            chains[-1].append(parents[chains[-1][-1]])

    before = by_machine(deltas), by_machine(weights), biases.astype(np.float64)
    leaves = [torch.tensor(each, requires_grad=True) for each in before]
    paths, restarts = [paths_of(children)[token] for token in read[1:]], [True, *(ids[:-1] == 0)]
    loss, sums = loss_by_autograd(*leaves, chains, paths, restarts)
    loss.backward()

    def step(row_rate, node_rate):
        learnt = deltas.copy(), weights.copy(), biases.copy()
        rules = np.tile(np.float32([row_rate, 0, 0]), (rows, 1))
        layout = (
            native_contexts(context),
            np.arange(SHARED_ROWS, rows, dtype=np.int32),
            parents,
            rules,
        )
        tree = children, np.tile(np.float32([node_rate, 0]), (nodes, 1))
        trainer = extension.core.Trainer(
            *layout, *tree, 0, 0.0, *learnt, np.zeros((rows, 2), np.float32), kernel
        )
        # A logit is looked up to a 32nd, and a code on an edge may round the other way.
        assert trainer.learn(ids, seed, 1.0, 1.0, 2)[0] == pytest.approx(loss.item(), rel=0.003)
        after = by_machine(learnt[0]), by_machine(learnt[1]), learnt[2]
        return [old - new for old, new in zip(before, after, strict=True)]

    _, of_weights, of_biases = step(0, NODE_RATE)
    assert relative_error(of_weights, NODE_RATE * leaves[1].grad.numpy()) < 0.02
    assert relative_error(of_biases, NODE_RATE * BIAS_SCALE * leaves[2].grad.numpy()) < 0.02

    wanted, squares = np.zeros(before[0].shape), [[] for _ in parents]
    for chain, each in zip(chains, sums, strict=True):
        for row in chain:
            squares[row].append(each.grad.square().mean().item())
            wanted[row] += ROW_RATE * each.grad.numpy() / np.sqrt(np.mean(squares[row]))
    found = step(ROW_RATE, 0)[0]
    assert all(relative_error(found[:, part], wanted[:, part]) < 0.03 for part in range(3))


@pytest.mark.parametrize("kernel", available_kernels()[:-1])
@pytest.mark.parametrize("weight", [0.1, 0.2, 0.5, 1, 2, 3.99])
def test_a_huge_logit_keeps_its_sign(weight, kernel):
    """A repetitive passage can throw the root this far, and only the right sign leads it back."""
    none = np.zeros(0, np.int32)
    trainer = extension.core.Trainer(
        extension.core.Contexts(2, none, none),
        np.zeros(2, np.int32),
        np.int32([-1]),
        np.zeros((1, 3), np.float32),
        np.int32([[~0, ~1]]),
        np.zeros((1, 2), np.float32),
        0,
        0.0,
        np.tile(np.int16([[32767], [-32767], [32767]]), (4, 1, 1, 64)),  # every output is 1
        np.full((4, 1, 64), weight * WEIGHT_ONE).astype(np.int16),
        np.zeros(1, np.float32),
        np.zeros((1, 2), np.float32),
        kernel,
    )
    assert trainer.measure(np.int32([1]), 1) == 0
    assert trainer.measure(np.int32([0]), 1) == pytest.approx(12, abs=1e-3)  # where the table ends
