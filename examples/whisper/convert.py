"""Writes a Whisper of Hugging Face's as a file that whisper.cpp reads."""

import argparse
import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import transformers

MAGIC, HALF_FLOATS = 0x67676D6C, 1
SIZES = [
    "vocab_size",
    "max_source_positions",
    "d_model",
    "encoder_attention_heads",
    "encoder_layers",
    "max_target_positions",
    "d_model",
    "decoder_attention_heads",
    "decoder_layers",
    "num_mel_bins",
]
# The parts of a tensor's name, in the order in which they are replaced.
NAMES = {
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
    "embed_positions.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
    "layers": "blocks",
    "final_layer_norm": "mlp_ln",
    "_layer_norm": "_ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
}


def write_numbers(file: BinaryIO, *numbers: int) -> None:
    file.write(struct.pack(f"<{len(numbers)}i", *numbers))


def write_vocabulary(file: BinaryIO, tokenizer: Any) -> None:
    """A token's characters stand for bytes: the visible ones of Latin-1, and then the others."""
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = sorted(set(range(256)) - set(visible))
    as_latin_1 = dict(enumerate(hidden, 256))
    tokens = tokenizer.convert_ids_to_tokens(range(tokenizer.eos_token_id))
    write_numbers(file, len(tokens))
    for token in tokens:
        write_numbers(file, len(token))
        file.write(token.translate(as_latin_1).encode("latin-1"))


def write_tensor(file: BinaryIO, name: str, values: Any) -> None:
    for old, new in NAMES.items():
        name = name.replace(old, new)
    is_half = values.ndim > 1 and "positional" not in name
    if "conv" in name and values.ndim == 1:
        values = values[:, None]
    write_numbers(file, values.ndim, len(name), is_half, *reversed(values.shape))
    file.write(name.encode() + values.astype("<f2" if is_half else "<f4").tobytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="such as openai/whisper-tiny")
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    network = transformers.WhisperModel.from_pretrained(options.name)
    processor = transformers.WhisperProcessor.from_pretrained(options.name)
    filters = np.asarray(processor.feature_extractor.mel_filters, "<f4").T
    with options.output.open("wb") as file:
        sizes = (getattr(network.config, name) for name in SIZES)
        write_numbers(file, MAGIC, *sizes, HALF_FLOATS, *filters.shape)
        file.write(filters.tobytes())
        write_vocabulary(file, processor.tokenizer)
        for name, tensor in network.state_dict().items():
            write_tensor(file, name, tensor.numpy())


if __name__ == "__main__":
    main()
