"""Whose figures the tables show, and whose files they replace."""

import lxml.html
import pytest
from matplotlib.figure import Figure

import qam
from qam.files.text import read_json
from qam.paper.records import read_profiles
from qam.paper.tables import paper_tables
from qam.reports.base.figures import check_image_path, save_figure
from tests.helpers import ROOT, SAMPLE, cli_json, refused, write_json
from tests.metrics.document_files import document, write_lines

GOLD = SAMPLE / "qam" / "test.json"


@pytest.fixture
def blank_figures(monkeypatch):
    """Drawing takes most of the time."""
    monkeypatch.setattr("qam.paper.writing.save_figure", lambda figure, path: path.write_text(figure.get_suptitle()))


def tables_with(folder, **records):
    for name, record in records.items():
        write_json(folder / "mine" / name / "record.json", {"system": "extractor", "seed": 0} | record)
    return {table.name: table for table in paper_tables(read_profiles([ROOT / "results", folder / "mine"]))}


def test_every_record_of_a_users_is_shown(tmp_path):
    gold = write_lines(tmp_path / "gold.jsonl", [document("a", links=[(0, 1, None)]), document("b", links=[])])
    found = write_lines(tmp_path / "found.jsonl", [document("a"), document("b")])
    on_documents, on_windows = qam.evaluate(gold, found), qam.evaluate(GOLD, GOLD)
    types = read_json(ROOT / "results" / "reduced" / "classifier-seed0" / "record.json")["test"]
    records = {
        "extractor": {"test": on_documents},
        "folds": {"dev": None, "cross_validation": on_documents},
        "ratio-1": {"dev": on_windows},
        "types": {"system": "classifier", "dev": types},
        "windows": {"dev": on_windows},
    }
    tables = tables_with(tmp_path, **records)
    assert [(row[0], *row[2:4], row[6]) for row in tables["other-records"].rows] == [
        ("mine/extractor", "test", "claim, evidence, stance, by document", "66.67"),
        ("mine/folds", "cross-validation", "claim, evidence, stance, by document", "66.67"),
        ("mine/ratio-1", "dev", "quadruplet, by window", "100.00"),
        ("mine/types", "dev", "types, micro", "82.17"),
    ]
    on_test, on_dev = (row for row in tables["table3"].rows if row[0] == "windows (extractor)")
    assert (set(on_test[2:]), on_dev[-4]) == ({"", "no score"}, "100.00")


@pytest.mark.parametrize("record", [{"dev": None}, {"test": {"document": {}}}])
def test_a_record_without_scores_is_refused(tmp_path, record):
    write_json(tmp_path / "run" / "record.json", {"system": "extractor"} | record)
    assert "record.json has no scores" in refused("tables", "--results", tmp_path / "run", "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_scores_on_another_test_split_are_not_passed_off_as_qams(tmp_path):
    notes = tables_with(tmp_path, quadtag={"test": qam.evaluate(GOLD, GOLD)})["table3"].notes
    assert [note[:15] for note in notes if "a test split is not QAM's" in note] == ["In yours (mine)"]


def test_each_column_and_figure_says_whose_it_is(tmp_path, blank_figures):
    write_json(tmp_path / "mine" / "quadtag" / "record.json", {"system": "quadtag", "test": qam.evaluate(GOLD, GOLD)})
    qam.write_tables(tmp_path, results=[tmp_path / "mine"])
    for name in ("index.html", "table3.md", "table3.tex"):
        text = (tmp_path / name).read_text()
        for owner in ("Guo et al. (published)", "qam (reduced)", "yours (mine)"):
            assert f"Under {owner} are" in text
        assert "Extractor (not the shipped model)" in text
    page = lxml.html.parse(tmp_path / "index.html").getroot()
    assert {cell.text for cell in page.find_class("protocol")} == {
        "Guo et al. (published)",
        "qam (reduced)",
        "yours (mine)",
    }
    assert ["qam (reduced)" in caption.text for caption in page.iter("figcaption")] == [True, True]
    assert all("not the paper's" in (tmp_path / f"figure{number}.png").read_text() for number in (2, 4))
    assert "the extractor that ships with qam" in (tmp_path / "figure2.png").read_text()


def test_tables_replace_only_their_own_files(tmp_path, blank_figures):
    def contents():
        return {path.name: path.read_bytes() for path in paper.iterdir()}

    gold, paper = write_lines(tmp_path / "gold.jsonl", [document()]), tmp_path / "paper"
    write_json(tmp_path / "mine" / "run" / "record.json", {"system": "x", "test": qam.evaluate(gold, gold)})
    paper.mkdir()
    (paper / "main.tex").write_text("My paper")
    cli_json("tables", "--results", tmp_path / "mine", "-o", paper)
    assert "other-records.md" in contents()
    cli_json("tables", "-o", paper)
    assert "other-records.md" not in contents()

    (paper / "table1.tex").write_text("My table")
    before = contents()
    assert "not as qam wrote them: table1.tex. " in refused("tables", "-o", paper)
    assert contents() == before
    cli_json("tables", "-o", paper, "--force")
    assert (contents()["main.tex"], contents()["table1.tex"][:6]) == (b"My paper", rb"\begin")


@pytest.mark.parametrize("name", ["types.png", "types.PDF", "types.svg", "types.jpg"])
def test_a_figure_replaces_only_one_that_qam_drew(tmp_path, name):
    Figure((1, 1)).savefig(tmp_path / name)
    assert "qam did not draw it" in refused("analyze", "tsne", GOLD, "-o", tmp_path / name)
    save_figure(Figure((1, 1)), tmp_path / name)
    check_image_path(tmp_path / name, force=False)
