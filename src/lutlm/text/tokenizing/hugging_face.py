"""Subwords by a Hugging Face tokenizer, so that a model predicts a transformer's own tokens."""

from __future__ import annotations

import itertools
import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lutlm.errors import ModelFileError, OptionError, import_extra
from lutlm.text.tokenizing.tokenizers import (
    BEGIN,
    BYTE_PIECE,
    SUBWORD_SPACE,
    UNKNOWN,
    PieceTokenizer,
    strip_markers,
)

WHISPER_OPENING = "<|startoftranscript|>"
_MOST_BYTES = 1 << 28
# A byte-level tokenizer writes a byte as itself if that shows, and the others from U+0100 on.
_HIDDEN_BYTES = [*range(33), *range(127, 161), 173]
_BYTE_OF = {
    chr(256 + _HIDDEN_BYTES.index(byte) if byte in _HIDDEN_BYTES else byte): byte
    for byte in range(256)
}


@dataclass(frozen=True, repr=False)
class HuggingFaceTokenizer(PieceTokenizer):
    """`definition` is its tokenizer.json, compressed."""

    definition: bytes

    @classmethod
    def from_object(cls, tokenizer: Any) -> HuggingFaceTokenizer:
        backend = getattr(tokenizer, "tokenizer", tokenizer)  # a processor holds one
        backend = getattr(backend, "backend_tokenizer", backend)
        if not hasattr(backend, "to_str"):
            raise OptionError(
                f"A {type(tokenizer).__name__} is not a tokenizer that lutlm can store; give one "
                "that the tokenizers library runs, or its name or file."
            )
        definition = json.loads(backend.to_str())
        # These would cut a line short, or add tokens that are not text.
        definition |= dict.fromkeys(("truncation", "padding", "post_processor"))
        if backend.token_to_id(WHISPER_OPENING) is not None and definition["pre_tokenizer"]:
            # Whisper puts a space before its first word too.
            definition["pre_tokenizer"]["add_prefix_space"] = True
        return cls(zlib.compress(json.dumps(definition, ensure_ascii=False).encode()))

    @classmethod
    def from_json(cls, text: str, name: str) -> HuggingFaceTokenizer:
        library = _library()
        try:
            backend = library.Tokenizer.from_str(text)
        except Exception as error:  # the library has no class of its own
            raise OptionError(
                f"{name} is not a tokenizer ({error}); give a tokenizer.json, a SentencePiece "
                "model or a lutlm model."
            ) from error
        return cls.from_object(backend)

    @classmethod
    def from_hub(cls, name: str) -> HuggingFaceTokenizer:
        library = _library()
        try:
            backend = library.Tokenizer.from_pretrained(name)
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise OptionError(
                f"The tokenizer {name} is not a file, and could not be fetched from Hugging Face "
                f"({cause}); check the name, or give its tokenizer.json."
            ) from error
        return cls.from_object(backend)

    @cached_property
    def backend(self) -> Any:
        library = _library()
        try:
            text = zlib.decompressobj().decompress(self.definition, _MOST_BYTES).decode()
            return library.Tokenizer.from_str(text)
        except Exception as error:
            raise ModelFileError(
                "The model's Hugging Face tokenizer is invalid, or newer than the tokenizers "
                f"library ({error}); upgrade that, or train the model again."
            ) from error

    @cached_property
    def tokens(self) -> dict[int, str]:
        return {number: token for token, number in self.backend.get_vocab().items()}

    @cached_property
    def own_unknown(self) -> str:
        model = json.loads(self.backend.to_str())["model"]
        if model.get("unk_id") is not None:
            return str(model["vocab"][model["unk_id"]][0])
        return model.get("unk_token") or UNKNOWN

    def cut(self, line: str) -> list[str]:
        tokens: list[str] = []
        first, *others = strip_markers(line).split(UNKNOWN)
        for part in others:
            # The space before an unknown word belongs to it, as it would to any other.
            tokens += [*self._split_plain(first.removesuffix(" ")), UNKNOWN]
            first = part
        return tokens + self._split_plain(first)

    def join(self, tokens: Iterable[str]) -> str:
        decoder, tokens = self._decoder, _with_bytes_joined(tokens)
        return str(decoder.decode(tokens)).removeprefix(" ") if decoder else " ".join(tokens)

    def bytes_of(self, token: str) -> bytes:
        if self._is_byte_level and all(each in _BYTE_OF for each in token):
            return bytes(map(_BYTE_OF.__getitem__, token))
        if byte := BYTE_PIECE.fullmatch(token):
            return bytes.fromhex(byte[1])
        return super().bytes_of(self.join(["a", token])[1:])

    @cached_property
    def _decoder(self) -> Any:
        if self.backend.decoder is None and SUBWORD_SPACE in self.tokens.values():
            return _library().decoders.Metaspace()
        return self.backend.decoder

    @cached_property
    def _is_byte_level(self) -> bool:
        return self.join(["a", "\u0120a"]) == "a a"

    @cached_property
    def _cutter(self) -> tuple[Any, dict[int, str]]:
        """A backend that cuts any text, always alike, and its tokens, whose ids may be others."""
        definition = json.loads(self.backend.to_str())
        if not _mend(definition["model"]):
            return self.backend, self.tokens
        mended = _library().Tokenizer.from_str(json.dumps(definition))
        return mended, {number: token for token, number in mended.get_vocab().items()}

    def _split_plain(self, text: str) -> list[str]:
        (backend, tokens), own = self._cutter, self.own_unknown
        ids = backend.encode(text.encode("utf-8", "replace").decode()).ids
        found = (token for token in map(tokens.__getitem__, ids) if token != BEGIN)
        return [self._token_for_unknown(own, UNKNOWN) if t == own else t for t in found]


def _with_bytes_joined(tokens: Iterable[str]) -> list[str]:
    """A tokenizer made from SentencePiece's may have byte pieces, and no decoder for them."""
    joined: list[str] = []
    for are_bytes, run in itertools.groupby(tokens, lambda each: bool(BYTE_PIECE.fullmatch(each))):
        if are_bytes:
            joined.append(bytes(int(piece[1:-1], 16) for piece in run).decode("utf-8", "replace"))
        else:
            joined += run
    return joined


def _mend(model: dict[str, Any]) -> bool:
    """Turn BPE's dropout off, and add the unknown token without which the library gives up."""
    vocabulary, is_changed = model["vocab"], bool(model.get("dropout"))
    if is_changed:
        model["dropout"] = None
    if model["type"] == "Unigram" and model["unk_id"] is None:
        pieces = [piece for piece, _ in vocabulary]
        model["unk_id"] = [*pieces, UNKNOWN].index(UNKNOWN)
        if UNKNOWN not in pieces:
            vocabulary.append([UNKNOWN, min((score for _, score in vocabulary), default=0.0)])
        return True
    if model.get("unk_token") and model["unk_token"] not in vocabulary:
        vocabulary[model["unk_token"]] = max(vocabulary.values(), default=-1) + 1
        return True
    return is_changed


def _library() -> Any:
    return import_extra("tokenizers", "A Hugging Face tokenizer", "transformers")
