"""Measure word error rates with lutlm inside a CTC decoder, inside Whisper, and on n-best lists.

    make benchmark-speech DATA=path/to/novels OPTIONS="--audio CLIPS --books BOOKS... --nbest LISTS"

The language models are trained on train.txt with one vocabulary, and the mixture is tuned on
valid.txt. The manual uses the novels of `compare.py`, and 50 clips of LibriSpeech's test-other
(Panayotov et al. 2015). Their 922 words are too few to rank the models.

CTC (--audio). facebook/wav2vec2-base-960h goes through pyctcdecode's `decode`, with its default
weights, and the time is the median of the rounds. lutlm's rows use its own `build_ctcdecoder`,
whose skipping of frames speeds up any model; the last row shows the cost without it. For KenLM,
unknown words are unseen and so less likely, which is one reason why the two 5-grams differ.

Whisper (--audio and --books). openai/whisper-tiny has 5 beams, and is fused at several weights with
a 4-gram over its own tokens, from the books as they were printed. A clip is cut off at 6 tokens a
second, which ends a beam that has fallen into a loop. The adapter's default weight comes from this
table, so the result at that weight is not on held-out clips.

Rescoring (--nbest). The folder has lists and references for dev-clean, dev-other, test-clean and
test-other; the manual's are an ESPnet2 recogniser's. Each test set's weights are tuned on its
development set. The interval is from a paired bootstrap of 5,000 draws of the utterances.
"""

from __future__ import annotations

import argparse
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyctcdecode
import torch
import transformers
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

import lutlm
from benchmarks import common
from benchmarks.common import find_split, lines_of, table
from benchmarks.support import contenders
from lutlm import ngram, tasks
from lutlm.adapters.pyctcdecode import LanguageModel, build_ctcdecoder
from lutlm.adapters.transformers import LogitsProcessor

WAV2VEC2, WHISPER = "facebook/wav2vec2-base-960h", "openai/whisper-tiny"
SAMPLING_RATE, WHISPER_BEAMS, FUSION_WEIGHTS = 16_000, 5, (0.0, 0.1, 0.3)
TOKENS_A_SECOND = 6  # more than anyone says; it ends a beam that has fallen into a loop
BOOTSTRAPS = 5000
TITLES = {"MR": "MISTER", "MRS": "MISSUS", "DR": "DOCTOR", "ST": "SAINT"}


@dataclass(frozen=True)
class Clips:
    sounds: list[Any]
    references: list[list[str]]

    @classmethod
    def read(cls, folder: Path) -> Clips:
        import soundfile  # so that `--help` and `--nbest` do not need it

        rows = [line.split() for line in lines_of(find_split(folder, "transcripts"))]
        sounds = [soundfile.read(folder / f"{row[0]}.flac", dtype="float32")[0] for row in rows]
        return cls(sounds, [row[1:] for row in rows])

    @property
    def words(self) -> int:
        return sum(map(len, self.references))

    def errors_and_rate(self, transcripts: list[str]) -> list[str]:
        errors = sum(map(Levenshtein.distance, self.references, map(spoken_words, transcripts)))
        return [str(errors), f"{100 * errors / self.words:.2f}"]


def spoken_words(text: str) -> list[str]:
    """In LibriSpeech's spelling."""
    return [TITLES.get(word, word) for word in re.findall(r"\w+(?:'\w+)*", text.upper())]


def parse_arguments() -> argparse.Namespace:
    parser = common.parser_for_kenlm(__doc__)
    parser.add_argument("--audio", type=Path, help="a folder of ID.flac and transcripts.txt")
    parser.add_argument("--books", type=Path, nargs="+", help="cased text, for Whisper on --audio")
    parser.add_argument("--nbest", type=Path, help="a folder of SET.nbest.tsv and SET.ref.txt")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = common.parse(parser)
    if not arguments.audio and (arguments.books or not arguments.nbest):
        parser.error("give --audio, --nbest or both; --books needs --audio")
    return arguments


def make_models(arguments: argparse.Namespace) -> dict[str, lutlm.LanguageModel]:
    data = arguments.data
    assembly = lutlm.load(common.trained_assembly(data, arguments.work, arguments.reuse))
    five = ngram.estimate(find_split(data, "train"), vocabulary_size=len(assembly.vocabulary))
    mixture = lutlm.mix([assembly, five], find_split(data, "valid"))
    return {"lutlm 5-gram": five, "`default` assembly": assembly, "both, mixed": mixture}


