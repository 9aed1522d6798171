"""A real language model behind a real server. It is too small to be right, so only the form of its answers is held."""

import pytest

import qam
from benchmarks.small_llm import SMALLEST, serving
from qam.text.splitting import split_document

TOPIC = "Should we ban cars?"


@pytest.mark.slow
def test_a_small_model_predicts_and_answers_pages(tmp_path, own_cache):
    short = split_document("short", TOPIC, "We should ban cars. A study found less smog after a ban. It rained.")
    long = split_document("long", TOPIC, " ".join(f"The number {str(n) * 250} is long." for n in range(6)))
    qam.write_documents(tmp_path / "corpus" / "documents.jsonl", [short])
    (tmp_path / "corpus" / "scheme.json").write_text('["Research", "Case"]')
    for name in ("claims.md", "evidence.md"):
        (tmp_path / name).write_text("A claim takes a side, and evidence backs a claim.")
    options = {"annotators": ["ana"], "ask": "claims", "claim_guidelines": tmp_path / "claims.md"}
    qam.init_campaign(tmp_path / "corpus", tmp_path / "workspace", **options)

    with serving(SMALLEST, tmp_path, context=1536, threads=1) as url:
        model = qam.LanguageModel(SMALLEST, url, guidelines=tmp_path, parallel=1)
        (found,) = qam.predict(tmp_path / "corpus", tmp_path / "found.jsonl", model=model)
        assert found.argument is not None
        assert qam.annotate_with_model(tmp_path / "workspace", model, name="small")["answered"] == 1
        qam.write_documents(tmp_path / "long.jsonl", [long])
        qam.grow_campaign(tmp_path / "workspace", tmp_path / "long.jsonl")
        assert qam.annotate_with_model(tmp_path / "workspace", model, name="small")["answered"] == 1
        assert "exceeds the available context size" in (tmp_path / "server.log").read_text()
    assert qam.predict(tmp_path / "corpus", tmp_path / "again.jsonl", model=model) == [found]
