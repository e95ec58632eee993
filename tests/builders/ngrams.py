"""Text with a natural spread of counts, and n-gram references that share no code with lutlm."""

import json
import math
import warnings
from collections import Counter, defaultdict

import numpy as np

import lutlm
from tests.requirements import peer

_SYLLABLES = "ka", "lo", "mi", "nu", "pe", "ra", "si", "to"
WORDS = [a + b + c for c in ("", *_SYLLABLES) for b in _SYLLABLES for a in _SYLLABLES]


def zipf_lines(count, seed=0, words=300):
    """Each word depends on the one before, so a longer context is worth having."""
    random = np.random.default_rng(seed)
    odds = 1 / np.arange(1, words + 1) ** 1.3
    lines = []
    for _ in range(count):
        draws = random.choice(words, random.integers(1, 10), p=odds / odds.sum()).tolist()
        for at in range(1, len(draws)):
            if random.random() < 0.5:
                draws[at] = (3 * draws[at - 1] + 1) % words
        lines.append(" ".join(WORDS[draw] for draw in draws))
    return lines


def estimate(lines, *arguments, **options):
    """With no warning of fallback discounts."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*fall back", lutlm.LutlmWarning)
        return lutlm.ngram.estimate(iter(lines), *arguments, **options)


def arpa_of(model, path):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(cannot record|KENLM_MAX_ORDER)", lutlm.LutlmWarning)
        lutlm.formats.write(model, path, "arpa")
    return path


def parse_arpa(text):
    """From each n-gram to its log10 probability and back-off."""
    rows = (line.split("\t") for line in text.split("\n") if "\t" in line)
    return {tuple(row[1].split(" ")): (float(row[0]), float([*row, 0][2])) for row in rows}


def arpa_text(entries):
    order = max(map(len, entries))
    sections = [[gram for gram in entries if len(gram) == n] for n in range(1, order + 1)]
    lines = ["\\data\\", *(f"ngram {n}={len(each)}" for n, each in enumerate(sections, 1))]
    for n, section in enumerate(sections, 1):
        lines += ["", f"\\{n}-grams:"]
        for gram in section:
            backoff = f"\t{entries[gram][1]}" if n < order else ""
            lines.append(f"{entries[gram][0]}\t{' '.join(gram)}{backoff}")
    return "\n".join([*lines, "", "\\end\\", ""])


def random_entries(seed, order=4):
    """Not normalised, and with contexts and suffixes missing."""
    random, words = np.random.default_rng(seed), ["<s>", "a", "b", "<unk>", "</s>"]
    grams = [(word,) for word in words]
    for length in range(2, order + 1):
        for _ in range(8 * length):
            middle = random.choice(words[1:-1], length - 2).tolist()
            grams.append((str(random.choice(words[:-1])), *middle, str(random.choice(words[1:]))))
    weights = random.uniform((-2, -1), (-0.1, 0.3), (len(grams), 2)).round(4).tolist()
    return {
        gram: (log_prob, backoff * (len(gram) < order))
        for gram, (log_prob, backoff) in zip(grams, weights, strict=True)
    }


def backed_off(entries, gram):
    if gram in entries:
        return entries[gram][0]
    return entries.get(gram[:-1], (0, 0))[1] + backed_off(entries, gram[1:])


def score_by_backing_off(entries, line):
    words = ("<s>", *(w if (w,) in entries else "<unk>" for w in line.split()), "</s>")
    return sum(backed_off(entries, words[:stop]) for stop in range(2, len(words) + 1))


def kneser_ney_by_the_book(lines, order):
    """Chen and Goodman's formulas, as entries."""
    raw = Counter()
    for line in lines:
        words = ("<s>", *line.split(), "</s>")
        for length in range(1, order + 1):
            raw.update(words[at : at + length] for at in range(len(words) - length + 1))
    followed = Counter(gram[1:] for gram in raw)
    counts = {
        gram: count if len(gram) == order or gram[0] == "<s>" else followed[gram]
        for gram, count in raw.items()
    }
    del counts["<s>",]
    counts.setdefault(("<unk>",), 0)
    totals, taken, discounts = Counter(), defaultdict(float), {}
    for length in range(1, order + 1):
        t = Counter(count for gram, count in counts.items() if len(gram) == length)
        found = [0]
        if t[1] and t[2] and t[3]:
            found = [k - (k + 1) * t[1] / (t[1] + 2 * t[2]) * t[k + 1] / t[k] for k in (1, 2, 3)]
        discounts[length] = [0, *(found if min(found) > 0 else (0.5, 1, 1.5))]
    for gram, count in counts.items():
        totals[gram[:-1]] += count
        taken[gram[:-1]] += discounts[len(gram)][min(count, 3)]
    probabilities = {(): 1 / sum(len(gram) == 1 for gram in counts), ("<s>",): 1}
    for gram in sorted(counts, key=len):
        own = counts[gram] - discounts[len(gram)][min(counts[gram], 3)]
        probabilities[gram] = (own + taken[gram[:-1]] * probabilities[gram[1:]]) / totals[gram[:-1]]
    return {
        gram: (math.log10(p), math.log10(taken[gram] / totals[gram]) if totals[gram] else 0)
        for gram, p in probabilities.items()
        if gram
    }


def stepped_score(model, line):
    state, total = model.start(), 0.0
    for token in [*model.tokenize(line), "</s>"]:
        log10_prob, state = model.step(state, token)
        total += log10_prob
    return total


def states_along(model, lines):
    for line in lines:
        state = model.start()
        yield state
        for token in model.tokenize(line):
            state = model.step(state, token)[1]
            yield state


def hugging_face_tokenizer():
    """Byte-level BPE, as GPT-2 and Whisper have. Its first ids: an end, padding, a timestamp."""
    library = peer("tokenizers")
    tokenizer = library.Tokenizer(library.models.BPE())
    tokenizer.pre_tokenizer = library.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = library.decoders.ByteLevel()
    trainer = library.trainers.BpeTrainer(
        vocab_size=290,
        special_tokens=["<|end|>", "<|pad|>", "<|0.00|>"],
        initial_alphabet=library.pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(zipf_lines(300), trainer)
    definition = json.loads(tokenizer.to_str())
    definition["added_tokens"][2]["special"] = False
    return library.Tokenizer.from_str(json.dumps(definition))
