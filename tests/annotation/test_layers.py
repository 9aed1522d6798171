"""Agreement by layer in a campaign, and the table that gives it again."""

import csv
import random

import pytest

import qam
from qam.annotation.campaign import open_campaign
from qam.annotation.history import Answer
from qam.annotation.ratings import RATING_COLUMNS, rating_rows
from tests.annotation.question_helpers import document, started
from tests.helpers import campaign_methods

PEOPLE = ("ana", "ben", "cho")
# In another order than the names.
PSEUDONYMS = {"ana": "A3", "ben": "A1", "cho": "A2"}


def answer_at_random(workspace, generator):
    """People mostly follow one reading. Nobody uses the last types, which still count for AC1."""
    with open_campaign(workspace, writing=True) as campaign:
        for person in 2 * (*PEOPLE, "eva"):
            answers = []
            for item in campaign.open_items(person):
                question = campaign.question(item)
                labels = [*question.marks.names[:3], *4 * [question.unmarked] * bool(question.unmarked)]
                label = (generator if generator.random() < 0.3 else random.Random(item)).choice(labels)
                answers.append(Answer(item, person, "test", label, shown=campaign.shown(item) * (person == "eva")))
            campaign.store(answers)


def piloted_and_finished(workspace):
    generator = random.Random(1)
    answer_at_random(workspace, generator)
    qam.grow_campaign(workspace)
    answer_at_random(workspace, generator)
    return workspace


@pytest.fixture(scope="module")
def two_questions(tmp_path_factory):
    documents = [document(f"00{n}", 14) for n in range(8)]
    return piloted_and_finished(started(tmp_path_factory.mktemp("two"), documents, PEOPLE, pilot=20, reach=3))


@pytest.fixture(scope="module")
def typing(tmp_path_factory):
    folder = tmp_path_factory.mktemp("typing")
    labels = tuple(qam.Quadruplet(0, n, qam.Stance.SUPPORT, None) for n in range(1, 8))
    windows = [qam.Window(f"d{d}", "Ban cars?", tuple(f"Line {n} of {d}." for n in range(8)), labels) for d in range(9)]
    qam.write_split(folder / "dev.json", windows)
    qam.init_campaign(folder / "dev.json", folder / "workspace", annotators=PEOPLE, adjudicator="eva", pilot=12)
    return piloted_and_finished(folder / "workspace")


def rows_of(workspace):
    with open_campaign(workspace) as campaign:
        return list(rating_rows(campaign))


def write_rows(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def renamed(report, names):
    """With other names for the annotators, and without what depends on their order."""
    if isinstance(report, dict) and "a" in report:
        return {**report, "a": None, "b": None, "confusion": None}
    if not isinstance(report, dict):
        return report
    result = {names.get(key, key): renamed(value, names) for key, value in report.items() if key != "read_as"}
    if "pairs" in report:
        result["annotators"] = {names.get(name, name) for name in report["annotators"]}
        result["pairs"] = {
            frozenset(names.get(pair[side], pair[side]) for side in "ab"): renamed(pair, names)
            for pair in report["pairs"]
        }
    return result


@pytest.mark.parametrize("kind", ["two_questions", "typing"])
def test_the_rows_give_the_campaigns_figures_to_the_last_digit_under_pseudonyms(kind, request, tmp_path, caplog):
    workspace = request.getfixturevalue(kind)
    rows = [row | {"annotator": PSEUDONYMS[row["annotator"]]} for row in rows_of(workspace)]
    assert {tuple(row) for row in rows} == {RATING_COLUMNS}
    random.Random(0).shuffle(rows)
    report = qam.agreement(workspace)
    assert report["pilot"]["cohen_kappa"]["value"]
    assert renamed(qam.agreement(write_rows(tmp_path / "ratings.csv", rows)), {}) == renamed(report, PSEUDONYMS)
    assert not caplog.records


@pytest.mark.parametrize("kind", ["two_questions", "typing"])
def test_the_methods_tell_of_the_pilot_first_and_name_nobody(kind, request):
    pilot, main = campaign_methods(request.getfixturevalue(kind)).split("\n\n")
    assert pilot.startswith("In a pilot round, 3 annotators")
    assert "an adjudicator ruled on" in main
    assert not {*PEOPLE, "eva"} & set(f"{pilot} {main}".replace(",", " ").split())
