"""Ratings as people keep them: the right figure, or a message that names the option which gives it."""

import json
from pathlib import Path

import openpyxl
import pandas
import pytest
from pytest import approx

import qam
from qam.workflows.agreement.ratings import read_ratings
from tests.helpers import cli, cli_json, fill, refused, window, write_json

FILES = Path(__file__).with_name("ratings")
ANN, BO = "xxyyzzxyzx", "xyyyzxxyzz"
KAPPA = 0.552
NUMBERS = range(1, 11)
TEXTS = [f"Sentence {number}." for number in NUMBERS]


def arguments(line):
    return [FILES / word if "." in word else word for word in line.split()]


def measured(*arguments):
    """Kappa, the number of items, and the warnings."""
    result = cli("iaa", *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    report = json.loads(result.stdout)
    return approx(report["cohen_kappa"]["value"], abs=5e-4), report["items"], result.stderr


@pytest.mark.parametrize(
    ("line", "kappa", "items", "warning"),
    [
        ("claim-evidence.csv", 0.6875, 5, ""),
        ("no-item-column.csv", KAPPA, 10, ""),
        ("no-item-column-silent.csv", 0.467, 4, ""),
        ("restart.csv", 0.5, 8, ""),
        ("restart.csv --item-column doc_id --item-column sentence_id", 0.5, 8, ""),
        ("plus.csv", 1, 8, "'+1' and '1' as one label"),
        ("bool-ann.csv bool-bo.csv", 0.583, 10, "'1' and 'TRUE' as one label"),
        ("plusminus.csv", 0.5, 8, ""),
        ("zeros-ann.csv zeros-bo.csv", KAPPA, 10, ""),
        ("two-sheets.xlsx", KAPPA, 10, ""),
        ("two-sheets.xlsx --tab batch1", 0.6875, 5, ""),
        ("sheet-per-annotator.xlsx", KAPPA, 10, ""),
        ("final-column.csv", KAPPA, 10, ""),
        ("final-column.csv --adjudicator final", KAPPA, 10, ""),
        ("final-column.csv --raters ann,bo,final", 0.700, 10, ""),
        ("wide-with-label-column.csv", KAPPA, 10, "--raters"),
        ("agree.csv", 0.429, 8, ""),
        ("two-notes.csv", 0.429, 8, ""),
        ("raters-in-rows-name.csv --annotator-column name", KAPPA, 10, ""),
        ("multi-label.csv", 1, 6, "several labels"),
        ("rater-with-own-label.csv", KAPPA, 10, "and not 'cy'. Name the annotators' columns with --raters"),
        ("rater-with-own-label.csv --raters ann,bo,cy", 0.425, 10, ""),
        ("ls-own-ann.json ls-own-bo.json", KAPPA, 10, ""),
        ("ls-export.csv", KAPPA, 10, ""),
        ("ls-json-min.json", KAPPA, 10, ""),
        ("ls-two-controls.json --control kind", KAPPA, 10, ""),
        ("ls-empty-later.json", KAPPA, 10, ""),
    ],
)
def test_files_give_their_kappa(line, kappa, items, warning):
    *found, warnings = measured(*arguments(line))
    assert found == [kappa, items]
    assert warning in warnings if warning else not warnings


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("count-table.csv", "counts for each label"),
        ("raters-in-rows-name.csv", "--annotator-column 'name'"),
        ("ls-two-controls.json", "(kind, unsure). Choose one with --control"),
        ("ls-two-controls.json --control kin", "Did you mean 'kind'?"),
        ("ls-no-completed-by.json", "task 1: its annotations do not say who made them"),
        ("bool-ann.csv zeros-bo.csv", "no item in common (bool-ann has '1', '2', '3'; zeros-bo has '95'"),
        ("bool-ann.csv", "all labels are by one annotator"),
        ("agree.csv --raters ana,bem", "'bem'"),
        ("agree.csv --item-column iten", "Did you mean 'item'?"),
        ("agree.csv --tab one", "none of the files is one"),
        ("agree.csv --control kind", "--label-column"),
        ("two-sheets.xlsx --tab batch3", "has no tab 'batch3'"),
    ],
)
def test_what_cannot_be_measured_is_refused_with_its_cause(line, message):
    assert message in refused("iaa", *arguments(line))


