import json
import subprocess
import sys

import pytest

import lutlm
from tests.builders.automata import figure_2
from tests.builders.ngrams import estimate, zipf_lines
from tests.requirements import peer

peer("datatrove")

import fsspec
from datatrove.data import Document

from lutlm.adapters import kenlm
from lutlm.adapters.datatrove import PerplexityFilter

PIPELINE = """
import sys
import lutlm
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter
from lutlm.adapters.datatrove import PerplexityFilter

if __name__ == "__main__":
    model = "model.lutlm" if sys.argv[1] == "path" else lutlm.load("model.lutlm")
    dropped = JsonlWriter("dropped", compression=None)
    step = PerplexityFilter(model, 30, 10, exclusion_writer=dropped)
    steps = [JsonlReader("shards"), step, JsonlWriter("kept", compression=None)]
    LocalPipelineExecutor(steps, tasks=4, workers=2, logging_dir="logs").run()
"""


def records_in(folder):
    lines = (line for path in folder.iterdir() for line in path.read_text().splitlines())
    return {record["id"]: record["metadata"] for record in map(json.loads, lines)}


@pytest.mark.slow
@pytest.mark.parametrize("given_as", ["path", "object"])
def test_several_workers_keep_what_is_within_bounds(given_as, tmp_path):
    model, expected = estimate(zipf_lines(300), 3), {}
    model.save(tmp_path / "model.lutlm")
    (tmp_path / "shards").mkdir()
    for shard in range(4):
        documents = {f"{shard}-{n}": zipf_lines(2, seed=100 * shard + n + 1) for n in range(70)}
        records = ({"id": name, "text": "\n\n".join(text)} for name, text in documents.items())
        (tmp_path / f"shards/{shard}.jsonl").write_text("\n".join(map(json.dumps, records)))
        expected |= {name: model.perplexity(lines) for name, lines in documents.items()}
    (tmp_path / "pipeline.py").write_text(PIPELINE)
    subprocess.run([sys.executable, "pipeline.py", given_as], cwd=tmp_path, check=True, timeout=200)
    kept, dropped = records_in(tmp_path / "kept"), records_in(tmp_path / "dropped")
    assert len(list((tmp_path / "kept").iterdir())) == 4
    assert kept.keys() == {name for name, value in expected.items() if 10 <= value <= 30}
    found = {name: metadata["perplexity"] for name, metadata in (kept | dropped).items()}
    assert found == pytest.approx(expected)
    assert {m["filter_reason"] for m in dropped.values()} == {"low_perplexity", "high_perplexity"}


def test_case_key_and_impossible_documents():
    documents = [Document("AA", "1"), Document("C", "2")]
    kept = list(PerplexityFilter(figure_2(), case="lower", key="ppl").run(documents))
    assert [document.text for document in kept] == ["AA", "C"]
    assert kept[0].metadata == {"ppl": pytest.approx((0.6 * 0.9 * 0.3) ** (-1 / 3))}
    assert kept[1].metadata == {"ppl": sys.float_info.max}


def test_bad_settings_are_refused_before_any_worker_starts():
    with pytest.raises(lutlm.LutlmError, match="No perplexity lies"):
        PerplexityFilter("model.lutlm", 1, 2)
    with pytest.raises(lutlm.LutlmError, match="lower, upper"):
        PerplexityFilter("model.lutlm", case="title")


def test_a_model_by_its_url_or_in_kenlms_form(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", tmp_path / "cache")
    model, remote = estimate(zipf_lines(50), 3), fsspec.filesystem("memory")
    model.save(tmp_path / "model.lutlm")
    remote.put_file(tmp_path / "model.lutlm", "/models/news.lutlm")

    def perplexity_by(source):
        (document,) = PerplexityFilter(source).run([Document("kaka loka", "1")])
        return document.metadata["perplexity"]

    expected = pytest.approx(model.perplexity(["kaka loka"]))
    for source in (
        "memory://models/news.lutlm",
        f"file://{tmp_path}/model.lutlm",
        kenlm.Model(model),
    ):
        assert perplexity_by(source) == expected
    remote.rm("/models/news.lutlm")
    assert perplexity_by("memory://models/news.lutlm") == expected
    assert len(list((tmp_path / "cache").rglob("*.lutlm"))) == 1
    with pytest.raises(lutlm.LutlmError, match=r"other\.lutlm cannot be fetched"):
        perplexity_by("memory://models/other.lutlm")
