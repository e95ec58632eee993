"""The library where it is built with SentencePiece. `make test-sentencepiece` runs this."""

import lutlm
from tests.builders.ngrams import arpa_of, estimate
from tests.builders.raw_text import awkward_lines, raw_lines
from tests.formats.test_spellings import CORPUS, LINES, as_nemo_writes, sentencepiece_file
from tests.native.building import build
from tests.native.probing import FIXTURES, check_probe, make_case


def test_subword_models_give_pythons_answers_from_text(tmp_path):
    models = [lutlm.load(FIXTURES / "v1-subword.lutlm")]
    models += [estimate(raw_lines(300), 3, "subword", fold=steps) for steps in (None, "lower")]
    lines = [*raw_lines(9, seed=1), *awkward_lines(0, 200), "newt hides up", "Anna said, «the o"]
    lines += LINES
    pieces = sentencepiece_file(path := tmp_path / "pieces.model")
    for cut in (
        lambda line: " ".join(pieces.encode_as_pieces(line)),
        lambda line: as_nemo_writes(pieces.encode(line)),
    ):
        foreign = arpa_of(estimate(list(map(cut, CORPUS)), 3), tmp_path / "foreign.arpa")
        models.append(lutlm.load(foreign, tokenizer=path))
    encoded = [line.encode("utf-8", "replace") for line in lines]
    cases = [make_case(model, tmp_path / str(n), encoded) for n, model in enumerate(models)]
    check_probe([build("sentencepiece", ["probe"], "-DLUTLM_SENTENCEPIECE=ON") / "probe"], cases)
