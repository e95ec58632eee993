"""Train LSTMs on random automata. How near do they get, and what automata have they learnt?"""

import matplotlib.pyplot as plt
import torch
from torch import nn

import lutlm
from lutlm import automata

STATES, SYMBOLS, UNITS = (6, 12), 3, (2, 8, 32)
STRINGS, BATCH, WINDOW, STEPS = 10_000, 64, 16, 1200


def train_lstm(words: tuple[str, ...], lines: list[str], units: int) -> lutlm.LanguageModel:
    torch.manual_seed(0)
    ids = torch.tensor([words.index(word) for line in lines for word in ["</s>", *line.split()]])
    starts = (ids[:-WINDOW] == words.index("</s>")).nonzero()[:, 0]
    embedding, lstm = nn.Embedding(len(words), 16), nn.LSTM(16, units)
    output = nn.Linear(units, len(words))
    optimiser = torch.optim.Adam(nn.ModuleList([embedding, lstm, output]).parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.03, total_steps=STEPS)
    for _ in range(STEPS):
        batch = ids[starts[torch.randint(len(starts), (BATCH,))] + torch.arange(WINDOW)[:, None]]
        logits = output(lstm(embedding(batch[:-1]))[0])
        optimiser.zero_grad()
        nn.functional.cross_entropy(logits.flatten(0, 1), batch[1:].flatten()).backward()
        optimiser.step()
        schedule.step()
    return lutlm.from_torch(words, embedding, lstm, output, start="</s>")


if __name__ == "__main__":
    torch.set_num_threads(1)
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    for states in STATES:
        truth = automata.random_automaton(states, SYMBOLS, seed=0)
        lines = [truth.sample(seed) for seed in range(STRINGS)]
        networks = [train_lstm(truth.vocabulary, lines, units) for units in UNITS]
        learnt = [
            automata.learn_by_queries(network, max_states=40, tolerance=0.2, tokens=20_000)
            for network in networks
        ]
        nats = [[lutlm.divergence(truth, m).nats for m in models] for models in (networks, learnt)]
        sizes = [automaton.states for automaton in learnt]
        for row in zip(UNITS, nats[0], sizes, nats[1], strict=True):
            print(states, "states; {} units: {:.3f} nats; {} extracted: {:.3f} nats".format(*row))
        colour = left.loglog(UNITS, nats[0], "o-", label=f"{states} states: LSTM")[0].get_color()
        left.loglog(UNITS, nats[1], "x--", color=colour, label="its automaton")
        right.semilogx(UNITS, sizes, "x--", color=colour)
        right.axhline(states, color=colour, alpha=0.3)
    left.set(xlabel="LSTM units", ylabel="divergence from the truth, nats a string")
    right.set(xlabel="LSTM units", ylabel="states extracted (pale lines: the truth)")
    for axes in left, right:
        axes.set_xticks(UNITS, map(str, UNITS))
        axes.set_xticks([], minor=True)
    left.legend()
    figure.savefig("laboratory.png")
