import json
from dataclasses import replace

import pandas as pd
import pytest
from xaif import AIF

import qam
from qam.corpus.schemes import scheme_for
from qam.text.splitting import split_document
from tests.helpers import SAMPLE, cli, cli_json, refused, window, write_json

FOR, AGAINST = qam.Stance.SUPPORT, qam.Stance.AGAINST


def test_datasets_reads_the_json_lines(tmp_path):
    from datasets import Dataset

    counts = cli_json("export", SAMPLE / "qam", "-o", tmp_path / "all.jsonl", "--format", "jsonl")
    rows = Dataset.from_json(str(tmp_path / "all.jsonl"), cache_dir=str(tmp_path / "cache"))
    windows = [w for split in ("dev", "test") for w in qam.read_split(SAMPLE / "qam" / f"{split}.json")]
    assert len(rows) == counts["windows"] == len(windows)
    for row, original in zip(rows, windows, strict=True):
        labels = tuple(qam.Quadruplet(**label) for label in row["quadruplets"])
        assert qam.Window(row["doc_id"], row["topic"], tuple(row["sentences"]), labels) == original


def test_ids_survive_pandas_and_formulas_stay_text(tmp_path):
    source = write_json(tmp_path / "dev.json", [window("4_11", ("=1+1", "NA, or\nnot")), window("41_1"), window("411")])
    for name, read in (("out.csv", pd.read_csv), ("out.jsonl", lambda path: pd.read_json(path, lines=True))):
        qam.export(source, tmp_path / name)
        assert list(read(tmp_path / name)["article"]) == ["doc-4_11", "doc-41_1", "doc-411"]
    first = pd.read_csv(tmp_path / "out.csv").iloc[0]
    assert list(first[["doc_id", "claim_text", "evidence_text", "stance"]]) == [
        "4_11",
        "'=1+1",
        "NA, or\nnot",
        "Support",
    ]
    assert "already exists" in refused("export", source, "-o", tmp_path / "out.csv")
    assert "is the input" in refused("export", source, "-o", source, "--format", "jsonl", "--force")


def document(name, argument, metadata=None, text="Bans work.\nOslo <b>shows</b> it.\nShops would close."):
    return replace(split_document(name, "Ban cars?", text, markup=False), argument=argument, metadata=metadata or {})


@pytest.fixture
def mixed(tmp_path):
    """A corpus whose documents are not annotated, without claims, and predicted."""
    predicted = qam.Argument({0: FOR, 2: AGAINST}, {(0, 1): "Case"}, {0: 0.5, 2: 0.75}, {(0, 1): 0.25})
    documents = [
        document("../a", None, {"year": "unknown", "tags": ["x"]}),
        document("A", qam.Argument()),
        document("a", predicted, {"year": 2020, "type": "essay", "pages": 3}),
    ]
    qam.write_documents(tmp_path / "mixed" / "documents.jsonl", documents)
    return tmp_path / "mixed"


