"""KenLM binaries of every type, made by its `build_binary` from ARPA files of our own.

Small ones are kept in `files/`, since KenLM's programs take minutes to compile. To make those
again: `make build/kenlm/bin/lmplz && python -m tests.formats.kenlm.making`.
"""

import struct
import subprocess
import tempfile
from pathlib import Path

import lutlm
from tests.builders.ngrams import arpa_of, arpa_text, estimate, parse_arpa, zipf_lines
from tests.builders.raw_text import raw_lines
from tests.paths import ROOT

FILES = Path(__file__).parent / "files"
BUILD_BINARY = ROOT / "build" / "kenlm" / "bin" / "build_binary"
TYPES = {
    "probing": "",
    "rest-probing": "-r",
    "trie": "trie",
    "quantised-trie": "-q 5 -b 3 trie",
    "array-trie": "-a 2 trie",
    "quantised-array-trie": "-a 255 -q 8 trie",
}
LINES = [*zipf_lines(90, words=40), "kaka <unk> é loka", "a-rather-long-word kaka"]


def build(arpa, options, output):
    options = options.split()
    if "-r" in options:
        model = lutlm.load(arpa)
        lower = [arpa.with_suffix(f".{order}.arpa") for order in range(1, model.order)]
        entries = parse_arpa(arpa.read_text())
        for order, path in enumerate(lower, 1):
            path.write_text(arpa_text({g: w for g, w in entries.items() if len(g) <= order}))
        options.insert(options.index("-r") + 1, " ".join(map(str, lower)))
    subprocess.run([BUILD_BINARY, *options, arpa, output], check=True, capture_output=True)
    return output


def with_gaps(entries):
    """As some pruning leaves it: `x y z` without `y z`, where no n-gram starts with that."""
    contexts, order = {gram[:-1] for gram in entries}, max(map(len, entries))
    may_go = [gram for gram in entries if 1 < len(gram) < order and gram not in contexts]
    gone = set(may_go[::3])
    return {gram: weights for gram, weights in entries.items() if gram not in gone}


def as_scorer(binary):
    return (
        binary + struct.pack("<4si?dd", b"EIRT", 6, False, 0.75, 1.85) + b"\xd6\xfd\xb2\x7e const"
    )


def make_all(folder):
    def arpa(name, text):
        (folder / name).write_bytes(text.encode("utf-8", "surrogateescape"))
        return folder / name

    def text_of(*arguments, **options):
        return arpa_of(estimate(*arguments, **options), folder / "counted.arpa").read_text()

    source = arpa("source.arpa", text_of(LINES, 4))
    (FILES / source.name).write_bytes(source.read_bytes())
    for name, options in TYPES.items():
        build(source, options, FILES / f"{name}.bin")
    build(source, "-v -p 1.1", FILES / "probing-no-strings.bin")
    bare = build(source, "-a 255 -q 8 -v trie", folder / "bare.bin")
    (FILES / "coqui.scorer").write_bytes(as_scorer(bare.read_bytes()))

    gaps = arpa("gaps.arpa", arpa_text(with_gaps(parse_arpa(text_of(LINES[:40], 6)))))
    build(gaps, "-p 2.5", FILES / "gaps-probing.bin")
    build(gaps, "-a 255 trie", FILES / "gaps-trie.bin")
    bigrams = parse_arpa(text_of(LINES[:20], 2))
    build(arpa("two.arpa", arpa_text(bigrams)), "-a 8 -q 4 trie", FILES / "bigram-trie.bin")
    closed = {gram: weights for gram, weights in bigrams.items() if "<unk>" not in gram}
    build(arpa("closed.arpa", arpa_text(closed)), "", FILES / "no-unk-probing.bin")
    unmarked = {g: weights for g, weights in bigrams.items() if not {"<s>", "</s>"} & set(g)}
    build(arpa("unmarked.arpa", arpa_text(unmarked)), "-s trie", FILES / "no-markers-trie.bin")
    strays = {("caf\udce9",): (-2, 0), ("na\udcefve",): (-3, 0), ("naïve",): (-4, 0)}
    build(arpa("strays.arpa", arpa_text(bigrams | strays)), "", FILES / "stray-bytes-probing.bin")


def make_ccnet(folder):
    """As cc_net does: SentencePiece on folded text, and a probing 5-gram of its pieces."""
    import sentencepiece

    fold = lutlm.text.tokenizing.folding.Folding.named("ccnet")
    lines = [line for line in map(fold, raw_lines(150)) if line.strip()]
    with (FILES / "ccnet.sp.model").open("wb") as stream:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=stream,
            vocab_size=50,
            character_coverage=0.98,
            normalization_rule_name="identity",  # the usual rules take 240 kB
            minloglevel=2,
        )
    cutter = sentencepiece.SentencePieceProcessor(str(FILES / "ccnet.sp.model"))
    pieces = [" ".join(cutter.encode_as_pieces(line)) for line in lines[:60]]
    build(arpa_of(estimate(pieces, 5), folder / "pieces.arpa"), "", FILES / "ccnet.arpa.bin")
    nemo = [" ".join(chr(100 + id) for id in cutter.encode(line)) for line in lines[:30]]
    build(arpa_of(estimate(nemo, 3), folder / "nemo.arpa"), "trie", FILES / "nemo.trie")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make_all(Path(scratch))
        make_ccnet(Path(scratch))
