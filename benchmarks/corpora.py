"""Compare the `default` preset with KenLM at its best order, on any text, by words or characters.

    make benchmark-corpus DATA=path/to/wikitext-2
    make benchmark-corpus DATA=input.txt OPTIONS="--unit char"

The data is a folder with train.txt, valid.txt and test.txt, or one file, whose lines are split in
order into 90%, 5% and 5%. Each line is a sentence, and its end counts as a token. Both models get
the same tokens. KenLM's order rises from 2 until the validation perplexity stops falling, up to 12.

Lines of a fixed length, such as a genome's, favour lutlm: a recurrent model can learn to expect
their ends, and n-grams cannot.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import lutlm
from benchmarks import common
from benchmarks.common import SPLITS, find_split, lines_of, table
from benchmarks.support import contenders

HIGHEST_ORDER = 12


def split_up(text: Path, work: Path) -> list[Path]:
    """Its lines in order: 90%, 5% and 5%."""
    lines = list(lines_of(text))
    first, second = len(lines) * 90 // 100, len(lines) * 95 // 100
    parts = zip((lines[:first], lines[first:second], lines[second:]), SPLITS, strict=True)
    return [contenders.write_lines(part, work / f"{name}.txt") for part, name in parts]


def as_numbers(model: lutlm.LanguageModel, lines: Iterable[str]) -> Iterator[str]:
    """The same tokens for KenLM, which could take neither a space nor `<unk>` as one."""
    ids = {token: str(number) for number, token in enumerate(model.vocabulary)}
    return (" ".join(ids.get(t, ids["<unk>"]) for t in model.tokenize(line)) for line in lines)


def best_order(texts: list[Path], programs: Path, work: Path) -> tuple[int, float]:
    """And its test perplexity. lutlm scores the files, as the stock KenLM stops at order 6."""
    arpa, results = work / "order.arpa", list[tuple[float, int, float]]()
    for order in range(2, HIGHEST_ORDER + 1):
        contenders.run_lmplz(programs, texts[0], arpa, order=order)
        model = lutlm.load(arpa)
        results.append((model.perplexity(texts[1]), order, model.perplexity(texts[2])))
        if len(results) > 1 and results[-1][0] > 0.9995 * results[-2][0]:
            break
    return min(results)[1:]


def main() -> None:
    parser = common.parser_for_kenlm(__doc__)
    parser.add_argument("--unit", choices=("word", "char"), default="word")
    arguments = common.parse(parser)
    data, work, path = arguments.data, arguments.work, arguments.work / "corpus.lutlm"
    texts = split_up(data, work) if data.is_file() else [find_split(data, name) for name in SPLITS]
    if not (arguments.reuse and path.exists()):
        common.train_lutlm(texts[0], texts[1], "default", path, "--unit", arguments.unit)
    model = lutlm.load(path)
    numbered = [
        contenders.write_lines(as_numbers(model, lines_of(text)), work / f"{name}.numbers")
        for text, name in zip(texts, SPLITS, strict=True)
    ]
    order, theirs = best_order(numbered, arguments.kenlm_programs, work)
    results = {f"KenLM {order}-gram": theirs, "`default`": model.perplexity(texts[2])}
    rows = [[name, f"{each:.2f}", f"{math.log2(each):.3f}"] for name, each in results.items()]
    common.publish([table(["model", "perplexity", "bits a token"], rows)], work / "corpus.md")


if __name__ == "__main__":
    common.run(main)