def test_documents_load_in_datasets_and_pandas(tmp_path, mixed):
    from datasets import Dataset

    assert cli_json("export", mixed, "-o", tmp_path / "out.jsonl") == {"documents": 3, "claims": 2, "quadruplets": 1}
    rows = Dataset.from_json(str(tmp_path / "out.jsonl"), cache_dir=str(tmp_path / "cache"))
    assert list(rows["annotated"]) == list(pd.read_json(tmp_path / "out.jsonl", lines=True)["annotated"])
    assert list(rows["annotated"]) == [False, True, True]
    assert rows[2]["claims"][1] == {"sentence": 2, "stance": "Against", "score": 0.75}
    assert rows[2]["quadruplets"] == [{"claim": 0, "evidence": 1, "stance": "Support", "type": "Case", "score": 0.25}]
    assert rows[2]["metadata"] == {"year": "2020", "tags": None, "type": "essay", "pages": 3}
    qam.export(mixed, tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv", na_filter=False)[["claim_text", "type", "claim_score", "metadata_type"]]
    assert table.values.tolist() == [["Bans work.", "Case", 0.5, "essay"], ["Shops would close.", "", 0.75, "essay"]]


def test_datasets_reads_a_large_corpus_whose_only_claim_comes_last(tmp_path):
    from datasets import Dataset

    blank = replace(document("", None), text=document("", None).text.ljust(100_000))
    last = document("last", qam.Argument({0: FOR}, {(0, 1): "Case"}), {"year": 2020})
    qam.write_documents(tmp_path / "documents.jsonl", [*(replace(blank, id=str(n)) for n in range(120)), last])
    qam.export(tmp_path, tmp_path / "out.jsonl")
    rows = Dataset.from_json(str(tmp_path / "out.jsonl"), cache_dir=str(tmp_path / "cache"))
    assert list(rows["doc_id"]) == ["last", *map(str, range(120))]


def test_xaif_reads_the_links_and_the_stances(tmp_path, mixed):
    qam.export(mixed, tmp_path / "out", format="xaif")
    files = [json.loads(path.read_text()) for path in (tmp_path / "out").iterdir()]
    graphs = {file["qam"]["id"]: AIF(file) for file in files}
    assert set(graphs) == {"../a", "A", "a"}
    assert all(graph.is_valid_json_aif() for graph in graphs.values())
    table = graphs["a"].get_csv("argument-relation").query("relation != 'None'")
    assert sorted(table[["proposition1_text", "relation", "proposition2_text"]].values.tolist()) == [
        ["Bans work.", "Default Inference", "Ban cars?"],
        ["Oslo <b>shows</b> it.", "Default Inference", "Bans work."],
        ["Shops would close.", "Default Conflict", "Ban cars?"],
    ]
    assert [node["evidenceType"] for node in graphs["a"].nodes if "evidenceType" in node] == ["Case"]
    assert "Oslo &lt;b&gt;shows" in graphs["a"].xaif["text"]["txt"]
    assert graphs["a"].get_speaker(graphs["a"].locutions[0]["nodeID"])[0] == "Unknown Author"


def quadruplets(corpus):
    return {
        (d.key, d.sentences[q.claim].plain, d.sentences[q.evidence].plain, q.stance, q.type)
        for d in qam.read_documents(corpus)
        for q in d.argument.quadruplets
    }


def test_qam_as_documents_and_as_windows_again(data, tmp_path):
    qam.export(data / "qam" / "dev.json", tmp_path / "documents", format="documents")
    qam.export(tmp_path / "documents", tmp_path / "windows", format="windows")
    assert len(quadruplets(data / "qam" / "dev.json")) == 939
    assert quadruplets(tmp_path / "windows" / "dev.json") == quadruplets(data / "qam" / "dev.json")


def test_the_output_is_a_file_or_a_corpus_by_its_name(tmp_path):
    source = write_json(tmp_path / "own" / "dev.json", [window(labels=[(0, 1, "1", "Fact")])])
    write_json(tmp_path / "own" / "scheme.json", ["Fact", "Value"])
    assert "lacks the scheme" in cli("export", source, "-o", tmp_path / "one.jsonl", "--format", "documents").stderr
    assert qam.read_documents(tmp_path / "one.jsonl") == qam.read_documents(source)
    qam.export(source, tmp_path / "out", format="documents")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["dev.documents.jsonl", "scheme.json"]
    assert scheme_for(tmp_path / "out").names == ("Fact", "Value")
    qam.export(tmp_path / "one.jsonl", tmp_path / "out", format="windows", force=True)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["scheme.json", "train.json"]
    assert qam.read_split(tmp_path / "out" / "train.json") == qam.read_split(source)
    assert "holds it" in refused("export", source, "-o", source.parent, "--format", "documents", "--force")
    assert "several splits" in refused("export", SAMPLE / "qam", "-o", tmp_path / "all.jsonl", "--format", "documents")


def test_windows_that_disagree_are_reported(tmp_path):
    source = write_json(tmp_path / "dev.json", [window(), window(labels=[(0, 1, "-1", "Expert")])])
    warnings = cli("export", source, "-o", tmp_path / "out", "--format", "documents").stderr
    assert "claims with two stances in the windows: 1, the first in 1_1" in warnings
    assert "links with two types in the windows: 1" in warnings


def test_windows_hold_every_link_that_fits_and_the_rest_is_reported(tmp_path):
    text = "\n".join(f"This is sentence number {number}." for number in range(70))
    argument = qam.Argument({5: FOR, 9: None}, {(5, 35): "Case", (5, 36): "Case"})
    qam.write_documents(tmp_path / "documents.jsonl", [document("a", argument, text=text), document("b", None)])
    warnings = cli("export", tmp_path, "-o", tmp_path / "out.json", "--format", "windows").stderr
    for lost in ("claims without evidence: 1", "longer than a window of 31 sentences: 1", "not annotated: 1"):
        assert lost in warnings
    (annotated,) = qam.read_documents(tmp_path / "out.json")
    assert annotated.argument == qam.Argument({5: FOR}, {(5, 35): "Case"})


def test_a_workbook_has_the_rows_of_the_csv_with_text_as_text(tmp_path):
    long = "Très long. " * 4000
    sentences = ("=1+1", "<r>José</r> _x000D_"), ("007", long)
    source = write_json(tmp_path / "dev.json", [window("4_11", sentences[0]), window("41_1", sentences[1])])
    assert cli("export", source, "-o", tmp_path / "out.xlsx").exit_code == 0
    qam.export(source, tmp_path / "out.csv")
    table = pd.read_excel(tmp_path / "out.xlsx", engine="calamine", dtype=object, na_filter=False)
    assert list(table) == [*pd.read_csv(tmp_path / "out.csv"), "evidence_text 2", "evidence_text 3"]
    assert table[["doc_id", "evidence", "claim_text"]].values.tolist() == [["4_11", 1, "=1+1"], ["41_1", 1, "007"]]
    assert list(table.filter(like="evidence_text").sum(axis=1)) == [sentences[0][1], long.strip()]
    assert "--format agree" in refused("export", source, "-o", tmp_path / "other.xlsx", "--format", "csv")


@pytest.mark.parametrize("kind", ["brat", "xaif"])
def test_a_document_that_left_the_corpus_leaves_the_export(tmp_path, kind):
    documents = [document("stays", qam.Argument()), document("withdrawn", qam.Argument())]
    qam.write_documents(tmp_path / "both.jsonl", documents)
    qam.write_documents(tmp_path / "one.jsonl", documents[:1])
    qam.export(tmp_path / "both.jsonl", tmp_path / "out", format=kind)
    for name in ("mine.txt", "mine.ann", "mine.json"):
        (tmp_path / "out" / name).write_text("[]")
    assert "--force" in refused("export", tmp_path / "one.jsonl", "-o", tmp_path / "out", "--format", kind)
    qam.export(tmp_path / "one.jsonl", tmp_path / "out", format=kind, force=True)
    assert not list((tmp_path / "out").glob("withdrawn*"))
    assert len(list((tmp_path / "out").glob("mine.*"))) == 3
