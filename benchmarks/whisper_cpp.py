"""Measure the word error rate of whisper.cpp, alone and fused with a model through the C library.

    make example-whisper AUDIO=CLIPS BOOKS="BOOKS..."

It has the same Whisper, beams, clips and books as `speech.py`, but the model is a `fast` assembly
over Whisper's tokens. The manual's figures are from whisper.cpp 1.8.3, built for the machine's own
CPU. conda-forge's build, which the make target fetches, is several times slower.
"""

from __future__ import annotations

import subprocess
import time
from pathlib import Path

import lutlm
from benchmarks import common
from benchmarks.speech import WHISPER, Clips, sentences_of


def main() -> None:
    parser = common.parser_with_work(__doc__)
    parser.add_argument("transcribe", type=Path, help="built from examples/whisper")
    parser.add_argument("whisper", type=Path, help=f"{WHISPER}, converted")
    parser.add_argument("--audio", type=Path, required=True, help="ID.flac and transcripts.txt")
    parser.add_argument("--books", type=Path, nargs="+", required=True, help="cased text")
    parser.add_argument("--weights", nargs="+", default=["0", "0.1"])
    options = common.parse(parser)
    model = options.work / "for-whisper.lutlm"
    if not (options.reuse and model.exists()):
        lutlm.train(list(sentences_of(options.books)), preset="fast", tokenizer=WHISPER).save(model)

    clips, rows = Clips.read(options.audio), []
    paths = [options.work / f"clip-{number}.f32" for number in range(len(clips.sounds))]
    for path, sound in zip(paths, clips.sounds, strict=True):
        sound.tofile(path)
    for weight in options.weights:
        started, command = time.perf_counter(), [options.transcribe, options.whisper, model, weight]
        output = subprocess.check_output([*command, *paths], encoding="utf-8", errors="replace")
        seconds, transcripts = time.perf_counter() - started, output.split("\n")[:-1]
        rows.append([weight, *clips.errors_and_rate(transcripts), f"{seconds:.0f}"])
    results = common.table(["weight", "errors", "WER", "seconds"], rows)
    common.publish([common.describe_machine(), results], options.work / "whisper.md")


if __name__ == "__main__":
    common.run(main)
