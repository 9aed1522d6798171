"""Any text goes into a sheet, and the sheet comes back."""

import pytest
from hypothesis import example, given, settings, strategies as st

import qam
from qam.annotation.questions import TypeQuestion
from qam.annotation.sheets.writing import write_sheet
from qam.corpus.schemes import read_scheme
from qam.files.csv_output import unprotect
from qam.files.tables import read_table
from qam.files.tabs import trim
from qam.labels import Label, Scheme
from tests.annotation.sheet_helpers import Pair, saved_by_libreoffice
from tests.helpers import read_csv, window

QUESTION = TypeQuestion(Scheme("Two", (Label("Yes"), Label("No"))), 0, ())
PIECES = [
    *"=+-@'\",;|\t\n _<&\\",
    "x0041",
    "_x0041_",
    "_x005F_",
    "_x9_",
    "007",
    "1e5",
    "TRUE",
    "#N/A",
    "é😀\u202e",
    "a",
]
PLAIN = st.characters(exclude_categories=["Cc", "Cs", "Cn"])
AWKWARD = st.lists(st.sampled_from(PIECES) | PLAIN, max_size=8).map("".join)
SENTENCES = [
    "nul\0here",
    "non\ufffecharacter",
    "\x01\x02\x1b" * 200,
    "_x0041_ and _x005F_x0041_",
    "A",
    "=1+1",
    "'=1+1",
    "two\r\nlines",
    "long 😀 " * 6000 + "end",
]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@settings(max_examples=40)
@given(st.lists(st.tuples(AWKWARD, AWKWARD), min_size=1, max_size=12))
@example([("_x0041_x0041_", "_x005F_")])
def test_what_is_written_is_read_back(tmp_path_factory, suffix, texts):
    path = tmp_path_factory.getbasetemp() / f"fuzzed.{suffix}"
    header = ["id", "evidence", "label", "note"]
    write_sheet(path, header, [[f"ev-{n}", text, "Yes", note] for n, (text, note) in enumerate(texts)], QUESTION)
    restore = unprotect if suffix == "csv" else str
    read = [(restore(cells[1]), restore(cells[3])) for _, cells in read_table(path, header).rows]
    assert [tuple(map(trim, row)) for row in read] == [tuple(map(trim, row)) for row in texts]


@pytest.mark.parametrize("text", ["😀" * 40_000, "_x1" * 20_000], ids=["emoji", "escapes"])
def test_a_text_too_long_for_a_cell_goes_on_in_further_columns(tmp_path, text):
    write_sheet(tmp_path / "a.xlsx", ["id", "evidence", "label"], [["ev-1", text, "Yes"]], QUESTION)
    table = read_table(tmp_path / "a.xlsx", ["id", "label"])
    pieces = [cell for name, cell in zip(table.header, table.rows[0].cells, strict=True) if "evidence" in name]
    assert "".join(pieces) == text
    assert max(len(piece.encode("utf-16-le")) // 2 for piece in pieces) <= 32_767


def awkward_pair(folder, format, scheme=None):
    windows = [window(f"{n}_1", (f"=claim {text}", text), [(0, 1, "1", None)]) for n, text in enumerate(SENTENCES)]
    return Pair(folder, format, windows, scheme)


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_a_campaign_on_awkward_text_is_finished_and_keeps_its_sentences(tmp_path, format):
    pair = awkward_pair(tmp_path, format)
    pair.type_in("ana", ["Case"] * 9)
    pair.type_in("ana", ["-why?", "'-why?", "a\nb", "_x005F_x0041_", "9" * 30_000], "note")
    pair.type_in("ben", ["Expert"] * 9)
    pair.pull()
    pair.push()
    pair.type_in("eva", ["Others"] * 9)
    pair.pull()
    pair.path("ana").unlink()
    pair.push()
    assert {sum(counts.values()) for counts in pair.pull().values()} == {0}
    assert not (pair.sheets / "replaced").exists()
    qam.finalize(pair.workspace, tmp_path / "typed")
    assert [w.sentences[1] for w in qam.read_split(tmp_path / "typed" / "dev.json")] == SENTENCES


@pytest.fixture
def signs(tmp_path):
    (tmp_path / "signs.txt").write_text("+1\n0\n-1\n")
    return tmp_path / "signs.txt"


def test_a_label_that_became_a_number_is_still_that_label(signs):
    scheme = read_scheme(signs)
    assert list(map(scheme.find, ["1", "1.0", "\N{MINUS SIGN}1", "-1,0", "0.0", "2"])) == [
        "+1",
        "+1",
        "-1",
        "-1",
        "0",
        None,
    ]
    assert "Use one of: +1, 0, -1" in scheme.complaint("-11")
    assert Scheme("Unclear", (Label("+1"), Label("01"))).find("1") is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("written", "saved"),
    [("xlsx", "xlsx"), ("xlsx", "ods"), ("xlsx", "xls"), ("xlsx", "csv"), ("csv", "xlsx"), ("csv", "csv")],
)
def test_sheets_come_back_from_libreoffice(tmp_path, signs, written, saved):
    pair = awkward_pair(tmp_path, written, signs)

    def hand_in(*people):
        for person, path in zip(
            people, saved_by_libreoffice(list(map(pair.path, people)), saved, tmp_path), strict=True
        ):
            pair.path(person).unlink()
            path.rename(pair.sheets / path.name)
        return pair.pull()

    pair.type_in("ana", ["+1"] * 9)
    pair.type_in("ben", ["-1", "0", "+1"] * 3)
    pair.type_in("ben", ['José\'s; "note"'], "note")
    assert hand_in("ana", "ben")["ana"] == {"new": 9, "changed": 0, "problems": 0}
    pair.push()
    if written == "csv":
        assert read_csv(pair.path("eva"))[0]["their_notes"] == 'José\'s; "note"'
    pair.type_in("eva", ["+1"] * 6)
    assert hand_in("eva")["eva"] == {"new": 6, "changed": 0, "problems": 0}
    assert qam.finalize(pair.workspace, tmp_path / "typed")["adjudicated"] == 6