def saved(folder, files):
    for name, columns in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        frame = pandas.DataFrame({key: list(cells) for key, cells in columns.items()})
        frame.to_csv(folder / name, index=False)
    return [folder / name for name in files]


def each(columns, answer, **names):
    """A file for each of the two, with the same columns."""
    return {f"{who}.csv": {**columns, answer: labels, **names} for who, labels in (("ann", ANN), ("bo", BO))}


def long(item, annotator, label, **others):
    return {"r.csv": {**others, item: [*NUMBERS] * 2, annotator: "1" * 10 + "2" * 10, label: ANN + BO}}


HABITS = {
    "a file each, with no known name": (each({"no": NUMBERS, "source": "aabbaabbaa"}, "stance"), ""),
    "a file each, whose answer is a topic": (each({"text": TEXTS, "source": "aabbaabbaa"}, "topic"), ""),
    "a file each, beside an old label": (each({"id": NUMBERS, "label": "xyxyxyxyxy"}, "my label"), "--label-column"),
    "a file each, with labels alone": (each({}, "label"), "joined in order"),
    "a file each, where a text recurs": (each({"text": ["Same.", "Same.", *TEXTS[2:]]}, "label"), "--item-column"),
    "a file each, beside the text's type": (each({"id": NUMBERS, "type": "aabbaabbaa"}, "stance"), "--label-column"),
    "a file each, where numbers restart": (each({"essay": "aaaaabbbbb", "line no": "1234512345"}, "tag"), "'essay'"),
    "a file each, with a column of one's own name": (
        {f"{who}.csv": {"id": NUMBERS, "source": "aabbaabbaa", who: x} for who, x in (("ann", ANN), ("bo", BO))},
        "",
    ),
    "a second column for each": ({"r.csv": {"ann": ANN, "ann else": BO, "bo": BO, "bo else": ANN}}, "--raters"),
    "a folder each": ({f"{who}/r.csv": {"id": NUMBERS, "label": x} for who, x in (("a", ANN), ("b", BO))}, ""),
    "ids of each one's own": (
        {f"{n}.csv": {"id": range(n, n + 10), "text": TEXTS, "label": x} for n, x in ((0, ANN), (50, BO))},
        "'id' joins no items",
    ),
    "shuffled, with the index of pandas": (
        {f"{n}.csv": {"": range(10), "tweet": TEXTS[::n], "label": x[::n]} for n, x in ((1, ANN), (-1, BO))},
        "",
    ),
    "numbered raters": ({"r.csv": {"S No": NUMBERS, "post": TEXTS, "label_A": ANN, "label_B": BO}}, ""),
    "numbered raters and a model": ({"r.csv": {"coder1": ANN, "coder2": BO, "model": BO}}, "--raters"),
    "a category first": ({"r.csv": {"genre": "aaaaabbbbb", "ann": ANN, "bo": BO}}, "--raters"),
    "a row of totals": ({"r.csv": {"id": [*NUMBERS, "Total"], "ann": [*ANN, 10], "bo": [*BO, 10]}}, "row 12 sums up"),
    "numbers as numpy writes them": (
        {"r.csv": {"ann": [f"{'xyz'.index(x):.6e}" for x in ANN], "bo": map("xyz".index, BO)}},
        "as one label",
    ),
    "a dash": ({"r.csv": {"id": range(11), "ann": ANN + "-", "bo": BO + "x"}}, "--scheme"),
    "Mechanical Turk": (long("HITId", "WorkerId", "Answer.kind", LifetimeApprovalRate="8" * 10 + "9" * 10), ""),
    "an id for each rating": (long("tweet_id", "user_id", "stance", id=range(20)), "'id' joins no items"),
    "gold among the annotators": (
        {"r.csv": {"item": [*NUMBERS] * 3, "rater": ["a"] * 10 + ["b"] * 10 + ["gold"] * 10, "label": ANN + BO + BO}},
        "Leaving 'gold' out",
    ),
}


@pytest.mark.parametrize("habit", HABITS)
def test_habits_give_the_same_kappa(tmp_path, habit):
    files, warning = HABITS[habit]
    *found, warnings = measured(*saved(tmp_path, files))
    assert found == [KAPPA, 10]
    assert warning in warnings if warning else not warnings


