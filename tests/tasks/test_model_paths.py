import lutlm
from lutlm import tasks
from tests.paths import FIXTURES

PATH = FIXTURES / "v1-ngram.lutlm"


def test_every_task_takes_a_models_path(tmp_path):
    model = lutlm.load(PATH)
    line = model.sample(0)
    (nbest := tmp_path / "nbest.tsv").write_text(f"u\t1\t-1\t{line} {line}\nu\t2\t-1\t{line}\n")
    assert tasks.rescore(PATH, nbest) == tasks.rescore(model, nbest)
    assert tasks.document_perplexities(PATH, [line]) == tasks.document_perplexities(model, [line])
    assert tasks.to_ngram(str(PATH)).score(line) == model.score(line)
