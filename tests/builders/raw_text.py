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


AWKWARD = [
    *"aAIıİiΣσς ßǄﬁ²½ 019٣.,:-'’\"«—!? \t\r\xa0\xad\u200b\u200d\ufeff",
    *"水한\u1112\u1161\u11abÅé😀🏽\ud800",
    *"\u0301\u0323\u0345\u093c\u3099\x01",
    *("<s>", "</s>", "<unk>", " <s> ", " </s>", "...", "3.14", "1,5", "the", "otter", "ΟΔΟΣ"),
]


def awkward_lines(seed, count):
    """What units and folding trip on, in any order."""
    chance = random.Random(seed)
    return ["".join(chance.choices(AWKWARD, k=chance.randrange(14))) for _ in range(count)]