DOUBTS = {
    "two questions in a file each": (
        {f"{n}.csv": {"id": NUMBERS, "q1": a, "q2": b} for n, (a, b) in enumerate([(ANN, BO), (BO, ANN[::-1])])},
        "--label-column q1",
    ),
    "two questions side by side": (
        {"r.csv": {"id": NUMBERS, "kind_a": ANN, "kind_b": BO, "tone_a": ANN[::-1], "tone_b": BO}},
        "--raters kind_a,kind_b",
    ),
    "an annotator column of another name": (long("item", "initials", "label"), "--annotator-column initials"),
    "ids that restart in each file": (
        {f"{n}.csv": {"id": range(5), "ann": ANN[n : n + 5], "bo": BO[n : n + 5]} for n in (0, 5)},
        "--raters ann,bo --item-column file --item-column id",
    ),
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_two_readings_are_refused_with_the_option_that_settles_it(tmp_path, doubt):
    files, options = DOUBTS[doubt]
    paths = saved(tmp_path, files)
    assert options.split()[0] in refused("iaa", *paths)
    assert measured(*paths, *options.split()) == (KAPPA, 10, "")


@pytest.mark.parametrize(
    ("files", "warning"),
    [
        ({"r.csv": {"ann": ANN, "bo": BO, "guess": "zzzxxyyzxy"}}, "'guess' match the others' hardly more"),
        ({f"{who}_{n}.csv": {"id": [n, -n], "label": "xy"} for who in "ab" for n in (1, 2)}, "one person's batches"),
        (
            {f"{n}.csv": {"id": NUMBERS, "text": TEXTS[::n], "label": x[::n]} for n, x in ((1, ANN), (-1, BO))},
            "10 item(s) have another text",
        ),
    ],
)
def test_a_figure_that_may_rest_on_a_misreading_has_a_warning(tmp_path, files, warning):
    assert warning in measured(*saved(tmp_path, files))[2]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": {"label": ANN}, "b.csv": {"label": BO[1:]}}, "do not line up"),
        ({"a.csv": {"x": ANN}, "b.csv": {"x": BO}}, "the header seems to be missing"),
        ({"r.csv": {"": "xy", "x": "91", "y": "27"}}, "confusion matrix"),
        (
            {f"{n}.csv": {"": range(10), "id": range(n, n + 10), "label": x} for n, x in ((0, ANN), (50, BO))},
            "no item in common",
        ),
    ],
)
def test_a_table_that_would_give_a_false_figure_is_refused(tmp_path, files, message):
    assert message in refused("iaa", *saved(tmp_path, files))


@pytest.mark.parametrize(("ann", "bo", "kappa"), [("010101", "101010", -1), ("123", "122", 0.5), ("ABBA", "ABAA", 0.5)])
def test_labels_that_look_like_counts_row_numbers_or_names_are_labels(tmp_path, ann, bo, kappa):
    assert measured(*saved(tmp_path, {"r.csv": {"item": range(len(ann)), "A": ann, "B": bo}}))[0] == kappa


def test_other_tabs_are_named_and_left_out(tmp_path):
    book = openpyxl.load_workbook(FILES / "sheet-per-annotator.xlsx")
    guidelines = book.create_sheet("Guidelines", 0)
    for row in (("label", "text"), ("Case", "An event."), ("Expert", "A view.")):
        guidelines.append(row)
    book.save(tmp_path / "r.xlsx")
    report = cli_json("iaa", tmp_path / "r.xlsx")
    assert (report["annotators"], report["read_as"][0]["tabs_left_out"]) == (["ann", "bo"], ["Guidelines"])


def test_uploaded_images_are_joined_by_their_own_names(tmp_path):
    paths = []
    for project, name in enumerate(("ls-own-ann.json", "ls-own-bo.json")):
        tasks = json.loads((FILES / name).read_text())
        for task in tasks:
            task["data"] = {"image": f"/data/upload/{project}/{project}c016c03-img_{task['id']}.jpg"}
        paths.append(write_json(tmp_path / name, tasks[::-1] if project else tasks))
    assert measured(*paths) == (KAPPA, 10, "")


