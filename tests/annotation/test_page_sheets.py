"""A campaign of two questions, by sheets alone."""

from dataclasses import replace

import pytest

import qam
from qam import Argument
from tests.annotation.question_helpers import ARGUMENT, MARKS, document, finalized
from tests.annotation.sheet_helpers import Team

QUIET = {"new": 0, "changed": 0, "problems": 0}


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_sheets_alone_give_the_expected_corpus(tmp_path, format):
    documents = [replace(document("a", 14), metadata={"year": "2020"}), document("b", 3)]
    team = Team(tmp_path, format, documents, reach=2)
    assert sorted(path.name for path in team.sheets.iterdir()) == [f"ana.claims.{format}", f"ben.claims.{format}"]
    slips = {("a", None, 5): "Support", ("b", None, 0): "Against", ("a", 2, 3): "", ("a", 13, 12): "Case"}
    for question in ("claims", "evidence"):
        for people in ({"ana": MARKS, "ben": MARKS | slips}, {"eva": MARKS}):
            for person, marks in people.items():
                team.finish(f"{person}.{question}", marks)
            assert not any(counts["problems"] for counts in team.pull().values())
            team.push()
    assert list(finalized(team.workspace).values()) == [
        replace(documents[0], argument=ARGUMENT),
        replace(documents[1], argument=Argument()),
    ]
    assert qam.campaign_status(team.workspace)["adjudicated"] == 4
    assert list(team.pull().values()) == [QUIET] * 3
