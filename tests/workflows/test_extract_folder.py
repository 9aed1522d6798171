"""`qam extract -o` loses nothing that its folder holds, serves nothing stale, and tells nothing of this machine."""

import resource
from dataclasses import replace

import openpyxl
import pytest

import qam
from qam.text.splitting import split_document
from tests.helpers import cli, cli_json, read_csv, refused, write_csv

TOPIC = "Should we ban cars?"


def essay(name):
    return f"Cars are loud in {name} street. A survey of the café owners says so."


def batch(folder, names, marker=""):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / f"{name}.txt").write_text(essay(name + marker), encoding="utf-8")
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix in (".csv", ".xlsx")}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "found"


@pytest.fixture
def extract(out, tiny_extractor):
    return "extract", "-o", out, "--topic", TOPIC, "--model", tiny_extractor, "--threshold", 0


@pytest.fixture
def first(tmp_path, extract):
    cli_json(*extract, batch(tmp_path / "first", "abc"))
    return tmp_path / "first"


def test_other_documents_replace_the_tables_only_by_force(tmp_path, out, extract, first):
    before = contents(out)
    for others in (
        [batch(tmp_path / "other names", "xyz")],
        [batch(tmp_path / "same names", "abc", " too")],
        [first / "a.txt"],
        [first, "--topic", "Should we tax cars?"],
    ):
        assert "would be lost" in refused(*extract, *others)
    batch(first, "abc", " anew")
    assert "--force" in refused(*extract, first)
    assert contents(out) == before
    cli_json(*extract, tmp_path / "other names", "--force")
    assert [row["id"] for row in read_csv(out / "documents.csv")] == ["x.txt", "y.txt", "z.txt"]
    assert not any(b"loud in a street" in path.read_bytes() for path in out.iterdir())


def test_the_next_export_of_a_table_does_not_replace_the_last(tmp_path, extract):
    write_csv(tmp_path / "export.csv", [{"text": essay(name)} for name in "abc"])
    cli_json(*extract, tmp_path / "export.csv")
    write_csv(tmp_path / "export.csv", [{"text": essay(name)} for name in "axyz"])
    assert "2 in all" in refused(*extract, tmp_path / "export.csv")


def test_a_batch_may_grow_move_and_be_corrected(tmp_path, extract, first):
    batch(first, "d")
    batch(first, "a", " corrected")
    assert cli_json(*extract, first)["resumed"] == 2
    assert cli_json(*extract, first.rename(tmp_path / "moved"), batch(tmp_path / "second", "xy"))["resumed"] == 4


@pytest.mark.parametrize("edit", [{"checked": "yes"}, {"stance": "Neither"}], ids=["a column", "a cell"])
def test_a_table_that_was_edited_stays(out, extract, first, edit):
    write_csv(out / "claims.csv", [row | edit for row in read_csv(out / "claims.csv")])
    before = contents(out)
    assert "claims.csv has been edited" in refused(*extract, first)
    assert contents(out) == before
    assert cli_json(*extract, first, "--force")["resumed"] == 3


def test_a_users_own_file_of_that_name_stays(tmp_path, out, extract):
    out.mkdir()
    (out / "claims.csv").write_text("mine")
    assert "was not written by qam" in refused(*extract, batch(tmp_path / "first", "a"))
    assert [path.name for path in out.iterdir()] == ["claims.csv"]


def test_a_folder_of_an_earlier_qam_resumes_and_is_guarded_too(tmp_path, out, extract, first):
    (out / ".tables.json").unlink()
    rows = [{key: value for key, value in row.items() if key != "language"} for row in read_csv(out / "documents.csv")]
    write_csv(out / "documents.csv", [row | {"checked": "yes"} for row in rows])
    assert "has been edited" in refused(*extract, first)
    write_csv(out / "documents.csv", [row | {"status": "mended"} for row in rows])
    assert "would be lost" in refused(*extract, batch(tmp_path / "second", "xy"))
    before = contents(out)
    assert cli_json(*extract, first)["ok"] == 3
    assert contents(out / "replaced") == before != contents(out)


def test_a_full_disk_leaves_all_three_tables_as_they_were(tmp_path, out, extract):
    def table(note):
        write_csv(tmp_path / "t.csv", [{"text": essay("a") + " So we should act. We must.", "note": note}])
        return tmp_path / "t.csv"

    cli_json(*extract, table("short"))
    before, source, limits = contents(out), table("long " * 4000), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        assert "cannot be written" in refused(*extract, source)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(out) == before
    assert cli_json(*extract, source)["resumed"] == 1


def test_other_paragraphs_or_thresholds_are_read_anew(tmp_path, extract):
    document = split_document("a", TOPIC, essay("a"))
    qam.write_documents(tmp_path / "a.jsonl", [document])
    assert [cli_json(*extract, tmp_path / "a.jsonl")["resumed"] for _ in range(2)] == [0, 1]
    qam.write_documents(tmp_path / "a.jsonl", [replace(document, paragraphs=(0, 1))], force=True)
    assert cli_json(*extract, tmp_path / "a.jsonl")["resumed"] == 0
    assert cli_json(*extract, tmp_path / "a.jsonl", "--claim-threshold", 0.9)["resumed"] == 0
    assert cli_json(*extract, tmp_path / "a.jsonl", "--claim-threshold", 0.9, "--topic", "T", "--force")["resumed"] == 0


def test_no_output_holds_a_path_of_this_machine(tmp_path, out, extract):
    folder = batch(tmp_path / "texts", "ab")
    (folder / "photo.png").write_bytes(b"\x89PNG")
    for sources in ([folder],):
        cli_json(*extract, *sources, "--html", out / "study.html")
        assert [row["id"] for row in read_csv(out / "documents.csv")] == ["a.txt", "b.txt", "photo.png"]
        assert not any(tmp_path.name.encode() in path.read_bytes() for path in out.iterdir())
    assert read_csv(out / "documents.csv")[2]["error"].startswith("photo.png is not text")


def test_workbooks_hold_what_the_csv_files_do(tmp_path, out, extract):
    write_csv(tmp_path / "t.csv", [{"id": "007", "text": essay("Köln"), "language": "=1+1", "input_language": "x"}])
    cli_json(*extract, tmp_path / "t.csv")
    expected = read_csv(out / "quadruplets.csv")
    (out / "mine.xlsx").write_text("mine")
    assert cli_json(*extract, tmp_path / "t.csv", "--format", "XLSX")["resumed"] == 1
    assert contents(out).keys() == {"documents.xlsx", "claims.xlsx", "quadruplets.xlsx", "mine.xlsx"}
    header, *rows = openpyxl.load_workbook(out / "quadruplets.xlsx").active.values
    assert [dict(zip(header, map(str, row), strict=True)) for row in rows] == [
        row | {"input_input_language": "=1+1"} for row in expected
    ]
    assert isinstance(rows[0][header.index("score")], float)
    assert cli(*extract, tmp_path / "t.csv", "--format", "xlsx").exit_code == 0
    assert "Add -o" in refused("extract", *extract[3:], batch(tmp_path / "one", "a") / "a.txt", "--format", "xlsx")


def test_a_figure_does_not_replace_a_file(tmp_path):
    (tmp_path / "photo.png").write_bytes(b"mine")
    with pytest.raises(qam.QamError, match="already exists"):
        qam.plot_tsne(tmp_path, tmp_path / "photo.png")