def ctc_table(
    clips: Clips, models: dict[str, lutlm.LanguageModel], arguments: argparse.Namespace
) -> str:
    processor = transformers.Wav2Vec2Processor.from_pretrained(WAV2VEC2)
    network = transformers.Wav2Vec2ForCTC.from_pretrained(WAV2VEC2)
    inputs = (processor(s, sampling_rate=SAMPLING_RATE, return_tensors="pt") for s in clips.sounds)
    with torch.inference_mode():
        logits = [network(each.input_values).logits[0].numpy() for each in inputs]
    numbers = processor.tokenizer.get_vocab()
    labels = sorted(numbers, key=numbers.get)

    assembly, probing = models["`default` assembly"], arguments.work / "kenlm.bin"
    text = contenders.in_vocabulary_of(assembly, lines_of(find_split(arguments.data, "train")))
    if not (arguments.reuse and probing.exists()):
        contenders.train_kenlm(text, arguments.kenlm_programs, probing)
    words = set(assembly.vocabulary) - {"</s>", "<unk>"}
    decoders = {
        "none": pyctcdecode.build_ctcdecoder(labels),
        "KenLM 5-gram": pyctcdecode.build_ctcdecoder(labels, str(probing), words),
        **{name: build_ctcdecoder(labels, model) for name, model in models.items()},
        "the assembly, in the stock decoder": pyctcdecode.BeamSearchDecoderCTC(
            pyctcdecode.Alphabet.build_alphabet(labels), LanguageModel(assembly)
        ),
    }

    def decode(decoder: Any) -> list[str]:
        return list(map(decoder.decode, logits))

    jobs = {name: functools.partial(decode, decoder) for name, decoder in decoders.items()}
    seconds = common.time_in_turn(jobs, arguments.rounds, enough_seconds=30)
    rows = []
    for name, job in jobs.items():
        times = f"{seconds[name]:.2f}", f"{seconds[name] / seconds['KenLM 5-gram']:.2f}"
        rows.append([name, *clips.errors_and_rate(job()), *times])
    return table(["wav2vec2 with", "errors", "WER", "decoding, s", "against KenLM"], rows)


def sentences_of(books: list[Path]) -> Iterator[str]:
    for book in books:
        text = " ".join(lines_of(book)).translate(str.maketrans("’", "'", '"“”_'))
        text = " ".join(text.split())
        yield from re.split(r"(?<!\bMr\.)(?<!\bMrs\.)(?<!\bDr\.)(?<=[.!?]) (?=[A-Z])", text)


def whisper_table(clips: Clips, books: list[Path]) -> str:
    processor = transformers.WhisperProcessor.from_pretrained(WHISPER)
    network = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER)
    model, rows = ngram.estimate(sentences_of(books), 4, tokenizer=processor), []
    inputs = [processor(s, sampling_rate=SAMPLING_RATE, return_tensors="pt") for s in clips.sounds]
    limits = [TOKENS_A_SECOND * (1 + len(sound) // SAMPLING_RATE) for sound in clips.sounds]
    for weight in FUSION_WEIGHTS:
        fusion = transformers.LogitsProcessorList([LogitsProcessor(model, processor, weight)])
        options = {"language": "en", "num_beams": WHISPER_BEAMS, "logits_processor": fusion}
        ids = [
            network.generate(each.input_features, max_new_tokens=limit, **options)[0]
            for each, limit in zip(inputs, limits, strict=True)
        ]
        transcripts = [processor.decode(each, skip_special_tokens=True) for each in ids]
        cut = sum(len(each) >= limit for each, limit in zip(ids, limits, strict=True))
        rows.append([str(weight), *clips.errors_and_rate(transcripts), str(cut)])
    return table(["Whisper, the 4-gram's weight", "errors", "WER", "clips cut off"], rows)


def bootstrap_interval(gaps: NDArray[np.int64], words: NDArray[np.int64]) -> str:
    """Of a difference in WER, by drawing the same utterances for both systems."""
    drawn = np.random.default_rng(0).integers(len(gaps), size=(BOOTSTRAPS, len(gaps)))
    low, high = np.percentile(100 * gaps[drawn].sum(1) / words[drawn].sum(1), [2.5, 97.5])
    return f"{low:+.2f} to {high:+.2f}"


def rescoring_table(folder: Path, models: dict[str, lutlm.LanguageModel]) -> str:
    def files_of(name: str) -> tuple[Path, Path]:
        return find_split(folder, f"{name}.nbest"), find_split(folder, f"{name}.ref")

    rates, errors = dict[str, list[float | None]](), dict[str, list[NDArray[np.int64]]]()
    references = [
        {row[0]: row[1:] for row in map(str.split, lines_of(files_of(f"test-{kind}")[1]))}
        for kind in ("clean", "other")
    ]
    for name, model in models.items():
        results = [
            tasks.rescore(model, *files_of(f"test-{kind}"), tune=files_of(f"dev-{kind}"))
            for kind in ("clean", "other")
        ]
        rates.setdefault("none", [result.wer_before for result in results])
        rates[name] = [result.wer for result in results]
        errors[name] = [
            np.array([Levenshtein.distance(true[u], result.transcripts[u].split()) for u in true])
            for true, result in zip(references, results, strict=True)
        ]
    rates["the best of each list"] = [result.wer_oracle for result in results]
    rows = [[name, *(f"{rate:.2f}" for rate in each)] for name, each in rates.items()]
    words = [np.array(list(map(len, true.values()))) for true in references]
    gaps = map(np.subtract, errors["`default` assembly"], errors["lutlm 5-gram"])
    rows.append(["assembly less 5-gram, 95% interval", *map(bootstrap_interval, gaps, words)])
    return table(["rescoring with", "test-clean", "test-other"], rows)


def main() -> None:
    arguments = parse_arguments()
    clips = arguments.audio and Clips.read(arguments.audio)
    models, report = make_models(arguments), [f"{common.describe_machine()}."]
    if clips:
        report.append(f"{len(clips.sounds)} clips have {clips.words:,} words.")
        report.append(ctc_table(clips, models, arguments))
    if arguments.books:
        report.append(whisper_table(clips, arguments.books))
    if arguments.nbest:
        report.append(rescoring_table(arguments.nbest, models))
    common.publish(report, arguments.work / "speech.md")


if __name__ == "__main__":
    common.run(main)
