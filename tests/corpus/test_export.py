import pandas as pd

import qam
from tests.helpers import SAMPLE, cli_json, refused, window, write_json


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
