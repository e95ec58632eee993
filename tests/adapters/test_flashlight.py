import math

import pytest

from lutlm.errors import StateError
from tests.adapters.speech import LETTERS, emissions
from tests.builders.assemblies import random_model
from tests.builders.ngrams import WORDS, arpa_of, estimate, zipf_lines
from tests.requirements import peer

peer("flashlight")

from flashlight.lib.text import decoder as fl
from flashlight.lib.text.decoder.kenlm import KenLM
from flashlight.lib.text.dictionary import Dictionary, create_word_dict, load_words

from lutlm.adapters import kenlm
from lutlm.adapters.flashlight import LanguageModel

LABELS = ["", "|", *LETTERS]
LEXICON = [*WORDS[:60], "<unk>"]
SPOKEN = zipf_lines(8, seed=1, words=40)
SEARCH = {"beam_size": 20, "beam_size_token": len(LABELS), "beam_threshold": 30, "lm_weight": 1.5}
SEARCH |= {"sil_score": 0, "log_add": False, "criterion_type": fl.CriterionType.CTC}


def decode(decoder, text, seed):
    scores = emissions(text.replace(" ", "|"), LABELS, seed)
    return decoder.decode(scores.ctypes.data, *scores.shape)[0]


def decode_with_lexicon(adapter):
    trie, start = fl.Trie(len(LABELS), 1), adapter.start(False)
    for index, word in enumerate(LEXICON[:-1]):
        trie.insert([*map(LABELS.index, word), 1], index, adapter.score(start, index)[1])
    trie.smear(fl.SmearingMode.MAX)
    options = fl.LexiconDecoderOptions(**SEARCH, word_score=1, unk_score=-math.inf)
    decoder = fl.LexiconDecoder(options, trie, adapter, 1, 0, len(LEXICON) - 1, [], False)
    best = [decode(decoder, f"{line} ", seed) for seed, line in enumerate(SPOKEN)]
    return {" ".join(LEXICON[w] for w in each.words if w >= 0): each.lmScore for each in best}


def test_results_are_those_with_flashlights_own_kenlm(tmp_path):
    path = arpa_of(estimate(zipf_lines(500), 3), tmp_path / "model.arpa")
    dictionary = Dictionary(LEXICON)
    ours, theirs = LanguageModel(path, dictionary), KenLM(str(path), dictionary)
    assert decode_with_lexicon(ours) == pytest.approx(decode_with_lexicon(theirs), abs=1e-3)
    assert ours.score(ours.start(True), 3)[1] == pytest.approx(
        theirs.score(theirs.start(True), 3)[1]
    )


@pytest.mark.parametrize("unit", ["word", "subword", "char", "assembly"])
def test_a_results_score_is_the_models_own(unit):
    model = random_model(0) if unit == "assembly" else estimate(zipf_lines(500), 5, unit)
    found = decode_with_lexicon(LanguageModel(model, LEXICON))
    assert list(found.values()) == pytest.approx(model.score_batch(found), abs=1e-3)
    assert len(found.keys() & set(SPOKEN)) >= 6


@pytest.mark.slow
def test_a_character_model_needs_no_lexicon():
    model = estimate(zipf_lines(500), 7, "char")
    adapter = LanguageModel(model, LABELS, lexicon_free=True)
    decoder = fl.LexiconFreeDecoder(fl.LexiconFreeDecoderOptions(**SEARCH), adapter, 1, 0, [])
    best = [decode(decoder, line, seed) for seed, line in enumerate(SPOKEN)]
    frames = [[a for a, b in zip(e.tokens[1:-1], e.tokens, strict=False) if a != b] for e in best]
    texts = ["".join(LABELS[label] for label in each).replace("|", " ") for each in frames]
    assert [each.lmScore for each in best] == pytest.approx(model.score_batch(texts), abs=1e-3)
    assert len(set(texts) & set(SPOKEN)) >= 6


def test_misuse_is_put_into_words():
    adapter = LanguageModel(random_model(0), ["w0"])
    old = adapter.start(False)
    with pytest.raises(IndexError, match="no entry 1"):
        adapter.score(old, 1)
    adapter.start(False)
    with pytest.raises(StateError, match="its own adapter"):
        adapter.score(old, 0)


def test_the_manuals_dictionary_is_the_one_that_a_lexicon_file_gives_a_decoder(tmp_path):
    """torchaudio numbers the lexicon's words for itself, and asks the model by those numbers."""
    lexicon, model = tmp_path / "lexicon.txt", estimate(zipf_lines(500), 3)
    lexicon.write_text("".join(f"{word} {' '.join(word)} |\n" for word in LEXICON[:-1]))
    adapter = LanguageModel(kenlm.Model(model), create_word_dict(load_words(str(lexicon))))
    numbered = create_word_dict(load_words(str(lexicon)))
    assert list(map(numbered.get_index, LEXICON)) != list(range(len(LEXICON)))
    start = adapter.start(False)
    found = [adapter.score(start, numbered.get_index(word))[1] for word in LEXICON]
    assert found == pytest.approx([model.step(model.start(), word)[0] for word in LEXICON])
