"""The tables of a Cartesian network with several layers, against the network itself."""

import numpy as np
import pytest
import torch

from lutlm import assembly
from lutlm.automata.graph import vocabulary_of
from lutlm.training.config.fitting import fit_recipe
from lutlm.training.plan import plan
from lutlm.training.torch.compiling import tabulation
from lutlm.training.torch.compiling.compiler import compile_network
from lutlm.training.torch.layers.step import Step
from lutlm.training.torch.network import Network


@pytest.mark.parametrize(
    "keys",
    [
        {"layers": 3, "units": 12},
        {"layers": 2, "units": 8, "cell": "elman", "inputs": 3, "sparsifier": "l0"},
        {"layers": 2, "units": 4, "quantiser": "mixed", "density": 1.0, "layer_pace": 0.5},
        {"layers": 3, "units": 8, "quantiser": "uniform", "inputs": 1, "add_outputs": False},
    ],
)
@torch.no_grad()
def test_every_layers_machines_are_in_the_networks_states(keys, monkeypatch):
    monkeypatch.setattr(tabulation, "_NUMBERS_AT_ONCE", 200)  # so that a table takes many batches
    config, vocabulary = (
        {"family": "cartesian", "codes": 4, **keys},
        vocabulary_of("abcdef", "word"),
    )
    size, generator = len(vocabulary.tokens), torch.Generator().manual_seed(0)
    shape = fit_recipe("feedback-128", config, 1000, size).network
    encoder = shape.encoder
    network = Network(shape, np.arange(size), np.ones(size), vocabulary.end, generator)
    for name, parameter in network.named_parameters():
        parameter.add_(0.2 * torch.randn(parameter.shape, generator=generator))
        parameter.mul_(4 if name.endswith("projection.weights") else 1)  # so that wires matter
    network.prune(Step(0, 0, progress=1.0))
    model = compile_network(network, vocabulary)
    cost, planned = assembly.cost(model), plan("feedback-128", config, vocabulary_size=size)
    assert (cost, cost.slides_transitions) == (planned, planned.slides_transitions)

    lifted = assembly.machines_of(model)
    stages = ["machines", *(f"layer{number + 1}" for number in range(1, encoder.layers))]
    names = [f"{stage}[{at}]" for stage in stages for at in range(encoder.machines)]
    tokens = ["</s>", *map(str, np.random.default_rng(0).choice(list("abcdef"), 40))]
    written = assembly.Assembly(lifted.alphabet, lifted.machines.values(), names).run(tokens)
    assert len({outputs[-encoder.machines :] for outputs in written}) > 1
    memory = network.empty_memory(1)
    for token, outputs in zip(tokens, written, strict=True):
        word = torch.tensor([[vocabulary.ids[token]]])
        memory = network(word, word, memory)[1]
        codes = torch.tensor(outputs).view(encoder.layers, -1, 1)
        states = [layer.quantiser.code_at(codes[at]) for at, layer in enumerate(network.layers)]
        np.testing.assert_allclose(torch.cat(states).flatten(), memory[0], atol=1e-6)
    if encoder.add_outputs:
        total = model._program.memory_layout()[1][f"total{encoder.layers}"]
        state = model.state_after(" ".join(tokens[1:]))
        assert lifted.run(tokens)[-1] == tuple(model._memory(state)[total])
