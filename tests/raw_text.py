"""A small language as it would be written, with capitals and punctuation."""

import random

NAMES = "Anna", "Otto", "McBride", "Zoë"
NOUNS = "otter", "oyster", "heron", "herring", "newt", "café", "water-vole"
VERBS = "sees", "seeks", "hears", "doesn't fear"


def raw_lines(count, seed=0):
    chance = random.Random(seed)

    def pick(words):
        return chance.choices(words, [1 / n for n in range(1, len(words) + 1)])[0]

    def sentence():
        name, noun, verb = pick(NAMES), pick(NOUNS), pick(VERBS)
        return pick(
            [
                f"The {noun} {verb} {name}.",
                f"{name} said, «the {noun} {verb} the {pick(NOUNS)}».",
                f'Is the {noun} (or the {pick(NOUNS)}) "wild" today?',
                f"Thank you very much, {name}!",
            ]
        )

    return [" ".join(sentence() for _ in range(chance.randint(1, 3))) for _ in range(count)]
