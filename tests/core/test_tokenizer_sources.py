import pickle

import pytest

import lutlm
from tests.builders.ngrams import estimate, hugging_face_tokenizer, zipf_lines
from tests.requirements import peer

LINES, LINE = zipf_lines(100), "kaka totoka é水"


def test_a_hugging_face_tokenizer_is_taken_in_any_form_and_is_stored(tmp_path):
    tokenizer = hugging_face_tokenizer()
    expected = tokenizer.encode(LINE).tokens
    tokenizer.enable_truncation(2)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "wide.json").write_text(tokenizer.to_str(pretty=True), "utf-16", newline="\r\n")
    model = estimate(LINES, 2, tokenizer=tokenizer)
    model.save(tmp_path / "model")
    assert lutlm.load(tmp_path / "model").tokenize(LINE) == expected
    assert model.sample(0, prefix=LINE).startswith(LINE)
    for source in "", "tokenizer.json", "wide.json", "model":
        assert pickle.dumps(estimate(LINES, 2, tokenizer=tmp_path / source)) == pickle.dumps(model)


def test_sentencepiece_is_taken_from_its_file_or_from_a_model(tmp_path):
    model = estimate(LINES, 2, "subword")
    (tmp_path / "pieces.model").write_bytes(model._vocabulary.tokenizer.pieces)
    for source in model, tmp_path / "pieces.model":
        other = estimate(zipf_lines(50, seed=1), 3, tokenizer=source)
        assert other.tokenize(LINE) == model.tokenize(LINE)
        assert lutlm.mix([model, other]).score(LINE) < 0


def test_what_is_no_tokenizer_is_refused(tmp_path):
    (tmp_path / "notes").write_text("not one")
    for source, message in [(tmp_path / "notes", "not a tokenizer"), (7, "not a tokenizer")]:
        with pytest.raises(lutlm.LutlmError, match=message):
            estimate(LINES, tokenizer=source)
    with pytest.raises(lutlm.LutlmError, match="give only one"):
        estimate(LINES, unit="char", tokenizer=hugging_face_tokenizer())


def test_bpe_dropout_is_off():
    tokenizer = hugging_face_tokenizer()
    expected = [tokenizer.encode(line).tokens for line in LINES]
    tokenizer.model.dropout = 0.5
    assert list(map(estimate(LINES, 2, tokenizer=tokenizer).tokenize, LINES)) == expected


@pytest.mark.parametrize(
    "make",
    [
        lambda models: models.WordPiece({"a": 0, "b": 1, "[UNK]": 2}),
        lambda models: models.WordPiece({"a": 0, "b": 1}),
        lambda models: models.WordLevel({"a": 0, "b": 1, "?": 2}, "?"),
        lambda models: models.BPE({"a": 0, "b": 1, "[UNK]": 2}, [], unk_token="[UNK]"),
        lambda models: models.Unigram([("a", -1), ("b", -1), ("[UNK]", 0)], 2),
        lambda models: models.Unigram([("a", -1), ("b", -1)], None),
    ],
)
def test_whatever_a_tokenizer_lacks_is_unknown(make):
    library = peer("tokenizers")
    tokenizer = library.Tokenizer(make(library.models))
    tokenizer.pre_tokenizer = library.pre_tokenizers.WhitespaceSplit()
    tokenizer.add_tokens(["added"])
    model = estimate(["a b x added", "b a"], 2, tokenizer=tokenizer)
    assert model.tokenize("a y added") == ["a", "<unk>", "added"]
    assert model.evaluate(["a y z"]).unknown == 2
    assert set(model.vocabulary) == {"</s>", "<unk>", "a", "b", "added"}


@pytest.mark.parametrize("has_decoder", [False, True])
def test_samples_join_byte_pieces(has_decoder):
    library, line = peer("tokenizers"), "a é水 a"
    pieces = ["<unk>", "\u2581", "a", *(f"<0x{byte:02X}>" for byte in range(256))]
    tokenizer = library.Tokenizer(library.models.Unigram([(each, -1) for each in pieces], 0, True))
    tokenizer.pre_tokenizer = library.pre_tokenizers.Metaspace()
    if has_decoder:
        tokenizer.decoder = library.decoders.Metaspace()
    assert estimate([line] * 99, 5, tokenizer=tokenizer).sample(0, temperature=0.1) == line