@pytest.mark.parametrize("format", ["xlsx", "csv"])
def test_a_campaigns_own_sheets_give_its_figures(tmp_path, format):
    windows = [window(str(n), ("A claim.", f"Evidence {n}."), [(0, 1, "1", None)]) for n in NUMBERS]
    workspace, sheets = tmp_path / "workspace", tmp_path / "sheets"
    write_json(tmp_path / "corpus" / "train.json", windows)
    qam.init_campaign(tmp_path / "corpus", workspace, annotators=["ann", "bo"], adjudicator="eva")
    qam.push(workspace, sheets=sheets, format=format)
    for name, labels in (("ann", ANN), ("bo", BO)):
        answers = dict(zip((f"Evidence {n}." for n in NUMBERS), labels, strict=True))
        answer_sheet(sheets / f"{name}.{format}", lambda text, answers=answers: TYPES[answers[text]])
    qam.pull(workspace, sheets=sheets)
    qam.push(workspace, sheets=sheets, format=format)
    report = cli_json("iaa", *sheets.glob(f"*.{format}"))
    assert (report["annotators"], report["items"]) == (["ann", "bo"], 10)
    assert report["cohen_kappa"]["value"] == approx(qam.agreement(workspace)["cohen_kappa"]["value"])


TYPES = {"x": "Case", "y": "Expert", "z": "Research"}


def answer_sheet(path, label_of):
    if path.suffix == ".csv":
        return fill(path, lambda row: label_of(row["evidence"]))
    book = openpyxl.load_workbook(path)
    header, *rows = book.worksheets[0].rows
    column = {cell.value: n for n, cell in enumerate(header)}
    for row in rows:
        row[column["label"]].value = label_of(row[column["evidence"]].value)
    return book.save(path)


def test_every_output_begins_with_how_the_file_was_read(tmp_path):
    path = FILES / "final-column.csv"
    line = f"Read {path} as a column for each annotator (ann, bo); items by item; other columns: final."
    assert cli("iaa", path, "--html", tmp_path / "r.html").stdout.startswith(line)
    page = (tmp_path / "r.html").read_text()
    assert page.index(line.replace(str(path), path.name)) < page.index("kappa is")
    key, (reading,) = next(iter(cli_json("iaa", path).items()))
    assert (key, reading["layout"], reading["label_columns"]) == ("read_as", "wide", ["ann", "bo"])


def test_a_data_frame_has_its_own_missing_values_and_index():
    frame = pandas.DataFrame(
        {"ann": pandas.array([1, 2, None], dtype="Int64"), "bo": [1.0, float("nan"), 2.0], "cy": ["1", "2", pandas.NA]},
        index=pandas.Index(["a", "b", "c"], name="post"),
    )
    expected = {"a": {"ann": "1", "bo": "1", "cy": "1"}, "b": {"ann": "2", "cy": "2"}, "c": {"bo": "2"}}
    assert read_ratings(frame).items == expected
    renamed = read_ratings(frame).to_pandas().set_axis(["what", "initials", "said"], axis=1)
    assert read_ratings(renamed, item_column="what", annotator_column="initials", label_column="said").items == expected
    with pytest.raises(qam.QamError, match="not from a list"):
        qam.agreement([[1, 2]])


@pytest.mark.parametrize("layout", ["wide", "long"])
@pytest.mark.parametrize("only_disputes", [False, True])
def test_an_adjudicator_under_any_name_is_refused(tmp_path, layout, only_disputes):
    rulings = [
        (a, b)[n < 5] if a != b or not only_disputes else "" for n, (a, b) in enumerate(zip(ANN, BO, strict=True))
    ]
    table = {"ann": ANN * 5, "bo": BO * 5, "Ergebnis": rulings * 5}
    if layout == "long":
        rows = [(n, name, label) for name, labels in table.items() for n, label in enumerate(labels) if label]
        table = dict(zip(("item", "annotator", "label"), zip(*rows, strict=True), strict=True))
    paths = saved(tmp_path, {"r.csv": table})
    message = refused("iaa", *paths)
    assert "'Ergebnis'" in message and "--raters" in message
    assert measured(*paths, "--raters", "ann,bo")[:2] == (KAPPA, 50)
    assert cli_json("iaa", *paths, "--raters", "ann,bo,Ergebnis")["annotators"] == ["Ergebnis", "ann", "bo"]
